import json
import os
import shutil
import subprocess
from pathlib import Path

import pytest
from harness import BUILD, ROOT, RUNCHART, run


def compare(*args, status=0):
    return json.loads(run("compare", "--json", *args, status=status).stdout)


def causes(result, metric, kind):
    return [cause for cause in result["metrics"][metric]["causes"] if cause["kind"] == kind]


def write_trace(path, **seconds):
    """A trace with one span after another."""
    events, start = [], 0
    for name, length in seconds.items():
        events.append({"ph": "X", "name": name, "pid": 1, "ts": start, "dur": length * 1e6})
        start += length * 1e6
    Path(path).parent.mkdir(exist_ok=True)
    Path(path).write_text(json.dumps({"traceEvents": events}))
    return path


def write_repeats(folder, lengths):
    for number, length in enumerate(lengths):
        write_trace(f"{folder}/{number}.json", load=2, solve=length)
    return folder


def write_buildstats(folder, cpu_by_task):
    Path(folder).mkdir(parents=True)
    Path(folder, "build_stats").write_text("Build Started: 1700000000.00\nElapsed time: 90.00 s\n")
    for name, cpu in cpu_by_task.items():
        recipe, task = name.split(":")
        usage = "" if cpu is None else f"rusage ru_utime: {cpu}\nrusage ru_stime: 0.0\n"
        Path(folder, recipe).mkdir(exist_ok=True)
        Path(folder, recipe, task).write_text(
            "Event: TaskStarted\nStarted: 1700000001.00\n"
            f"{recipe}: {task}\nElapsed time: 60.00 seconds\n{usage}"
            "Status: PASSED\nEnded: 1700000061.00\n"
        )
    return folder


def record(path, script, **options):
    run("record", "-q", "-o", path, "--", "sh", "-c", script, **options)
    return path


def test_a_real_build_is_matched_across_folders_and_temporary_names():
    for side, sources in (("base", "ab"), ("new", "abc")):
        Path(side).mkdir()
        for name in sources:
            Path(side, f"{name}.c").write_text(f"int {name};")
        record(f"../{side}.runchart", 'for f in "$PWD"/*.c; do gcc -c "$f"; done', cwd=side)
    result = compare("base.runchart", "new.runchart", "--fail-if", "tasks>2", status=1)
    assert result["metrics"]["tasks"]["change"] == 3
    changed = causes(result, "tasks", "task")
    assert sorted(cause["name"].split()[0] for cause in changed) == ["as", "cc1", "gcc"]
    assert all(cause["status"] == "appeared" for cause in changed)
    assert all(cause["name"].endswith(("c.c", "c.o")) for cause in changed)


def test_waiting_is_charged_to_its_task_and_phase():
    script = "echo phase load; sleep 0.01; echo phase solve; sleep {}"
    for side, seconds in (("base", 0.02), ("new", 1)):
        flags = ["-q", "-o", side, "--phase-pattern", "phase (.*)"]
        run("record", *flags, "--", "sh", "-c", script.format(seconds))
    result = compare("base", "new")
    assert causes(result, "wall", "program")[0]["name"] == "sleep"
    assert causes(result, "wall", "phase")[0]["name"] == "solve"


def test_phases_match_although_their_lines_hold_measurements():
    for side, lines in (
        ("base", ["Epoch 1 loss=0.93 412 it/s", "Epoch 2 loss=0.5 9 it/s", "stage1"]),
        ("new", ["Epoch 1 loss=0.9 98 it/s", "Epoch 2 loss=0.5 9 it/s", "stage2"]),
    ):
        script = 'for line; do "$0" mark --phase "$line"; done'
        run("record", "-q", "-o", side, "--", "sh", "-c", script, RUNCHART, *lines)
    rows = causes(compare("base", "new", "--top", "0"), "wall", "phase")
    unmatched = {row["name"] for row in rows if row["status"] in ("appeared", "went")}
    assert unmatched == {"stage1", "stage2"}
    assert {row["name"] for row in rows} - unmatched == {
        "Epoch 1 loss=* * it/s",
        "Epoch 2 loss=0.5 9 it/s",
    }


@pytest.mark.skipif(not shutil.which("git"), reason="needs git")
def test_the_documented_gate_fails_a_regression_and_can_be_run_again():
    manual = (ROOT / "docs/compare.md").read_text()
    script = manual.split("## In CI")[1].split("```sh\n")[1].split("```")[0]
    assert "cpu>10%" in script
    # A count of tasks has no noise.
    Path("perf-gate").write_text(
        script.replace("cpu>10%", "tasks>0").replace("memory>10%", "tasks<0")
    )
    Path("repo").mkdir()
    Path("repo/Makefile").write_text("all:\n\tchmod +x benchmark\n")
    env = {**os.environ, "PATH": f"{BUILD}:{os.environ['PATH']}"}

    def shell(command):
        return subprocess.run(command, shell=True, cwd="repo", env=env, check=False).returncode

    commit = "git add . && git -c user.name=a -c user.email=a@example.org commit -qm work"
    for work in "true", "env true; true":
        Path("repo/benchmark").write_text(f"#!/bin/sh\n{work}\n")
        assert shell(f"git init -q && {commit}") == 0
    assert shell("sh ../perf-gate HEAD~") == 1
    assert "FAILED" in Path("repo/perf/report.md").read_text()
    assert shell("sh ../perf-gate HEAD") == 0
    assert shell("sh ../perf-gate no-such-commit") != 0
    assert not Path("repo/perf/report.md").exists()


