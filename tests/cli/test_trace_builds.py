"""What clang's and Bazel's traces say of a build."""

import json
import subprocess
from pathlib import Path

import pytest
from harness import run, summary
from test_import_traces import read, span


def by_topic(result):
    return {finding["topic"]: finding for finding in result["findings"]}


def clangs_own_total(name, matches):
    """The sum over every trace. clang 19 and later write an included file as a begin and an end."""
    total = start = counts = 0
    for path in Path("build").glob("*.json"):
        for event in json.loads(path.read_text())["traceEvents"]:
            if event["name"] == name and event["ph"] == "e":
                total += (event["ts"] - start) * counts
            elif event["name"] == name:
                start, counts = event["ts"], matches(event.get("args", {}).get("detail", ""))
                total += event.get("dur", 0) * counts
    return pytest.approx(total / 1e6)


def test_a_real_build_adds_up_as_clangs_own_events_do():
    Path("build").mkdir()
    Path("heavy.h").write_text(
        "".join(f"inline int f{n}() {{ return {n}; }}\n" for n in range(3000))
    )
    Path("box.h").write_text("template <class T> struct Box { T value; };\n")
    for name, text in [
        ("a", '#include "heavy.h"\n#include "box.h"\nBox<int> a;\nBox<char> c;\n'),
        ("b", '#include "heavy.h"\n#include "box.h"\nBox<long> b;\n'),
        ("c", "int c;\n"),
    ]:
        Path(f"{name}.cc").write_text(text)
        flags = ["-ftime-trace", "-ftime-trace-granularity=0"]
        subprocess.run(["clang", "-c", *flags, f"{name}.cc", "-o", f"build/{name}.o"], check=True)
    result = summary("build")
    compiles = result["compiles"]
    headers = {Path(header["name"]).name: header for header in compiles["headers"]}
    (template,) = compiles["templates"]
    assert compiles["total_s"] == clangs_own_total("ExecuteCompiler", lambda _: True)
    assert sorted(source["name"] for source in compiles["sources"]) == ["a.cc", "b.cc", "c.cc"]
    assert headers["heavy.h"]["total_s"] == clangs_own_total("Source", lambda x: "heavy.h" in x)
    assert (headers["heavy.h"]["compile_count"], template["count"]) == (2, 3)
    assert template["name"] == "Box<…>"
    assert template["total_s"] == clangs_own_total("InstantiateClass", lambda _: True)
    assert "straggler" not in by_topic(result)


def compile_all(*compiles, apart_us=0):
    """Each is a length in milliseconds, and its spans as (name, detail, start, length)."""
    Path("build").mkdir()
    for n, (length, *parts) in enumerate(compiles):
        events = [span(name, 1000 * at, 1000 * ms, args={"detail": x}) for name, x, at, ms in parts]
        events.append(span("ExecuteCompiler", 0, 1000 * length))
        trace = {"traceEvents": events, "beginningOfTime": 1_700_000_000_000_000 + n * apart_us}
        Path(f"build/file{n}.cc.json").write_text(json.dumps(trace))
    return summary("build")


def test_the_costliest_header_and_template_over_all_compiles():
    parts = [("Source", "all.h", 0, 400), ("Source", "/usr/include/c++/12/regex", 10, 300)]
    parts += [("Source", "/usr/include/c++/12/bits/regex.h", 20, 200)]
    parts += [("InstantiateClass", "Fib<9>", 500, 300), ("InstantiateClass", "Fib<8>", 510, 200)]
    result = compile_all((1000, *parts), (1100, *parts), (900, ("Source", "once.h", 0, 700)))
    headers = [(header["name"], header["total_s"]) for header in result["compiles"]["headers"]]
    assert headers == [("all.h", 0.8), ("once.h", 0.7), ("/usr/include/c++/12/regex", 0.6)]
    findings = by_topic(result)
    assert list(findings) == ["header", "template"]
    assert "precompile" in findings["header"]["advice"]
    assert "Fib<…>" in findings["template"]["text"]
    assert (findings["header"]["saving_s"], findings["template"]["saving_s"]) == (0.4, 0.3)
    opening = run("summary", "build").stdout.partition("\nWall ")[0]
    assert all(name in opening for name in ("file1.cc", "all.h", "Fib<…>"))


def test_one_long_compile_is_a_source_to_split_and_no_straggler():
    (finding,) = compile_all((1000,), (9000,), (1100,), (900,))["findings"]
    assert (finding["topic"], finding["saving_s"]) == ("source", 7.9)
    assert "file1.cc" in finding["text"]


def test_compiles_may_follow_each_other_without_a_warning():
    result = compile_all((1000,), (900,), (800,), (700,), apart_us=1_000_000)
    assert (result["duration_s"], result["warnings"]) == (3.7, [])
    assert "straggler" not in by_topic(result)


def action(name, start_s, length_s, tid=2, on_path=True):
    times = 1e6 * start_s, 1e6 * length_s
    events = [span(name, *times, cat="action processing", tid=tid)]
    events.append(span(f"action '{name}'", *times, cat="critical path component", tid=0))
    return events[: 1 + on_path]


@pytest.mark.parametrize(
    ("actions", "topic", "saving_s"),
    [
        (action("Compiling a.cc", 0, 9) + action("Linking app", 9, 1), "long-action", 9),
        (action("Compiling a.cc", 8, 1) + action("Linking app", 9, 1), "analysis", 8),
        (
            action("Compiling a.cc", 0, 1)
            + action("Compiling other.cc", 0, 9, tid=3, on_path=False)
            + action("Linking app", 9, 1),
            "job-slots",
            8,
        ),
    ],
)
def test_what_held_a_bazel_build_back(actions, topic, saving_s):
    result = read([span("buildTargets", 0, 10e6), *actions])
    assert [(x["topic"], x["saving_s"]) for x in result["findings"]] == [(topic, saving_s)]
    names = [part["name"] for part in result["waited_for"]]
    assert names == ["action 'Compiling a.cc'", "action 'Linking app'"]
    assert sum(result["wall_by_cause"].values()) == 10
    assert result["wall_by_cause"]["cpu"] == 0
