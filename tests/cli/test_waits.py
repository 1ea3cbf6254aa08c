"""Real programs block on things of the test's own, and the recording must name them."""

import contextlib
import fcntl
import json
import os
import pty
import shutil
import signal
import socket
import sqlite3
import subprocess
import sys

import pytest
from harness import RUNCHART, program, run
from recording import facts, recorder, series, started, wait_until
from tiers import in_namespace

PYTHON = [sys.executable, "-S", "-c"]
QUERY = """select t.name, o.name other, w.* from waits w join tasks t on t.id = w.task_id
left join tasks o on o.id = w.other_task_id order by w.task_id, w.start_s"""

pytestmark = pytest.mark.skipif(
    not os.path.exists("/proc/self/syscall"), reason="this kernel does not show threads' calls"
)


def waits(*flags, path="run.runchart"):
    done = run("sql", "--json", *flags, path, QUERY, status=None)
    return json.loads(done.stdout) if done.returncode == 0 else []


def refusing(*calls):
    return [program("deny"), *calls, "--", RUNCHART]


def seen(command, refused=(), stdin=None, **wanted):
    """Records a command that blocks for good, until the live recording has the wanted wait."""

    def found():
        rows = [w for w in waits() if w["of_process"]]
        return [w for w in rows if all(w[key] == value for key, value in wanted.items())]

    if not shutil.which(command[0]):
        pytest.skip(f"{command[0]} is not installed")
    argv = [*refusing(*refused), "record", "-q", "-o", "run.runchart", "--", *command]
    with started(*argv, **({"stdin": stdin} if stdin else {})):
        return wait_until(found)[-1]


def record(*command):
    run("record", "-q", "-o", "run.runchart", "--", *command)
    return waits()


@pytest.fixture
def address():
    """A server that never answers."""
    with socket.create_server(("127.0.0.1", 0)) as server:
        yield f"127.0.0.1:{server.getsockname()[1]}"


POOL = """import socket, sys, threading, time
from concurrent.futures import ThreadPoolExecutor
def tick():
    while True: time.sleep(0.5)
threading.Thread(target=tick, daemon=True).start()
pool = ThreadPoolExecutor(4)
list(pool.map(time.sleep, [0.01] * 4))
pool.submit(lambda: socket.create_connection(sys.argv[1].split(":")).recv(1)).result()"""
ASYNCIO = """import asyncio, sys
async def main(): await (await asyncio.open_connection(*sys.argv[1].split(":")))[0].read(1)
asyncio.run(main())"""


@pytest.mark.parametrize(
    "client",
    [
        ["curl", "-s", "--noproxy", "*"],
        ["node", "-e", "require('http').get('http://' + process.argv[1])"],
        [*PYTHON, POOL],
        [*PYTHON, ASYNCIO],
    ],
    ids=["curl", "node", "pool", "asyncio"],
)
def test_a_silent_server_is_named(client, address):
    wait = seen([*client, address], kind="receive")
    assert wait["object"] == address
    assert wait["outsider_pid"] in (os.getpid(), None)  # on a crowded machine the search gives up


@pytest.mark.parametrize(
    ("script", "wanted"),
    [
        # The reader starts late, since until `sleep` is forked the subshell is the other end.
        (
            "(sleep 99; echo) | (sleep 0.5; exec cat)",
            {"name": "cat", "kind": "pipe_read", "other": "sleep"},
        ),
        ("yes | sleep 99", {"name": "yes", "kind": "pipe_write", "other": "sleep"}),
        ("timeout --foreground 99 sleep 99", {"name": "timeout", "kind": "child"}),
        ("mkfifo f; cat f", {"name": "cat", "kind": "pipe_read"}),
        ("exec 9>l; flock 9; flock l true; :", {"kind": "file_lock", "other": "sh"}),
    ],
)
def test_parties_inside_the_run(script, wanted):
    assert seen(["sh", "-c", script], **wanted)["duration_s"] > 0.2


