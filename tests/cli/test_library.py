import errno
import os
import signal
import socket
import subprocess
from pathlib import Path

import pytest
from gpu_stand_ins import is_readable, rows, values, wait_until
from harness import BUILD, ROOT, program, record, summary

USER = program("library_user")


def use(*steps, status=0, **env):
    Path("tmp").mkdir(exist_ok=True)
    env = {**os.environ, "TMPDIR": str(Path("tmp").absolute()), **env}
    done = subprocess.run([USER, *steps], env=env, capture_output=True, text=True, timeout=60)
    assert (done.returncode, done.stderr) == (status, "")
    return [line.strip() for line in done.stdout.splitlines()]


def test_without_a_recorder_it_does_nothing():
    assert use("recording", "mark=a", "phase=b", "counter=1", "end") == ["0"]
    assert use("mark=a", "recording", RUNCHART_SOCKET=str(Path("gone").absolute())) == ["0"]


def test_marks_phases_and_counters_reach_the_recorder_that_it_runs_under():
    steps = ["phase=load", "counter=0.25", "mark=half way", "phase=train", "counter=1e-9", "end"]
    result = record(USER, *steps)
    assert [phase["name"] for phase in result["phases"]] == ["load", "train"]
    assert rows("SELECT name FROM marks") == [("half way",)]
    assert values("loss", "1") == [0.25, 1e-9]


def test_it_records_its_own_process_from_the_start_call_on():
    steps = ["spin=0.3", "start=run.runchart", "start=other", "recording", "phase=a", "spin=0.1"]
    said = use(*steps, "stop", "stop", "recording")
    assert [int(line.split()[0]) for line in said] == [0, -errno.EALREADY, 1, 0, -errno.ESRCH, 0]
    result = summary("run.runchart")
    assert result["complete"] and [task["name"] for task in result["tasks"]] == ["library_user"]
    assert 0.09 < result["cpu_s"] < 0.2
    assert [phase["name"] for phase in result["phases"]] == ["a"]
    assert list(Path("tmp").iterdir()) == []


def test_nothing_is_lost_among_threads_and_forks():
    assert use("start=run.runchart", "threads=5000", "stop") == ["0", "0"]
    assert rows("SELECT count(*) FROM readings WHERE metric = 'burst'") == [(4 * 5000,)]
    assert rows("SELECT count(*) FROM marks WHERE name = 'child'") == [(20,)]


def test_the_recording_survives_a_crash():
    use("start=run.runchart", "mark=last words", "crash", status=-signal.SIGKILL)
    wait_until(lambda: is_readable() and summary("run.runchart")["complete"])
    assert rows("SELECT name FROM marks") == [("last words",)]
    wait_until(lambda: not list(Path("tmp").glob("*/socket")))


def test_a_recorder_that_does_not_read_never_blocks_the_caller():
    with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as deaf:
        deaf.bind("deaf")
        assert len(use("burst=400000", "crash", RUNCHART_SOCKET="deaf", status=-9)) == 1


def test_a_failed_start_says_why():
    (missing,) = use("start=run.runchart", RUNCHART_PROGRAM="./absent")
    (unwritable,) = use("start=/dev/null/run.runchart")
    assert missing.startswith("-") and "absent" in missing
    assert unwritable.startswith("-") and "/dev/null" in unwritable
    assert list(Path("tmp").iterdir()) == []


@pytest.mark.once
def test_it_exports_just_what_the_header_declares():
    listing = subprocess.check_output(["nm", "-D", "--defined-only", BUILD / "librunchart.so"])
    exported = {line.split()[-1] for line in listing.decode().splitlines() if " T " in line}
    header = (ROOT / "include" / "runchart.h").read_text().splitlines()
    declared = [line.split("(")[0] for line in header if line.startswith("RUNCHART_API")]
    assert exported == {f"{line.split()[-1].lstrip('*')}@@RUNCHART_0.1" for line in declared}
