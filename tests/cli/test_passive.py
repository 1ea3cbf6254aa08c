"""What `passive` promises: a detail is right or null, and all CPU time has a place.

How much it sees of short processes depends on the machine, and is measured by bench/passive.py.
"""

import json
import os
import signal
import sys
from contextlib import contextmanager
from pathlib import Path

import pytest
from harness import RUNCHART, program, record, run, summary
from pytest import approx
from recording import WORKLOAD, capture, read_line, so_far, started, tasks_named, wait_until
from tiers import holding, in_namespace, need, until_tasks, wait_for_tasks

STRESS = program("stress")
RECORD = [RUNCHART, "record", "-q", "--capture", "passive", "-o", "run.runchart"]
with_or_without = pytest.mark.parametrize(
    "refused", ["perf_event_open", "PIDFD_GET_INFO", "pidfd_open", "inotify_init1"]
)


@pytest.fixture(autouse=True)
def passive():
    need("passive")


def refusing(call, *command):
    return [program("deny"), call, "--", *RECORD, "--", *command]


def placed_cpu_s(result):
    tasks = result["tasks"]
    return sum((task["cpu_s"] or 0) + (task["short_children_cpu_s"] or 0) for task in tasks)


def arguments_so_far():
    return [task["argv"] for task in (so_far() or {}).get("tasks", [])]


@contextmanager
def stopped(process):
    process.send_signal(signal.SIGSTOP)
    wait_until(lambda: Path(f"/proc/{process.pid}/stat").read_text().split()[2] == "T")
    yield
    process.send_signal(signal.SIGCONT)


@with_or_without
def test_a_detail_of_a_storm_is_right_or_null(refused):
    with started(*refusing(refused, WORKLOAD, "storm", 400)) as child:
        assert child.wait(60) == 0
    result = summary("run.runchart")
    root, *children = result["tasks"]
    numbers = [int(task["argv"][3]) for task in children if task["argv"]]
    assert numbers and numbers == sorted(set(numbers))
    for task in children:
        assert task["parent_id"] == root["id"] and task["finished"]
        assert task["cpu_s"] is None or task["cpu_s"] > 0
        assert task["peak_rss_bytes"] != 0
        assert task["name"] in ("workload", "(unknown)")
        if task["argv"]:
            assert task["argv"][:2] == ["workload", "exit"]
            assert task["exit_code"] in (int(task["argv"][2]), None)
    assert placed_cpu_s(result) >= 0.99 * result["cpu_s"]


def test_a_short_child_never_has_its_parent_s_name_or_arguments():
    script = "for i in $(seq 200); do /bin/true $i; done; true"
    result = record("sh", "-c", script, flags=capture("passive"))
    for task in result["tasks"][1:]:
        assert task["name"] != "sh" and (task["argv"] or ["seq"])[0] in ("seq", "/bin/true")


def test_children_that_were_missed_are_shown_under_their_parent():
    inner = f"echo ready; read line; {WORKLOAD} burn 150; {WORKLOAD} burn 150; echo done; read line"
    with holding(*RECORD, "--", "sh", "-c", f"sh -c '{inner}'; true") as child:
        wait_for_tasks(2)
        with stopped(child):
            os.write(child.stdin.fileno(), b"\n")
            assert read_line(child.stdout) == "done"
        wait_until(lambda: so_far()["cpu_s"] > 0.25)
    result = summary("run.runchart")
    _, shell = result["tasks"]
    assert shell["cpu_s"] < 0.05
    assert shell["short_children_cpu_s"] == approx(0.3, abs=0.04)
    assert placed_cpu_s(result) == approx(result["cpu_s"], rel=0.01)
    assert result["by_name"][0]["short_children_cpu_s"] == result["short_children_cpu_s"]
    answer = run("sql", "run.runchart", "--json", "SELECT short_children_cpu_s AS s FROM tasks")
    assert json.loads(answer.stdout)[1]["s"] == approx(shell["short_children_cpu_s"])
    text = " ".join(run("summary", "run.runchart").stdout.split())
    assert "+ short children" in text
    assert "of the CPU time (short children)" in text and "--capture ptrace" in text