def test_a_stage_that_blocks_before_the_next_has_started_names_it_afterwards():
    script = """import subprocess, time
first = subprocess.Popen("yes", stdout=subprocess.PIPE)
time.sleep(0.1)
subprocess.Popen(["sleep", "99"], stdin=first.stdout)
first.stdout.close()
first.wait()"""
    assert seen([*PYTHON, script], name="yes", other="sleep")["kind"] == "pipe_write"


def test_every_worker_of_a_pool_names_the_holder_of_their_pipe():
    def named():
        return {w["task_id"] for w in waits() if w["other_task_id"] == 0}

    with recorder("--", program("stress"), "sleepers", 60):
        wait_until(lambda: len(named()) == 60)


def test_a_lock_is_named_without_its_secret():
    with open("token=hunter2hunter2", "w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        wait = seen(["flock", lock.name, "true"], kind="file_lock")
    assert wait["object"] == os.path.join(os.getcwd(), "token=***")


def test_polling_for_a_locked_database_is_a_wait_for_the_lock():
    client = "import sqlite3; sqlite3.connect('db', timeout=99).execute('create table b(x)')"
    with contextlib.closing(sqlite3.connect("db")) as holder:
        holder.execute("begin exclusive")
        wait = seen([*PYTHON, client], kind="file_lock")
    assert (wait["object"], wait["guessed"]) == (os.path.abspath("db"), 1)


def test_sleeps_under_an_inherited_lock_are_no_wait_for_it():
    sleeper = "import time\nfor _ in range(30): time.sleep(0.02)"
    kinds = {w["kind"] for w in record("flock", "job.lock", *PYTHON, sleeper)}
    assert "timer" in kinds
    assert "file_lock" not in kinds


def test_a_unix_socket_outside_the_run_is_a_service():
    client = "import socket; s = socket.socket(socket.AF_UNIX); s.connect('daemon'); s.recv(1)"
    with socket.socket(socket.AF_UNIX) as server:
        server.bind("daemon")
        server.listen()
        assert seen([*PYTHON, client], kind="service")["object"] == "daemon"


def test_the_terminal():
    ours, theirs = pty.openpty()
    assert seen(["cat"], stdin=theirs, kind="terminal")["object"] == os.ttyname(theirs)
    os.close(ours)
    os.close(theirs)


def test_an_event_loop_with_only_a_timer_sleeps():
    wait = seen([*PYTHON, "import asyncio; asyncio.run(asyncio.sleep(77))"], kind="timer")
    assert wait["timeout_s"] == pytest.approx(77, abs=1)


def test_a_long_wait_outlives_a_killed_recorder():
    with recorder("--", "sleep", "99") as process:
        wait_until(lambda: any(w["duration_s"] > 1 for w in waits()))
        process.send_signal(signal.SIGKILL)
    (wait,) = [w for w in waits() if w["kind"] == "timer"]
    # A sample can find it in the call just before it leaves the CPU, which then counts as a run.
    assert wait["timeout_s"] == 99 and wait["wakeups"] in (0, 1)
    assert wait["duration_s"] > 1
    assert facts()["waits"] == "1"


def test_short_processes_are_sampled_cropped_merged_and_exported():
    rows = record("sh", "-c", "for i in $(seq 20); do sleep 0.04; done")
    sleeps = [w for w in rows if w["kind"] == "timer"]
    assert len(sleeps) >= 12
    assert {(w["name"], w["timeout_s"]) for w in sleeps} == {("sleep", 0.04)}

    start = sleeps[5]["start_s"] + 0.001
    cropped = [w for w in waits("--from", f"{start:.6f}") if w["kind"] == "timer"]
    assert [(w["name"], w["tid"]) for w in cropped] == [("sleep", w["tid"]) for w in sleeps[5:]]

    shutil.copy("run.runchart", "copy.runchart")
    trace = json.loads(run("export", "--as", "chrome", "-o", "-", "run.runchart").stdout)
    begun = [e for e in trace["traceEvents"] if (e["name"], e["ph"]) == ("sleep: timer", "b")]
    assert len(begun) == len(sleeps)

    more = record("sleep", "0.2")
    run("merge", "-o", "both.runchart", "run.runchart", "copy.runchart")
    assert sorted((w["name"], w["tid"]) for w in waits(path="both.runchart")) == sorted(
        (w["name"], w["tid"]) for w in rows + more
    )


def test_a_process_has_one_wait_at_a_time_and_idle_threads_take_little_room():
    script = """import threading, time
done = threading.Event()
for _ in range(300): threading.Thread(target=done.wait).start()
def work():
    for _ in range(20): sum(range(100000)); time.sleep(0.02)
workers = [threading.Thread(target=work) for _ in range(2)]
[w.start() for w in workers]; [w.join() for w in workers]; done.set()"""
    rows = record(*PYTHON, script)
    own = [w for w in rows if w["of_process"]]
    assert any(w["kind"] == "timer" for w in own)
    assert all(a["end_s"] <= b["start_s"] for a, b in zip(own, own[1:], strict=False))
    assert len({w["tid"] for w in rows if w["kind"] == "thread" and not w["of_process"]}) < 100


def test_tiny_writes_show_in_the_kernels_counters():
    record("sh", "-c", "timeout 0.6 dd if=/dev/zero of=/dev/null bs=1; :")
    calls = max(value for _, value in series("io_calls", "process"))
    assert calls > 1000
    assert max(value for _, value in series("io_call_bytes", "process")) < 2 * calls + 100_000
    assert 0 < series("system_time")[-1][1] <= series("cpu_time")[-1][1] * 1.05
    assert series("page_faults")[-1][1] > 100
    assert series("cpu_wait", "process")


@pytest.mark.parametrize(
    ("refused", "script", "wanted"),
    [
        ("process_vm_readv", "sleep 99", {"kind": "timer", "timeout_s": None}),
        ("process_vm_readv", "import select; select.select([0], [], [])", {"kind": "unknown"}),
        ("socket", "import socket; a, b = socket.socketpair(); a.recv(1)", {"object": "socket"}),
    ],
)
def test_a_refused_call_costs_only_what_it_would_have_told(refused, script, wanted):
    command = [*PYTHON, script] if script.startswith("import") else script.split()
    assert seen(command, [refused], **wanted)["duration_s"] > 0


@pytest.mark.parametrize(
    ("refused", "reason"), [("process_vm_readv", "process_vm_readv"), ("socket", "sock_diag")]
)
def test_env_says_why_some_waits_cannot_be_named(refused, reason):
    argv = [*refusing(refused), "env", "--python", "true"]
    assert reason in json.loads(subprocess.check_output([*argv, "--json"]))["waits"]["reason"]
    assert reason in subprocess.check_output(argv, text=True).split("waits")[-1]


def test_where_yama_hides_the_calls_a_wait_has_its_kind_and_the_recording_says_why():
    """A file stands in for the setting, which belongs to the whole machine."""
    kernel, query = "/proc/sys/kernel", "select kind from waits"
    in_namespace(f"""
        mount -t tmpfs none {kernel}; mkdir {kernel}/yama; echo 3 >{kernel}/yama/ptrace_scope
        {RUNCHART} env --json --python true >env.json
        {RUNCHART} record -q -o run.runchart -- sleep 99 &
        until {RUNCHART} sql --csv run.runchart "{query}" 2>&1 | grep -q timer; do sleep 0.1; done
        kill $!; wait $! || :""")
    reason = "kernel.yama.ptrace_scope is 3"
    assert facts()["waits"] == reason
    assert {w["timeout_s"] for w in waits()} == {None}
    with open("env.json") as answer:
        assert json.load(answer)["waits"] == {"available": False, "reason": reason}
