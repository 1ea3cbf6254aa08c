"""Traces as their writers break them: impossible values, bad JSON, async events and samples."""

import json
import random
import shutil
import struct
import subprocess
from pathlib import Path

import pytest
from made_traces import EPOCH_US
from test_import_traces import Fxt, half, read, span


def kernel(name, start, duration, category="kernel", stream=7):
    args = {"device": 0, "stream": stream}
    return span(name, start, duration, cat=category, pid=0, tid=stream, args=args)


def sound_step(origin):
    """10 ms, in which the GPU is busy for 9."""
    kernels = [kernel("gemm", origin + 1000 * n + 50, 900) for n in range(10)]
    return [span("ProfilerStep#1", origin, 10_000, cat="user_annotation"), *kernels]


def assert_sound(result):
    (gpu,) = result["gpus"]
    assert (result["duration_s"], gpu["busy_s"]) == (0.01, 0.009)
    assert gpu["top_kernels"][0]["name"] == "gemm"
    assert result["top"]["duration"][0]["name"] == "ProfilerStep#1"


def durations(result):
    assert result["unfinished_count"] == 0
    return sorted((task["name"], round(task["duration_s"] * 1e6)) for task in result["tasks"])


IMPOSSIBLE = {
    "kernel at 0": lambda at: [kernel("lost", 0, 40)],
    "kernel from 0": lambda at: [kernel("lost", 0, at + 5000)],
    "kernel to 0": lambda at: [kernel("lost", at + 10, -at - 10)],
    "many at 0": lambda at: [kernel("lost", 0, 0)] * 50,
    "copy at 0": lambda at: [kernel("Memcpy HtoD", 0, 3, "gpu_memcpy")],
    "call at 0": lambda at: [span("cudaLaunchKernel", 0, 5, cat="cuda_runtime")],
    "begin at 0": lambda at: [half("B", 0, "lost", tid=2), half("E", at + 5, tid=2)],
    "async at 0": lambda at: [half("b", 0, "lost", id=1), half("e", at + 5, "lost", id=1)],
    "mark at 0": lambda at: [half("i", 0, "lost")],
    "counter at 0": lambda at: [half("C", 0, "queue", args={"length": 1})],
    "time of -1": lambda at: [kernel("lost", -1, 40)],
    "time of 1": lambda at: [kernel("lost", 1, 40)],
    "time of -1 unsigned": lambda at: [kernel("lost", 18446744073709551, 40)],
    "time in ns": lambda at: [kernel("lost", at * 1000, 40)],
    "many at 1": lambda at: [kernel("lost", 1, 0)] * 50,
    "sample at 0": lambda at: [half("P", 0, "cpu", stack=["lost"])],
    "kernel an hour early": lambda at: [kernel("lost", at - 3600 * 10**6, 5)],
    "a year later": lambda at: [span("lost", at + 365 * 86400 * 10**6, 5)],
    "kernel a day later": lambda at: [kernel("lost", at + 86400 * 10**6, 5)],
    "negative": lambda at: [span("lost", at + 5, -3000)],
    "-1 unsigned": lambda at: [kernel("lost", at + 9960, 18446744073709551.615)],
    "2^32 ns": lambda at: [kernel("lost", at + 9960, 2**32 / 1000)],
    "2^32 us": lambda at: [span("lost", at + 9960, 2**32)],
    "2^32 us alone": lambda at: [span("lost", at + 9960, 2**32 - 7, tid=2, cat="cuda_runtime")],
    "beyond a double": lambda at: [span("lost", at + 5, 1e300)],
    "its end for its duration": lambda at: [span("lost", at + 5, at + 50, tid=2)],
    "overrun": lambda at: [kernel("lost", at + 10, 9900)],
    "overrun by a copy": lambda at: [kernel("Memset", at + 10, 900_000, "gpu_memset")],
}


