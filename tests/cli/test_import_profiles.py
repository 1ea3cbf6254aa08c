"""cProfile, V8, speedscope and Firefox profiles, and what every profile's summary opens with."""

import json
import marshal
import pstats
import random
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from harness import run, summary
from profiles import PROFILES, stacks, top

FORMATS = {
    "python3.prof": "cprofile",
    "python2.prof": "cprofile",
    "v8.cpuprofile": "v8-cpuprofile",
    "speedscope.json": "speedscope",
    "firefox.json": "firefox",
}
SCRIPT = """
import re
def leaf(n):
    while n: n -= 1
def down(n): return down(n - 1) if n else leaf(100000)
def first(): leaf(300000); down(3)
class A:
    def same(self): leaf(50000)
class B:
    def same(self): re.compile("(a|b)+c")
first(); A().same(); B().same()
"""


def loaded(name):
    return json.loads((PROFILES / name).read_text())


def saved(content, name="input"):
    Path(name).write_text(json.dumps(content))
    return name


def seconds(result):
    return {entry["name"]: entry["self_s"] for entry in result["profile"]["top_self"]}


def functions(path):
    return json.loads(run("sql", path, "SELECT * FROM functions", "--json").stdout)


@pytest.mark.parametrize("module", ["cProfile", "profile"])
def test_python_profiles_agree_with_pstats(module):
    Path("job.py").write_text(SCRIPT)
    args = ["-m", module, "-o", "out", "job.py"]
    if module == "profile":
        args = ["-c", "import profile; profile.run('import job', 'out')"]
    subprocess.run([sys.executable, *args], check=True)
    found = {(row["module"], row["name"]): row for row in functions("out")}
    expected = pstats.Stats("out")
    for (file, line, name), (_, calls, own_s, whole_s, _) in expected.stats.items():
        if own_s < 1e-8:
            continue
        row = found[None if file in ("~", "") else f"{file}:{line}", name]
        assert (row["calls"] or 0, row["self_samples"]) == (calls, None)
        assert row["self_s"] == pytest.approx(own_s, abs=2e-6)
        if module == "cProfile" and name in ("first", "down", "<module>") and file == "job.py":
            assert row["inclusive_pct"] == pytest.approx(100 * whole_s / expected.total_tt, abs=1)
    leaf = summary("out")["profile"]["top_self"][0]
    assert (leaf["name"], leaf["calls"], leaf["samples"]) == ("leaf", 3, None)
    assert {caller["name"] for caller in leaf["callers"]} == {"first", "down", "same"}


@pytest.mark.parametrize("seed", range(4))
def test_any_call_graph_keeps_each_functions_time_and_calls(seed):
    chance = random.Random(seed)
    keys = [("a.py", line, f"f{line}") for line in range(40)]
    profile = {}
    for key in keys:
        callers = {
            caller: (chance.randint(1, 2**40), 1, chance.random(), 1 + chance.random())
            for caller in chance.sample(keys, chance.randint(1, 5))
        }
        calls, _, own_s, whole_s = map(sum, zip(*callers.values(), strict=True))
        profile[key] = (1, calls, own_s, whole_s, callers)
    Path("out").write_bytes(marshal.dumps(profile, 2 + seed % 3))
    for row in functions("out"):
        _, calls, own_s, *_ = profile[keys[int(row["name"][1:])]]
        assert (row["calls"], row["self_s"]) == (calls, pytest.approx(own_s, abs=1e-8))


def test_v8_counts_samples_and_weighs_them_in_time_order():
    result = summary(PROFILES / "v8.cpuprofile")
    assert (result["duration_s"], result["profile"]["samples"]) == (0.01, 6)
    assert top(result) == {"hot": 3, "(anonymous)": 1}
    assert seconds(result) == {"hot": 0.003, "(anonymous)": 0.001}
    assert result["profile"]["top_self"][0]["module"] == "/app.js:10"
    assert "56% (idle)" in " ".join(run("summary", PROFILES / "v8.cpuprofile").stdout.split())


def test_v8_in_the_old_layout():
    new = loaded("v8.cpuprofile")
    nodes = {node["id"]: node for node in new["nodes"]}

    def nest(number):
        children = [nest(child) for child in nodes[number].get("children", [])]
        return {**nodes[number]["callFrame"], "children": children, "id": number}

    old = {"head": nest(1), "startTime": 5, "endTime": 5.01, "samples": new["samples"]}
    path = saved({**old, "timestamps": [5001000 + 1000 * n for n in range(6)]})
    assert stacks(path) == stacks(PROFILES / "v8.cpuprofile")
    assert summary(path)["duration_s"] == 0.01


def test_v8_leaves_out_an_impossible_time():
    profile = loaded("v8.cpuprofile")
    profile["timeDeltas"][1] = 10**15
    result = summary(saved(profile))
    assert (result["duration_s"], result["profile"]["samples"]) == (0.01, 6)
    assert "impossible time of 1" in result["warnings"][0]