def test_different_outcomes_and_cut_recordings_are_warned_of():
    record("base", "exit 0")
    record("new", "exit 3", status=3)
    assert "exit status is 0 in BASE and 3 in NEW" in " ".join(compare("base", "new")["warnings"])
    Path("cut").write_bytes(Path("base").read_bytes()[:-3])
    assert "NEW is incomplete" in " ".join(compare("base", "cut")["warnings"])


def test_buildstats_compare_across_versions():
    write_buildstats("old", {"zlib-1.2-r0:do_compile": 10, "zlib-1.2-r0:do_fetch": None})
    write_buildstats(
        "new",
        {"zlib-1.3-r1:do_compile": 25, "zlib-1.3-r1:do_fetch": 3, "xz-5.4-r0:do_compile": 4},
    )
    rows = causes(compare("old", "new"), "cpu", "task")
    assert [(row["name"], row["status"], row["change"]) for row in rows] == [
        ("zlib:do_compile", "grew", 15),
        ("xz:do_compile", "appeared", 4),
        ("zlib:do_fetch", "unknown", None),
    ]
    assert "zlib:do_compile (1.2-r0 → 1.3-r1)" in run("compare", "old", "new").stdout


def test_a_folder_of_builds_is_repeats_unless_one_is_chosen():
    for number, cpu in enumerate((10, 14)):
        write_buildstats(f"builds/2024010{number}", {"zlib-1.2-r0:do_compile": cpu})
    assert compare("builds", "builds")["metrics"]["cpu"]["base_values"] == [10, 14]
    assert compare("builds", "builds", "--run", "1")["base"]["runs"] == 1


def test_an_archive_of_builds_reads_as_their_folder_does():
    for number, cpu in enumerate((10, 14, 12)):
        write_buildstats(f"builds/2024010{number}", {"zlib-1.2-r0:do_compile": cpu})
    archive = shutil.make_archive("builds", "gztar", base_dir="builds")
    result = compare(archive, "builds")
    cpu = result["metrics"]["cpu"]
    assert cpu["base_values"] == cpu["new_values"] == [10, 14, 12]
    assert result["warnings"] == []
    assert compare(archive, archive, "--run", "2")["metrics"]["cpu"]["base_values"] == [14]
    piped = run("compare", "-", "builds", input=Path(archive).read_bytes(), text=False, status=2)
    assert b"a pipe with 3 runs" in piped.stderr


def test_an_archive_of_builds_is_read_once():
    for number, cpu in enumerate((10, 14, 12)):
        write_buildstats(f"builds/2024010{number}", {"zlib-1.2-r0:do_compile": cpu})
    archive = Path(shutil.make_archive("builds", "gztar", base_dir="builds")).name
    traced = ["strace", "-e", "trace=openat", RUNCHART, "compare", archive, "builds"]
    done = subprocess.run(traced, capture_output=True, text=True, check=False)
    assert done.stderr.count(f'"{archive}", O_RDONLY|O_NOCTTY') == 1


def test_a_copy_of_an_import_is_no_repeat_either():
    for number, cpu in enumerate((10, 14)):
        write_buildstats(f"builds/2024010{number}", {"zlib-1.2-r0:do_compile": cpu})
    shutil.copytree("builds/20240101", "builds/kept")
    result = compare("builds", "builds/kept")
    assert result["metrics"]["cpu"]["base_values"] == [10, 14]
    assert "builds/kept, which is a copy of builds/20240101" in " ".join(result["warnings"])


def test_a_copy_of_a_recording_is_no_repeat():
    Path("runs").mkdir()
    for name in "12":
        run("record", "-q", "-o", f"runs/{name}.runchart", "--", "true")
    shutil.copy("runs/1.runchart", "runs/3.runchart")
    Path("runs/latest.runchart").symlink_to("2.runchart")
    result = compare("runs", "runs/1.runchart")
    assert result["base"]["runs"] == 2
    assert "runs/3.runchart, which is a copy of runs/1.runchart" in " ".join(result["warnings"])


def test_functions_are_compared():
    Path("base").write_text("main;parse 50\nmain;old 5\nmain;emit 20\n")
    Path("new").write_text("main;parse 90\nmain;emit 20\n")
    rows = causes(compare("base", "new"), "samples", "function")
    assert [(row["name"], row["change"]) for row in rows] == [("parse", 40), ("old", -5)]