@pytest.mark.parametrize("origin", [EPOCH_US, 5_000_000_000_000], ids=["epoch", "relative"])
@pytest.mark.parametrize("fault", IMPOSSIBLE)
def test_an_impossible_value_is_left_out_and_counted(fault, origin):
    result = read(sound_step(origin) + IMPOSSIBLE[fault](origin))
    assert_sound(result)
    assert result["task_count"] == 11
    assert len(result["warnings"]) == 1


@pytest.mark.parametrize(
    ("events", "duration_s"),
    [
        ([span("a", 0, 5), span("b", 7200e6, 1e6)], 7201),
        ([span("job", EPOCH_US, 3 * 86400e6), span("start", EPOCH_US + 1, 5)], 3 * 86400),
        ([span("a", -5e6, 1e6), span("b", 0, 1e6)], 6),
        ([span("launch", EPOCH_US, 5), kernel("long", EPOCH_US + 9, 1e6 - 9)], 1),
        ([kernel("a", 0, 10), kernel("b", 20, 60e6 - 20)], 60),
        ([kernel("a", 0, 900), *(kernel("b", 100 * n, 50, stream=8) for n in range(9))], 0.0009),
    ],
)
def test_what_is_only_unusual_is_kept(events, duration_s):
    result = read(events)
    assert (result["duration_s"], result["warnings"]) == (duration_s, [])
    assert result["task_count"] == len(events)


def test_a_drivers_error_code_is_no_utilization():
    values = [0.5, 4294967295, 0.5, -1, 0.5]
    events = [
        half("C", n, "GPU Utilization", args={"utilization": v}) for n, v in enumerate(values)
    ]
    result = read(events)
    assert (result["gpus"][0]["max_utilization_pct"], len(result["warnings"])) == (50, 1)


def test_an_impossible_allocation_sets_no_peak():
    def allocation(time, total):
        args = {"Device Type": 1, "Device Id": 0, "Total Allocated": total, "Total Reserved": 4096}
        return half("i", EPOCH_US + time, "[memory]", args=args)

    events = [allocation(1, 1024), allocation(2, 2**64 - 512), allocation(3, -512)]
    result = read(sound_step(EPOCH_US) + events)
    assert (result["peak_allocated_bytes"], len(result["warnings"])) == (1024, 1)


def test_fxt_has_the_same_checks():
    fxt, start = Fxt(), EPOCH_US * 1000
    fxt.provider(1, 10**9, b"work")
    for first, last in (start, start + 5000), (0, 0), (start + 9, 0), (start + 9, 2**64 - 1):
        fxt.event(4, first, last)
    result = read(fxt.bytes)
    assert (result["task_count"], result["duration_s"]) == (1, 5e-6)
    assert result["warnings"]


BAD_TEXTS = [
    r'"C:\Users\me\x.py"',
    '"ends in a backslash\\"',
    r'"\u12"',
    '"say "hi" twice"',
    '"one " quote"',
    '"a", "b"',
    '"{"a": [1, {"b": "}]"}]}"',
    '"line\nbreak\x01\x00"',
    '"never closed',
    "'single'",
    "bare words",
    "None",
    "0x7f00",
    "1.2.3",
    "[1, 2",
    "[1, 2]]",
    '{"a": 1',
    '{"a": 1}}',
    '1 "more": 2',
]


@pytest.mark.parametrize("indent", [None, 1])
@pytest.mark.parametrize("text", BAD_TEXTS)
def test_bad_json_costs_only_its_event(text, indent):
    events, chance = sound_step(EPOCH_US), random.Random(text)
    for place in 0, chance.randrange(2, 9), 99:
        events.insert(place, span("bad", EPOCH_US + 5, 1, args={"text": "?", "after": 1}))
    events.insert(5, span("?", EPOCH_US + 5, 1))
    trace = {"traceEvents": events, "deviceProperties": [{"id": 0, "name": "Card"}]}
    result = read(json.dumps(trace, indent=indent).replace('"?"', text))
    assert_sound(result)
    assert (result["complete"], result["gpus"][0]["name"]) == (True, "Card")
    assert result["task_count"] == 15 or result["warnings"]


