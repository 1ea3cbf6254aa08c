"""The tracker around real PyTorch. TORCH_PYTHON names an interpreter that has it."""

import importlib.util
import json
import os
import subprocess
import sys
from pathlib import Path

import pytest
from gpu_stand_ins import rows
from harness import BUILD, ROOT, run, summary

PYTHON = os.environ.get("TORCH_PYTHON") or (importlib.util.find_spec("torch") and sys.executable)
pytestmark = [
    pytest.mark.once,
    pytest.mark.skipif(not PYTHON, reason="no PyTorch: set TORCH_PYTHON to a Python that has it"),
]


def test_the_example_tracks_a_training_loop_and_its_workers():
    env = {**os.environ, "PYTHONPATH": str(BUILD / "python")}
    example = [PYTHON, ROOT / "examples" / "train_tracked.py", "."]
    report = subprocess.check_output(example, env=env, text=True, timeout=600)
    result = summary("train.runchart")
    phases = [phase["name"] for phase in result["phases"]]
    assert phases == ["set up", "epoch 1", "epoch 2", "epoch 3"]
    trainer = result["tasks"][0]
    workers = [task for task in result["tasks"] if task["parent_id"] == trainer["id"]]
    assert sum((task["cpu_s"] or 0) > 0.05 for task in workers) >= 6
    assert result["cpu_s"] > trainer["cpu_s"] + 0.3
    query = "SELECT value FROM readings WHERE metric = 'loss' ORDER BY time_s"
    losses = rows(query, "train.runchart")
    assert len(losses) == 3 * 32 and losses[-1] < losses[0]
    assert Path("train.html").exists() and summary("train.log")["format"] == "tracker-log"

    python = json.loads(run("env", "--json", "--python", PYTHON).stdout)["python"]
    assert f"torch_version: {python['torch_version']}\n" in report