@pytest.mark.parametrize(
    ("base", "new", "verdict"),
    [
        ([8, 8.1, 7.9, 8, 8.2], [10, 10.1, 9.9, 10.2, 10], "failed"),
        ([8, 8.1, 7.9, 8, 30], [10, 10.1, 9.9, 10.2, 10], "failed"),
        ([8, 8.1, 7.9, 8, 8.2], [8, 8.1, 7.9, 8, 30], "passed"),
        ([8, 8.1, 7.9, 8, 8.2], [8.5, 8.6, 8.4, 8.5, 8.7], "passed"),
        ([2, 5, 8, 11, 14], [4, 7, 10, 13, 16], "within-noise"),
    ],
)
def test_the_gate_needs_both_the_limit_and_the_noise_passed(base, new, verdict):
    sides = write_repeats("base", base), write_repeats("new", new)
    result = compare(*sides, "--fail-if", "wall>10%", status=int(verdict == "failed"))
    assert (result["limits"][0]["verdict"], result["passed"]) == (verdict, verdict != "failed")


def test_repeats_may_be_zipped_or_lie_among_other_files():
    write_repeats("base", [1, 2, 3])
    shutil.make_archive("new", "zip", "base")
    Path("base/notes.md").write_text("# nothing to see\n")
    result = compare("base", "new.zip")
    assert (result["base"]["runs"], result["new"]["runs"]) == (3, 3)
    assert result["metrics"]["wall"]["change"] == 0
    assert "Left out base/notes.md" in " ".join(result["warnings"])


def test_one_run_a_side_says_that_noise_is_unknown():
    sides = write_trace("a.json", solve=10), write_trace("b.json", solve=16)
    text = run("compare", *sides, "--fail-if", "wall>5s", "--fail-if", "wall>7s", status=1).stdout
    assert "FAILED wall>5s: the change is +6.00 s (+60.0%), and noise is unknown." in text
    assert "passed wall>7s" in text
    assert compare(*sides)["metrics"]["wall"]["beyond_noise"] is None


def test_names_stay_text_in_markdown_and_on_a_terminal():
    name = "a|b <img src=x> \x1b[31m"
    sides = write_trace("a.json", **{name: 1}), write_trace("b.json", **{name: 2})
    markdown = run("compare", *sides, "--markdown").stdout
    (row,) = [line for line in markdown.splitlines() if "img" in line]
    assert row.replace("\\|", "").count("|") == 6
    assert "<img" not in row.replace("\\<", "")
    assert "\x1b" not in markdown + run("compare", *sides).stdout


@pytest.mark.parametrize(
    ("args", "message"),
    [
        (["a.json", "a.json", "--fail-if", "cpus>10%"], "no metric 'cpus'"),
        (["a.json", "a.json", "--fail-if", "wall"], "in quotes"),
        (["a.json", "a.json", "--fail-if", "wall>1GiB"], "a duration"),
        (["a.json", "a.json", "--fail-if", "gpu-util<-10%"], "gpu-util is unknown in BASE"),
        (["a.json", "a.json", "--by", "speed"], "--by needs"),
        (["a.json", "absent"], "absent"),
        (["a.json", "empty"], "empty"),
        (["a.json"], "two inputs"),
    ],
)
def test_what_cannot_be_judged_never_passes(args, message):
    write_trace("a.json", solve=1)
    Path("empty").mkdir()
    done = run("compare", *args, status=2)
    assert message in done.stderr
    assert done.stdout == ""


def test_a_process_is_not_charged_for_its_life_before_the_run():
    line = "7 (server) S 1 0 0 0 0 0 0 0 0 0 5 0 0 0 20 0 1 0 100 4096 1" + " 0" * 20
    for side, stamps in (("base", (200, 300)), ("new", (90000, 90300))):
        Path(side).write_text("".join(f"{stamp}\n{line}\n\n" for stamp in stamps))
    (cause,) = causes(compare("base", "new"), "wall", "program")
    assert (cause["name"], cause["base"], cause["new"]) == ("server", 1, 3)


def test_a_number_may_start_with_its_point():
    result = compare(record("base", "exec sleep .01"), record("new", "exec sleep .02"), "--top", 0)
    assert [cause["name"] for cause in causes(result, "wall", "task")] == ["sleep *"]


def test_repeats_of_a_job_are_not_added_up():
    for repeat in "12":
        Path("nested", repeat).mkdir(parents=True)
        for rank in "01":
            record(f"nested/{repeat}/%r", "true", env={"RANK": rank, "WORLD_SIZE": "2"})
            Path("flat").mkdir(exist_ok=True)
            shutil.copy(f"nested/{repeat}/{rank}", f"flat/{repeat}-{rank}")
    result = compare("nested", "nested/1")
    assert result["metrics"]["tasks"]["base_values"] == [2, 2]
    done = run("compare", "flat", "nested/1", "--fail-if", "cpu>10%", status=2)
    assert "flat/1-0 and flat/2-0 are both of rank 0" in done.stderr
