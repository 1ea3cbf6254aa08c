"""Small versions of bench/scale.py: counts stay exact, and nothing holds up the command."""

import fcntl
import json
import os
import subprocess
from pathlib import Path

import pytest
from harness import MIB, RUNCHART, program, summary
from recording import so_far, wait_until
from tiers import holding, in_namespace, need, wait_for_tasks

STRESS = program("stress")
complete_tiers = pytest.mark.parametrize("tier", ["bpf", "ptrace", "passive"])


def recording_with(tier):
    need(tier)
    return [RUNCHART, "record", "-q", "--capture", tier, "-o", "run.runchart", "--"]


def counts():
    result = summary("run.runchart")
    return result["task_count"], result["unfinished_count"]


@pytest.mark.once
@pytest.mark.parametrize("tier", ["bpf", "ptrace", "passive", "poll"])
def test_more_live_processes_than_descriptors(tier):
    with holding("prlimit", "--nofile=128:128", *recording_with(tier), STRESS, "sleepers", 400):
        wait_until(lambda: (so_far() or {}).get("task_count") == 401)
        growing = summary("run.runchart")
    assert (growing["complete"], growing["unfinished_count"]) == (False, 401)
    assert counts() == (401, 0)


@complete_tiers
def test_threads_are_not_tasks(tier):
    with holding(*recording_with(tier), STRESS, "threads", 500):
        pass
    assert counts() == (1, 0)


@complete_tiers
def test_a_deep_chain_keeps_every_link(tier):
    with holding(*recording_with(tier), STRESS, "chain", 200):
        wait_for_tasks(201)
    tasks = summary("run.runchart")["tasks"]
    assert [task["parent_id"] for task in tasks] == [None] + [task["id"] for task in tasks[:200]]
    assert all(task["finished"] for task in tasks)


@pytest.mark.parametrize("tier", ["bpf", "ptrace"])
def test_pids_that_wrap_are_new_processes(tier):
    script = (
        f"for i in 1 2 3 4 5; do echo 500 >/proc/sys/kernel/ns_last_pid; {STRESS} forks 20; done"
    )
    in_namespace(f"{' '.join(recording_with(tier))} sh -ec '{script}; true'")
    tasks = summary("run.runchart")["tasks"]
    assert len(tasks) == 1 + 5 * 21
    assert len({task["pid"] for task in tasks}) < 30
    assert all(task["finished"] for task in tasks)
    assert [task["exit_code"] for task in tasks[1:]] == [0, *range(20)] * 5


def test_a_stalled_output_does_not_stall_the_command():
    os.mkfifo("run.runchart")
    pipe = os.open("run.runchart", os.O_RDONLY | os.O_NONBLOCK)
    fcntl.fcntl(pipe, fcntl.F_SETPIPE_SZ, 4096)
    noise = os.urandom(20_000).hex()
    script = f"sleep 1.2; {STRESS} storm 100; touch finished"
    argv = [*recording_with("ptrace"), "sh", "-c", script, noise]
    with subprocess.Popen(argv) as child, open(pipe, "rb") as output:
        wait_until(Path("finished").exists)
        assert child.poll() is None
        os.set_blocking(pipe, True)
        Path("drained.runchart").write_bytes(output.read())
    assert summary("drained.runchart")["task_count"] == 104


@pytest.mark.once
@pytest.mark.parametrize(
    ("flags", "tasks", "seconds"),
    [(["--processes=50000", "--span=1000"], 50_000, 1000), (["--span=4h"], 1000, 4 * 3600)],
)
def test_a_large_recording_is_summarized_in_little_memory(flags, tasks, seconds):
    subprocess.run([program("generate_run"), *flags, "run.runchart"], check=True)
    # A fortieth of the full sizes, or more, in a tenth of the memory that those may take.
    limited = ["prlimit", f"--data={100 * MIB}", RUNCHART, "summary", "--json", "run.runchart"]
    result = json.loads(subprocess.check_output(limited))
    assert (result["task_count"], result["duration_s"]) == (tasks, seconds)
    assert result["attributed_cpu_s"] == pytest.approx(result["cpu_s"])
