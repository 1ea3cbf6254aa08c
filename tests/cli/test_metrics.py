"""`runchart metrics`, on the reference values that Fuchsia's own tests publish."""

import json
import subprocess
from pathlib import Path

import pytest
from harness import program, run

STATISTICS = ["P5", "P25", "P50", "P75", "P95", "Min", "Max", "Average"]


def counter(ms, utilization, **fields):
    return {
        "ph": "C",
        "cat": "magma",
        "name": "GPU Utilization",
        "pid": 1,
        "tid": 2,
        "ts": ms * 1000,
        "args": {"utilization": utilization},
        **fields,
    }


def trace(*events):
    Path("trace.json").write_text(json.dumps({"traceEvents": events}))
    return "trace.json"


def evenly(values):
    return trace(*(counter(ms, value) for ms, value in enumerate(values)))


def metrics(*args):
    return {
        row["label"]: row["values"] for row in json.loads(run("metrics", "--json", *args).stdout)
    }


def gpu_statistics(*args):
    result = metrics(*args)
    assert list(result) == [f"Gpu{name}" for name in STATISTICS]
    return pytest.approx([values[0] for values in result.values()])


@pytest.fixture
def recording():
    subprocess.run([program("generate_run"), "--processes", "20", "--gpus", "2", "g"], check=True)
    return "g"


def test_zero_and_ten():
    # The published average is the plain one, which is that of readings that span no time.
    done = trace(counter(1, 0), counter(1, 0.1))
    assert gpu_statistics(done) == [0.5, 2.5, 5, 7.5, 9.5, 0, 10, 5]
    assert "plain mean" in run("metrics", done).stderr


@pytest.mark.parametrize(("last", "quartiles"), [(9, [3, 5, 7]), (10, [3.25, 5.5, 7.75])])
def test_quartiles_interpolate(last, quartiles):
    result = metrics(evenly(value / 100 for value in range(1, last + 1)))
    assert [result[f"GpuP{percent}"][0] for percent in (25, 50, 75)] == pytest.approx(quartiles)


def test_only_the_average_is_weighted_and_values_are_sorted_by_time():
    done = trace(counter(4, 0.4), counter(1, 0.2), counter(3, 0.8))
    assert metrics(done, "--raw") == {"GpuUtilization": pytest.approx([20, 80, 40])}
    assert gpu_statistics(done) == [22, 30, 40, 60, 76, 20, 80, 40]
    assert gpu_statistics(done, "--hold", "backward") == [22, 30, 40, 60, 76, 20, 80, 200 / 3]


def test_fuchsia_2025_keeps_its_scale_and_counts_an_absent_value_as_zero():
    done = trace(
        counter(1, 0.2),
        counter(2, 1, cat="other"),
        counter(3, None),
        counter(4, 0.4),
        counter(5, 0, args={}),
    )
    assert metrics(done, "--fuchsia-2025", "--raw") == {"GpuUtilization": [0.2, 0, 0.4, 0]}
    assert gpu_statistics(done, "--fuchsia-2025") == [0, 0, 0.1, 0.25, 0.37, 0, 0.4, 0.2]


def test_fuchsia_2025_does_not_sort_across_threads():
    done = trace(counter(1, 0.2), counter(4, 0.4), counter(3, 0.8, tid=3))
    result = metrics(done, "--fuchsia-2025")
    assert result["GpuAverage"] == pytest.approx([(0.2 * 3 + 0.4 * -1) / 2])


@pytest.mark.parametrize(("flags", "value"), [((), 30), (("--fuchsia-2025",), 0.3)])
def test_one_sample_is_no_error(flags, value):
    assert gpu_statistics(evenly([0.3]), *flags) == [value] * 8


@pytest.mark.parametrize("flags", [(), ("--raw",), ("--fuchsia-2025",), ("--series", "Gpu")])
def test_a_trace_without_a_gpu_counter_gives_an_empty_result_and_a_note(flags):
    span = {"ph": "X", "name": "work", "pid": 1, "tid": 1, "ts": 0, "dur": 5}
    done = run("metrics", "--json", trace(span), *flags)
    assert json.loads(done.stdout) == []
    assert "has no" in done.stderr


def test_gpus_are_kept_apart():
    Path("gpu.csv").write_text(
        "timestamp, index, utilization.gpu [%]\n"
        + "".join(
            f"2026/01/01 00:00:0{s}.000, {i}, {10 + 80 * i} %\n" for s in range(3) for i in (0, 1)
        )
    )
    result = metrics("gpu.csv")
    assert (result["Gpu0Average"], result["Gpu1Average"]) == ([10], [90])
    assert metrics("gpu.csv", "--raw", "--series", "gpu1") == {"Gpu1Utilization": [90] * 3}
    assert metrics("gpu.csv", "--series", "GpuUtilization") == result


def test_a_recording_gives_every_series_and_counters_as_rates(recording):
    rows = json.loads(run("metrics", "--json", recording).stdout)
    units = {row["label"]: row["unit"] for row in rows}
    assert len(units) == len(rows)
    assert units["CpuP50"] == "percent"
    assert units["MemoryMax"] == "bytes"
    assert units["WriteAverage"] == "bytes/second"
    summary = json.loads(run("summary", "--json", recording).stdout)
    result = metrics(recording)
    assert result["CpuCoresAverage"] == pytest.approx([summary["mean_cores"]], rel=0.05)
    assert result["Gpu1Average"] == pytest.approx([summary["gpus"][1]["mean_utilization_pct"]])
    assert any(label.startswith("Pid") for label in metrics(recording, "--processes"))


def test_fuchsiaperf_has_four_keys_and_only_known_units(recording):
    rows = json.loads(run("metrics", recording, "--fuchsiaperf", "my.suite").stdout)
    assert {tuple(row) for row in rows} == {("label", "test_suite", "unit", "values")}
    assert {row["test_suite"] for row in rows} == {"my.suite"}
    assert {row["unit"] for row in rows} <= {"percent", "bytes", "bytes/second", "count", "W"}


def test_text_is_a_table_and_raw_text_is_tab_separated():
    done = evenly([0.2, 0.8])
    header, row = (line.split() for line in run("metrics", done).stdout.splitlines())
    assert dict(zip(header[1:], row[2:], strict=True))["P75"] == "65"
    assert run("metrics", done, "--raw").stdout.splitlines() == [
        "label\ttime_s\tvalue\tunit",
        "GpuUtilization\t0\t20\tpercent",
        "GpuUtilization\t0.001\t80\tpercent",
    ]


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        (("--series", "Gup"), "the input has Gpu"),
        (("--json", "--fuchsiaperf", "s"), "not both"),
        (("--fuchsia-2025", "--hold", "backward"), "--hold"),
        (("--hold", "sideways"), "forward"),
    ],
)
def test_mistakes_are_refused(flags, message):
    done = run("metrics", evenly([0.1, 0.2]), *flags, status=2)
    assert message in done.stderr
    assert done.stdout == ""
