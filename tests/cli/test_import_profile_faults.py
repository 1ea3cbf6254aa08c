"""Impossible values and broken JSON, in each format of profile that can have them."""

import json
import marshal
import random
import re
from pathlib import Path

import pytest
from harness import DATA, run, summary
from profiles import PROFILES, stacks, top


def changed(name, old, new):
    text = (PROFILES / name).read_text()
    assert old in text
    return summary("-", input=text.replace(old, new, 1))


def seconds(result):
    return {entry["name"]: entry["self_s"] for entry in result["profile"]["top_self"]}


def perf_script(odd_time="50.005000", odd_period=1000000):
    samples = [(f"50.00{n}000", 1000000, "hot") for n in range(10)]
    samples.insert(5, (odd_time, odd_period, "odd"))
    text = "".join(
        f"app 7 {time}: {period:10} cpu-clock:\n\t            11b6 {name} (/app)\n\n"
        for time, period, name in samples
    )
    return summary("-", input=text)


@pytest.mark.parametrize("time", ["0.000000", "1700000000.000000", "18446744069.414584"])
def test_a_perf_sample_with_an_impossible_time_only_loses_it(time):
    result = perf_script(odd_time=time)
    assert (result["duration_s"], top(result)) == (0.009, {"hot": 10, "odd": 1})
    assert "impossible" in result["warnings"][0]


@pytest.mark.parametrize("period", [2**32 - 1, 2**63 - 1, 2**64 - 1])
def test_a_perf_sample_with_an_impossible_period_is_left_out(period):
    result = perf_script(odd_period=period)
    assert top(result) == {"hot": 10}
    assert "Left out 1 of the samples" in result["warnings"][0]


@pytest.mark.parametrize(
    ("name", "old", "new", "longest_s"),
    [
        ("v8.cpuprofile", '"endTime": 5010000', '"endTime": 0', 0.01),
        ("v8.cpuprofile", '"endTime": 5010000', '"endTime": 1700000000000000', 0.01),
        ("v8.cpuprofile", '"endTime": 5010000', '"endTime": 905010000', 0.01),
        ("v8.cpuprofile", '"startTime": 5000000', '"startTime": -1e30', 0.01),
        ("speedscope.json", '"endValue": 0.02', '"endValue": 1700000000', 0.02),
        ("speedscope.json", '"endValue": 10', '"endValue": 1700000000000', 0.02),
        ("speedscope.json", "[2.5, 3, 1,", "[2.5, 3, 1e12,", 0.02),
        ("speedscope.json", '"frame": 0, "at": 0.012', '"frame": 0, "at": 1e9', 0.02),
        ("firefox.json", "[10, 12, 18, 20]", "[10, 12, 18, 1e12]", 0.01),
        ("firefox.json", "[10, 12, 18, 20]", "[10, 2e8, 18, 20]", 0.01),
        ("firefox.json", "[1, 3, 2, 1]", "[1, 3, 4294967295, 1]", 0.01),
        ("xctrace.xml", ">101000000<", ">1700000000000000000<", 0.004),
        ("xctrace.xml", ">101000000<", ">-5000000000<", 0.004),
    ],
)
def test_an_impossible_value_sets_no_length_or_ranking(name, old, new, longest_s):
    result = changed(name, old, new)
    assert 0 < result["duration_s"] <= longest_s
    assert result["profile"]["top_self"][0]["name"] in ("hot", "heavy")
    assert max(seconds(result).values()) <= 0.02
    assert any("impossible" in text or "negative" in text for text in result["warnings"])


def test_v8_gives_a_pause_to_no_function():
    profile = json.loads((PROFILES / "v8.cpuprofile").read_text())
    profile.update(samples=[7, 7, 9, 7, 7], timeDeltas=[1000, 1000, 1000, 600_000_000, 1000])
    result = summary("-", input=json.dumps({**profile, "endTime": 605_005_000}))
    assert seconds(result) == {"hot": 0.004, "(anonymous)": 0.001}
    assert "V8 took no samples" in result["warnings"][0]


@pytest.mark.parametrize("own_s", [-1.0, 1.7e9, 1e30, float("nan")])
def test_a_python_function_of_impossible_length_is_left_out(own_s):
    times = {"hot": 2.0, "odd": own_s}
    profile = {("a.py", 1, name): (1, 1, time, time, {}) for name, time in times.items()}
    Path("out").write_bytes(marshal.dumps(profile))
    result = summary("out")
    assert seconds(result) == {"hot": 2}
    assert any("Left out 1" in text for text in result["warnings"])


def test_a_folded_count_that_wrapped_around_is_left_out():
    result = summary("-", input=f"main;hot 50\nmain;odd {2**63 - 5}\nmain;cold 7\n")
    assert (top(result), len(result["warnings"])) == ({"hot": 50, "cold": 7}, 1)


