"""What the summary, the exports and `compare` make of Python's lines."""

import gzip
import importlib.util
import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from harness import MIB, record, run, summary
from pythons import COMPUTING, SPIN, marked, number_of, query, record_script, script


def folded(*flags):
    text = run("export", "run.runchart", "--as", "folded", "-o", "-", *flags).stdout
    return {line.rsplit(" ", 1)[0]: int(line.rsplit(" ", 1)[1]) for line in text.splitlines()}


def weight_with(stacks, *parts):
    return sum(count for stack, count in stacks.items() if all(part in stack for part in parts))


def need_builtin_profiler():
    done = run("record", "-q", "--profile=builtin", "-o", "probe", "--", "true", status=None)
    if done.returncode != 0:
        pytest.skip(done.stderr)


def test_a_librarys_time_goes_to_the_line_that_called_it():
    result = record_script(
        """
        import difflib, time
        def compare():
            while time.thread_time() < 0.35:
                [difflib.get_close_matches("a" * 30, ["ab" * 20] * 50) for _ in "x"]  # library
        compare()
        time.sleep(0.3)  # sleep
        """
    )
    library = marked(result, "library")
    assert (library["function"], library["calls"]) == ("compare", "difflib.get_close_matches")
    assert library["cause"] in COMPUTING
    place = f"job.py:{number_of('library')}"
    for flags in ([], ["--markdown"]):
        assert place in run("summary", "run.runchart", *flags).stdout

    (row,) = query(f"select * from python_lines where line = {number_of('sleep')} and cpu_s < 0.05")
    assert (row["cause"], row["source"]) == ("sleep", "time.sleep(0.3)")
    (total,) = query(f"select sum(duration_s) s from python_samples where line = {row['line']}")
    assert total["s"] == pytest.approx(row["wall_s"], abs=0.02)

    asleep = f"<module> (job.py:{number_of('sleep')})"
    wall, cpu = folded(), folded("--event", "python-cpu")
    assert weight_with(wall, asleep) == pytest.approx(1000 * row["wall_s"], abs=5)
    assert weight_with(cpu, asleep) < 50 < weight_with(cpu, place, "get_close_matches (difflib.py:")
    run("export", "run.runchart", "-o", "run.pprof")
    assert asleep.encode() in gzip.decompress(Path("run.pprof").read_bytes())
    run("report", "run.runchart", "--flame", "-o", "flame.svg")

    late = summary("run.runchart", "--from", f"{result['duration_s'] - 0.15:.3f}")
    assert sum(entry["wall_s"] for entry in late["python"]["top_lines"]) < 0.16
    record(sys.executable, script("import time\n" * 20, "time.sleep(0.2)  # other\n", name="b.py"))
    shutil.move("run.runchart", "b.runchart")
    record_script("import time\ntime.sleep(0.2)  # sleep\n")
    run("merge", "run.runchart", "b.runchart", "-o", "both.runchart")
    both = summary("both.runchart")
    assert marked(both, "sleep")["task_id"] != marked(both, "other", name="b.py")["task_id"]


def test_a_decorators_wrapper_is_not_named_as_the_callee():
    os.mkdir("site-packages")
    library = """
        import time
        def logged(function):
            def wrapper():
                return function()
            return wrapper
        @logged
        def fetch():
            time.sleep(0.3)
    """
    script(library, name="site-packages/client.py")
    result = record_script(
        "import client\nclient.fetch()  # call\n", env={"PYTHONPATH": "site-packages"}
    )
    assert marked(result, "call")["calls"] == "client.fetch"


def test_memory_goes_to_the_lines_that_held_it_at_the_peak():
    result = record_script(
        """
        import time
        early = b"x" * (150 << 20)  # freed
        time.sleep(0.1)
        small = b"y" * (70 << 20)  # kept
        time.sleep(0.1)
        del early
        time.sleep(0.1)
        large = b"z" * (220 << 20)  # largest
        time.sleep(0.1)
        del large
        late = b"w" * (40 << 20)  # after the peak
        time.sleep(0.1)
        """
    )
    held = {entry["line"]: entry["bytes"] / MIB for entry in result["python"]["top_memory_lines"]}
    assert held[number_of("largest")] == pytest.approx(220, rel=0.15)
    assert held[number_of("kept")] == pytest.approx(70, rel=0.25)
    assert held.get(number_of("freed"), 0) + held.get(number_of("after the peak"), 0) < 20
    assert "an estimate" in run("summary", "run.runchart").stdout


def test_imports_by_module():
    script("import time\ntime.sleep(0.4)\n", name="slow_start.py")
    python = record_script("import slow_start\n")["python"]
    assert python["import_s"] > 0.3
    assert python["top_imports"][0]["module"] == "slow_start"
    assert python["gil_wait_s"] == 0


