"""What `bpf` and `passive` promise beyond the tests that every tier passes."""

import os
import re
import shlex
import shutil
import sqlite3
import subprocess
import sys
import tempfile
from contextlib import closing, contextmanager
from pathlib import Path

import pytest
from harness import MIB, ROOT, RUNCHART, program, record, run, summary
from recording import NOBODY, finished_summary, read_line, recorder, so_far, tasks_named, wait_until
from tiers import holding, in_namespace, need, until_tasks, wait_for_tasks

STRESS = program("stress")
each_tier = pytest.mark.parametrize("tier", ["bpf", "passive"])


@contextmanager
def attached(*flags):
    """A recorder, from when it listens until it has ended."""
    reader, writer = os.pipe()
    with recorder("--ready-fd", writer, *flags, pass_fds=[writer]) as child:
        os.close(writer)
        read_line(reader)
        os.close(reader)
        yield
        assert finished_summary(child)["complete"]


@each_tier
def test_processes_beside_the_tree_are_left_out(tier):
    need(tier)
    argv = [RUNCHART, "record", "-q", "--capture", tier, "-o", "run.runchart", "--"]
    with holding(*argv, STRESS, "sleepers", 2):
        subprocess.run([STRESS, "storm", "30"], check=True)
        wait_for_tasks(3)
    assert [task["name"] for task in summary("run.runchart")["tasks"]] == ["stress"] * 3


@each_tier
def test_the_command_is_not_traced(tier):
    need(tier)
    flags = ["-q", "--capture", tier]
    done = run("record", *flags, "--", "grep", "TracerPid", "/proc/self/status")
    assert done.stdout.split() == ["TracerPid:", "0"]


@each_tier
def test_pids_are_those_of_the_recorders_namespace(tier):
    need(tier)
    inner = f"echo $$ >pid; exec unshare --pid --fork {STRESS} sleepers 5"
    recording = f"{RUNCHART} record -q --capture {tier} -o run.runchart -- sh -c '{inner}'"
    in_namespace(f"{until_tasks(7)} | {recording}")
    tasks = summary("run.runchart")["tasks"]
    assert tasks[0]["pid"] == int(Path("pid").read_text())
    assert len({task["pid"] for task in tasks}) == 7
    assert all(tasks[0]["pid"] < task["pid"] < 100 for task in tasks[1:])
    assert [task["parent_id"] for task in tasks[2:]] == [tasks[1]["id"]] * 5


@each_tier
def test_times_are_right_in_a_time_namespace(tier):
    need(tier)
    shifted = ["unshare", "--time", "--fork", "--monotonic", "86400"]
    if subprocess.run([*shifted, "true"], capture_output=True).returncode != 0:
        pytest.skip("cannot make a time namespace")
    argv = [RUNCHART, "record", "-q", "--capture", tier, "-o", "run.runchart", "--"]
    subprocess.run([*shifted, *argv, "sh", "-c", "sleep 0.3; sleep 0.3; true"], check=True)
    result = summary("run.runchart")
    first, second = tasks_named(result, "sleep")
    assert first["duration_s"] >= 0.28 and second["start_s"] >= first["start_s"] + 0.28
    assert second["start_s"] + 0.28 <= result["duration_s"] < 100


@pytest.mark.once
def test_a_full_ring_is_a_counted_gap():
    need("bpf")
    if os.cpu_count() > 4:
        pytest.skip("the ring of a machine with many CPUs takes too long to fill")
    count = 3500 * max(2, os.cpu_count() + os.cpu_count() % 2)
    script = f"""
        kill -STOP $PPID
        taskset -c {min(os.sched_getaffinity(0))} {STRESS} vforks {count}
        sh -c 'touch born; until [ -e done ]; do :; done' survivor &
        until [ -e born ]; do :; done
        kill -CONT $PPID
        until {RUNCHART} summary --json --tasks run.runchart | grep -q '"survivor"'; do :; done
        touch done; wait"""
    result = record("sh", "-c", script, flags=["--capture", "bpf"])
    assert any("missing" in warning for warning in result["warnings"])
    assert result["unfinished_count"] == 0
    run("export", "run.runchart", "--as", "sqlite", "-o", "run.db")
    with closing(sqlite3.connect("run.db")) as database:
        (lost,) = database.execute("SELECT sum(lost_count) FROM gaps").fetchone()
    missing = count + 1 - len(tasks_named(result, "stress"))
    assert missing > 0
    assert abs(lost - 2 * missing) <= 20  # a fork and an exit each