UNESCAPED = ['say "hi" now', 'f("x", "y")', 'last"', "C:\\Users\\x", "two\nlines", "bell\a"]


@pytest.mark.parametrize("name", ["v8.cpuprofile", "speedscope.json", "firefox.json"])
@pytest.mark.parametrize("text", UNESCAPED)
def test_an_unescaped_name_costs_only_that_name(name, text):
    if name == "firefox.json" and '", "' in text:
        text = text.replace('", "', " ")  # in a list, that would be two strings
    result = changed(name, '"main"', f'"main{text}"')
    assert seconds(result)["hot"] == seconds(summary(PROFILES / name))["hot"]
    assert result["profile"]["top_self"][0]["callers"][0]["name"].startswith("main")
    assert "Cut short or left out 1" in result["warnings"][0]


def test_cargo_with_an_unescaped_name():
    page = (DATA / "builds" / "cargo-timing.html").read_text()
    result = summary("-", input=page.replace('"version": "0.1.0"', '"version": "0.1.0 "x""', 1))
    assert (result["task_count"], "Cut short" in result["warnings"][0]) == (5, True)


@pytest.mark.parametrize("seed", range(3))
def test_unescaped_names_anywhere_in_a_long_file_shift_no_other(seed):
    chance = random.Random(seed)
    names = [f"f{n}" + chance.choice(["", *UNESCAPED]) for n in range(9000)]
    frames = ",".join(f'{{"name":"{name}","file":"a"}}' for name in [*names, "last"])
    profile = {"type": "sampled", "unit": "none", "samples": [[9000]], "weights": [5]}
    Path("in").write_text(
        f'{{"profiles":[{json.dumps(profile)}],"shared":{{"frames":[{frames}]}}}}'
    )
    assert stacks("in") == {("last",): 5}


@pytest.mark.parametrize(
    ("name", "old", "new", "warnings"),
    [
        ("v8.cpuprofile", '"nodes": [', '"nodes": [,', 0),
        ("v8.cpuprofile", "[7, 8,", "[7,, 8,", 0),
        ("v8.cpuprofile", '"hitCount": 2', '"hitCount": undefined', 1),
        ("speedscope.json", '"line": 1}', '"line": 1,5}', 1),
        ("speedscope.json", '"startValue": 0,', '"startValue": -nan(ind),', 1),
        ("speedscope.json", '{"profiles"', '{"name": "a 5" disk", "profiles"', 1),
        ("firefox.json", '"product"', '"arguments": "sh -c "echo 5"", "product"', 1),
    ],
)
def test_bad_json_costs_only_its_value(name, old, new, warnings):
    result = changed(name, old, new)
    assert seconds(result) == seconds(summary(PROFILES / name))
    assert len(result["warnings"]) == warnings


def test_damaged_structure_is_refused_with_its_place():
    text = (PROFILES / "v8.cpuprofile").read_text().replace('"hitCount": 2}', '"hitCount": 2]')
    assert "offset 2" in run("summary", "-", input=text, status=2).stderr


@pytest.mark.parametrize("text", ['last"', "C:\\Users"])
def test_an_unescaped_name_where_two_reads_meet(text):
    profile = {"type": "sampled", "unit": "none", "samples": [[2]], "weights": [5]}
    head = f'{{"profiles":[{json.dumps(profile)}],"shared":{{"frames":[{{"name":"'
    for start in range(2**17 - 8, 2**17 + 2):
        before = head.ljust(start - 12, "1") + '"},{"name":"'
        Path("in").write_text(before + text + '"},{"name":"right"},{"name":"wrong"}]}}')
        assert stacks("in") == {("right",): 5}


@pytest.mark.parametrize("name", ["v8.cpuprofile", "speedscope.json", "firefox.json"])
def test_numbers_may_be_quoted(name):
    quoted = json.loads((PROFILES / name).read_text(), parse_int=str, parse_float=str)
    result, plain = summary("-", input=json.dumps(quoted)), summary(PROFILES / name)
    assert (result["profile"], result["duration_s"]) == (plain["profile"], plain["duration_s"])


@pytest.mark.parametrize("separator", ["\t", ","])
def test_folded_stacks_with_another_separator_are_refused_by_name(tmp_path, separator):
    stacks = "main (a.py:1);load (a.py:5) 3\nmain (a.py:1);fit (a.py:9) 4\n"
    (tmp_path / "saved.txt").write_text(stacks.replace(";", separator))
    refusal = run("summary", "saved.txt", status=None)
    assert refusal.returncode != 0
    assert re.search("saved.txt.*tabs or commas", refusal.stderr)
