"""`pytest --runchart`, on a small suite of its own."""

import os
import re
import subprocess
import sys
from pathlib import Path

import pytest
from harness import BUILD, summary

SUITE = """
import socket, time, pytest

@pytest.fixture
def database():
    time.sleep(0.8)

def test_query(database):
    pass

def test_large():
    held = b"x" * (150 << 20)
    time.sleep(0.3)

def test_fails_with_the_world_replaced(monkeypatch):
    monkeypatch.setattr(socket, "socket", None)
    assert False
"""


def run_pytest(*flags, suite=SUITE, **env):
    Path("test_it.py").write_text(suite)
    Path("tmp").mkdir()
    env = {
        **os.environ,
        "PYTHONPATH": str(BUILD / "python"),
        "TMPDIR": os.path.abspath("tmp"),
        **env,
    }
    command = [sys.executable, "-m", "pytest", "-p", "no:cacheprovider", *flags]
    done = subprocess.run(command, env=env, capture_output=True, text=True, timeout=120)
    assert (done.returncode, done.stderr) == (1, ""), done.stdout
    assert "1 failed" in done.stdout and "error" not in done.stdout.splitlines()[-1]
    assert not list(Path("tmp").glob("runchart-*"))
    return done.stdout


@pytest.mark.once
@pytest.mark.parametrize("flags", [[], ["-n", "2"]], ids=["alone", "xdist"])
def test_each_test_is_a_phase_and_the_costly_ones_are_named(flags):
    report = run_pytest("--runchart", *flags)
    assert re.search(r"test_query: \d+% in the set-up of fixture database, (sleep|wait)ing", report)
    (added,) = re.findall(r"(\d+) MiB  test_it.py::test_large: mostly in the test itself", report)
    assert 120 < int(added) < 180

    phases = summary("pytest.runchart")["phases"]
    assert sum(phase["parent"] is None for phase in phases) == 3
    (fixture,) = (phase for phase in phases if phase["name"] == "fixture database")
    setup = phases[fixture["parent"]]
    assert (setup["name"], phases[setup["parent"]]["name"]) == ("setup", "test_it.py::test_query")


@pytest.mark.once
def test_late_fixtures_a_replaced_pid_and_odd_names():
    suite = """
import os, time, pytest

@pytest.fixture(name="late\\x1b[2J")
def late():
    time.sleep(0.4)

def test_asks(request):
    request.getfixturevalue("late\\x1b[2J")

def test_pid(monkeypatch):
    monkeypatch.setattr(os, "getpid", lambda: 1)
    time.sleep(0.6)
    assert False
"""
    report = run_pytest("--runchart", "--tb=no", suite=suite)
    assert re.search(r"test_asks: \d+% in the set-up of fixture late\\x1b\[2J", report)
    assert re.search(r"test_pid: \d+% in the test itself", report)


@pytest.mark.once
def test_it_is_off_unless_asked_for():
    assert "= runchart =" not in run_pytest("-k", "fails")
    assert not os.path.exists("pytest.runchart")


@pytest.mark.once
def test_the_tests_run_without_the_program():
    report = run_pytest("--runchart", "-k", "fails", RUNCHART_PROGRAM="/no/such/runchart")
    assert "Tests were not recorded: cannot find the program" in report
