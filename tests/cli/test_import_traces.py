"""Trace JSON and FXT."""

import json
import random
import struct
import subprocess
from pathlib import Path

import pytest
from harness import DATA, run, summary


def span(name, start, duration, **more):
    return {"ph": "X", "name": name, "pid": 1, "tid": 1, "ts": start, "dur": duration, **more}


def half(phase, time, name="", **more):
    return {"ph": phase, "name": name, "pid": 1, "tid": 1, "ts": time, **more}


def read(content, **top):
    if not isinstance(content, (str, bytes)):
        content = json.dumps({"traceEvents": content, **top})
    Path("trace").write_bytes(content if isinstance(content, bytes) else content.encode())
    return summary("trace")


def metrics(*flags):
    results = json.loads(run("metrics", "--json", "trace", *flags).stdout)
    return {result["label"]: result["values"] for result in results}


def parents(result):
    names = {task["id"]: task["name"] for task in result["tasks"]}
    return {task["name"]: names.get(task["parent_id"]) for task in result["tasks"]}


@pytest.mark.parametrize("seed", range(5))
def test_any_order_of_events_gives_the_tree(seed):
    chance, events, expected = random.Random(seed), [], {}

    def grow(parent, start, end, tid):
        name = f"s{len(expected)}"
        expected[name] = parent
        if chance.random() < 0.5:
            events.append(span(name, start, end - start, tid=tid))
        else:
            events.extend([half("B", start, name, tid=tid), half("E", end, tid=tid)])
        edges = sorted(chance.sample(range(start + 1, end), min(6, end - start - 1)))
        for first, last in zip(edges[::2], edges[1::2]):
            grow(name, first, last, tid)

    for tid in 1, "stream 7":
        grow(None, -500, 5000, tid)
    chance.shuffle(events)
    assert parents(read(events)) == expected


def test_unbalanced_and_asynchronous_events():
    events = [half("E", 0), half("B", 1, "open"), span("inner", 2, 7), {"ph": "X"}, {}]
    events += [half("b", 3, "one", id=1), half("b", 4, "two", id="0x2")]
    events += [half("e", 5, id=1), half("e", 8, id="0x2")]
    result = read(events)
    durations = {task["name"]: round(task["duration_s"] * 1e6) for task in result["tasks"]}
    assert durations == {"open": 8, "inner": 7, "one": 2, "two": 4}
    assert (result["unfinished_count"], len(result["warnings"])) == (1, 2)


def test_nanoseconds_survive_a_unix_time():
    text = '[{"ph":"X","ts":1700000000000000.001,"dur":1},{"ph":"X","ts":1.700000000000000004e15,"dur":1}]'  # noqa: E501
    assert read(text)["tasks"][1]["start_s"] == 3e-9


@pytest.mark.parametrize(
    "value", ["NaN", "-Infinity", "[inf, -nan, 1,]", "", '{"a": 1,}', '"NaN \udcff"', '{"a": }']
)
def test_what_writers_get_wrong_is_taken(value):
    event = json.dumps(span("loss: NaN", 0, 5, args={"x": "?", "y": 1})).replace('"?"', value)
    result = read(f"[{','.join([event] * 3000)},]".encode(errors="surrogateescape"))
    assert (result["task_count"], result["complete"], result["warnings"]) == (3000, True, [])
    assert {task["name"] for task in result["tasks"]} == {"loss: NaN"}


@pytest.mark.parametrize("trap", [None, '}, {"ph": "X"}, {', [{"a": 1}, {"a": 2}], float("nan")])
def test_a_long_trace_is_the_same_when_read_in_slices(trap):
    events = [
        span(f"s{n}", n, 1, tid=f"t{n % 3}", args={"pad": "x" * 900, "trap": trap})
        for n in range(6000)
    ]
    result = read(events, after=[span("not an event", 0, 1)] * 9)
    assert [task["name"] for task in result["tasks"]] == [event["name"] for event in events]
    assert (result["complete"], result["warnings"]) == (True, [])


def test_a_cut_trace_keeps_its_whole_events():
    text = json.dumps({"traceEvents": [span(f"s{n}", n, 100) for n in range(9)]})
    for size in range(17, len(text), 23):
        result = read(text[:size])
        assert (result["complete"], result["task_count"]) == (False, text[:size].count("}"))


def test_bad_json_names_the_offset():
    Path("trace").write_text('{"traceEvents": [{"ph": "X" "ts": 1}]}')
    assert "trace: offset 29: expected valid JSON" in run("summary", "trace", status=2).stderr


