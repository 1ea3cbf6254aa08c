"""What the real perf prints, with any choice of fields."""

import gzip
import shutil
import subprocess
from collections import Counter
from pathlib import Path

import pytest
from harness import run, summary
from profiles import PROFILES, stacks, top

# Names that could be taken for addresses and a pid.
SOURCE = """
volatile double sum;
__attribute__((noinline)) void add(void) { for (long i = 0; i < 12000000; i++) sum += i; }
__attribute__((noinline)) void face(void) { for (long i = 0; i < 6000000; i++) sum += i; }
int main(void) { add(); face(); return 0; }
"""
FIELDS = [
    "ip,sym",
    "comm,ip,sym",
    "pid,ip,sym",
    "period,ip,sym",
    "event,ip,sym",
    "comm,pid,ip,sym,dso",
    "comm,pid,tid,period,ip,sym",
    "comm,tid,event,ip,sym,symoff",
    "time,ip,sym",
    "cpu,addr,ip,sym",
    "-dso",
    "-event",
    "-time",
    "-period,-comm",
    "+addr",
    "+misc",
    "+tod",
    "+data_src",
    "+srcline",
    "+srccode",
    "+insn,+insnlen",
    "+iregs",
]


def script(path, *args):
    command = ["perf", "script", "-i", path, *args]
    return subprocess.run(command, capture_output=True, text=True, check=True).stdout


@pytest.fixture(scope="module", params=[("dd", []), ("my app 2", ["-g"]), ("my app 2", [])])
def recorded(request, tmp_path_factory):
    name, flags = request.param
    folder = tmp_path_factory.mktemp("perf")
    if not shutil.which("perf"):
        pytest.skip("perf is not installed")
    build = ["cc", "-O1", "-g", "-fno-omit-frame-pointer", "-xc", "-", "-o", folder / name]
    subprocess.run(build, input=SOURCE, text=True, check=True)
    events = ["-e", "cpu-clock:u", "-F500", "-d", "-I", "--sample-cpu", "-kmonotonic", *flags]
    command = ["perf", "record", "-operf.data", "-NB", "--no-bpf-event", *events, folder / name]
    if subprocess.run(command, cwd=folder, capture_output=True, check=False).returncode:
        pytest.skip("perf may not record here")
    return name, folder / "perf.data"


def test_any_choice_of_fields_gives_the_same_samples(recorded):
    name, path = recorded
    own = Counter(line.split()[1] for line in script(path, "-G", "-Fip,sym").splitlines())
    for fields in FIELDS:
        Path("out").write_text(script(path, f"--fields={fields}"))
        result = summary("out")
        assert (result["format"], result["warnings"]) == ("perf-script", []), fields
        assert result["profile"]["samples"] == own.total(), fields
        assert [top(result)[each] for each in ("add", "face")] == [own["add"], own["face"]], fields
        has_name = fields.startswith(("comm", "+")) or (fields[0] == "-" and "comm" not in fields)
        assert result["profile"]["top_self"][0]["program"] == (name if has_name else None), fields


def test_tracepoints_without_stacks_are_counted():
    line = "  sh   7 [000]  1.00000{}: sched:sched_switch: prev_comm=sh prev_pid=7 ==> next_pid=0\n"
    result = summary("-", input=line.format(1) + line.format(2))
    assert (result["profile"]["event"], result["profile"]["samples"]) == ("sched:sched_switch", 2)
    assert "name no functions" in result["warnings"][0]


def test_messages_among_the_samples_are_no_samples():
    text = (PROFILES / "perf-script.txt").read_text()
    Path("out").write_text(f"Warning:\nProcessed 9 events and lost 1 chunks!\n\n{text}")
    assert stacks("out") == stacks(PROFILES / "perf-script.txt")


@pytest.mark.parametrize(("first", "duration_s", "warnings"), [(5000, 2, 1), (1, 3, 0)])
def test_a_time_of_zero_counts_only_beside_the_others(first, duration_s, warnings):
    times = [0, first, first + 2]
    result = summary("-", input="".join(f"a 7 {t}.000000: cycles:\n\t1f f (/a)\n\n" for t in times))
    assert (result["duration_s"], len(result["warnings"])) == (duration_s, warnings)


def test_every_command_takes_an_event():
    path = PROFILES / "perf-script.txt"
    assert top(summary(path, "--event=page-faults")) == {"touch": 1}
    assert summary(path, "--event=cpu-clock")["profile"]["event"] == "cpu-clock:u"
    run("report", path, "--event=page-faults", "--flame", "-o", "out.svg")
    assert "1 sample, 7 page-faults" in Path("out.svg").read_text()
    Path("twice").write_text(path.read_text() * 2)
    changes = run("compare", path, "twice", "--event=page-faults", "--json").stdout
    assert "touch" in changes
    assert "heavy" not in changes
    assert "only cpu-clock:u, page-faults" in run("summary", path, "--event=x", status=2).stderr


def test_perf_data_reads_as_its_text_does(recorded):
    _, path = recorded
    Path("out").write_text(script(path))
    Path("packed").write_bytes(gzip.compress(path.read_bytes()))
    assert stacks(path) == stacks("packed") == stacks("out")
    assert "--max-items" in run("summary", path, "--max-items=3", status=2).stderr
    Path("cut").write_bytes(path.read_bytes()[:200])
    assert "cut: `perf script` found no samples" in run("summary", "cut", status=2).stderr


def test_perf_data_without_perf():
    done = run("summary", PROFILES / "perf-data-seed", env={"PATH": "/nowhere"}, status=2)
    assert "perf is not installed" in done.stderr


def test_the_opening_names_the_unit_of_an_events_weight():
    text = run("summary", PROFILES / "perf-script.txt", "--event=page-faults").stdout
    assert "`touch` has 100% (1 sample, 7 page-faults)." in text
