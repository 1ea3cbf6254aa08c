"""Phases inside phases, each thread's own, and many like ones together."""

import json
import random
import re
import sys
import textwrap
from pathlib import Path

import pytest
from gpu_stand_ins import rows
from harness import BUILD, RUNCHART, program, record, run, summary

PYTHON_PATH = {"PYTHONPATH": str(BUILD / "python")}
PRELUDE = "import asyncio, multiprocessing, os, threading, time\nfrom runchart import phase\n"


def record_python(source, **options):
    Path("program.py").write_text(PRELUDE + textwrap.dedent(source))
    return record(sys.executable, "program.py", env=PYTHON_PATH, **options)


def end(phase):
    return phase["start_s"] + phase["duration_s"]


def paths(result):
    """Each phase as outer/inner, having checked that the outer one encloses it."""
    found = []
    for phase in result["phases"]:
        if phase["parent"] is None:
            found.append(phase["name"])
            continue
        outer = result["phases"][phase["parent"]]
        assert outer["start_s"] <= phase["start_s"] and end(phase) <= end(outer) + 1e-6
        found.append(f"{found[phase['parent']]}/{phase['name']}")
    return found


NESTED = """
    phase("load")
    phase("train")
    with phase("epoch"):
        with phase("step"):
            time.sleep(0.05)
        phase("check")
        kept = phase("save")
        with phase("write"):
            time.sleep(0.05)
    phase("test")
"""
NESTED_PATHS = ["load", "train", "train/epoch", "train/epoch/step", "train/epoch/check"]
NESTED_PATHS += ["train/epoch/save", "train/epoch/save/write", "test"]


def test_every_view_has_the_nesting():
    result = record_python(NESTED)
    assert paths(result) == NESTED_PATHS
    assert {phase["thread"] for phase in result["phases"]} == {"MainThread"}
    query = "SELECT o.name, i.thread FROM phases i JOIN phases o ON o.id = i.parent"
    assert rows(f"{query} WHERE i.name = 'step'") == [("epoch", "MainThread")]
    assert (
        "| " + "\N{NO-BREAK SPACE}" * 4 + "step"
        in run("summary", "--markdown", "run.runchart").stdout
    )

    run("export", "run.runchart", "-o", "trace.json")
    run("merge", "run.runchart", "-o", "merged.runchart")
    for copy in (summary("trace.json"), summary("merged.runchart")):
        assert paths(copy) == NESTED_PATHS and copy["phases"][0]["thread"] == "MainThread"

    write = result["phases"][6]
    window = ["--from", write["start_s"] + 0.01, "--to", write["start_s"] + 0.02]
    cropped = summary(*(f"{v:.6f}" if isinstance(v, float) else v for v in window), "run.runchart")
    assert paths(cropped) == [NESTED_PATHS[i] for i in (1, 2, 5, 6)]


def test_threads_workers_and_tasks_keep_to_their_own_phases():
    result = record_python("""
        def work():
            phase("first")
            phase("second")

        async def fetch(name, mine, other):
            with phase(name):
                mine.set()
                await other.wait()

        async def both():
            a, b = asyncio.Event(), asyncio.Event()
            await asyncio.gather(fetch("a", a, b), fetch("b", b, a))

        if __name__ == "__main__":
            phase("main")
            runners = [threading.Thread(target=work, name="loader 1")]
            for way in "fork", "spawn":
                runners.append(multiprocessing.get_context(way).Process(target=work))
            for runner in runners:
                runner.start()
                runner.join()
            asyncio.run(both())
            time.sleep(0.3)
    """)
    assert paths(result) == ["main", *["first", "second"] * 3, "main/a", "main/b"]
    assert result["phases"][1]["thread"] == "loader 1"
    assert all(end(phase) < result["duration_s"] - 0.1 for phase in result["phases"][1:])
    assert end(result["phases"][0]) == pytest.approx(result["duration_s"])


def test_a_block_ends_with_an_exception_or_its_process():
    Path("program.py").write_text(
        PRELUDE
        + textwrap.dedent("""
            try:
                with phase("raises"):
                    1 / 0
            except ZeroDivisionError:
                with phase("dies"):
                    time.sleep(0.1)
                    os._exit(0)
        """)
    )
    script = f"{RUNCHART} mark --phase job; {sys.executable} program.py; sleep 0.4"
    result = record("sh", "-c", script, env=PYTHON_PATH)
    assert paths(result) == ["job", "job/raises", "job/dies"]
    assert end(result["phases"][2]) < result["duration_s"] - 0.2


def test_a_program_s_phase_still_lasts_until_a_script_begins_the_next():
    mark = f"{RUNCHART} mark --phase"
    script = f"{mark} a; {program('library_user')} phase=b; sleep 0.2; {mark} c"
    a, b, c = record("sh", "-c", script)["phases"]
    assert (end(a), end(b)) == pytest.approx((b["start_s"], c["start_s"]))


@pytest.mark.parametrize(
    ("steps", "wanted"),
    [
        ("phase=a phase=b end", "a b"),
        ("phase=a phase=b end phase=c end end phase=d", "a a/b a/c d"),
        ("phase=a phase=b phase=c end end end end", "a a/b a/b/c"),
        ("phase=a phase=b phase=c end end", "a b b/c"),
    ],
)
def test_in_c_a_further_end_makes_a_phase_enclose_those_after_it(steps, wanted):
    assert paths(record(program("library_user"), *steps.split())) == wanted.split()


def test_a_c_thread_s_phases_are_its_own_and_end_with_it():
    result = record(program("library_user"), "phase=main", "thread=worker", "spin=0.05", "end")
    main, first, second = result["phases"]
    assert [phase["thread"] for phase in result["phases"]] == ["library_user", "worker", "worker"]
    assert end(first) == pytest.approx(second["start_s"]) and end(second) < end(main)


def write_phases(spans):
    """A trace of (name, row, start, end) phases, with times in milliseconds."""
    events = [{"ph": "X", "name": "run", "ts": 0, "dur": 1000 * max(span[3] for span in spans)}]
    for name, row, start_ms, end_ms in spans:
        common = {"name": name, "cat": "runchart.phase", "id": row}
        events.append({**common, "ph": "b", "ts": start_ms * 1000, "args": {"parent_id": row - 1}})
        events.append({**common, "ph": "e", "ts": end_ms * 1000})
    Path("trace.json").write_text(json.dumps(events))


def test_hundreds_of_like_phases_share_a_row_and_the_slow_ones_are_named():
    chance, spans, now = random.Random(1), [("load 1", 1, 0, 50)], 50
    for epoch in range(1, 301):
        length = {217: 900, 40: 400}.get(epoch, chance.randrange(90, 110))
        spans += [(f"epoch {epoch}", 1, now, now + length), ("step", 2, now, now + length - 5)]
        now += length
    write_phases(spans)

    result = summary("trace.json")
    epochs, steps = result["like_phases"]
    assert (epochs["name"], epochs["count"], steps["count"]) == ("epoch *", 300, 300)
    assert epochs["median_s"] == pytest.approx(0.1, abs=0.003)
    assert [result["phases"][i]["name"] for i in epochs["slowest"]] == ["epoch 217", "epoch 40"]
    text = run("summary", "trace.json").stdout
    assert re.search(r"^ +epoch \* +300 ", text, re.M) and "load 1" in text
    assert re.findall(r"slow: (.*?)  ", text) == [
        "epoch 217",
        "epoch 40",
        "step in epoch 217",
        "step in epoch 40",
    ]
    run("report", "trace.json", "-o", "run.html")
    run("report", "trace.json", "-o", "run.svg")
