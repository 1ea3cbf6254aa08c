"""Findings on real programs. The rules' edges are in tests/unit/test_findings.c."""

import os
import sys

import pytest
from harness import MIB, record, run

SPIN = "import time\nend = time.time() + {}\nwhile time.time() < end: pass"


def findings(result, kind):
    return [finding for finding in result["findings"] if finding["kind"] == kind]


def culprit(result, finding):
    return next(task for task in result["tasks"] if task["id"] == finding["task_ids"][0])


def test_a_killed_worker_is_named_though_its_parent_exits_0():
    result = record("sh", "-c", "yes | head -1; sh -c 'kill -SEGV $$' worker; true")
    (finding,) = findings(result, "killed")
    assert culprit(result, finding)["argv"][-1] == "worker"
    assert "SIGSEGV" in finding["text"]
    assert "yet the command exited 0" in " ".join(run("summary", "run.runchart").stdout.split())


@pytest.mark.once
def test_a_wait_is_named():
    result = record("sh", "-c", "sleep 1.5; true")
    (finding,) = findings(result, "idle")
    assert culprit(result, finding)["argv"] == ["sleep", "1.5"]
    assert "on a disk" not in finding["text"]


@pytest.mark.once
@pytest.mark.alone
@pytest.mark.skipif(len(os.sched_getaffinity(0)) < 2, reason="needs two cores")
def test_a_serial_step_is_named_and_parallel_work_is_not(tmp_path):
    for name in ("part", "link"):
        (tmp_path / f"{name}.py").write_text(SPIN.format(1.5))
    result = record("sh", "-c", '"$0" part.py & "$0" part.py; wait; "$0" link.py', sys.executable)
    (finding,) = findings(result, "serial")
    link = culprit(result, finding)
    assert link["argv"][-1] == "link.py"
    assert finding["start_s"] == pytest.approx(link["start_s"], abs=0.5)


@pytest.mark.once
def test_a_leak_and_its_peak_are_named(tmp_path):
    (tmp_path / "leak.py").write_text(
        "import time\n"
        "start, kept = time.time(), []\n"
        "while len(kept) < 300:\n"
        "    kept.append(b'x' * 2**20)\n"
        "    time.sleep(max(0, start + len(kept) / 120 - time.time()))\n"
    )
    result = record("sh", "-c", '"$0" leak.py; true', sys.executable)
    assert result["peak_memory_bytes"] > 290 * MIB
    for kind in ("memory-growth", "memory-peak"):
        (finding,) = findings(result, kind)
        assert culprit(result, finding)["argv"][-1] == "leak.py"
