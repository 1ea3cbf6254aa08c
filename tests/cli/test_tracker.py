"""Each case is a program of its own, since a tracker records the whole process."""

import json
import math
import os
import re
import signal
import subprocess
import sys
import textwrap
from pathlib import Path

import pytest
from gpu_stand_ins import NO_SUCH_PID, is_readable, no_nvidia, nvml, rows, values, wait_until
from harness import BUILD, MIB, ROOT, record, summary

KEYS = ["timestamps_sec", "gpu_utilization_pct", "memory_allocated_mb", "memory_reserved_mb"]
PRELUDE = """
import json, math, os, sys, time
import runchart, stand_in_torch
from runchart import ResourceTracker, SystemEnvironment

def until(condition):
    while not condition():
        time.sleep(0.005)

def samples(tracker, count=2):
    wanted = len(tracker.timestamps) + count
    until(lambda: len(tracker.timestamps) >= wanted)

def say(*values):
    print(json.dumps(values))
"""


def write_program(source):
    """Returns the environment that it needs."""
    Path("program.py").write_text(PRELUDE + textwrap.dedent(source))
    Path("tmp").mkdir(exist_ok=True)
    return {
        "PYTHONPATH": os.pathsep.join(map(str, [BUILD / "python", ROOT / "tests" / "gpu"])),
        "TMPDIR": str(Path("tmp").absolute()),
        "PYTHONWARNINGS": "error::ResourceWarning",
    }


def execute(source, env=None):
    env = {**os.environ, **write_program(source), **(env or no_nvidia())}
    command = [sys.executable, "program.py"]
    return subprocess.run(command, env=env, capture_output=True, text=True, timeout=60)


def said(source, env=None):
    done = execute(source, env)
    assert (done.returncode, done.stderr) == (0, "")
    assert list(Path("tmp").iterdir()) == []
    return json.loads(done.stdout)


def test_the_life_cycle_without_torch_or_a_gpu():
    before, during, first, again, second, imported = said("""
        tracker = ResourceTracker(0.01)
        before = tracker.stop()
        tracker.start()
        samples(tracker, 20)
        tracker.start()
        during = tracker.get_results()
        assert tracker.is_running and tracker.polling_interval == 0.01 and tracker.use_cuda_native
        first = tracker.stop()
        assert not tracker.is_running and tracker.timestamps == first["timestamps_sec"]
        again = tracker.stop()
        tracker.polling_interval = 60
        tracker.start()
        say(before, during, first, again, tracker.stop(), "torch" in sys.modules)
    """)
    assert before == dict.fromkeys(KEYS, []) and not imported
    for results in (during, first, second):
        assert list(results) == KEYS and len({len(column) for column in results.values()}) == 1
        assert all(type(value) is float for column in results.values() for value in column)
        assert all(map(math.isnan, results["gpu_utilization_pct"]))
        assert set(results["memory_allocated_mb"] + results["memory_reserved_mb"]) == {0}
    assert 20 < len(during[KEYS[0]]) < len(first[KEYS[0]]) and len(second[KEYS[0]]) == 2
    assert first[KEYS[0]] == again[KEYS[0]] == sorted(first[KEYS[0]])


def test_the_allocator_is_read_without_side_effects_and_spikes_count():
    results, offences = said("""
        cuda = stand_in_torch.install()
        with ResourceTracker(0.01) as tracker:
            samples(tracker)
            cuda.hold(100, 128, spike_mb=900)
            samples(tracker)
        tracker.save_tabular_log("logs/log.txt", label="two\\nlines")
        tracker.save("run.runchart")
        say(tracker.get_results(), stand_in_torch.offences)
    """)
    assert offences == []
    assert (results[KEYS[2]][0], results[KEYS[2]][-1], results[KEYS[3]][-1]) == (0, 100, 128)
    lines = Path("logs/log.txt").read_text().splitlines()
    assert lines[:6] == [
        "=== Resource Tracking: two\\nlines ===",
        "Polling Interval: 0.01s",
        "-" * 65,
        "   Time(s) |     GPU Util(%) |   Allocated(MB) |    Reserved(MB)",
        "-" * 65,
        "      0.00 |             n/a |             0.0 |             0.0",
    ]
    assert lines[-3:] == ["-" * 65, "Peak Allocated: 900.0 MB", "Peak Reserved: 900.0 MB"]
    assert summary("logs/log.txt")["format"] == "tracker-log"
    for path in "logs/log.txt", "run.runchart":
        assert summary(path)["peak_allocated_bytes"] == 900 * MIB
    assert values("gpu_allocated", "kind = 'tree'") == [900 * MIB, 100 * MIB]