def test_bpf_keeps_long_arguments():
    need("bpf")
    sizes = [100, 1000, 4000, 30_000, 100_000]
    script = "; ".join(f'/bin/true "$(printf %{size}s)"' for size in sizes)
    result = record("sh", "-c", script + "; true", flags=["--capture", "bpf"])
    assert [task["argv"][1] for task in tasks_named(result, "true")] == [
        " " * size for size in sizes
    ]


@each_tier
def test_an_exec_by_a_thread_is_not_an_end(tier):
    need(tier)
    code = (
        "import os, threading, time;"
        "threading.Thread(target=os.execvp, args=('sh', ['sh', '-c', 'sleep 0.3; exit 9']))"
        ".start(); time.sleep(60)"
    )
    result = record(
        "sh", "-c", '"$@"; true', "-", sys.executable, "-c", code, flags=["--capture", tier]
    )
    _, shell, sleep = result["tasks"]
    assert (shell["name"], shell["finished"], sleep["parent_id"]) == ("sh", True, shell["id"])
    assert shell["start_s"] + shell["duration_s"] >= sleep["start_s"] + 0.28
    assert shell["exit_code"] == 9 or (tier, shell["exit_code"]) == ("passive", None)


@each_tier
def test_attaching_sees_every_later_process_of_the_tree(tier):
    need(tier)
    inner = f"echo ready; read line; {STRESS} sleepers 50 >/dev/null; exit 4"
    with holding("sh", "-c", f"sh -c '{inner}'; true") as target:  # noqa: SIM117
        with attached("--capture", tier, "--pid", str(target.pid)):
            subprocess.run([STRESS, "storm", "10"], check=True)
            os.write(target.stdin.fileno(), b"\n")
            wait_for_tasks(53)
            target.stdin.close()
    result = summary("run.runchart")
    assert (result["capture"], result["task_count"], result["unfinished_count"]) == (tier, 53, 0)
    assert result["tasks"][1]["exit_code"] in ((4,) if tier == "bpf" else (4, None))


@each_tier
def test_attaching_to_many_threads_gives_one_task_that_ends(tier):
    need(tier)
    with holding(STRESS, "threads", 20) as target:  # noqa: SIM117
        with attached("--capture", tier, "--pid", str(target.pid)):
            target.stdin.close()
    (task,) = summary("run.runchart")["tasks"]
    assert task["finished"] and task["exit_code"] in ((0,) if tier == "bpf" else (0, None))


@pytest.mark.parametrize("tier", ["bpf", "passive", "poll"])
@pytest.mark.parametrize(("later_mib", "least_mib"), [(0, 1), (150, 150)])
def test_a_peak_from_before_attaching_is_not_the_run_s(tier, later_mib, least_mib):
    need(tier)
    code = f"""
import sys
b"x" * int({100 * MIB})
print("ready", flush=True)
sys.stdin.readline()
b"x" * int({later_mib * MIB})
print("done", flush=True)
sys.stdin.read()"""
    with holding(sys.executable, "-S", "-c", code) as target:  # noqa: SIM117
        with attached("--capture", tier, "--pid", str(target.pid)):
            os.write(target.stdin.fileno(), b"\n")
            read_line(target.stdout)
            wait_until(lambda: ((so_far() or {}).get("peak_memory_bytes") or 0) > least_mib * MIB)
            target.stdin.close()
    result = summary("run.runchart")
    for peak in (result["peak_memory_bytes"], result["tasks"][0]["peak_rss_bytes"]):
        assert least_mib * MIB < peak < (least_mib + 30) * MIB


