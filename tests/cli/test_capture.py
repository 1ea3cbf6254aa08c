"""Holds each capture tier to its promise."""

import os
import signal
import subprocess
import sys
import time

import pytest
from harness import MIB, RUNCHART, record, run, summary
from pytest import approx
from recording import (
    EXACT_TIERS,
    TIERS,
    WORKLOAD,
    capture,
    finished_summary,
    recorder,
    series,
    so_far,
    tasks_named,
    wait_until,
)
from tiers import holding, wait_for_sample

every_tier = pytest.mark.parametrize("tier", TIERS)
exact_tiers = pytest.mark.parametrize("tier", EXACT_TIERS)


@pytest.mark.once
@exact_tiers
def test_every_process_of_a_storm_appears(tier):
    result = record(WORKLOAD, "storm", 5000, flags=capture(tier))
    root, *children = result["tasks"]
    assert result["capture"] == tier
    assert result["task_count"] == 5001
    assert all(child["parent_id"] == root["id"] and child["finished"] for child in children)
    for index, child in enumerate(children):
        assert child["argv"] == ["workload", "exit", str(index % 7), str(index)]
        assert child["exit_code"] == index % 7
    assert result["attributed_cpu_s"] == approx(result["cpu_s"], rel=0.01)
    assert all(0 < child["peak_rss_bytes"] < 4 * MIB for child in children)


@every_tier
def test_totals_agree_with_the_kernel(tier):
    script = f"{WORKLOAD} storm 100; {WORKLOAD} burn 100 2; {WORKLOAD} write 3 5"
    timed = ["/usr/bin/time", "-o", "time.txt", "-f", "%U %S %O", "sh", "-c", script]
    result = record(*timed, flags=capture(tier))
    with open("time.txt") as report:
        user, system, blocks = map(float, report.read().split())
    # GNU time rounds down to hundredths, and leaves itself out.
    assert -0.001 <= result["cpu_s"] - (user + system) <= 0.05
    assert result["write_bytes"] == approx(blocks * 512, abs=64 * 1024)
    assert series("cpu_time")[-1][1] / 1e9 == approx(result["cpu_s"], abs=0.02)


@every_tier
@pytest.mark.parametrize("interval", ["10ms", "5s"])
def test_children_that_ended_keep_their_cpu(tier, interval):
    script = f"for i in 1 2 3 4; do {WORKLOAD} burn 60; done"
    result = record("sh", "-c", script, flags=[*capture(tier), "-i", interval])
    assert 0.235 <= result["cpu_s"] <= 0.32


def test_poll_says_how_much_it_could_not_attribute():
    result = record(WORKLOAD, "storm", 300, flags=["--capture", "poll", "-i", "10s"])
    assert result["task_count"] == 1
    assert result["attributed_cpu_s"] < result["cpu_s"]
    assert result["short_children_cpu_s"] == approx(
        result["cpu_s"] - result["attributed_cpu_s"], abs=1e-4
    )
    assert any("could not be attributed" in warning for warning in result["warnings"])


@every_tier
def test_a_daemon_is_counted(tier):
    command = [WORKLOAD, "daemonize", WORKLOAD, "burn", 200]
    result = record(*command, flags=[*capture(tier), "--wait-all"])
    assert 0.2 <= result["cpu_s"] <= 0.26
    (daemon,) = [task for task in result["tasks"] if task["cpu_s"] and task["cpu_s"] > 0.15]
    assert daemon["exit_code"] == 0
    assert result["unfinished_count"] == 0
    if tier in EXACT_TIERS:
        assert result["task_count"] == 3
        assert daemon["parent_id"] == result["tasks"][1]["id"]


@every_tier
def test_what_outlives_the_command_is_named_and_left_alone(tier):
    os.mkfifo("gate")
    script = "echo > began; read line < gate; sh -c 'echo done' > after"
    command = f'{WORKLOAD} daemonize sh -c "{script}"; until [ -e began ]; do sleep 0.01; done'
    result = record("sh", "-c", command, flags=capture(tier))
    with open("gate", "w") as gate:
        gate.write("\n")
    wait_until(lambda: os.path.exists("after") and os.path.getsize("after"))
    (left,) = [task for task in result["tasks"] if not task["finished"]]
    assert left["exit_code"] is None
    assert any(f"sh (pid {left['pid']})" in warning for warning in result["warnings"])


@exact_tiers
def test_a_child_that_the_kernel_forgets_is_counted(tier):
    result = record(WORKLOAD, "burn-unreaped", 150, flags=capture(tier))
    assert 0.15 <= result["cpu_s"] <= 0.2


@every_tier
def test_a_child_of_a_thread_appears(tier):
    with recorder(*capture(tier), "--", WORKLOAD, "thread-spawn", "cat") as process:
        wait_until(lambda: tasks_named(so_far() or {"tasks": []}, "cat"))
        process.stdin.close()
        root, child = finished_summary(process)["tasks"]
    assert (child["argv"], child["parent_id"]) == (["cat"], root["id"])


