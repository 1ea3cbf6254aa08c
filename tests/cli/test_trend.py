"""runchart trend, on real recordings and on made-up runs of known levels."""

import json
import os
import random
import shutil
import subprocess
import tarfile
import xml.etree.ElementTree as ET
from pathlib import Path

import pytest
from harness import record, run, summary
from made_runs import generated_run, ninja_log


def trend(*args, **options):
    return json.loads(run("trend", "--json", *args, **options).stdout)


def changes(result, figure="wall"):
    return [change["index"] for change in result["changes"] if change["figure"] == figure]


def git(*args):
    command = ["git", "-c", "user.name=Test", "-c", "user.email=test@example.com", *args]
    return subprocess.check_output(command, text=True).strip()


def commit():
    git("commit", "-q", "--allow-empty", "-m", "Change")
    return git("rev-parse", "HEAD")


def nightly(spans, hosts=None):
    """A recording a day, each lasting so many seconds with 2% of noise, under shuffled names."""
    noise = random.Random(1)
    names = noise.sample(range(100, 999), len(spans))
    Path("runs").mkdir()
    return [
        generated_run(
            f"runs/{name}.runchart",
            processes=3,
            span=f"{span * noise.gauss(1, 0.02):.3f}s",
            offset=f"{24 * day}h",
            interval="1s",
            host=hosts[day] if hosts else "builder",
        )
        for day, (name, span) in enumerate(zip(names, spans))
    ]


def builds(lengths_ms, name="parser.o"):
    Path("logs").mkdir()
    for number, length in enumerate(lengths_ms):
        ninja_log([("main.o", 0, 1000), (name, 1000, 1000 + length)]).rename(f"logs/build{number}")


def test_a_planted_regression_is_found_among_real_recordings_with_its_commit():
    git("init", "-q")
    Path("runs").mkdir()
    job = "dd if=/dev/zero of=/dev/null bs=$(cat size) count=1; exit $(cat status)"
    commits = []
    for number in range(11):
        commits.append(commit())
        Path("size").write_text("50M" if number >= 6 else "20M")
        Path("status").write_text("3" if number == 2 else "0")
        run("record", "-q", "-o", f"runs/{99 - number}.runchart", "sh", "-c", job, status=None)

    result = trend("runs", "--fail-if", "memory>50%", status=1)
    assert [each["commit"] for each in result["runs"]] == commits
    assert [each["status"] for each in result["runs"]][1:4] == ["ok", "failed", "ok"]
    (change,) = [change for change in result["changes"] if change["figure"] == "memory"]
    assert change["index"] == 6
    assert change["after"] - change["before"] == pytest.approx(30 * 2**20, rel=0.2)
    assert f"commit {commits[6][:10]} (after {commits[5][:10]})" in change["text"]
    largest = max(summary(path)["sizing"]["memory_bytes"] for path in Path("runs").iterdir())
    assert result["sizing"]["memory_bytes"] == largest


def test_small_outliers_do_not_hide_a_large_step():
    for number, ms in enumerate([23_500, 23_500, *[22_000] * 3, *[52_000] * 5]):
        Path(f"build{number}").write_text(f"# ninja log v5\n0\t{ms}\t0\tapp\t1\n")
    assert [change["index"] for change in trend(".")["changes"]] == [5]


def test_runs_of_another_command_are_noted():
    for number, command in enumerate([["sh", "-c", ":"], ["true"], ["true"]]):
        run("record", "-q", "-o", f"{number}.runchart", *command)
    assert "The command of 1 of the runs differs" in trend(".")["warnings"][0]
    assert "differs" not in run("trend", "1.runchart", "2.runchart").stdout


def test_the_commit_is_recorded_in_every_kind_of_checkout():
    def recorded(folder="."):
        output = Path("run.runchart").absolute()
        run("record", "-q", "-o", output, "true", cwd=folder)
        return summary(output)["commit"]

    git("init", "-q")
    assert recorded() is None
    first, second = commit(), commit()
    Path("deep/below").mkdir(parents=True)
    git("worktree", "add", "-q", "-b", "other", "linked", first)
    assert (recorded("deep/below"), recorded("linked")) == (second, first)
    git("pack-refs", "--all")
    assert (recorded(), recorded("linked")) == (second, first)
    git("checkout", "-q", "--detach", first)
    assert recorded() == first
    os.remove(".git/HEAD")
    os.mkfifo(".git/HEAD")
    assert record("true")["commit"] is None


def test_runs_are_ordered_by_their_own_start_and_have_the_figures_of_compare():
    paths = nightly([10] * 8 + [13] * 8)
    result = trend("runs")
    assert [each["input"] for each in result["runs"]] == [str(path) for path in paths]
    assert changes(result) == [8]
    compared = json.loads(run("compare", "--json", paths[0], paths[1]).stdout)["metrics"]
    assert {name: result["runs"][0][name] for name in compared} == {
        name: metric["base"] for name, metric in compared.items()
    }
    assert trend(*reversed(paths))["changes"] == result["changes"]


def test_an_archive_or_a_pipe_gives_the_folders_changes():
    nightly([10] * 5 + [14] * 5)
    with tarfile.open("runs.tgz", "w:gz") as archive:
        archive.add("runs")
    assert changes(trend("runs.tgz")) == [5]
    assert changes(trend("-", input=Path("runs.tgz").read_bytes(), text=False)) == [5]