@pytest.mark.parametrize("text", BAD_TEXTS)
def test_bad_metadata_costs_no_event(text):
    trace = {"command": "?", "traceEvents": sound_step(EPOCH_US), "otherData": {"args": "?"}}
    result = read(json.dumps(trace).replace('"?"', text))
    assert_sound(result)
    assert result["task_count"] == 11


@pytest.mark.parametrize(
    ("start", "separator", "end"),
    [
        ("[,", ",", "]"),
        ("[", ",,", ",,]"),
        ("[", "\n", "]"),
        ("[", "", "]"),
        ("[", "]\n[", "]"),
        ("[", "],\n[", "]"),
        ("", "\n", "\n"),
        ("", ",\n", ",\n"),
        ("[", ", null, ", "]"),
        ("[", ",\nWARNING: a log line\n", "]"),
        ("[", ",", "]\n\0\0\0\0"),
        ('{"traceEvents": [', ",", "]}}\nDone."),
        ('{"traceEvents": [', ",", "}"),
        ('{"traceEvents": [', '], "traceEvents": [', "]}"),
        ('{"traceEvents": [', ']}\n{"traceEvents": [', "]}"),
        ('{"a": 1 "traceEvents": [', ",", '] "b": 2}'),
    ],
)
def test_faults_between_events_cost_none(start, separator, end):
    result = read(start + separator.join(map(json.dumps, sound_step(EPOCH_US))) + end)
    assert_sound(result)
    assert result["task_count"] == 11


def test_bad_events_in_a_long_trace_are_counted():
    events = [span("?" if n % 997 == 5 else "good", n, 1, pad="x" * 400) for n in range(9000)]
    result = read(json.dumps(events).replace('"?"', '"a "b" c"'))
    assert result["task_count"] == 9000 - 10
    assert result["warnings"][0].startswith("Skipped 10 of the events")


def pair(name, start, end, phases="be", ends_in=None, **more):
    return [
        half(phases[0], start, name, **more),
        half(phases[1], end, name, **more | (ends_in or {})),
    ]


@pytest.mark.parametrize(
    ("first", "second"),
    [
        ({"id": 1}, {"id": 2}),
        ({"id": "0xffffffffffffffff"}, {"id": "0xfffffffffffffffe"}),
        ({"id": 2**64 - 1}, {"id": 2**64 - 2}),
        ({"id": 1, "cat": "x"}, {"id": 1, "cat": "y"}),
        ({"id": 1, "scope": "x"}, {"id": 1, "scope": "y"}),
        ({"id": 1, "pid": 1}, {"id": 1, "pid": 2}),
        ({"id2": {"local": 1}, "pid": 1}, {"id2": {"local": 1}, "pid": 2}),
        ({"id2": {"local": 1}}, {"id2": {"global": 1}}),
        ({"id2": {"global": 1}, "ends_in": {"pid": 2}}, {"id": 2, "ends_in": {"pid": 3, "tid": 9}}),
        ({"id": 1, "phases": "SF"}, {"id": 2, "phases": "SF"}),
        ({"id": 1, "cat": "Source"}, {"id": 2, "cat": "Source"}),
    ],
    ids=str,
)
def test_overlapping_async_spans_are_told_apart(first, second):
    events = sorted(pair("a", 10, 50, **first) + pair("a", 20, 90, **second), key=lambda e: e["ts"])
    assert durations(read(events)) == [("a", 40), ("a", 70)]