@exact_tiers
def test_arguments_are_those_of_the_last_exec(tier):
    command = ["env", WORKLOAD, "thread-exec", "env", WORKLOAD, "exit", "9", "", "a b"]
    (task,) = record(*command, flags=capture(tier), status=9)["tasks"]
    assert (task["argv"], task["exit_code"]) == (command[4:], 9)


@exact_tiers
def test_a_killed_child_has_its_signal(tier):
    script = f"sh -c 'kill -KILL $$'; {WORKLOAD} exit 3; true"
    result = record("sh", "-c", script, flags=capture(tier))
    ends = [(task["exit_code"], task["signal"]) for task in result["tasks"]]
    assert ends == [(0, None), (None, signal.SIGKILL), (3, None)]
    assert result["failed_count"] == 2


@exact_tiers
@pytest.mark.parametrize("how", [[], ["in a thread"]])
def test_bytes_are_counted_once(tier, how):
    done = run("-q", "-o", "run.runchart", *capture(tier), "--", WORKLOAD, "write", 4, 8, *how)
    child_bytes, parent_bytes = map(int, done.stdout.split())
    if child_bytes < 8 * MIB:
        pytest.skip("the temporary folder is not on a disk")
    result = summary("run.runchart")
    parent, child = result["tasks"]
    assert (parent["write_bytes"], child["write_bytes"]) == (parent_bytes, child_bytes)
    assert result["write_bytes"] == parent["write_bytes"] + child["write_bytes"]
    assert series("write_bytes")[-1][1] == result["write_bytes"]


@every_tier
def test_cpu_over_time_is_that_of_each_interval(tier):
    script = f"{WORKLOAD} burn 150 2; sleep 0.3; {WORKLOAD} burn 50 4"
    record("sh", "-c", script, flags=[*capture(tier), "-i", "50ms"])
    points = series("cpu_time")
    steps = [(b[0] - a[0], (b[1] - a[1]) / 1e9) for a, b in zip(points, points[1:])]
    # A reading may lag by a clock tick for each CPU, or by the time that the tick itself took.
    assert all(0 <= used <= (elapsed + 0.05) * os.cpu_count() for elapsed, used in steps)
    assert any(used < 0.005 for elapsed, used in steps if elapsed > 0.02)
    assert points[-1][1] / 1e9 == approx(0.52, abs=0.05)


@every_tier
def test_a_new_child_counts_from_its_start(tier):
    result = record(WORKLOAD, "burn", 300, 2, flags=[*capture(tier), "-i", "20ms"])
    parent, *children = result["tasks"]
    assert parent["cpu_s"] < 0.05
    assert [child["cpu_s"] for child in children] == approx([0.29, 0.29], abs=0.04)
    assert [value for _, value in series("cpu_time", "process")].count(0) >= 3


@pytest.mark.once
@every_tier
@pytest.mark.parametrize("mode", ["share", "share-mapping"])
def test_shared_memory_is_counted_once(tier, mode):
    result = record(WORKLOAD, mode, 500, 500, flags=capture(tier))
    assert result["peak_memory_bytes"] == approx(500 * MIB, rel=0.05)
    if mode == "share":
        assert max(value for _, value in series("rss")) > 2400 * MIB


@pytest.mark.once
@pytest.mark.parametrize("tier", EXACT_TIERS)
@pytest.mark.parametrize("interval", ["100ms", "1m"])
def test_a_spike_in_one_of_five_sharers_is_seen(tier, interval):
    result = record(WORKLOAD, "share", 500, 400, 200, flags=[*capture(tier), "-i", interval])
    assert result["peak_memory_bytes"] == approx(700 * MIB, rel=0.05)


@every_tier
@pytest.mark.parametrize("lives_on_ms", [0, 1500])
def test_a_peak_between_samples_is_seen_and_called_an_estimate(tier, lives_on_ms):
    flags = [*capture(tier), "-i", "1s" if lives_on_ms else "1m"]
    result = record(WORKLOAD, "spike", 100, lives_on_ms, flags=flags)
    assert result["peak_memory_bytes"] == approx(100 * MIB, rel=0.05)
    assert result["tasks"][0]["peak_rss_bytes"] == approx(100 * MIB, rel=0.05)
    assert "estimate" in run("summary", "run.runchart").stdout


@every_tier
@pytest.mark.parametrize("then", ["os.execvp('true', ['true'])", "os.kill(os.getpid(), 9)"])
def test_the_peak_is_at_least_that_of_the_largest_process(tier, then):
    code = f"import os; b'x' * int({100 * MIB}); {then}"
    command = ["sh", "-c", '"$@"; true', "sh", sys.executable, "-S", "-c", code]
    result = record(*command, flags=[*capture(tier), "-i", "1m"])
    assert 100 * MIB < result["peak_memory_bytes"] < 120 * MIB