WRITER = """
import os, resource, sys, threading
def write(name, mib):
    with open(name, "wb") as file:
        file.write(bytes(mib << 20))
def write_and_stay():
    write("living", 2)
    written.set()
    over.wait()
written, over = threading.Event(), threading.Event()
if "ended" in sys.argv:
    (thread := threading.Thread(target=write, args=("ended", 8))).start()
    thread.join()
if "living" in sys.argv:
    threading.Thread(target=write_and_stay).start()
    written.wait()
if "child" in sys.argv:
    os.system("true")
before = resource.getrusage(resource.RUSAGE_SELF).ru_oublock
print("ready", flush=True)
sys.stdin.read()
write("later", 4)
print((resource.getrusage(resource.RUSAGE_SELF).ru_oublock - before) * 512, flush=True)
over.set()
while len(os.listdir("/proc/self/task")) > 1:
    os.sched_yield()
os._exit(0)"""


@pytest.mark.parametrize("earlier", ["ended", "living child", "ended living"])
def test_bpf_leaves_out_what_threads_wrote_before_attaching(earlier):
    need("bpf")
    with holding(sys.executable, "-S", "-c", WRITER, *earlier.split()) as target:  # noqa: SIM117
        with attached("--capture", "bpf", "-i", "1m", "--pid", str(target.pid)):
            target.stdin.close()
            written = int(read_line(target.stdout))
    if written < 4 * MIB:
        pytest.skip("the temporary folder is not on a disk")
    result = summary("run.runchart")
    assert result["write_bytes"] == result["tasks"][0]["write_bytes"] == written


FORKER = """
import os, select, sys
gate = os.pipe()
print("ready", flush=True)
children = []
while len(children) < 150 and not select.select([0], [], [], 0.001)[0]:
    children.append(os.fork())
    if children[-1] == 0:
        os.close(gate[1])
        os.read(gate[0], 1)
        os._exit(0)
print(*children, flush=True)
sys.stdin.read()
os.close(gate[1])
for child in children:
    os.wait()"""


@each_tier
def test_children_born_while_the_tier_opens_are_seen(tier):
    need(tier)
    with holding(sys.executable, "-S", "-c", FORKER) as target:  # noqa: SIM117
        with attached("--capture", tier, "--pid", str(target.pid)):
            os.write(target.stdin.fileno(), b"\n")
            born = [target.pid, *map(int, read_line(target.stdout).split())]
            wait_for_tasks(len(born))
            target.stdin.close()
    assert sorted(task["pid"] for task in summary("run.runchart")["tasks"]) == sorted(born)


@pytest.mark.once
def test_the_io_of_another_user_s_process_is_unknown_not_zero():
    if os.geteuid() != 0:
        pytest.skip("running as two users needs root")
    with tempfile.TemporaryDirectory() as folder, holding(STRESS, "sleepers", 1) as target:
        os.chmod(folder, 0o777)
        argv = [shutil.copy(RUNCHART, folder), "record", "-q", "-o", "run.runchart"]
        argv += ["--pid", str(target.pid), "--duration", "10ms"]
        subprocess.run(argv, cwd=folder, user=NOBODY, check=True)
        result = summary(f"{folder}/run.runchart")
    for figures in (result, *result["tasks"]):
        assert (figures["read_bytes"], figures["write_bytes"]) == (None, None)
    assert any("of 2 of the processes" in warning for warning in result["warnings"])


def boot_command():
    unit = (ROOT / "packaging/systemd/runchart-boot.service").read_text()
    words = shlex.split(re.search(r"^ExecStart=(.*)", unit, re.MULTILINE)[1])
    return shlex.join([RUNCHART, *words[1:-1], "run.runchart"])


def test_the_boot_unit_records_all_of_its_namespace_and_nothing_else():
    need("bpf")
    os.mkfifo("ready")
    script = f"""
        sleep 600 &
        sleep 0.5
        {boot_command()} --ready-fd 3 3>ready &
        read line <ready
        {STRESS} storm 50
        kill -TERM $!; wait $!"""
    with subprocess.Popen([STRESS, "forks", "100000000"]) as outsider:
        try:
            in_namespace(script)
        finally:
            outsider.kill()
    result = summary("run.runchart")
    assert (result["capture"], result["complete"]) == ("bpf", True)
    assert (
        sorted(task["name"] for task in result["tasks"])
        == ["sh", "sleep", "stress"] + ["true"] * 50
    )
    assert (
        tasks_named(result, "stress")[0]["start_s"] - tasks_named(result, "sleep")[0]["start_s"]
        >= 0.48
    )