@pytest.mark.parametrize(("kernel", "copy"), [("kernel", "gpu_memcpy"), ("Kernel", "Memcpy")])
def test_gpu_busy_time_is_the_union_of_kernels(kernel, copy):
    def on_gpu(name, category, start, duration, stream):
        return span(name, start, duration, cat=category, args={"device": 3, "stream": stream})

    events = [on_gpu("a", kernel, 0, 10, 0), on_gpu("b", kernel, 5, 12, 7)]
    events += [on_gpu("a", kernel, 50, 3, 0), on_gpu("c", copy, 20, 9, 0)]
    events += [on_gpu("wait", "cuda_sync", 0, 99, 0)]
    devices = [{"id": number, "name": f"Card {number}"} for number in range(4)]
    (gpu,) = read(events, deviceProperties=devices)["gpus"]
    assert (gpu["index"], gpu["name"], gpu["kernel_count"], gpu["busy_s"]) == (3, "Card 3", 3, 2e-5)
    assert gpu["top_kernels"][0]["name"] == "a"


def test_a_real_pytorch_trace():
    path = DATA / "traces" / "pytorch_cpu.json"
    events = json.loads(path.read_text())["traceEvents"]
    result = summary(path)
    assert result["task_count"] == sum(event["ph"] == "X" for event in events)
    assert [phase["name"] for phase in result["phases"]] == ["ProfilerStep#1", "ProfilerStep#2"]
    assert parents(result)["aten::addmm"] == "aten::linear"


def test_a_real_clang_trace():
    Path("a.c").write_text("#include <stddef.h>\nint twice(int x) { return 2 * x; }\n")
    subprocess.run(["clang", "-c", "-ftime-trace", "-ftime-trace-granularity=0", "a.c"], check=True)
    result = summary("a.json")
    assert result["top"]["duration"][0]["name"] == "ExecuteCompiler"
    assert not any(task["name"].startswith("Total ") for task in result["tasks"])
    assert parents(result)["Source"] is not None


def test_bazel_counters_and_phases():
    events = [span("build", -10, 50), half("i", 0, "Analyze", cat="build phase marker")]
    events += [half("C", n, "action count", args={"action": f"{n}.5"}) for n in (1, 2)]
    assert read(events)["phases"][0]["name"] == "Analyze"
    assert list(metrics("--raw").values()) == [[1.5, 2.5]]


def test_fuchsia_counters_are_sorted_scaled_and_kept_apart():
    def counter(time, identity, **args):
        return half("C", time, "GPU Utilization", cat="magma", id=identity, args=args)

    events = [counter(3000, "0x1", utilization=0.8), counter(1000, "0x1", utilization=0.2)]
    events += [counter(4000, 1, utilization=0.4), counter(2000, "0x1")]
    events += [counter(5000, "0x2", utilization=1)]
    assert [gpu["mean_utilization_pct"] for gpu in read(events)["gpus"]] == [pytest.approx(40), 100]
    assert metrics("--fuchsia-2025")["GpuAverage"] == [pytest.approx(0.35)]


class Fxt:
    def __init__(self, order="<"):
        self.order = order
        self.bytes = self.words(0x16547846040010)

    def words(self, *words):
        return struct.pack(f"{self.order}{len(words)}Q", *words)

    def add(self, header, *parts):
        body = b"".join(
            part + bytes(-len(part) % 8) if isinstance(part, bytes) else self.words(part)
            for part in parts
        )
        self.bytes += self.words(header | (1 + len(body) // 8) << 4) + body

    def provider(self, number, ticks_per_s, name):
        self.add(2 << 16 | number << 20)
        self.add(1, ticks_per_s)
        self.add(2 | 1 << 16 | len(name) << 32, name)
        self.add(3 | 1 << 16, number, 10 * number)

    def event(self, kind, *parts, arguments=0):
        self.add(4 | kind << 16 | arguments << 20 | 1 << 24 | 1 << 48, *parts)


@pytest.mark.parametrize("order", "<>")
def test_fxt_tables_belong_to_their_provider(order):
    fxt, day = Fxt(order), 86400
    fxt.provider(1, 3 * 10**9, b"first")
    fxt.event(2, day * 3 * 10**9)
    fxt.provider(2, 1000, b"second")
    fxt.event(4, day * 1000 + 250, day * 1000 + 750)
    fxt.add(15, bytes(70000))
    fxt.add(2 << 16 | 1 << 20)
    fxt.event(3, (day + 2) * 3 * 10**9)
    result = read(fxt.bytes)
    tasks = [(x["name"], x["pid"], x["start_s"], x["duration_s"]) for x in result["tasks"]]
    assert (result["format"], tasks) == ("fxt", [("first", 1, 0, 2), ("second", 2, 0.25, 0.5)])
    cut = read(fxt.bytes[:-3])
    assert (cut["complete"], cut["task_count"], cut["unfinished_count"]) == (False, 2, 1)


def test_fxt_gpu_counter_and_a_short_record():
    fxt = Fxt()
    fxt.provider(1, 1000, b"GPU Utilization")
    for time, value in (0, 0.25), (3, 0.75), (4, 0):
        argument = 5 | 4 << 4 | (0x8000 | 11) << 16
        fxt.event(1, time, argument, b"utilization", struct.pack("<d", value), 0, arguments=1)
    fxt.event(4, 1)
    result = read(fxt.bytes)
    assert (result["gpus"][0]["mean_utilization_pct"], result["task_count"]) == (37.5, 0)
    assert "Skipped 1 of the records" in result["warnings"][0]