@exact_tiers
def test_peaks_in_turn_do_not_add_up(tier):
    script = f"for i in 1 2 3; do {WORKLOAD} spike 60 0; done"
    result = record("sh", "-c", script, flags=capture(tier))
    assert result["peak_memory_bytes"] == approx(62 * MIB, rel=0.05)


@exact_tiers
def test_a_peak_does_not_start_from_the_parent_s_size(tier):
    result = record(WORKLOAD, "hold", 100, 0, "true", flags=capture(tier))
    (child,) = tasks_named(result, "true")
    assert child["peak_rss_bytes"] < 4 * MIB
    assert result["peak_memory_bytes"] == approx(101 * MIB, rel=0.05)


@pytest.mark.once
@every_tier
def test_a_peak_does_not_start_from_the_launcher_s_size(tier):
    launcher = "import os, sys; big = b'x' * (100 << 20); os.execv(sys.argv[1], sys.argv[1:])"
    command = [RUNCHART, "record", "-q", "-o", "run.runchart", *capture(tier), "--", "true"]
    subprocess.run([sys.executable, "-c", launcher, *command], check=True)
    result = summary("run.runchart")
    assert (result["peak_memory_bytes"] or 0) < 8 * MIB
    assert (result["tasks"][0]["peak_rss_bytes"] or 0) < 8 * MIB


@every_tier
def test_the_recorder_s_helpers_are_not_the_run(tier):
    result = record("sleep", "0.2", flags=[*capture(tier), "-i", "10ms", "--phase-pattern", "x"])
    assert [task["name"] for task in result["tasks"]] == ["sleep"]


@every_tier
def test_a_short_command_is_not_timed_as_an_interval(tier):
    result = record("true", flags=[*capture(tier), "-i", "1h"])
    assert 0 < result["duration_s"] < 5
    assert result["cpu_s"] > 0
    assert result["tasks"][0]["argv"] == ["true"]


def record_as(name, tier):
    """Records a process that is sampled after it took the name, and returns what was printed."""
    flags, started_s = ["-o", "run.runchart", *capture(tier), "-i", "20ms"], time.monotonic()
    with holding(RUNCHART, "record", *flags, "--", WORKLOAD, "name", name) as process:
        wait_for_sample(started_s)
        process.stdin.close()
        return process.stderr.read()


@every_tier
def test_a_name_that_looks_like_fields_shifts_none(tier):
    name = "a) R 1 (\n"
    record_as(name, tier)
    (task,) = summary("run.runchart")["tasks"]
    assert (task["name"], task["exit_code"]) == (name, 0)
    assert {value for _, value in series("threads", "process")} == {1}
    assert {chr(int(value)) for _, value in series("state", "process")} <= set("RSDZ")


@every_tier
def test_bytes_that_are_not_text_stay_harmless(tier):
    printed = record_as(os.fsdecode(b"\xff\x1b[2Jx"), tier)
    assert b"\x1b" not in printed
    assert "\\xff\\x1b[2Jx" in printed.decode()
    (task,) = summary("run.runchart")["tasks"]
    assert task["name"] == task["argv"][2] == "\\xff\x1b[2Jx"


@exact_tiers
def test_a_long_name_is_whole(tier):
    os.symlink(WORKLOAD, "a-program-with-a-long-name")
    result = record("sh", "-c", "./a-program-with-a-long-name exit 0; true", flags=capture(tier))
    assert result["tasks"][1]["name"] == "a-program-with-a-long-name"


@exact_tiers
def test_a_fork_that_is_cut_short_leaves_no_phantom(tier):
    result = record(WORKLOAD, "interrupted-forks", 200, flags=[*capture(tier), "--wait-all"])
    assert result["task_count"] > 200
    assert result["unfinished_count"] == 0


@every_tier
def test_brief_forks_of_a_large_process_add_nothing(tier):
    result = record(WORKLOAD, "brief-forks", 100, 100, flags=[*capture(tier), "-i", "2ms"])
    assert result["peak_memory_bytes"] == approx(102 * MIB, rel=0.05)


@every_tier
def test_a_child_in_its_parent_s_memory_adds_nothing(tier):
    flags = ["-q", "-o", "run.runchart", *capture(tier), "-i", "10ms"]
    done = run(*flags, "--", WORKLOAD, "lend-memory", 100, 200)
    if "no kcmp" in done.stdout and tier not in EXACT_TIERS:
        pytest.skip("the kcmp system call is refused")
    assert summary("run.runchart")["peak_memory_bytes"] == approx(101 * MIB, rel=0.05)


@exact_tiers
@pytest.mark.parametrize("count", [3, 5000])
def test_arguments_are_whole_with_any_environment(tier, count):
    command = [WORKLOAD, "exit", "0", *(f"argument-{n}" for n in range(count)), ""]
    for launcher in (["env"], ["env", "-i"]):
        (task,) = record(*launcher, *command, flags=capture(tier))["tasks"]
        assert (task["name"], task["argv"]) == ("workload", command)
