"""The build that uses none of Linux's interfaces: it starts the command and has wait4's totals."""

import os
import signal
import sys

import pytest
from harness import MIB, RUNCHART, record, run
from recording import finished_summary, read_line, recorder

WORK = "import time\nbig = b'x' * (80 << 20)\nwhile time.process_time() < 0.3: pass"


def test_the_totals_are_those_of_wait4():
    result = record("sh", "-c", '"$0" -c "$1"; exit 3', sys.executable, WORK, status=3)
    assert (result["capture"], result["exit_code"], result["task_count"]) == ("posix", 3, 1)
    assert result["cpu_s"] == pytest.approx(0.33, abs=0.05)
    assert 80 * MIB < result["peak_memory_bytes"] < 120 * MIB
    assert result["tasks"][0]["argv"][:2] == ["sh", "-c"]
    assert result["host"]["cpu_busy_pct"] is None


@pytest.mark.parametrize("send", [os.kill, os.killpg])
def test_a_signal_reaches_the_command(send):
    with recorder("--", "sh", "-c", "echo ready; exec sleep 60") as process:
        read_line(process.stdout)
        send(process.pid, signal.SIGTERM)
        assert finished_summary(process, -signal.SIGTERM)["signal"] == signal.SIGTERM


def test_phases_work():
    script = f"{RUNCHART} mark --phase one; echo two"
    result = record("sh", "-c", script, flags=["--phase-pattern", "two"])
    assert [phase["name"] for phase in result["phases"]] == ["one", "two"]


@pytest.mark.parametrize(
    "flags", [["--pid", os.getpid()], ["--system"], ["--capture", "poll", "true"]]
)
def test_what_needs_linux_is_refused(flags):
    assert "this build" in run("record", *flags, status=125).stderr
    assert os.listdir() == []