@pytest.mark.skipif(not importlib.util.find_spec("pandas"), reason="pandas is not installed")
@pytest.mark.once
def test_a_pandas_script():
    result = record_script(
        """
        import time, pandas
        frame = pandas.DataFrame({"a": range(2000), "b": range(2000)})
        end = time.thread_time() + 0.5
        while time.thread_time() < end:
            frame["c"] = frame.apply(sum, axis=1)  # slow
        """
    )
    assert marked(result, "slow")["calls"] == "pandas.core.frame.apply"
    assert "pandas" in [entry["module"] for entry in result["python"]["top_imports"][:2]]


def test_compare_names_a_line_that_grew_and_moved():
    template = """
        import time
        {}
        def work():
            {}
            time.sleep(0.25)  # same
            time.sleep({})  # grew
        work()
    """
    record_script(template.format("", "pass", 0.1))
    os.rename("run.runchart", "base.runchart")
    record_script(template.format("\n" * 5, "pass\n            pass\n            pass", 0.8))
    result = json.loads(run("compare", "base.runchart", "run.runchart", "--json").stdout)
    first, *rest = [c for c in result["metrics"]["wall"]["causes"] if c["kind"] == "line"]
    assert (first["name"], first["status"]) == (f"job.py:{number_of('grew')} work", "grew")
    assert first["change"] == pytest.approx(0.7, abs=0.2)
    assert all(abs(cause["change"]) < 0.2 for cause in rest if "work" in cause["name"])
    assert first["name"] in run("compare", "base.runchart", "run.runchart").stdout


def test_native_frames_stand_under_the_line_that_called_them():
    need_builtin_profiler()
    Path("hot.c").write_text("void crunch(void) { for (volatile int i = 0; i < 2e7; i++) {} }")
    subprocess.run(["cc", "-shared", "-fPIC", "-O1", "hot.c", "-o", "hot.so"], check=True)
    result = record_script(
        SPIN,
        """
        import ctypes
        def native():
            while time.thread_time() < 0.5:
                ctypes.CDLL("./hot.so").crunch()  # native
        native()
        spin(0.2)
        """,
        flags=["--profile=builtin"],
    )
    assert result["profile"]["top_self"][0]["name"] == "crunch"
    stacks = folded()
    assert sum(stacks.values()) == result["profile"]["samples"]
    under = weight_with(stacks, f"native (job.py:{number_of('native')});", ";crunch")
    assert under > 0.8 * weight_with(stacks, ";crunch")


NODE = "function crunch(x) { for (let i = 0; i < 1e6; i++) x = (x * 31 + i) | 0; return x; }"
JAVA = """class Hot {
    static int crunch(int x) { for (int i = 0; i < 1000000; i++) x = x * 31 + i % 7; return x; }
    public static void main(String[] words) {
        int x = 0;
        for (int i = 0; i < 400; i++) x = crunch(x);
        System.out.println(ProcessHandle.current().pid() + " " + x);
    }
}"""


def hot_program(runtime):
    if runtime == "node":
        work = "let x = 0; while (process.cpuUsage().user < 4e5) x = crunch(x);"
        return ["-e", f"{NODE} {work} console.log(process.pid)"]
    Path("Hot.java").write_text(JAVA)
    subprocess.run(["javac", "-J-XX:TieredStopAtLevel=1", "Hot.java"], check=True)
    return ["Hot"]


@pytest.mark.once
@pytest.mark.parametrize(("runtime", "needs"), [("node", "node"), ("java", "javac")])
def test_unnamed_jit_code_is_one_entry_and_the_flag_that_is_advised_names_it(runtime, needs):
    if not shutil.which(needs):
        pytest.skip(f"{needs} is not installed")
    need_builtin_profiler()
    words = hot_program(runtime)
    result = record(runtime, *words, flags=["--profile"])
    names = [entry["name"] for entry in result["profile"]["top_self"]]
    assert names[0] == f"[{runtime} JIT code]"
    (advice,) = [text for text in result["warnings"] if "perf map" in text]

    flags = [word.rstrip(".") for word in advice.split() if word.startswith("-")]
    done = run("record", "-q", "--profile", "-o", "run.runchart", "--", runtime, *flags, *words)
    os.remove(f"/tmp/perf-{done.stdout.split()[0]}.map")
    result = summary("run.runchart")
    assert "crunch" in " ".join(entry["name"] for entry in result["profile"]["top_self"][:2])
    assert not [text for text in result["warnings"] if "perf map" in text]
