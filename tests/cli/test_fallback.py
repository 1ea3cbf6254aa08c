"""`auto` probes each tier, and moves on when a seccomp filter refuses its system call."""

import json
import os
import subprocess
from pathlib import Path

import pytest
from harness import RUNCHART, program, summary
from tiers import need

# What Docker's default profile refuses is the second row.
FALLBACKS = [
    ([], "bpf"),
    (["bpf", "perf_event_open"], "passive"),
    (["bpf"], "passive"),
    (["bpf", "ptrace"], "passive"),
    (["bpf", "ptrace", "pidfd_open"], "passive"),
    (["ptrace", "perf_event_open"], "bpf"),
    (["bpf", "ptrace", "perf_event_open"], "passive"),
    (["bpf", "timerfd_create"], "poll"),
]
CALLS = {"bpf": "bpf", "ptrace": "ptrace", "passive": "timerfd_create"}


def denying(calls, *args):
    argv = [program("deny"), *calls, "--", RUNCHART, *args]
    env = dict(os.environ)
    if "ptrace" in calls:  # which LeakSanitizer itself needs
        env["ASAN_OPTIONS"] += ":detect_leaks=0"
    return subprocess.run(argv, env=env, capture_output=True, text=True, timeout=120)


@pytest.mark.parametrize(("calls", "tier"), FALLBACKS, ids=lambda value: str(value))
def test_auto_takes_the_best_tier_that_is_left(calls, tier):
    need(tier)
    script = f"{program('stress')} storm 40; exit 3"
    done = denying(calls, "record", "-o", "run.runchart", "--", "sh", "-c", script)
    assert done.returncode == 3, done.stderr
    assert tier in done.stderr
    result = summary("run.runchart")
    assert (result["capture"], result["exit_code"], result["complete"]) == (tier, 3, True)
    assert result["cpu_s"] > 0
    assert tier != "bpf" or result["task_count"] == 42


@pytest.mark.parametrize("tier", CALLS)
def test_a_named_tier_that_is_refused_is_an_error(tier):
    need(tier)
    done = denying([CALLS[tier]], "record", "--capture", tier, "--", "touch", "ran")
    assert done.returncode == 125
    assert tier in done.stderr and "not permitted" in done.stderr
    assert list(Path().iterdir()) == []


def test_env_says_why_each_better_tier_is_unavailable():
    need(*CALLS)
    done = denying(CALLS.values(), "env")
    assert done.returncode == 0, done.stderr
    for tier, call in CALLS.items():
        assert any(tier in line and call in line for line in done.stdout.splitlines())
    assert "not permitted" in json.dumps(json.loads(denying(["bpf"], "env", "--json").stdout))


def test_poll_keeps_the_total_and_says_what_it_could_not_attribute():
    work = [program("stress"), "storm", "200"]
    denying(CALLS.values(), "record", "-q", "-i", "10s", "-o", "run.runchart", "--", *work)
    result = summary("run.runchart")
    assert result["task_count"] < 100
    assert result["cpu_s"] > 1.5 * result["attributed_cpu_s"]
    assert any("attribute" in warning for warning in result["warnings"])
