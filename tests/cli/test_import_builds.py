"""BitBake's buildstats, and ninja's logs."""

import json
import random
import re
import shutil
import subprocess
from pathlib import Path

import pytest
from harness import run, summary

T = 1700000000


def task(build, recipe, name, start, end=None, status="PASSED"):
    text = f"Event: TaskStarted \nStarted: {T + start:.2f} \n"
    if end is not None:
        text += (
            f"{recipe}: {name}\nElapsed time: {end - start:.2f} seconds\nutime: 999\n"
            "IO write_bytes: 4096\nIO read_bytes: 512\nIO cancelled_write_bytes: 77\n"
            "rusage ru_utime: 1.000000000000000222\nrusage ru_stime: 0.5\nrusage ru_maxrss: 10\n"
            "Child rusage ru_utime: 2\nChild rusage ru_stime: 0.25\nChild rusage ru_maxrss: 30\n"
            f"Status: {status} \nEnded: {T + end:.2f} \n"
        )
    Path(build, recipe).mkdir(parents=True, exist_ok=True)
    with Path(build, recipe, name).open("a") as file:
        file.write(text)


def system_log(name, *rows):
    Path("b", name).parent.mkdir(exist_ok=True)
    Path("b", name).write_text("".join(f"{T + second}\n{row}\n\n" for second, row in rows))


def test_tasks_and_their_totals():
    task("b", "zlib-1.3-r0", "do_compile", 1, 4.25)
    task("b", "gcc-1_9.2-r0", "do_fetch", 2, 3, "FAILED")
    task("b", "gcc-1_9.2-r0", "do_fetch", 3, 4)
    result = summary("b")
    assert (result["format"], result["duration_s"], result["complete"]) == (
        "buildstats",
        3.25,
        True,
    )
    assert (result["task_count"], result["failed_count"], result["cpu_s"]) == (3, 1, 11.25)
    first = result["tasks"][0]
    assert (first["name"], first["peak_rss_bytes"]) == ("zlib-1.3-r0:do_compile", 30 * 1024)
    assert (first["read_bytes"], first["write_bytes"]) == (512, 4096)
    assert "By kind" in run("summary", "b").stdout


def test_an_unfinished_task_lasts_as_long_as_the_build_is_seen():
    task("b", "a-1-r0", "do_fetch", 0, 1)
    task("b", "a-1-r0", "do_compile", 1)
    Path("b/build_stats").write_text(f"Host Info: Linux box 6.1 \nBuild Started: {T - 5}.00 \n")
    system_log("reduced_proc_stat.log", (1, "0.5 0 0"), (9, "0.5 0 0"))
    result = summary("b")
    assert (result["complete"], result["unfinished_count"], result["hosts"]) == (False, 1, ["box"])
    assert (result["tasks"][1]["duration_s"], result["tasks"][1]["cpu_s"]) == (8, None)
    with open("b/build_stats", "a") as file:
        file.write("Elapsed time: 11.00 seconds \n")
    assert (summary("b")["complete"], summary("b")["duration_s"]) == (True, 6)


def test_a_time_cut_in_its_digits_is_not_believed():
    task("b", "a-1-r0", "do_fetch", 0, 2)
    path = Path("b/a-1-r0/do_fetch")
    path.write_bytes(path.read_bytes()[:-9])
    assert (summary("b")["complete"], summary("b")["duration_s"]) == (False, 2)


def test_a_cut_file_of_another_build_does_not_count():
    task("root/1", "a-1-r0", "do_fetch", 0)
    task("root/2", "a-1-r0", "do_fetch", 5, 6)
    with open("root/1/a-1-r0/do_fetch", "a") as file:
        file.write("a-1-r0: do_fetch\nElapsed ti")
    assert (summary("root")["complete"], len(summary("root")["warnings"])) == (True, 1)
    assert "do_fetch is cut off" in summary("root", "--run", "1")["warnings"][0]


