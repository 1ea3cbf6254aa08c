"""`runchart summary` as people and scripts meet it."""

import fcntl
import json
import os
import pty
import re
import struct
import subprocess
import termios
from pathlib import Path

import pytest
from harness import ROOT, RUNCHART, program, run, summary


def generate(path="run.runchart", **settings):
    flags = [text for key, value in settings.items() for text in (f"--{key}", str(value))]
    subprocess.run([program("generate_run"), *flags, path], check=True)
    return path


def span_trace(*names):
    events = [
        {"ph": "X", "name": name, "pid": 1, "tid": 1, "ts": 10 * i, "dur": 5}
        for i, name in enumerate(names)
    ]
    Path("trace.json").write_text(json.dumps(events))
    return "trace.json"


def on_terminal(*args, columns, **env):
    ours, theirs = pty.openpty()
    fcntl.ioctl(theirs, termios.TIOCSWINSZ, struct.pack("4H", 50, columns, 0, 0))
    environment = {**os.environ, "TERM": "xterm", "NO_COLOR": "", **env}
    output = b""
    with subprocess.Popen([RUNCHART, *args], stdout=theirs, env=environment):
        os.close(theirs)
        try:
            while chunk := os.read(ours, 4096):
                output += chunk
        except OSError:  # how Linux ends a terminal's output
            pass
    os.close(ours)
    return output.decode()


def test_json_totals_agree_with_the_tasks():
    result = summary(generate(processes=200))
    tasks = result["tasks"]
    assert result["task_count"] == len(tasks) == 200
    assert [task["start_s"] for task in tasks] == sorted(task["start_s"] for task in tasks)
    assert result["attributed_cpu_s"] == pytest.approx(sum(task["cpu_s"] for task in tasks))
    assert sum(total["count"] for total in result["by_name"]) == 200
    for top, key in [("cpu", "cpu_s"), ("memory", "peak_rss_bytes"), ("duration", "duration_s")]:
        expected = sorted((task[key] for task in tasks), reverse=True)[:10]
        assert [task[key] for task in result["top"][top]] == expected
    assert "tasks" not in json.loads(run("summary", "--json", "run.runchart").stdout)


def test_what_is_not_known_is_null():
    result = summary(span_trace("work"))
    unknown = ["capture", "exit_code", "signal", "cpu_s", "attributed_cpu_s", "read_bytes"]
    assert {result[key] for key in [*unknown, "write_bytes", "peak_memory_bytes", "profile"]} == {
        None
    }
    assert set(result["host"].values()) == {None}
    assert result["top"]["cpu"] == result["gpus"] == result["findings"] == []
    assert result["tasks"][0]["cpu_s"] is None


def test_the_docs_name_every_key():
    def keys(value):
        if isinstance(value, dict):
            return set(value).union(*map(keys, value.values()))
        return set().union(*map(keys, value)) if isinstance(value, list) else set()

    ranks = [
        generate(f"{rank}.runchart", processes=20, gpus=1, stacks=9, rank=rank) for rank in (0, 1)
    ]
    documented = set(
        re.findall(r"\w+", " ".join(re.findall(r"`[^`\n]+`", (ROOT / "docs/json.md").read_text())))
    )
    assert keys(summary(*ranks, "--from", "0.1")) <= documented


def test_a_window_keeps_the_run_s_clock_and_splits_its_cpu():
    whole = summary(generate(processes=100))
    cut_s = round(whole["duration_s"] / 2, 3)
    before, after = (summary("run.runchart", flag, cut_s) for flag in ("--to", "--from"))
    assert before["duration_s"] == cut_s
    assert after["window"] == {"from_s": cut_s, "to_s": whole["duration_s"]}
    assert min(task["start_s"] for task in after["tasks"]) == cut_s
    assert before["cpu_s"] + after["cpu_s"] == pytest.approx(whole["cpu_s"], rel=0.02)
    assert "past the end" in run("summary", "run.runchart", "--from", "1h", status=2).stderr


@pytest.mark.parametrize("columns", [40, 80, 200])
def test_text_fits_the_terminal_and_one_screen(columns):
    lines = on_terminal(
        "summary", generate(processes=300), columns=columns, NO_COLOR="1"
    ).splitlines()
    assert max(map(len, lines)) <= columns
    assert len(lines) <= (60 if columns < 80 else 40)
    text = "\n".join(lines)
    assert "\x1b" not in text
    for expected in ["Wall", "at the peak", "By program", "Slowest", "Largest", "ptrace", "█"]:
        assert expected in text


def test_colour_is_only_for_a_terminal():
    coloured = on_terminal("summary", generate(processes=50), columns=100)
    plain = run("summary", "run.runchart", env={"COLUMNS": "100"}).stdout
    assert "\x1b[" in coloured
    assert re.sub(r"\x1b\[\d+m", "", coloured).split() == plain.split()


def test_names_stay_text():
    trace = span_trace("<img src=x>|[a](b)`", "\x1b]0;title\x07\nnext")
    text, markdown = run("summary", trace).stdout, run("summary", "--markdown", trace).stdout
    assert "\x1b" not in text + markdown
    assert r"\x1b]0;title\x07\nnext" in text
    assert r"| \<img src=x\>\|\[a\](b)\` |" in markdown


def test_a_merged_run_is_grouped_by_host_and_rank():
    places = [("node2", 2), ("node1", 1), ("node1", 0)]
    paths = [
        generate(f"{rank}.runchart", processes=20, host=host, rank=rank) for host, rank in places
    ]
    result = summary(*paths)
    assert [(rank["host"], rank["rank"]) for rank in result["ranks"]] == sorted(places)
    assert {(task["host"], task["rank"]) for task in result["tasks"]} == set(places)
    assert [rank["task_count"] for rank in result["ranks"]] == [20] * 3
    assert result["cpu_s"] == pytest.approx(sum(rank["cpu_s"] for rank in result["ranks"]))
    text = run("summary", *paths).stdout
    assert re.search(r"^  node1 +2 ", text, re.M)
    assert "2 on node2" in text


def test_a_profile_lists_its_hottest_functions():
    Path("stacks.folded").write_text("main;hot 75\nmain;cold 25\n")
    assert re.search(
        r"hot +75 +75.0% +75.0% +main\n +cold +25 +25.0%", run("summary", "stacks.folded").stdout
    )
    profile = summary("stacks.folded")["profile"]
    assert [(row["name"], row["samples"]) for row in profile["top_self"]] == [
        ("hot", 75),
        ("cold", 25),
    ]


@pytest.mark.parametrize("flags", [("--tasks",), ("--json", "--markdown")])
def test_flags_that_do_not_go_together_are_refused(flags):
    assert flags[0] in run("summary", span_trace("work"), *flags, status=2).stderr


def test_a_run_without_a_title_is_headed_by_its_file():
    Path("app.folded").write_text("main;work 3\n")
    assert run("summary", "app.folded").stdout.startswith("app.folded\n")
    assert run("summary", "app.folded", "--markdown").stdout.startswith("### `app.folded`\n")
    assert run("summary", "-", input="main;work 3\n").stdout.startswith("folded\n")
