"""Reading the six profile formats, and writing folded stacks and pprof."""

import gzip
import random
import re
import shutil
import struct
import subprocess
from collections import Counter
from pathlib import Path

import pytest
from harness import ROOT, program, run, summary
from profiles import PROFILES, stacks, top

TEXT_FIXTURES = ["perf-script.txt", "stacks.folded", "sample.txt", "xctrace.xml"]
SCHEMA = ROOT / "src" / "import" / "formats" / "profile"
needs_protoc = pytest.mark.skipif(not shutil.which("protoc"), reason="protoc is not installed")


def saved(content, name="input"):
    Path(name).write_bytes(content.encode() if isinstance(content, str) else content)
    return name


def protoc(*args, data):
    command = ["protoc", f"-I{SCHEMA}", *args]
    return subprocess.run(command, input=data, capture_output=True, check=True).stdout


def pprof(text):
    return protoc("--encode=pprof.Profile", "pprof.proto", data=text.encode())


def gperftools(records, maps="", layout="<Q"):
    words = [0, 3, 0, 10000, 0]
    for count, *addresses in records:
        words += [count, len(addresses), *addresses]
    return b"".join(struct.pack(layout, word) for word in [*words, 0, 1, 0]) + maps.encode()


def test_perf_script_keeps_events_apart_and_names_whole():
    path = PROFILES / "perf-script.txt"
    result = summary(path)
    assert (result["format"], result["complete"], result["warnings"]) == ("perf-script", True, [])
    assert result["duration_s"] == 0.5
    assert top(result) == {"heavy": 2, "[dash]": 1}
    assert stacks(path) == {
        ("Web Content 2", "main", "std::function<void (int)>::operator()(int) const", "heavy"): 1,
        ("Web Content 2", "main", "heavy"): 1,
        ("sh", "[dash]"): 1,
    }
    assert stacks(path, "--event", "page-faults") == {("Web Content 2", "touch"): 1}
    assert stacks(path, "--from", "0.1") == {("sh", "[dash]"): 1}


@pytest.mark.parametrize(
    "sample",
    [
        "app 7 1.000001: 5 cycles:\n\t1f hot (/app)\n\n",
        "app 7/8 [003] 1,000001: cycles:u: \n\t1f hot+0x2 (/app)\n\n",
        "app 7 cycles:\n        1f hot (/app)\n\n",
        "app 7 1.000001:\n\t1f hot\n\n",
        "app 7 [001] 1.000001: sched:sched_switch: prev_comm=app prev_pid=7\n\t1f hot (/app)\n\n",
        "             app     7  1.000001:     250000 cpu-clock:      401136 hot+0x10 (/app)\n",
        "             app     7  1.000001:      401136 hot (/app)\n",
    ],
)
def test_perf_script_with_any_choice_of_fields(sample):
    assert stacks(saved(sample * 3)) == {("app", "hot"): 3}


def test_perf_script_shares_go_by_period():
    sample = "app 7 1.0: {} cycles:\n\t1f {} (/app)\n\n"
    result = summary(saved(sample.format(1, "early") * 3 + sample.format(97, "hot")))
    first = result["profile"]["top_self"][0]
    assert (first["name"], first["samples"], first["self_pct"]) == ("hot", 1, 97)


def test_frames_of_a_damaged_sample_join_no_other():
    text = "app 7 1.0: cycles:\n\t1f hot (/app)\n\n@@@\n\t2f stray (/app)\n\n"
    assert stacks(saved(text)) == {("app", "hot"): 1}
    assert "Skipped 2 lines" in summary("input")["warnings"][0]


def test_folded_counts_recursion_once():
    result = summary(PROFILES / "stacks.folded")
    assert (result["format"], result["duration_s"]) == ("folded", None)
    assert top(result) == {"walk": 55, "read token": 30, "parse": 10, "naïve": 5}
    inclusive = {entry["name"]: entry["inclusive_pct"] for entry in result["profile"]["top_self"]}
    assert (inclusive["walk"], inclusive["parse"]) == (55, 40)