def test_system_logs():
    task("b", "a-1-r0", "do_fetch", 0, 4)
    system_log("reduced_proc_stat.log", (1, "0.1 0.1 0"), (1, "0.0 0.0 0.0"), (4, "0.9 0.1 0"))
    system_log("reduced_proc_diskstats.log", (0, "100 0 1"), (3, "0 200 1"))
    system_log("reduced_proc_meminfo.log", (0, "1000 400 100 200 50 40"))
    system_log("reduced_proc_pressure/io.log", (1, "9 9 9 250000"))
    system_log("monitor_disk.log", (0, "/dev/sda: 5\noverlay: 5"), (1, "/dev/sda: 8\noverlay: 8"))
    host = summary("b")["host"]
    assert host["cpu_busy_pct"] == pytest.approx(80)
    assert (host["disk_read_bytes"], host["disk_write_bytes"]) == (3 * 1024, 2 * 1024)
    metrics = {x["label"]: x["values"] for x in json.loads(run("metrics", "--json", "b").stdout)}
    assert (metrics["HostMemoryMax"], metrics["PressureIoMax"]) == ([300 * 1024], [25])
    assert [x for name, x in metrics.items() if re.match("DiskSpace.*Max", name)] == [[8]]
    system_log("reduced_proc_diskstats.log", (0, "0.0 0.0 0.0"), (3, "0.0 0.0 0.0"))
    assert summary("b")["host"]["disk_read_bytes"] is None


def test_the_old_layout_and_a_choice_of_builds():
    task("root/image-arm/201501020304", "new-1-r0", "do_fetch", 100, 101)
    old = Path("root/image-x86/201501010101/old-1-r0")
    old.mkdir(parents=True)
    (old / "do_patch").write_text(
        f"Event: TaskStarted \nStarted: {T}.00 \nold-1-r0: do_patch: Elapsed time: 2.00 seconds \n"
        f"CPU usage: 16.0% \nStartTimeIO: 18\nEndTimeIO: 19\nStatus: PASSED \nEnded: {T + 2}.00 \n"
    )
    for source in "root", shutil.make_archive("root", "gztar", "root"):
        last, first = summary(source), summary(source, "--run", "1")
        assert [x["name"] for x in last["tasks"]] == ["new-1-r0:do_fetch"]
        assert "1: 201501010101; 2: 201501020304" in last["warnings"][0]
        assert (first["duration_s"], first["cpu_s"], first["task_count"]) == (2, None, 1)
    assert "holds 2" in run("summary", "root", "--run", "3", status=2).stderr


def test_real_ninja():
    Path("build.ninja").write_text(
        "rule touch\n  command = sleep 0.02; touch $out\n"
        "build a b$ c: touch\nbuild d: touch a\nbuild e: touch d\n"
    )
    subprocess.run(["ninja"], check=True, capture_output=True)
    Path("e").unlink()
    subprocess.run(["ninja"], check=True, capture_output=True)
    assert [x["name"] for x in summary(".")["tasks"]] == ["e"]
    tasks = summary(".ninja_log", "--run", "1")["tasks"]
    assert [x["name"] for x in tasks] == ["a", "d", "e"]
    assert all(x["duration_s"] >= 0.019 and x["cpu_s"] is None for x in tasks)


def ninja_log(entries, version=5):
    lines = (f"{start}\t{end}\t{time}\t{name}\t1f\n" for start, end, time, name in entries)
    Path("log").write_text(f"# ninja log v{version}\n" + "".join(lines))
    return "log"


def test_a_repeated_output_begins_a_run_without_a_fall():
    result = summary(ninja_log([(0, 10, 0, "a"), (10, 20, 0, "b"), (5, 900, 0, "C:/x y/../a")]))
    assert result["task_count"] == 3
    result = summary(ninja_log([(0, 10, 0, "a"), (10, 20, 0, "b"), (5, 900, 0, "a")], 7))
    assert (result["task_count"], result["duration_s"]) == (1, 0.895)
    assert "2: 1 output in 895 ms" in result["warnings"][0]


def test_a_log_that_went_through_a_spreadsheet():
    Path("log").write_text('Title\n"# ninja log v5";;;;\n"0";"1.500";1,7E+09;"a;b";1f\n;;;;\n')
    result = summary("log")
    assert (result["duration_s"], result["tasks"][0]["name"], result["warnings"]) == (
        1.5,
        "a;b",
        [],
    )