@pytest.mark.skipif(not shutil.which("node"), reason="Node.js is not installed")
def test_real_node():
    code = (
        "function hot() { let s = 0; for (let i = 0; i < 2e7; i++) s += i ** .5; return s } hot()"
    )
    subprocess.run(["node", "--cpu-prof", "--cpu-prof-name=out", "-e", code], check=True)
    profile = json.loads(Path("out").read_text())
    ids = {node["id"] for node in profile["nodes"] if node["callFrame"]["functionName"] == "hot"}
    result = summary("out")
    assert result["profile"]["samples"] == len(profile["samples"])
    assert top(result)["hot"] == sum(sample in ids for sample in profile["samples"])


def test_speedscope_adds_sampled_and_evented_profiles():
    result = summary(PROFILES / "speedscope.json")
    assert (result["duration_s"], result["warnings"]) == (0.02, [])
    assert seconds(result) == {"hot": 0.0155, "main": 0.0025}
    late = seconds(summary(PROFILES / "speedscope.json", "--from=0.007"))
    assert late["hot"] == pytest.approx(0.004, abs=1e-4)


@pytest.mark.parametrize(("unit", "said"), [("bytes", "3.00 KiB"), ("none", "3,072 samples")])
def test_speedscope_in_other_units(unit, said):
    file = loaded("speedscope.json")
    file["profiles"] = [{**file["profiles"][0], "unit": unit, "weights": [1024, 2048, -5, 0]}]
    result = summary(saved(file))
    assert (result["duration_s"], seconds(result)["hot"]) == (None, None)
    assert "Left out 1" in result["warnings"][0]
    assert f"`hot` has 100% ({said}), called from `main`." in run("summary", "input").stdout


def upgraded_firefox(version):
    file = loaded("firefox.json")
    thread, shared = file["threads"][0], file.setdefault("shared", {})
    file["meta"]["preprocessedProfileVersion"] = version
    if version >= 50:
        del thread["samples"]["time"]
        thread["samples"]["timeDeltas"] = [10, 2, 6, 2]
    if version >= 66:
        thread["stackTable"] = {"prefixOffset": [0, 1, 2, 3], "frame": [0, 1, 2, 3]}
    for key in list(thread):
        if (version >= 56 and key == "stringArray") or (version >= 60 and key.endswith("Table")):
            shared[key] = thread.pop(key)
    return saved(file)


@pytest.mark.parametrize("version", [49, 55, 56, 60, 70])
def test_firefox_in_every_layout(version):
    path = upgraded_firefox(version)
    result = summary(path)
    assert (result["duration_s"], result["profile"]["samples"], result["warnings"]) == (0.01, 7, [])
    assert (top(result), seconds(result)["hot"]) == ({"hot": 4, "cold": 2}, 0.008)
    assert seconds(summary(path, "--event=cpu")) == {"cold": 0.003, "hot": 0.002}


@pytest.mark.parametrize("name", FORMATS)
def test_every_view_of_a_profile(name):
    path = PROFILES / name
    result = summary(path)
    assert (result["format"], result["profile"]["top_self"][0]["name"]) == (FORMATS[name], "hot")
    opening = " ".join(run("summary", path).stdout.splitlines()[1:3])
    assert opening.startswith("Hottest  `hot` has ")
    assert "called from `main`" in opening
    assert "`hot`" in run("summary", "--markdown", path).stdout
    for output in "out.html", "out.svg":
        run("report", path, "-o", output)
    assert ">hot<" in Path("out.svg").read_text()
    for kind in "folded", "pprof":
        run("export", path, "--as", kind, "-o", "again")
        assert summary("again")["profile"]["top_self"][0]["name"] == "hot"


@pytest.mark.parametrize("name", FORMATS)
def test_a_cut_profile_is_incomplete_or_refused(name):
    whole = (PROFILES / name).read_bytes().rstrip()
    for size in range(9, len(whole), len(whole) // 20):
        done = run("summary", "--json", "-", input=whole[:size], text=False, status=None)
        assert done.returncode == 2 or not json.loads(done.stdout)["complete"], size


@pytest.mark.parametrize("name", FORMATS)
def test_a_profile_obeys_the_limit_on_items(name):
    assert "--max-items" in run("summary", "--max-items=9", PROFILES / name, status=2).stderr


def test_profiles_are_compared_in_their_own_unit():
    for side, own_s in ("a", 1.0), ("b", 3.0):
        key, cold = ("a.py", int(own_s), "<lambda>"), ("a.py", 9, "cold")
        profile = {key: (1, 1, own_s, own_s, {}), cold: (1, 1, 1.0, 1.0, {})}
        Path(side).write_bytes(marshal.dumps(profile))
    text = " ".join(run("compare", "a", "b", "--fail-if=wall>50%", status=1).stdout.split())
    assert "<lambda> in a.py 1.00 s 3.00 s +2.00 s" in text
    file = loaded("speedscope.json")
    for side, weight in ("a", 1024), ("b", 4096):
        file["profiles"] = [{**file["profiles"][0], "unit": "bytes", "weights": [weight, 0, 0, 0]}]
        saved(file, side)
    assert "hot 1.00 KiB 4.00 KiB" in " ".join(run("compare", "a", "b").stdout.split())
