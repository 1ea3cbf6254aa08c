"""Choosing a profiler, profilers that misbehave, and Apple's three, which are stand-ins here."""

import os
import re
import shlex
import subprocess
import sys
import time
from pathlib import Path

import pytest
from harness import RUNCHART, record, run, summary
from profiles import PROFILES, top

# Every stand-in begins so. `expect` checks its arguments, with "*" for any, and returns those.
PRELUDE = f"""#!{sys.executable} -S
import os, shutil, signal, sys, time
FIXTURES = {str(PROFILES)!r}
def expect(*wanted):
    given = sys.argv[1:]
    assert len(given) == len(wanted) and all(w in ("*", g) for w, g in zip(wanted, given)), given
    return [g for w, g in zip(wanted, given) if w == "*"]
def announce(text=""):
    print(text, flush=True)
    with open("pid.new", "w") as file:
        file.write(str(os.getpid()))
    os.rename("pid.new", "profiler.pid")
def sample_until_interrupted(pid, text=""):
    assert b"profiler.pid" in open(f"/proc/{{pid}}/cmdline", "rb").read()
    signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGINT])
    announce(text)
    while not signal.sigtimedwait([signal.SIGINT], 0.01) and os.path.exists(f"/proc/{{pid}}"):
        pass
def acknowledge():
    assert os.read(3, 100) == b"enable\\n"
    os.write(4, b"ack\\n\\0")
"""

SAMPLE = """
pid, seconds, path = expect("*", "*", "2", "-mayDie", "-file", "*")
assert int(seconds) > 86400
sample_until_interrupted(pid, "Sampling process 1 for 1 seconds")
shutil.copy(FIXTURES + "/sample.txt", path)
"""

XCRUN = """
if sys.argv[2] == "version":
    expect("xctrace", "version")
elif sys.argv[2] == "record":
    path, pid = expect("xctrace", "record", "--template", "Time Profiler", "--output", "*",
                       "--no-prompt", "--attach", "*")
    os.mkdir(path)
    sample_until_interrupted(pid, "Ctrl-C to stop the recording")
    open(path + "/form.template", "w").close()
    sys.exit(54)
else:
    [path] = expect("xctrace", "export", "--input", "*", "--xpath",
                    '/trace-toc/run[@number="1"]/data/table[@schema="time-profile"]')
    assert os.listdir(path)
    print(open(FIXTURES + "/xctrace.xml").read())
"""

IPROFILER = """
limit, folder, name, pid = expect("-timeprofiler", "-T", "*", "-I", "1000us", "-d", "*", "-o", "*",
                                  "-a", "*")
assert int(limit.removesuffix("s")) > 86400
sample_until_interrupted(pid)
os.makedirs(f"{folder}/{name}.dtps/data")
"""

# Runs until the profiler is under way.
COMMAND = ["sh", "-c", "until [ -e profiler.pid ]; do sleep 0.01; done; echo out; exit 7"]


@pytest.fixture
def stand_in(tmp_path, monkeypatch):
    folder = tmp_path / "stand-ins"
    folder.mkdir()
    monkeypatch.setenv("PATH", f"{folder}:{os.environ['PATH']}")

    def install(name, body):
        (folder / name).write_text(PRELUDE + body)
        (folder / name).chmod(0o755)

    return install


def profile(name, *flags):
    """Records COMMAND, and checks what must hold however the profiler behaves."""
    done = run("record", "-o", "run.runchart", f"--profile={name}", *flags, *COMMAND, status=7)
    result = summary("run.runchart")
    assert (done.stdout, result["exit_code"], result["complete"]) == ("out\n", 7, True)
    assert {task["name"] for task in result["tasks"]} <= {"sh", "sleep"}
    assert not profiler_is_alive()
    return done.stderr, result


def profiler_is_alive():
    try:
        status = Path(f"/proc/{Path('profiler.pid').read_text()}/stat").read_text()
    except (FileNotFoundError, ProcessLookupError):
        return False
    return status.rpartition(") ")[2][0] != "Z"


def refusal(*flags, **options):
    """The message of a `record` that must not start its command, nor leave anything behind."""
    done = run("record", *flags, "--", "/bin/sh", "-c", ": > started", status=125, **options)
    assert set(os.listdir()) <= {"stand-ins"}
    return done.stderr


def test_sample(stand_in):
    stand_in("sample", SAMPLE)
    messages, result = profile("sample", "--profile-rate=500")
    assert (result["profile"]["samples"], top(result)["heavy"]) == (120, 75)
    assert "open ./run.sample.txt" in messages


def test_xctrace(stand_in):
    stand_in("xcrun", XCRUN)
    messages, result = profile("xctrace")
    assert top(result) == {"heavy": 3, "light<int>": 1}
    assert "open ./run.trace" in messages
    assert "xctrace failed" not in messages