def test_a_compacted_log_is_split_by_the_outputs_times():
    entries = [
        (n * 10, n * 10 + 99, (T + hour * 3600) * 10**9 + n * 10**7, f"{hour}-{n}.o")
        for hour, count in enumerate([70, 30])
        for n in range(count)
    ]
    random.Random(3).shuffle(entries)
    assert summary(ninja_log(entries, 6))["task_count"] == 30
    assert summary("log", "--run", "1")["task_count"] == 70


def simulate_build(chance, origin_s, names, version):
    """The log's entries for commands that take turns on a few cores."""
    free = [chance.randint(1, 5) for _ in range(chance.randint(1, 4))]
    entries = []
    for name in names:
        start = free.pop(free.index(min(free)))
        end = start + chance.randint(30, 3000)
        free.append(end + 1)
        touched = start if version > 5 else end - chance.randint(0, 9)
        entries.append((start, end, origin_s * 10**9 + touched * 10**6 + 1, name))
    return sorted(entries, key=lambda entry: entry[1])


@pytest.mark.parametrize("change", ["none", "shuffle", "old times", "swap"])
@pytest.mark.parametrize("version", [5, 7])
def test_ninja_builds_are_told_apart_in_any_order(version, change):
    chance = random.Random(version)
    for _ in range(25):
        entries = []
        for build in range(chance.randint(1, 3)):
            names = [f"{build}-{n}.o" for n in range(chance.randint(4, 14))]
            last = simulate_build(chance, T + 600 * build, names, version)
            at = chance.randrange(len(last) - 1)
            if change == "old times":
                last[at] = (*last[at][:2], chance.choice([0, (T - 10**6) * 10**9]), last[at][3])
            elif change == "swap":
                last[at : at + 2] = last[at + 1], last[at]
            entries += last
        if change == "shuffle":
            chance.shuffle(entries)
        result = summary(ninja_log(entries, version))
        found = {task["name"] for task in result["tasks"]}
        if change == "swap" and len(entries) >= 20 and found < set(names):
            assert "only a part of a build" in " ".join(result["warnings"])
        else:
            assert found == set(names), entries


def test_a_ninja_command_of_impossible_length_is_left_out():
    result = summary(ninja_log([(0, 10, 0, "a"), (0, 2**32 - 1, 0, "b"), (30, 20, 0, "c")]))
    assert result["duration_s"] == 0.01
    assert "Skipped 2 lines" in result["warnings"][0]


def test_a_ninja_log_cut_in_a_hash_gains_no_task():
    text = "# ninja log v5\n0\t9\t1\ta.o\t1234567890abcdef\n0\t9\t1\ta.d\t1234567890abcdef"
    for size, complete in (len(text), True), (len(text) - 8, False):
        result = summary("-", input=text[:size])
        assert (result["task_count"], result["complete"]) == (1, complete)


def test_joined_ninja_logs_are_separate_runs():
    text = "# ninja log v5\n0\t9\t1\ta.o\t1a\n# ninja log v5\n0\t20\t1\tb.o\t2b\n"
    result = summary("-", input=text)
    assert [task["name"] for task in result["tasks"]] == ["b.o"]
    assert "2 runs" in result["warnings"][0]


@pytest.mark.parametrize("patterns", [["b/*"], ["b/*.log", "b/*/do_*"]])
def test_a_build_named_by_a_pattern_is_one_build(patterns):
    task("b", "zlib-1-r0", "do_compile", 0, 5)
    task("b", "gcc-1-r0", "do_compile", 9, 12)
    system_log("reduced_proc_stat.log", (1, "0.5 0 0"), (11, "0.5 0 0"))
    paths = [path for pattern in patterns for path in sorted(Path().glob(pattern))]
    assert summary(*paths) == summary("b")