def test_a_peak_that_torchs_own_cannot_confirm_is_called_sampled():
    hidden, after_reset = said("""
        cuda = stand_in_torch.install()
        cuda.hold(10, spike_mb=5000)
        with ResourceTracker(0.01) as tracker:
            cuda.hold(40, spike_mb=300)
            samples(tracker)
            hidden = tracker.peak_allocated
            cuda.users_reset()
            cuda.hold(20, spike_mb=200)
        tracker.save_tabular_log("log.txt")
        say(hidden, tracker.peak_allocated)
    """)
    assert (hidden, after_reset) == ([40, False], [200, False])
    assert Path("log.txt").read_text().endswith("Peak Reserved: 200.0 MB (sampled)\n")
    assert summary("log.txt")["format"] == "tracker-log"


@pytest.mark.parametrize(
    ("setup", "env", "expected"),
    [
        ("install('00000002-feed', '00000000-feed').hold(1)", {}, 30),
        ("install(None, None).hold(1, device=1)", {"CUDA_VISIBLE_DEVICES": "2,1"}, 20),
        ("install()", {"CUDA_VISIBLE_DEVICES": "GPU-00000001"}, 20),
        ("install(); open('processes', 'x', 1).writelines([f'2 {os.getpid()} 9 0'])", {}, 30),
        ("install()", {}, None),
        ("install()", {"CUDA_VISIBLE_DEVICES": ""}, None),
    ],
)
def test_utilization_is_that_of_the_programs_gpu(setup, env, expected):
    gpus = nvml("count 3", "0.utilization 10", "1.utilization 20", "2.utilization 30")
    utilization, every_gpu = said(
        f"""
        stand_in_torch.{setup}
        with ResourceTracker(0.02) as tracker:
            until(lambda: sum(len(gpu["power_w"]) > 5 for gpu in tracker.get_gpu_results()) == 3)
        say(tracker.gpu_utilization, tracker.get_gpu_results())
        """,
        {**gpus, **env, "PYTHONWARNINGS": ""},
    )
    assert {value for value in utilization if not math.isnan(value)} == {expected} - {None}
    assert [gpu["utilization_pct"][0] for gpu in every_gpu] == [10, 20, 30]


@pytest.mark.parametrize(("pid", "expected"), [("os.getpid()", {48}), (NO_SUCH_PID, set())])
def test_without_cuda_native_memory_is_the_drivers_figure(pid, expected):
    (results,) = said(
        f"""
        stand_in_torch.install().hold(5)
        with open("processes", "w") as listing:
            print(0, {pid}, 48 << 20, 0, file=listing)
        with ResourceTracker(0.02, use_cuda_native=False) as tracker:
            until(lambda: tracker.gpu_utilization.count(50) > 5)
        say(tracker.get_results())
        """,
        nvml(),
    )
    assert {size for size in results[KEYS[2]] + results[KEYS[3]] if size == size} == expected


def test_it_leaves_itself_and_its_helpers_out():
    result, own_kib = said(
        """
        ballast = b"x" * (500 << 20)
        with ResourceTracker(0.05) as tracker:
            until(lambda: 50 in tracker.gpu_utilization)
            samples(tracker, 4)
        with open("/proc/self/status") as status:
            own_kib = next(int(line.split()[1]) for line in status if line.startswith("VmHWM"))
        say(tracker.summary(), own_kib)
        """,
        nvml(),
    )
    assert result["task_count"] == 1
    assert 500 * MIB < result["peak_memory_bytes"] <= own_kib * 1024 + MIB


def test_phases_counters_and_workers_go_into_the_recording():
    (result,) = said("""
        import multiprocessing, subprocess

        def work():
            assert not tracker.is_running
            tracker.stop()
            for step in range(500):
                runchart.counter("step", step)
            while time.process_time() < 0.2:
                pass
            time.sleep(0.1)

        with ResourceTracker(0.02) as tracker:
            with tracker.phase("outer"):
                with runchart.phase("inner \\N{SNOWMAN}"):
                    worker = multiprocessing.get_context("fork").Process(target=work)
                    worker.start()
                    worker.join()
                subprocess.run([sys.executable, "-c", "import runchart; runchart.mark('child')"])
                tracker.counter("loss", 0.5)
        assert "RUNCHART_SOCKET" not in os.environ and worker.exitcode == 0
        tracker.save("a/100%p.runchart").rename("run.runchart")
        tracker.report("a/page.html")
        say(tracker.summary())
    """)
    assert [phase["name"] for phase in result["phases"]] == ["outer", "inner \N{SNOWMAN}"]
    assert result["cpu_s"] > 0.2 and result["task_count"] >= 2
    assert values("step", "1") == list(range(500)) and values("loss", "1") == [0.5]
    assert rows("SELECT name FROM marks") == [("child",)]
    assert "<html" in Path("a/page.html").read_text()


