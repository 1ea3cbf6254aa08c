"""What the summary says to ask a scheduler for."""

import json
import os
import resource
import subprocess
import sys
import time

import pytest
from harness import MIB, record, run, summary
from made_runs import generated_run, ninja_log

HOLD = "import sys, time; held = b'x' * (int(sys.argv[1]) << 20); time.sleep(0.3)"


def hold(mib):
    return [sys.executable, "-c", HOLD, str(mib)]


def test_a_job_runs_within_its_own_sizing_and_not_within_half():
    result = record(*hold(200))
    sizing = result["sizing"]
    assert (sizing["cpus"], sizing["gpu_memory_bytes"], sizing["lower_bounds"]) == (1, None, [])
    assert 1.2 * result["peak_memory_bytes"] <= sizing["memory_bytes"] < 400 * MIB
    assert sizing["time_s"] >= 1.2 * result["scaling"][0]["max_s"]

    def status_within(size):
        def limit():
            resource.setrlimit(resource.RLIMIT_DATA, (size, size))
            resource.setrlimit(resource.RLIMIT_CPU, (int(sizing["time_s"]),) * 2)
            os.sched_setaffinity(0, sorted(os.sched_getaffinity(0))[: sizing["cpus"]])

        return subprocess.run(hold(200), preexec_fn=limit, capture_output=True).returncode

    assert status_within(sizing["memory_bytes"]) == 0
    assert status_within(sizing["memory_bytes"] // 2) != 0

    mib = sizing["memory_bytes"] // MIB
    for flags in ([], ["--markdown"]):
        text = run("summary", "run.runchart", *flags).stdout
        assert f"--cpus-per-task=1 --mem={mib}M --time=00:01:00" in text
        assert f"cpu: 1, memory: {mib}Mi" in text
        assert "margin of 20%" in text
    (row,) = json.loads(run("sql", "--json", "run.runchart", "SELECT * FROM sizing").stdout)
    assert (row["memory_bytes"], row["time_s"]) == (sizing["memory_bytes"], sizing["time_s"])


@pytest.mark.parametrize(
    ("script", "reason"), [("kill -KILL $$", "was killed"), ("exit 3", "failed")]
)
def test_a_run_that_ended_early_gives_a_lower_bound(script, reason):
    sizing = record("sh", "-c", script, status=None)["sizing"]
    assert "time_s" in sizing["lower_bounds"]
    assert f"{reason}, so that is only a lower bound" in sizing["text"]


def test_several_runs_are_sized_for_the_largest():
    for mib in (20, 120):
        run("record", "-q", "-o", f"{mib}.runchart", "--", *hold(mib))
    both = summary("20.runchart", "120.runchart")["sizing"]
    assert both["memory_bytes"] == summary("120.runchart")["sizing"]["memory_bytes"]
    assert "the largest of 2 runs" in both["text"]


def test_runs_on_different_days_do_not_add_up():
    first = generated_run("1.runchart", processes=9, span="60s")
    second = generated_run("2.runchart", processes=9, span="60s", offset="48h", seed=2)
    assert 72 <= summary(first, second)["sizing"]["time_s"] <= 120


def test_a_merged_job_is_sized_for_each_rank():
    ranks = [generated_run(f"{n}.runchart", processes=9, rank=n, seed=n + 1) for n in range(3)]
    sizing = summary(*ranks)["sizing"]
    assert sizing["memory_bytes"] == max(summary(r)["sizing"]["memory_bytes"] for r in ranks)
    assert sizing["slurm"].startswith("--ntasks=3 ")
    assert "--mem-per-cpu=" in sizing["slurm"]


def test_slurms_time_limit_is_recorded():
    end = str(int(time.time()) + 3600)
    sizing = record("sleep", "0.1", env={"SLURM_JOB_END_TIME": end})["sizing"]
    assert 0 < sizing["limits_used_pct"]["time"] < 5
    assert "Of its limits, it used" in sizing["text"]


def test_a_build_log_has_no_memory_and_a_profile_no_sizing(tmp_path):
    sizing = summary(ninja_log([(f"{n}.o", 0, 60_000) for n in range(6)]))["sizing"]
    assert (sizing["cpus"], sizing["memory_bytes"]) == (6, None)
    (tmp_path / "stacks.folded").write_text("main;work 5\nmain;rest 2\n")
    assert summary("stacks.folded")["sizing"] is None