def test_cut_runs_copies_and_other_files_are_no_change():
    paths = nightly([100] * 10 + [20] * 4)
    for path in paths[-4:]:
        path.write_bytes(path.read_bytes()[:-3])
    shutil.copy(paths[0], "runs/latest.runchart")
    Path("runs/README").write_text("Our nightly runs.\n")
    result = trend("runs", "--fail-if", "wall<-5%")
    assert [each["status"] for each in result["runs"]] == ["ok"] * 10 + ["incomplete"] * 4
    assert result["changes"] == []
    assert len([text for text in result["warnings"] if "README" in text or "a copy" in text]) == 2


@pytest.mark.parametrize(
    ("hosts", "spans", "expected"),
    [
        ("a" * 10 + "b" * 10, [10] * 10 + [20] * 10, []),
        ("a" * 6 + "b" * 14, [10] * 6 + [20] * 7 + [26] * 7, [13]),
        ("a" * 6 + "b" * 6 + "a" * 8, [10] * 6 + [20] * 6 + [10] * 8, []),
        ("ab" * 7 + "b" * 6, [10, 20] * 7 + [20] * 6, []),
        ("ab" * 10, [10, 20] * 6 + [13, 26] * 4, [12]),
        ("abcdefghijklmnopqrst", [10] * 10 + [13] * 10, [10]),
    ],
    ids=["moved", "moved-then-slower", "moved-back", "turns", "turns-and-slower", "hosted"],
)
def test_a_change_of_machine_is_marked_and_no_regression(hosts, spans, expected):
    nightly(spans, hosts)
    result = trend("runs", "--fail-if", "wall>10%", status=len(expected))
    assert changes(result) == expected
    is_named = len(set(hosts)) == 2
    assert [each["new_machine"] for each in result["runs"][1:]] == [
        is_named and before != after for before, after in zip(hosts, hosts[1:])
    ]


def test_each_folder_of_ranks_is_one_run():
    for day in range(2):
        Path(f"jobs/{day}").mkdir(parents=True)
        for rank in range(2):
            generated_run(f"jobs/{day}/{rank}.runchart", processes=3, rank=rank, offset=f"{day}h")
    for inputs in (["jobs"], ["jobs/0", "jobs/1"]):
        assert [each["tasks"] for each in trend(*inputs)["runs"]] == [6, 6]


def test_the_gate_is_on_the_latest_change():
    builds([9000] * 4 + [19000] * 4 + [9000] * 4 + [9200] * 4 + [50000])
    logs = [f"logs/build{number}" for number in range(17)]
    slower = run("trend", *logs[:8], "--fail-if", "wall>10%", status=1).stdout
    assert "FAILED wall>10%: the latest change is from 10.0 s to 20.0 s (+100.0%)" in slower
    assert "`parser.o` went from 9.00 s to 19.0 s" in " ".join(slower.split())
    run("trend", *logs[:8], "--fail-if", "wall>11s")
    result = trend("logs", "--fail-if", "wall>10%")
    assert changes(result) == [4, 8]
    assert result["runs"][16]["outliers"] == ["wall"]
    assert "No start time is known" in result["warnings"][0]
    assert changes(trend("logs", "--fail-if", "wall>100ms", status=1)) == [4, 8, 12]


def test_no_task_is_blamed_when_all_slowed_alike():
    for number, ms in enumerate([1000] * 3 + [1500] * 3):
        ninja_log([(f"{n}.o", n * ms, (n + 1) * ms) for n in range(3)]).rename(f"build{number}")
    (change,) = trend(*(f"build{number}" for number in range(6)))["changes"]
    assert "No single task stands out" in change["text"]
    assert "The task `" not in change["text"]


def test_every_output_has_the_change_and_names_stay_text():
    name = "<img src=x>|\033[31m&.o"
    builds([1000] * 4 + [3000] * 4, name)
    assert "\033" not in run("trend", "logs").stdout
    markdown = run("trend", "logs", "--markdown").stdout
    assert "- **Change** Wall time rose from 2.00 s to 4.00 s" in markdown
    for suffix in ("html", "svg", "png", "pdf"):
        run("trend", "logs", "-o", f"trend.{suffix}", "--fail-if", "wall>1s", status=1)
    page = Path("trend.html").read_text()
    assert "<img" not in page and "&#60;img" in page and "<svg" in page
    assert page.count('<tr id="run-') == 8
    assert "rose from 2.00 s to 4.00 s" in "".join(ET.parse("trend.svg").getroot().itertext())
    assert Path("trend.png").read_bytes().startswith(b"\x89PNG")
    assert Path("trend.pdf").read_bytes().startswith(b"%PDF")


@pytest.mark.parametrize(
    ("args", "message"),
    [
        ([], "name a recording"),
        (["logs", "absent"], "absent: No such file"),
        (["notes"], "notes"),
        (["logs", "--fail-if", "energy>1%"], "cannot be judged"),
        (["logs", "--fail-if", "speed>1"], "no metric"),
        (["logs", "-o", "trend.txt"], ".html"),
        (["logs", "-o", "logs/build.html"], "is also an input"),
        (["logs", "--json", "--markdown"], "not both"),
    ],
)
def test_bad_usage_and_input(args, message):
    builds([1000] * 2)
    os.rename("logs/build0", "logs/build.html")
    Path("notes").write_text("Nothing to see.\n")
    assert message in run("trend", *args, status=2).stderr
    assert Path("logs/build.html").read_text().startswith("# ninja log")