@with_or_without
def test_a_child_that_is_not_reaped_yet_has_its_status_and_exact_cpu(refused):
    code = """
import os, sys, time
for status in (0, 3, -9):
    if os.fork() == 0:
        while time.process_time() < 0.03:
            pass
        os._exit(status) if status >= 0 else os.kill(os.getpid(), -status)
print("ready", flush=True)
sys.stdin.read()"""
    with holding(*refusing(refused, sys.executable, "-S", "-c", code)):
        wait_until(lambda: sum(t["finished"] for t in (so_far() or {}).get("tasks", [])) == 3)
    root, *workers = summary("run.runchart")["tasks"]
    workers.sort(key=lambda task: (task["signal"] or 0, task["exit_code"]))
    assert [(w["exit_code"], w["signal"]) for w in workers] == [(0, None), (3, None), (None, 9)]
    assert all(0.03 <= worker["cpu_s"] < 0.06 for worker in workers)
    assert all(worker["argv"] == root["argv"] for worker in workers)


@pytest.mark.parametrize("refused", ["perf_event_open", "PIDFD_GET_INFO"])
def test_a_child_that_was_reaped_unseen_has_its_status_from_linux_6_15(refused):
    script = "sh -c 'echo ready; read line; exit 7'; echo done; read line; true"
    with holding(*refusing(refused, "sh", "-c", script)) as child:
        wait_for_tasks(2)
        with stopped(child):
            os.write(child.stdin.fileno(), b"\n")
            assert read_line(child.stdout) == "done"
    version = tuple(map(int, os.uname().release.split(".")[:2]))
    is_told = version >= (6, 15) and refused != "PIDFD_GET_INFO"
    _, inner = summary("run.runchart")["tasks"]
    assert (inner["exit_code"], inner["finished"]) == (7 if is_told else None, True)


@with_or_without
def test_a_subshell_has_its_parent_s_arguments_until_it_runs_a_program(refused):
    script = "(echo ready; read line; exec env cat); true"
    with holding(*refusing(refused, "sh", "-c", script)) as child:
        wait_until(lambda: arguments_so_far() == [["sh", "-c", script]] * 2)
        os.write(child.stdin.fileno(), b"\n")
        wait_until(lambda: arguments_so_far()[1] == ["cat"])
    assert [task["name"] for task in summary("run.runchart")["tasks"]] == ["sh", "cat"]


def test_a_reused_pid_is_a_new_process():
    again = "echo 500 >/proc/sys/kernel/ns_last_pid; sh -c 'read line; exit $0' $i"
    Path("job").write_text(f"for i in 1 2 3; do {again}; done; true")
    feeding = "; ".join(f"{until_tasks(count)}; echo" for count in (2, 3, 4))
    os.mkfifo("gate")
    # It runs outside the namespace, where it takes none of the pids.
    with started("sh", "-c", f"({feeding}) >gate"):
        in_namespace(f"{' '.join(RECORD)} -- sh job <gate")
    _, *children = summary("run.runchart")["tasks"]
    assert len({task["pid"] for task in children}) == 1
    assert [task["argv"][-1] for task in children] == ["1", "2", "3"]
    assert all(task["exit_code"] in (int(task["argv"][-1]), None) for task in children)


def test_processes_are_found_between_samples_also_across_a_wrap_of_the_pids():
    Path("job").write_text("""
        for i in $(seq 60); do sleep 600 & echo $! >>pids; done
        until grep -qs "^Pid:.$!$" /proc/$PPID/fdinfo/*; do :; done""")
    near_the_end = "echo $(($(cat /proc/sys/kernel/pid_max) - 40)) >/proc/sys/kernel/ns_last_pid"
    in_namespace(f"{near_the_end}; {' '.join(RECORD)} -i 1h -- sh job")
    pids = [int(pid) for pid in Path("pids").read_text().split()]
    assert pids[-1] < pids[0]
    assert set(pids) <= {task["pid"] for task in summary("run.runchart")["tasks"]}


def test_the_command_keeps_its_limit_on_descriptors():
    with started("prlimit", "--nofile=40:4096", *RECORD, "--", "sh", "-c", "ulimit -n") as child:
        assert read_line(child.stdout) == "40"


def test_it_works_without_a_descriptor_to_spare():
    with holding("prlimit", "--nofile=40:40", *RECORD, "--", STRESS, "sleepers", 30):
        wait_for_tasks(31)
    result = summary("run.runchart")
    assert (result["task_count"], result["unfinished_count"]) == (31, 0)


def test_it_sees_the_descendants_of_what_ptrace_lets_go():
    tracer = ["strace", "-o", "/dev/null", "-e", "trace=none"]
    flags = [*capture("ptrace"), "-i", "1h"]
    result = record(*tracer, "sh", "-c", "sleep 0.3; true", flags=flags)
    (sleep,) = tasks_named(result, "sleep")
    assert sleep["parent_id"] == tasks_named(result, "sh")[0]["id"]
