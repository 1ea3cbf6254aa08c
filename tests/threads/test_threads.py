"""Gives every thread of runchart work to do, for the build under ThreadSanitizer."""

import json
import os
import re
import subprocess
import sys
from pathlib import Path

import gpu_stand_ins
import pytest
from harness import BUILD, MIB, program, record, run, summary
from pythons import script
from recording import TIERS, WORKLOAD, capture, read_line, recorder, so_far, wait_until

pytestmark = pytest.mark.skipif(
    "RUNCHART_SANITIZE_THREADS:BOOL=ON" not in (BUILD / "CMakeCache.txt").read_text(),
    reason="needs the build of the preset `threads`",
)

# The sanitizer ends the recorder's GPU helper, so that helper is tested through gpu-log instead.
CANNOT_FOLLOW = re.compile(r".*starting new threads after multi-threaded fork is not supported.*\n")


@pytest.fixture(autouse=True)
def no_races(tmp_path, monkeypatch):
    """Reports go to files, because a helper process has no stderr and nobody sees its status."""
    monkeypatch.setenv("TSAN_OPTIONS", f"log_path={tmp_path}/race report_thread_leaks=0")
    yield
    reports = [path.read_text() for path in tmp_path.glob("race.*")]
    assert "".join(report for report in reports if not CANNOT_FOLLOW.fullmatch(report)) == ""


@pytest.mark.parametrize("tier", TIERS)
def test_the_writer_and_the_memory_reader(tier):
    holder = f"{WORKLOAD} hold 32 600000"
    both = f"{holder} & a=$!; {holder} & b=$!; read go; kill $a $b"
    with recorder(*capture(tier), "-i", "10ms", "--", "sh", "-c", both) as child:
        assert [read_line(child.stdout), read_line(child.stdout)] == ["ready", "ready"]
        wait_until(lambda: ((so_far() or {}).get("peak_memory_bytes") or 0) >= 64 * MIB)
        child.stdin.close()
        assert child.wait(60) == 0
    assert summary("run.runchart")["complete"]


def test_the_python_sampler():
    source = """
        import sys, threading, time
        def work():
            while True:
                sum(range(50000))
                time.sleep(0.005)
        threading.Thread(target=work, daemon=True).start()
        sys.stdin.read()
        """
    with recorder("-i", "10ms", "--", sys.executable, script(source)) as child:
        wait_until(lambda: (so_far() or {}).get("python"))
        child.stdin.close()
        assert child.wait(60) == 0
    assert summary("run.runchart")["python"]["top_lines"]


def test_the_profiler():
    if run("record", "-q", "--profile=builtin", "--", "true", status=None).returncode != 0:
        pytest.skip("this user may not open perf events")
    result = record(WORKLOAD, "burn", "200", "2", flags=["--profile=builtin", "-i", "10ms"])
    assert result["profile"]["samples"] > 0


def test_the_workers_that_read_gpus():
    env = gpu_stand_ins.nvml("count 3", "utilization 50")
    with gpu_stand_ins.started("gpu-log", "log.csv", "0.02", env=env) as logger:
        gpu_stand_ins.wait_for_calls(8, gpu=2)
        logger.terminate()
        assert logger.wait(60) == 0
    assert [gpu["max_utilization_pct"] for gpu in summary("log.csv")["gpus"]] == [50] * 3


def test_the_library():
    steps = ["start=run.runchart", "only-threads=1000", "stop"]
    subprocess.run([program("library_user"), *steps], check=True, timeout=120)
    assert gpu_stand_ins.rows("SELECT count(*) FROM readings WHERE metric = 'burst'") == [(4000,)]


def test_reading_a_long_recording():
    size = ["--processes=5000", "--span=1h", "--gpus=2", "--stacks=100"]
    subprocess.run([program("generate_run"), *size, "run.runchart"], check=True)
    assert json.loads(run("summary", "--json", "run.runchart").stdout)["task_count"] == 5000
    assert summary("run.runchart", "--from=30m", "--to=31m")["duration_s"] == 60
    run("report", "run.runchart", "-o", "page.html")


def test_reading_long_traces():
    count = 12000
    for rank in range(3):
        events = [
            {"ph": "X", "cat": "kernel", "name": f'k"{n % 9}', "pid": rank, "ts": 9 * n, "dur": 5}
            | {"tid": 7, "args": {"device": rank, "stream": 7, "note": "x" * 100}}
            for n in range(count)
        ]
        trace = {"distributedInfo": {"rank": rank}, "traceEvents": events}
        Path(f"rank{rank}.json").write_text(json.dumps(trace))
    result = json.loads(run("summary", "--json", os.getcwd()).stdout)
    assert [gpu["kernel_count"] for gpu in result["gpus"]] == [count] * 3