def test_an_archived_build_folder_stands_for_its_log_as_the_folder_does():
    Path("build/obj").mkdir(parents=True)
    Path("build/obj/a.json").write_text('[{"ph": "X", "name": "Frontend", "ts": 0, "dur": 5}]')
    Path("build/.ninja_log").write_text("# ninja log v5\n0\t9\t1\ta.o\t1a\n")
    subprocess.run(["tar", "cf", "build.tar", "build/obj", "build/.ninja_log"], check=True)
    assert summary("build.tar") == summary("build")
    assert summary("build.tar", "--format", "chrome")["tasks"][0]["name"] == "Frontend"


def long_steps(result):
    return [finding for finding in result["findings"] if "waited for one step" in finding["text"]]


@pytest.mark.parametrize(("other_s", "saving_s"), [(10, 40), (55, None)])
def test_one_long_step_is_named_unless_another_is_nearly_as_long(other_s, saving_s):
    task("b", "big-1-r0", "do_fetch", 0, 60)
    task("b", "other-1-r0", "do_fetch", 0, other_s)
    for second in range(0, 60, 2):
        task("b", f"small{second}-1-r0", "do_patch", second, second + 1.9)
    task("b", "big-1-r0", "do_unpack", 60, 61)
    result = summary("b")
    assert result["waited_for"][0]["name"] == "big-1-r0:do_fetch"
    found = long_steps(result)
    assert [x["saving_s"] for x in found] == ([pytest.approx(saving_s, abs=2)] if saving_s else [])
    assert all("`big-1-r0:do_fetch`" in x["text"] and "DL_DIR" in x["advice"] for x in found)


def test_the_path_of_a_ninja_log_names_outputs_and_their_targets():
    outputs = [f"CMakeFiles/{'core' if n < 30 else 'app'}.dir/{n}.o" for n in range(50)]
    log = ninja_log((3000 * n, 3000 * n + 3000, 0, name) for n, name in enumerate(outputs))
    core, app = summary(log)["waited_for"]
    assert ("core/*.o" in core["name"], core["duration_s"]) == (True, 90)
    assert ("app/*.o" in app["name"], app["duration_s"]) == (True, 60)


@pytest.mark.parametrize(
    ("start", "end"),
    [(-T, 3), (-T, None), (2, -T), (3, 2), (2, 4e8), (60 - T, 61 - T), (4e8, None)],
)
def test_a_task_with_impossible_times_is_left_out(start, end):
    for name in "abc":
        task("b", f"{name}-1-r0", "do_fetch", 0, 4)
    task("b", "odd-1-r0", "do_compile", start, end)
    result = summary("b")
    assert (result["duration_s"], result["task_count"]) == (4, 3)
    assert any("Left out 1 of the build's tasks" in text for text in result["warnings"])


def test_a_tasks_impossible_figures_are_unknown():
    task("b", "a-1-r0", "do_fetch", 0, 4)
    path = Path("b/a-1-r0/do_fetch")
    text = path.read_text().replace("ru_utime: 2", "ru_utime: 4294967")
    path.write_text(text.replace(": 30", ": 4294967295").replace(": 512", f": {2**60}"))
    result = summary("b")
    first = result["tasks"][0]
    assert (first["cpu_s"], first["peak_rss_bytes"], first["read_bytes"]) == (None, None, None)
    assert (first["write_bytes"], "Left out 3" in result["warnings"][0]) == (4096, True)


def test_system_logs_with_a_pause_and_impossible_rows():
    task("b", "a-1-r0", "do_fetch", 0, 4000)
    before, after = [-T, 1, 2, 3, 4e8, 4], [3997, 3998, 3999, 4000]
    cpu = [(int(n), "0.5 0 0") for n in before] + [(n, "0.25 0 0") for n in after]
    system_log("reduced_proc_stat.log", *cpu[:-1], (4000, "42949672 0 0"))
    memory = [(n, "1000 100 0 0 0 0") for n in (1, 2, 3, 4)]
    system_log("reduced_proc_meminfo.log", *memory, *((n, "1000 900 0 0 0 0") for n in after))
    assert summary("b")["host"]["cpu_busy_pct"] == pytest.approx((4 * 50 + 2 * 25) / 6)
    metrics = {x["label"]: x["values"] for x in json.loads(run("metrics", "--json", "b").stdout)}
    assert metrics["HostMemoryAverage"] == [pytest.approx(500 * 1024)]