def test_under_record_marks_land_in_both_recordings():
    env = write_program("""
        runchart.mark("before")
        with ResourceTracker(path="100%p.runchart") as tracker:
            tracker.mark("during")
        for step in range(3000):
            runchart.counter("step", step)
    """)
    assert record(sys.executable, "program.py", env={**env, **nvml()})["failed_count"] == 0
    assert rows("SELECT name FROM marks") == [("before",), ("during",)]
    assert values("step", "1") == list(range(3000))
    assert rows("SELECT name FROM marks", "100%p.runchart") == [("during",)]


@pytest.mark.parametrize(("end", "status"), [("os.kill(os.getpid(), 9)", -9), ("1 / 0", 1)])
def test_what_was_tracked_survives_a_crash(end, status):
    done = execute(f"""
        stand_in_torch.install().hold(7)
        with ResourceTracker() as tracker:
            print(tracker.path, flush=True)
            tracker.mark("last words")
            {end}
    """)
    path = done.stdout.strip()
    assert done.returncode == status and (status == -signal.SIGKILL or path in done.stderr)
    wait_until(lambda: is_readable(path) and summary(path)["complete"])
    assert rows("SELECT name FROM marks", path) == [("last words",)]
    assert values("gpu_allocated", "1", path) == [7 * MIB]


def test_without_the_program_the_allocator_is_still_tracked():
    done = execute(
        """
        stand_in_torch.install().hold(7)
        with ResourceTracker() as tracker:
            pass
        say(tracker.memory_allocated_mb[-1])
        tracker.save("run.runchart")
        """,
        {"RUNCHART_PROGRAM": "absent"},
    )
    assert json.loads(done.stdout) == [7]
    assert "cannot find the program absent" in done.stderr and "RunchartError" in done.stderr


def fake_smi(script):
    Path("bin").mkdir()
    Path("bin/nvidia-smi").write_text(f"#!/bin/sh\n{script}\n")
    Path("bin/nvidia-smi").chmod(0o755)
    return {"PATH": f"{Path('bin').absolute()}:{os.environ['PATH']}"}


def test_the_system_report_without_torch():
    source = """
        sys.modules["torch"] = None
        say(SystemEnvironment.generate_system_report())
    """
    (report,) = said(source, {"PATH": "/absent", "TZ": "UTC"})
    lines = report.splitlines()
    assert re.fullmatch(r"Date: \w{3} \w{3} [ \d]\d \d\d:\d\d:\d\d UTC \d{4}", lines[0])
    assert lines[1:-1] == [
        "Sys Platform: linux",
        "",
        "=== PyTorch Info ===",
        f"python_version: {sys.version.split()[0]}",
        "torch_version: Not Installed",
        "cuda_available: False",
        "cuda_version: N/A",
        "cudnn_version: N/A",
        "alloc_conf: Not Set",
        "",
        "=== NVIDIA-SMI ===",
    ]
    assert "not found" in lines[-1]


def test_a_torch_that_is_not_imported_is_asked_in_a_child():
    Path("torch.py").write_text(
        "from types import SimpleNamespace as N\nprint('noise')\n__version__ = '2.9.1'\n"
        "version, cuda = N(cuda='12.8'), N(is_available=lambda: True)\n"
        "backends = N(cudnn=N(version=lambda: 91002))\n"
    )
    env = {**fake_smi("echo the table"), "PYTORCH_ALLOC_CONF": "b", "PYTORCH_CUDA_ALLOC_CONF": "a"}
    info, smi, imported = said(
        "E = SystemEnvironment\n"
        "say(E.get_pytorch_info(), E.get_nvidia_smi_info(), 'torch' in sys.modules)",
        env,
    )
    assert list(info.values())[1:] == ["2.9.1", True, "12.8", 91002, "a"]
    assert (smi, imported) == ("the table\n", False)


@pytest.mark.parametrize(
    ("script", "cause"),
    [("echo mismatch; exit 18", "status 18: mismatch"), ("exec sleep 60", "did not answer")],
)
def test_a_failing_nvidia_smi_gives_a_sentence(script, cause):
    source = f"""
        runchart.environment._SMI_LIMIT_S = {0.1 if "sleep" in script else 30}
        say(SystemEnvironment.get_nvidia_smi_info())
    """
    assert cause in said(source, fake_smi(script))[0]