@pytest.mark.parametrize(
    ("text", "expected", "warning"),
    [
        ("a;b 1 20\na;c 3 4\n", {"b": 20, "c": 4}, "two counts"),
        ("a;b 1.6\na;c 3\n", {"b": 2, "c": 3}, "rounded"),
        ("a;b 2\nnonsense\na;thread 7 3\n", {"b": 2, "thread 7": 3}, "line 2"),
    ],
)
def test_folded_says_what_it_assumed(text, expected, warning):
    result = summary(saved(text))
    assert top(result) == expected
    assert warning in " ".join(result["warnings"])


@pytest.mark.parametrize(
    "stack",
    [
        "main (a.py:1);hot (lib/a.py:{})",
        "main (a.py);hot (<frozen a>:{})",
        "a.py:<module>:1;a.py:hot:{}",
        "<main> - a.rb:1;hot - a.rb:{}",
        "main;hot:a.c:{}",
        "hot (a.py:{})",
    ],
)
def test_a_folded_function_is_one_whatever_its_lines(stack):
    text = "".join(f"{stack.format(line)} {count}\n" for line, count in [(7, "2E+1"), (80, 3)])
    assert top(summary(saved(text))) == {"hot": 23}


def test_folded_names_that_only_look_like_lines_stay():
    names = ["f (int)", "kworker/0:1", "a.js:12", "app+0x1f", "operator==", "name="]
    text = "".join(f"main;{name} 1\n" for name in names)
    assert set(top(summary(saved(text)))) == set(names)


@pytest.mark.parametrize(
    "text",
    [
        "Chapter 1\nPage 2\nThe end 3\n",
        "a; 1\nb; 2\n",
        "x, 1\ny, 2\n",
        "apples 3\npears 4\n",
        "MemTotal: 100\nMemFree: 40\n",
        "step=1;loss 5\nstep=2;loss 4\n",
        "epoch 1;loss 0.9\nepoch 2;loss 0.7\n",
        "[09:00:01];INFO;step 1\n[09:00:02];INFO;step 2\n",
        "name;address\nAda;Main Street 12\nBob;Mill Lane 3\n",
        "Ada;1815;room 4\nBob;1902;room 7\n",
        "Get eggs;a box of 12\nCall home;dial 9\n",
        'requests_total{code="200"} 1027\nrequests_total{code="400"} 3\n',
    ],
)
def test_other_text_that_ends_in_numbers_is_not_folded(text):
    assert "known format" in run("summary", saved(text), status=2).stderr


def test_py_spy_command_lines_may_hold_anything():
    text = (
        'process 5:"sh -c a;b "c";d 1\ne";process 6:"/usr/bin/python3 -c print("a");x";'
        "<module> (<string>:2);hot (w.py:4) 8\n"
        'process 6:"/usr/bin/python3 w.py";<module> (<string>:3);hot (w.py:5) 2\n'
    )
    assert stacks(saved(text)) == {("python3", "<module>", "hot"): 10}


def test_macos_sample_takes_callees_off_each_count():
    result = summary(PROFILES / "sample.txt")
    assert (result["format"], result["complete"]) == ("macos-sample", True)
    assert stacks(PROFILES / "sample.txt") == {
        ("my tool", "start", "main"): 5,
        ("my tool", "start", "main", "heavy"): 60,
        ("my tool", "start", "main", "heavy", "-[Grid cellAt:]"): 10,
        ("my tool", "start", "main", "light"): 25,
        ("my tool", "thread_start", "heavy"): 15,
        ("my tool", "thread_start", "plugin.so+0x1f40"): 5,
    }


@pytest.mark.parametrize("name", ["sample.txt", "stacks.folded", "perf-script.txt"])
def test_a_profile_copied_from_a_web_page_reads_the_same(name):
    pasted = (PROFILES / name).read_text().replace(" ", "\N{NO-BREAK SPACE}")
    pasted = pasted.replace("\n", "\N{NO-BREAK SPACE}\n")
    assert stacks(saved(pasted)) == stacks(PROFILES / name)


