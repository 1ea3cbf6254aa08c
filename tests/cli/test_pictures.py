"""`report` as SVG, PNG and PDF."""

import json
import re
import struct
import subprocess
from pathlib import Path
from xml.etree import ElementTree

import pytest
from harness import ROOT, program, run, summary
from made_runs import generated_run, ninja_log, odd_run, with_full_disk

SVG = "{http://www.w3.org/2000/svg}"
FORMATS = ["svg", "png", "pdf"]


def texts(path):
    return [element.text for element in ElementTree.parse(path).iter(SVG + "text")]


def row_names(path):
    """The texts in the left margin, so not the names in the critical path's strip."""
    elements = ElementTree.parse(path).iter(SVG + "text")
    return [element.text for element in elements if float(element.get("x")) < 100]


def fills(path):
    found = re.findall(r"rgb\(([\d.]+)%, ?([\d.]+)%, ?([\d.]+)%\)", Path(path).read_text())
    return {"#" + bytes(round(2.55 * float(part)) for part in rgb).hex() for rgb in found}


def draw(source, *flags):
    run("report", source, "-o", "out.svg", *flags)
    return texts("out.svg")


def size(path):
    root = ElementTree.parse(path).getroot()
    return [float(side) for side in root.get("viewBox").split()[2:]]


def pdf_text(path):
    return subprocess.check_output(["pdftotext", path, "-"], text=True)


def counts(lines):
    """How many tasks the picture says that it shows, and hides."""
    note = next(line for line in lines if " shown" in line).replace(",", "")
    return int(note.split()[0]), sum(int(count) for count in re.findall(r"(\d+) hidden", note))


def steps(count):
    return [(f"step{index}.o", index * 100, index * 100 + 150) for index in range(count)]


def test_the_formats_are_one_drawing():
    source = generated_run(processes=41, gpus=2)
    for format in FORMATS:
        run("report", source, "-o", f"out.{format}")

    width, height = size("out.svg")
    png = Path("out.png").read_bytes()
    assert png.startswith(b"\x89PNG")
    assert struct.unpack(">II", png[16:24]) == (2 * width, 2 * height)
    for expected in ["CPU", "Memory", "I/O wait", "Disk throughput", "GPU utilization", "GPU 1"]:
        assert expected in texts("out.svg")
        assert expected in pdf_text("out.pdf")


def page_fixture(name):
    Path(name).write_bytes(subprocess.check_output([program("page_fixture"), name]))
    return name


def test_a_picture_opens_with_the_first_lines_of_the_summary():
    source = page_fixture("waits")
    drawn = " ".join(draw(source)).replace("“", "`").replace("”", "`")
    first = summary(source)["findings"][0]
    assert "70% waiting for the network" in drawn
    assert first["text"] in drawn
    assert first["advice"] in drawn


def test_the_path_and_the_waits_have_the_colours_of_their_causes():
    lines = draw(page_fixture("waits"))
    assert {"Critical path", "70% waiting for the network", "10% waiting for a lock"} <= set(lines)
    theme = (ROOT / "web" / "theme.css").read_text()
    for cause, is_drawn in [("network", True), ("lock", True), ("sleep", False)]:
        colour = re.search(rf"--cause-{cause}: (#\w+)", theme)[1]
        assert (colour in fills("out.svg")) == is_drawn

    lines = draw("waits", "--from", "9")
    assert "100% waiting for a lock" in lines
    assert "waiting for the network" not in lines


def test_a_trace_has_a_chart_of_each_ranks_kernels():
    for rank in (0, 1):
        kernel = {"ph": "X", "cat": "kernel", "name": "gemm", "dur": 10 + 10 * rank, "pid": 0}
        events = [{**kernel, "ts": ts, "args": {"device": 0, "stream": 7}} for ts in (0, 50)]
        events.append({"ph": "X", "name": "loop", "pid": 9, "tid": 9, "ts": 0, "dur": 100})
        trace = {"distributedInfo": {"rank": rank}, "traceEvents": events}
        Path(f"{rank}.json").write_text(json.dumps(trace))
    lines = draw("0.json", "1.json")
    assert {"rank 0 GPU 0, 20% of the time", "rank 1 GPU 0, 40% of the time"} <= set(lines)


def test_the_format_can_be_named_for_standard_output():
    assert (
        run("report", ninja_log(steps(3)), "-f", "pdf", "-o", "-", text=False).stdout[:4] == b"%PDF"
    )


def test_a_few_tasks_are_all_shown():
    lines = draw(ninja_log([*steps(9), ("brief.o", 5, 5)]))
    assert {"brief.o", *(name for name, _, _ in steps(9))} <= set(lines)
    assert counts(lines) == (10, 0)