def test_async_spans_of_one_id_pair_by_name_and_may_follow_at_once():
    events = pair("a", 10, 50, id=1) + pair("b", 20, 90, id=1) + pair("b", 30, 35, id=1)
    events += pair("c", 100, 120, id=1) + pair("c", 120, 150, id=1) + pair("d", 150, 150, id=1)
    assert durations(read(events)) == [
        ("a", 40),
        ("b", 5),
        ("b", 70),
        ("c", 20),
        ("c", 30),
        ("d", 0),
    ]


def test_fxt_async_spans_cross_processes():
    fxt = Fxt()
    fxt.provider(1, 10**6, b"request")
    fxt.event(5, 10, 77)
    fxt.event(5, 20, 78)
    fxt.provider(2, 10**6, b"request")
    fxt.event(7, 50, 77)
    fxt.event(7, 90, 78)
    assert durations(read(fxt.bytes)) == [("request", 40), ("request", 70)]


def hottest(result):
    return [(function["name"], function["samples"]) for function in result["profile"]["top_self"]]


def test_the_profiles_of_two_processes_keep_their_own_nodes():
    def profile(pid, name, count):
        nodes = [{"id": 1, "callFrame": {"functionName": "(root)"}}]
        nodes.append({"id": 2, "parent": 1, "callFrame": {"functionName": name}})
        parts = [{"cpuProfile": {"nodes": nodes}}]
        parts += [{"cpuProfile": {"samples": [2]}, "timeDeltas": [100]}] * count
        place = {"pid": pid, "id": "0x1"}
        yield half("P", 10, "Profile", **place, args={"data": {"startTime": 10}})
        yield from (half("P", 20, "ProfileChunk", **place, args={"data": part}) for part in parts)

    result = read([*profile(1, "layout", 5), *profile(2, "paint", 3), span("task", 250, 10)])
    assert hottest(result) == [("layout", 5), ("paint", 3)]


@pytest.mark.skipif(not shutil.which("node"), reason="needs Node.js")
def test_all_samples_of_a_real_trace_count_though_no_span_covers_them():
    flags = ["--cpu-prof", "--trace-event-categories", "v8,disabled-by-default-v8.cpu_profiler"]
    script = "const fib = n => n < 2 ? n : fib(n - 1) + fib(n - 2); fib(30)"
    subprocess.run(["node", *flags, "-e", script], check=True)
    text = Path("node_trace.1.log").read_text()
    chunks = [e["args"]["data"] for e in json.loads(text)["traceEvents"] if e["ph"] == "P"]
    count = sum(len(chunk.get("timeDeltas", [])) for chunk in chunks)
    assert read(text)["profile"]["samples"] == count > 0


def test_sample_events_find_their_frames_and_those_without_any_are_counted():
    frames = {"1": {"name": "main", "parent": "2"}, "2": {"name": "hot", "parent": "1"}}
    events = [half("P", n, "cpu", sf=2) for n in range(3)]
    events += [half("P", 4, "cpu", stack=["main", "cold"]), half("P", 5, "cpu")]
    result = read(events, stackFrames=frames)
    assert hottest(result) == [("hot", 3), ("cold", 1)]
    assert "1 of the CPU samples" in result["warnings"][0]


def test_fxt_samples():
    fxt = Fxt()
    fxt.provider(1, 1000, b"work")
    fxt.event(4, 0, 1)
    for time in range(3):
        fxt.add(10 | 2 << 16 | 1 << 20 | 2 << 28, time, struct.pack("<2Q", 0xABC, 0xDEF))
    assert hottest(read(fxt.bytes)) == [("0xabc", 3)]


def test_a_span_is_not_taken_to_compute():
    causes = read([span("sleep", 0, 6000), span("fetch", 6000, 4000)])["wall_by_cause"]
    assert (causes["unknown"], causes["cpu"]) == (0.01, 0)


def test_an_empty_kernel_at_zero_is_lost_however_early_the_trace_starts():
    result = read([kernel("lost", 0, 0), *sound_step(2000)])
    assert_sound(result)
    assert "Left out 1" in result["warnings"][0]