def test_xctrace_follows_references():
    result = summary(PROFILES / "xctrace.xml")
    assert (result["format"], result["duration_s"]) == ("xctrace", 0.004)
    assert "1 of the 5 samples" in result["warnings"][0]
    assert stacks(PROFILES / "xctrace.xml") == {
        ("my tool", "main", "heavy"): 3,
        ("my tool", "main", "light<int>"): 1,
    }


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("<trace-toc><run number='1'/></trace-toc>", "--xpath"),
        ("<trace-query-result>\n<row></node>", "line 2"),
        ('<!DOCTYPE a [<!ENTITY b "c">]><trace-query-result/>', "DOCTYPE"),
        ("<trace-query-result>" + "<a>" * 300, "--max-depth"),
    ],
)
def test_xctrace_refusals_name_the_cause(text, cause):
    assert cause in run("summary", saved(text), status=2).stderr


@pytest.mark.parametrize("name", TEXT_FIXTURES)
@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_text_saved_on_windows_reads_the_same(name, encoding):
    text = "\n" + (PROFILES / name).read_text()
    assert stacks(saved(text.replace("\n", "\r\n").encode(encoding))) == stacks(PROFILES / name)


@pytest.mark.parametrize(
    ("name", "cut_before", "expected"),
    [
        ("perf-script.txt", "dash)", {"heavy": 2, "[unknown]": 1}),
        ("stacks.folded", "alk 55", {"read token": 30, "parse": 10}),
        ("sample.txt", "ight  (in", {}),
        (
            "sample.txt",
            "0 thread_start",
            {"heavy": 60, "light": 25, "-[Grid cellAt:]": 10, "main": 5},
        ),
        ("xctrace.xml", 'ame="light', {"heavy": 3}),
    ],
)
def test_a_cut_file_gives_what_it_holds(name, cut_before, expected):
    text = (PROFILES / name).read_text()
    path = saved(text[: text.index(cut_before)])
    if not expected:
        assert "cut off" in run("summary", path, status=2).stderr
        return
    result = summary(path)
    assert (result["complete"], top(result)) == (False, expected)


@pytest.mark.parametrize("layout", ["<Q", ">Q", "<I", ">I"])
def test_gperftools_in_any_word_size(layout):
    maps = "1000-2000 r-xp 00004000 00:00 5 /missing/app\n"
    result = summary(saved(gperftools([(7, 0x1010, 0x1101), (2, 0x9000)], maps, layout)))
    assert (result["format"], result["complete"]) == ("gperftools", True)
    assert "/missing/app" in result["warnings"][0]
    assert stacks("input") == {("app", "app+0x4100", "app+0x4010"): 7, ("app", "0x9000"): 2}


def test_gperftools_addresses_are_named_from_local_files():
    path = program("hot_split")
    listing = subprocess.run(["nm", path], capture_output=True, text=True, check=True).stdout
    address = int(re.search(r"(\w+) [Tt] heavy", listing)[1], 16)
    maps = f"100000-200000 r-xp 00000000 00:00 1 {path}\n"
    result = summary(saved(gperftools([(4, 0x100000 + address + 1)], maps)))
    assert top(result) == {"heavy": 4}
    assert "names are wrong if" in result["warnings"][0]


def test_gperftools_opens_no_pipe_that_a_profile_names(tmp_path):
    subprocess.run(["mkfifo", "pipe"], check=True)
    maps = f"1000-2000 r-xp 00000000 00:00 1 {tmp_path}/pipe\n"
    assert top(summary(saved(gperftools([(1, 0x1001)], maps)), timeout=20)) == {"pipe+0x1": 1}


def test_gperftools_cut_inside_a_record():
    result = summary(saved(gperftools([(7, 0x10), (2, 0x20, 0x30)])[:-36]))
    assert (result["complete"], top(result)) == (False, {"0x10": 7})


HEAP = """
    sample_types {name: 1 unit: 2} sample_types {name: 3 unit: 4}
    sample_types {name: 5 unit: 2} sample_types {name: 6 unit: 4}
    samples {location_ids: [1, 2] values: [3, 3000, 0, 0]}
    samples {location_ids: [2] values: [1, 50, 1, 50]}
    locations {id: 1 lines {function_id: 1} lines {function_id: 2}}
    locations {id: 2 lines {function_id: 3}}
    functions {id: 1 name: 7} functions {id: 2 name: 8} functions {id: 3 name: 9}
    strings: ["", "alloc_objects", "count", "alloc_space", "bytes", "inuse_objects", "inuse_space",
              "inlined", "_ZN4Grid4growEi", "main"]
"""