def test_iprofiler_output_is_kept_and_named(stand_in):
    stand_in("iprofiler", IPROFILER)
    messages, result = profile("iprofiler")
    assert (result["profile"], result["warnings"]) == (None, [])
    assert "open ./run.dtps" in messages
    assert Path("run.dtps/data").is_dir()


def test_xctrace_needs_the_whole_of_xcode(stand_in):
    stand_in("xcrun", "sys.exit('xcrun: error: unable to find utility \"xctrace\"')")
    assert re.search("unable to find utility.*whole of Xcode", refusal("--profile=xctrace"))


def test_output_gets_an_unused_name_in_a_folder_of_any_name(stand_in):
    stand_in("sample", SAMPLE)
    folder = Path("-new; $(touch pwned) 'x'") / "deeper"
    for expected in ("run.sample.txt", "run-2.sample.txt"):
        messages, _ = profile("sample", "--profile-rate=500", f"--profile-dir={folder}")
        os.remove("profiler.pid")
        shown = re.search("open .*", messages)[0]
        assert shlex.split(shown) == ["open", f"./{folder}/{expected}"]
    assert len(os.listdir(folder)) == 2
    assert not Path("pwned").exists()


def test_help_says_why_each_unusable_one_is_so():
    text = run("record", "--profile=help", env={"PATH": "/nonexistent"}).stdout
    assert re.search(r"^perf .*\n +unusable: perf is not on PATH; install linux-perf", text, re.M)
    assert re.search(r"^py-spy .*\n +unusable: .*conda", text, re.M)
    assert text.count("--profile takes it") <= 1


@pytest.mark.parametrize(
    ("flags", "cause"),
    [
        (["--profile=vtune"], "no profiler 'vtune'.*py-spy"),
        (["--profile=perf"], "not on PATH; install"),
        (["--profile", "--profile-rate=1000000"], "at most"),
    ],
)
def test_errors_come_before_the_command(flags, cause):
    assert re.search(cause, refusal(*flags, env={"PATH": "/nonexistent"}))


def test_a_folder_that_cannot_be_made_is_an_error(stand_in):
    stand_in("sample", SAMPLE)
    assert "/dev/null" in refusal("--profile=sample", "--profile-dir=/dev/null/x")


def test_gperftools_cannot_attach():
    done = run("record", "--profile=pprof", "--pid", os.getpid(), status=125)
    assert "cannot attach" in done.stderr


def test_a_profiler_that_fails_at_once_keeps_the_command_from_starting(stand_in):
    stand_in(
        "perf", "print('Error:\\nAccess to performance monitoring is limited.'); sys.exit(255)"
    )
    assert re.search("status 255: Access to .*perf_event_paranoid", refusal("--profile=perf"))


def test_a_profiler_that_dies_later_is_a_warning(stand_in):
    stand_in("perf", "if sys.argv[1] == 'record': acknowledge(); announce()\nsys.exit('disk full')")
    _, result = profile("perf")
    assert len(result["warnings"]) == 1
    assert "disk full" in result["warnings"][0]


def test_a_profiler_that_fails_to_attach_late_is_a_warning(stand_in):
    stand_in("sample", "announce(); sys.exit('cannot examine process')")
    _, result = profile("sample")
    assert "cannot examine process" in " ".join(result["warnings"])


@pytest.mark.once
def test_a_profiler_that_hangs_is_killed(stand_in):
    body = (
        "signal.signal(signal.SIGINT, signal.SIG_IGN); acknowledge(); announce(); time.sleep(600)"
    )
    stand_in("perf", body)
    _, result = profile("perf")
    assert "did not stop" in result["warnings"][0]


def test_a_profilers_cpu_time_is_left_out(stand_in):
    busy = "acknowledge()\nwhile time.process_time() < 0.5: pass\nopen('fifo', 'w').close()"
    stand_in("perf", f"if sys.argv[1] != 'record': sys.exit()\n{busy}")
    os.mkfifo("fifo")
    assert record("cat", "fifo", flags=["--profile=perf"])["cpu_s"] < 0.25


def test_a_profiler_does_not_outlive_a_killed_recorder(stand_in):
    stand_in("perf", "acknowledge(); announce(); time.sleep(90)")
    command = [RUNCHART, "record", "--profile=perf", "--", "sh", "-c", ": > started; exec cat"]
    deadline = time.monotonic() + 60
    with subprocess.Popen(command, stdin=subprocess.PIPE) as recorder:
        while (
            not (profiler_is_alive() and Path("started").exists()) and time.monotonic() < deadline
        ):
            time.sleep(0.01)
        recorder.kill()
    assert Path("profiler.pid").exists()
    while profiler_is_alive():
        assert time.monotonic() < deadline
        time.sleep(0.01)