def test_a_hundred_thousand_tasks_stay_legible_and_counted():
    lines = draw(generated_run(processes=100_000, span="600s", interval="1s"))
    assert sum(counts(lines)) == 100_000
    assert "100,000" in lines
    assert size("out.svg")[1] < 1500
    assert Path("out.svg").stat().st_size < 2_000_000


def test_pruning_keeps_the_longest_and_changes_no_total():
    source = ninja_log([*steps(200), ("slow.so", 3000, 15000), ("blink.stamp", 70, 71)])
    pruned, whole = draw(source), draw(source, "--no-prune")

    assert "slow.so" in pruned
    assert "blink.stamp" not in pruned
    assert counts(pruned) == (201, 1)
    assert counts(whole) == (202, 0)
    assert "blink.stamp" in whole
    header = pruned.index("tasks")
    assert pruned[:header] == whole[:header]
    assert pruned[header - 1] == "202"


def test_min_duration_shows_exactly_the_long_tasks():
    long = [(f"long{index}.o", index, index + 8000) for index in range(60)]
    lines = draw(ninja_log([*long, ("short.o", 0, 7999)]), "-m", "8")
    assert {line for line in lines if re.fullmatch(r"\w+\.o", line)} == {step[0] for step in long}
    assert counts(lines) == (60, 1)


def test_split_shares_every_task_once_by_start():
    tied = [(f"tied{index}.o", 0, 500) for index in range(40)]
    source = ninja_log([*tied, *[(name, start + 1, end) for name, start, end in steps(60)]])
    run("report", source, "-o", "out.svg", "-s", "3")

    parts = [
        [line for line in row_names(f"out.{number}.svg") if re.fullmatch(r"\w+\.o", line)]
        for number in (1, 2, 3)
    ]
    starts = {task["name"]: task["start_s"] for task in summary(source)["tasks"]}
    assert [len(part) for part in parts] == [33, 33, 34]
    assert sorted(name for part in parts for name in part) == sorted(starts)
    order = [starts[name] for part in parts for name in part]
    assert order == sorted(order)
    assert not Path("out.svg").exists()


def test_split_into_more_pictures_than_tasks_says_so():
    done = run("report", ninja_log(steps(2)), "-o", "out.svg", "--split", "5")
    assert "only 2 tasks" in done.stderr
    assert sorted(path.name for path in Path().glob("out*")) == ["out.1.svg", "out.2.svg"]


def test_split_never_overwrites_its_input():
    source = ninja_log(steps(4)).rename("out.2.svg")
    before = source.read_bytes()
    run("report", source, "-o", "out.svg", "--split", "2", status=2)
    assert source.read_bytes() == before
    assert [path.name for path in Path().iterdir()] == ["out.2.svg"]


def test_pids_and_whole_commands_on_request():
    source = generated_run(processes=5)
    task = summary(source)["tasks"][-1]
    command, pid = " ".join(task["argv"]), f"[{task['pid']}]"

    assert not any(pid in line or line == command for line in draw(source))
    assert any(line.endswith(pid) for line in draw(source, "--show-pid"))
    assert command in draw(source, "--show-all")


def test_crop_after_ends_when_cpu_and_disk_are_quiet():
    lines = draw(odd_run("boot"), "--crop-after", "absent,login")
    assert {"login at 5.00 s", "quiet at 15.0 s", "18 s"} <= set(lines)
    assert "20 s" not in lines
    assert "latecomer" not in lines
    assert lines[lines.index("wall time") - 1] == "60.0 s"


def test_annotate_marks_a_start_and_warns_of_an_absent_name():
    flags = ["--annotate", "latecomer", "--annotate", "late"]
    done = run("report", odd_run("boot"), "-o", "out.svg", *flags)
    assert "latecomer at 40.0 s" in texts("out.svg")
    assert "is named 'late'; try latecomer" in done.stderr


def test_ranks_get_headings_and_many_are_summed_up():
    ranks = [
        generated_run(f"{rank}.runchart", processes=3, rank=rank, host=f"node{rank % 2}")
        for rank in range(10)
    ]
    run("report", *ranks[:2], "-o", "few.svg")
    run("report", *ranks, "-o", "many.svg")
    assert texts("few.svg").count("node1 rank 1") >= 2
    assert {"highest of 10", "lowest of 10", "×10"} <= set(texts("many.svg"))