@needs_protoc
def test_pprof_pairs_counts_with_amounts_and_expands_inlined_calls():
    path = saved(gzip.compress(pprof(HEAP)))
    assert summary(path)["format"] == "pprof"
    allocated = {("main", "Grid::grow", "inlined"): 3, ("main",): 1}
    assert stacks(path) == {("main",): 1}
    assert stacks(path, "--event", "alloc_space") == allocated
    assert stacks(saved(pprof(HEAP + "default_sample_type: 3"))) == allocated


@needs_protoc
@pytest.mark.parametrize(
    ("drop", "keep", "innermost"),
    [
        ("Grid::.*", "", "main"),
        ("(?:x|in)\\\\w+", "", "Grid::grow"),
        ("Grid::.*|inlined", "Grid::grow", "Grid::grow"),
        ("Grid|main", "", "inlined"),
        ("(.{900}){900}", "", "inlined"),
    ],
)
def test_pprof_drops_the_frames_that_it_says(drop, keep, innermost):
    text = HEAP + f'strings: ["{drop}", "{keep}"] drop_frames: 10 keep_frames: 11'
    result = summary(saved(pprof(text)), "--event=alloc_objects")
    assert result["profile"]["top_self"][0]["name"] == innermost
    assert bool(result["warnings"]) == ("{" in drop)


@needs_protoc
def test_pprof_cut_anywhere_is_incomplete_or_refused():
    whole = pprof(HEAP)
    for size in range(1, len(whole), 7):
        done = run("summary", "--json", saved(whole[:size]), status=None)
        assert done.returncode == 2 or '"complete": false' in done.stdout, size


def test_pprof_that_unpacks_to_much_is_refused():
    bomb = gzip.compress(b"\x0a\x02\x08\x01" * 3 + b"\x12\x00" * 500_000)
    assert "--max-items" in run("summary", "--max-items=1000", saved(bomb), status=2).stderr


@needs_protoc
def test_protoc_reads_the_pprof_export():
    run("export", PROFILES / "sample.txt", "--as", "pprof", "-o", "out.pb.gz")
    data = gzip.decompress(Path("out.pb.gz").read_bytes())
    text = protoc("--decode=pprof.Profile", "pprof.proto", data=data).decode()
    values = [int(value) for value in re.findall(r"values: (\d+)", text)]
    assert (sum(values[::2]), sum(values[1::2])) == (120, 240_000_000)
    strings = re.findall(r'^strings: "(.*)"', text, re.MULTILINE)
    assert strings[:5] == ["", "samples", "count", "wall", "nanoseconds"]
    assert "heavy" in strings


@pytest.mark.parametrize("name", TEXT_FIXTURES)
@pytest.mark.parametrize("kind", ["folded", "pprof"])
def test_exports_read_back_to_the_same_totals(name, kind):
    run("export", PROFILES / name, "--as", kind, "-o", "out")
    before, after = summary(PROFILES / name), summary("out")
    assert (after["format"], after["warnings"]) == (kind, [])
    assert after["profile"]["samples"] == before["profile"]["samples"]
    assert stacks("out") == stacks(PROFILES / name)


@pytest.mark.parametrize("seed", range(3))
def test_random_stacks_survive_both_exports(seed):
    chance = random.Random(seed)
    names = ["main", "a b", "f<x, y>", "é", "op()", "7 up", "x'\"", "$(id)"]
    expected = Counter()
    lines = []
    for _ in range(300):
        stack = tuple(chance.choices(names, k=chance.randint(1, 40)))
        count = chance.randint(1, 10**12)
        expected[stack] += count
        lines.append(f"{';'.join(stack)} {count}\n")
    run("export", saved("".join(lines)), "--as", "pprof", "-o", "out")
    assert stacks("out") == expected


def test_folded_export_keeps_one_stack_a_line():
    text = (PROFILES / "xctrace.xml").read_text().replace('"heavy"', '"a;b&#10;c"')
    assert stacks(saved(text.replace("my tool (", "#1 (")))[("_1", "main", "a:b\\nc")] == 3


def test_exporting_an_unknown_event_lists_the_others():
    args = ["export", PROFILES / "perf-script.txt", "--as=folded", "--event=x", "-o", "out"]
    assert "cpu-clock:u, page-faults" in run(*args, status=2).stderr
    assert not Path("out").exists()
