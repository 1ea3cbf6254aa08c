import json
import subprocess
from pathlib import Path

import pytest
from harness import program, run, summary


def generate(rank, host="a", offset=0):
    path = Path(f"rank{rank}.runchart")
    settings = f"--processes 21 --span 4s --gpus 2 --stacks 5 --host {host} --offset {offset}"
    subprocess.run(
        [program("generate_run"), *settings.split(), f"--rank={rank}", f"--seed={rank}", path],
        check=True,
    )
    return path


@pytest.fixture
def ranks():
    return [generate(0), generate(1, offset=1), generate(2, host="b", offset=3)]


def test_totals_add_up_and_devices_count_once(ranks):
    done = run("merge", *ranks, "-o", "job.runchart")
    job, parts = summary("job.runchart"), [summary(path) for path in ranks]
    assert "merged 3 runs from 2 hosts" in done.stderr
    assert (job["format"], job["complete"], job["hosts"]) == ("runchart", True, ["a", "b"])
    assert job["duration_s"] == pytest.approx(7)
    assert job["cpu_s"] == pytest.approx(sum(part["cpu_s"] for part in parts))
    assert job["task_count"] == sum(part["task_count"] for part in parts)
    assert job["profile"]["samples"] == sum(part["profile"]["samples"] for part in parts)
    assert job["host"]["cpus"] == 2 * parts[0]["host"]["cpus"]
    assert len(job["gpus"]) == 4
    peaks = [part["peak_memory_bytes"] for part in parts]
    assert max(peaks) <= job["peak_memory_bytes"] <= sum(peaks)


def test_the_file_reads_as_the_inputs_do_in_any_order(ranks):
    run("merge", *reversed(ranks), "-o", "job.runchart")
    assert summary("job.runchart") == summary(*ranks)


def test_an_offset_corrects_a_clock(ranks):
    run("merge", *ranks, "-o", "job.runchart", "--offset", "b=-2.5s")
    assert summary("job.runchart")["duration_s"] == pytest.approx(5)


def test_cut_empty_and_missing_ranks_are_reported(ranks):
    ranks[1].write_bytes(ranks[1].read_bytes()[:-5])
    ranks[2].write_bytes(b"")
    done = run("merge", *ranks, generate(4), "-o", "job.runchart")
    job = summary("job.runchart")
    assert not job["complete"]
    for said in (done.stderr, " ".join(job["warnings"])):
        assert "rank 1 (rank1.runchart) is cut off" in said
        assert "Left out rank2.runchart" in said
        assert "no recording of ranks 2-3" in said
    assert job["task_count"] >= 2 * summary(ranks[0])["task_count"]


def test_a_recording_given_twice_counts_once(ranks):
    Path("copy").write_bytes(ranks[0].read_bytes())
    done = run("merge", ranks[0], "copy", "-o", "job.runchart")
    assert "counts once" in done.stderr
    assert summary("job.runchart")["cpu_s"] == summary(ranks[0])["cpu_s"]


def gpu_log(name, minute, watts):
    rows = (f"2025/01/02 10:{minute:02}:{second:02}, 50, {watts}\n" for second in range(3))
    Path(name).write_text("timestamp, utilization.gpu [%], power.draw [W]\n" + "".join(rows))
    return name


def test_a_copy_of_an_import_counts_once_but_another_machines_log_counts():
    result = summary(gpu_log("a", 0, 100), gpu_log("copy", 0, 100), gpu_log("other", 0, 70))
    assert sorted(gpu["energy_j"] for gpu in result["gpus"]) == [140, 200]
    assert result["warnings"] == ["What copy holds is also in a, and counts once."]


def test_only_different_hosts_are_told_to_correct_a_clock():
    (warning,) = summary(gpu_log("a", 0, 100), gpu_log("b", 1, 100))["warnings"]
    assert "b starts 58.0 s after a ends" in warning
    assert "--offset" not in warning
    assert "--offset" in " ".join(summary(generate(0), generate(1, "b", 60))["warnings"])


def test_ranks_of_an_earlier_merge_count_once(ranks):
    run("merge", *ranks[:2], "-o", "part.runchart")
    done = run("merge", *ranks, "part.runchart", "-o", "job.runchart")
    assert "counts once" in done.stderr
    assert summary("job.runchart")["cpu_s"] == pytest.approx(summary(*ranks)["cpu_s"])


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        ([], "-o FILE"),
        (["-o", "rank1.runchart"], "is also an input"),
        (["-o", "job.runchart", "--offset", "b"], "HOST=TIME"),
        (["-o", "job.runchart", "--offset", "c=1s"], "host named 'c'"),
        (["-o", "/dev/full"], "No space left"),
    ],
)
def test_bad_usage_changes_nothing(ranks, flags, message):
    before = {path: path.read_bytes() for path in Path().iterdir()}
    assert message in run("merge", *ranks, *flags, status=2).stderr
    assert {path: path.read_bytes() for path in Path().iterdir()} == before


def test_inputs_without_ranks_go_by_their_names():
    Path("one").write_text("main;parse 3\n")
    Path("two").write_text("main;emit 4\n")
    parts = summary("one", "two")["ranks"]
    assert [(part["source"], part["duration_s"]) for part in parts] == [
        ("one", None),
        ("two", None),
    ]
    text = run("summary", gpu_log("left.csv", 0, 1), gpu_log("right.csv", 0, 2)).stdout
    assert [line.split()[:2] for line in text.split("\nInputs")[1].splitlines()[1:3]] == [
        ["left.csv", "2.00"],
        ["right.csv", "2.00"],
    ]


def write_trace(path, start_s, *stretches):
    """A span and a kernel for each stretch of seconds."""
    gpu = {"cat": "kernel", "pid": 0, "tid": 7, "args": {"device": 0, "stream": 7}}
    events = [
        {"ph": "X", "name": "step", "ts": start * 1e6, "dur": (end - start) * 1e6, **place}
        for start, end in stretches
        for place in ({"pid": 100, "tid": 100}, gpu)
    ]
    epoch_ns = (1_700_000_000 + start_s) * 10**9
    Path(path).write_text(json.dumps({"baseTimeNanoseconds": epoch_ns, "traceEvents": events}))
    return path


def test_the_time_between_inputs_is_not_idleness():
    inputs = write_trace("a.json", 0, (0, 10)), write_trace("b.json", 30, (0, 2), (8, 10))
    run("merge", *inputs, "-o", "both.runchart")
    for joined in summary(*inputs), summary("both.runchart"):
        found = {each["kind"]: (each["start_s"], each["end_s"]) for each in joined["findings"]}
        assert len(joined["findings"]) == 2
        assert found["idle"] == pytest.approx((32, 38), abs=0.05)
        assert found["gpu-idle"] == (32, 38)