def test_a_gap_is_unpainted_and_a_spike_survives():
    source = odd_run("gap-and-spike")
    assert any(line.endswith("max 4.00 GiB") for line in draw(source))
    ticks = {text.text: text for text in ElementTree.parse("out.svg").iter(SVG + "text")}
    left, right = float(ticks["0 s"].get("x")), float(ticks["90 s"].get("x"))
    top = round(float(ticks["Memory"].get("y")))

    run("report", source, "-o", "out.pdf")
    image = subprocess.check_output(["pdftoppm", "-r", "96", "out.pdf"])
    _, sides, _, pixels = image.split(b"\n", 3)
    width = int(sides.split()[0])

    def painted(second, below_top):
        x = round(left + (right - left) * second / 90)
        at = 3 * ((top + below_top) * width + x)
        return any(pixels[i + 2] - pixels[i + 1] > 15 for i in (at - 3, at, at + 3))

    assert painted(30, 60)
    assert not painted(50, 60)
    assert painted(80, 0)
    assert not painted(70, 0)


@pytest.mark.parametrize("kind", ["empty", "one-sample", "zeros", "extremes"])
def test_odd_runs_draw_cleanly(kind):
    source = odd_run(kind)
    for format in FORMATS:
        run("report", source, "-o", f"out.{format}")
    assert not re.search(r"\b(nan|inf)\b", Path("out.svg").read_text())
    assert "runchart" in pdf_text("out.pdf")
    assert ("This run has no tasks and no readings." in texts("out.svg")) == (kind == "empty")


@pytest.mark.parametrize("flags", [["--show-all"], ["--flame"]])
def test_names_stay_text(flags):
    source = odd_run("hostile")
    for format in FORMATS:
        assert "\x1b" not in run("report", source, "-o", f"out.{format}", *flags).stderr
    assert texts("out.svg")[0].startswith("</text><script>\"&'\\x1b[31m\\xff\\n")
    assert not list(ElementTree.parse("out.svg").iter(SVG + "script"))
    assert "<script>" in pdf_text("out.pdf")


@pytest.mark.parametrize("format", ["png", "pdf"])
def test_too_large_a_picture_is_refused_with_advice_that_works(format):
    source, path = ninja_log(steps(2100)), Path(f"out.{format}")
    path.write_text("earlier")
    advice = run("report", source, "-o", path, "-n", status=2).stderr
    assert path.read_text() == "earlier"
    if format == "pdf":
        run("report", source, "-o", path, "-n", *re.search(r"--split \d+", advice)[0].split())
        assert "step0.o" in pdf_text("out.1.pdf")
    assert "--split" in advice


@pytest.mark.parametrize("format", FORMATS)
def test_a_failed_write_leaves_the_file(format):
    source, path = ninja_log(steps(30)), Path(f"out.{format}")
    path.write_text("earlier")
    done = run("report", source, "-o", path, status=2, preexec_fn=with_full_disk)
    assert re.search(rf"cannot write \S*{path}: File too large", done.stderr)
    assert path.read_text() == "earlier"
    assert set(Path().iterdir()) == {source, path}


def test_a_profile_gets_a_flame_graph_with_true_widths():
    Path("in.folded").write_text("main;parse;scan 75\nmain;emit 25\n")
    assert {"main", "parse", "scan", "emit", "75.0%"} <= set(draw("in.folded"))
    frames = {
        rect[0].text.split(":")[0]: (float(rect.get("width")), float(rect.get("y")))
        for rect in ElementTree.parse("out.svg").iter(SVG + "rect")
        if len(rect)
    }
    assert frames["parse"][0] / frames["main"][0] == pytest.approx(0.75, abs=0.002)
    assert frames["emit"][0] / frames["main"][0] == pytest.approx(0.25, abs=0.002)
    assert frames["scan"][1] < frames["parse"][1] < frames["main"][1]


def test_a_flame_graph_opens_with_the_summary_and_counts_no_python_samples():
    Path("in.folded").write_text("main;parse;scan 75\nmain;emit 25\n")
    assert any(line.startswith("“scan” has 75%") for line in draw("in.folded"))
    lines = draw(page_fixture("python"), "--flame")
    assert "fetch (etl.py:5)" in lines
    assert any(line.startswith("12.0 s python-wall.") for line in lines)


def test_a_run_with_a_timeline_gets_one_on_request():
    source = generated_run(processes=5, stacks=20_000)
    assert "Processes" in draw(source)
    assert any("Hidden as too narrow" in line for line in draw(source, "--flame"))
    refusal = run("report", ninja_log(steps(2)), "--flame", "-o", "no.svg", status=2)
    assert "--profile" in refusal.stderr
    assert not Path("no.svg").exists()


def test_a_real_failure_is_named_and_marked():
    script = "sh -c 'kill -KILL $$'; exit 3"
    run("record", "-q", "--report", "out.svg", "--", "sh", "-c", script, status=3)
    lines = texts("out.svg")
    assert lines[lines.index("outcome") - 1] == "exit 3"
    assert "SIGKILL" in lines
    assert any("killed by SIGKILL" in line for line in lines)
