"""scripts/check-gpu on a stand-in machine: the scripted NVML, and tests/gpu/machine."""

import json
import os
import subprocess
import sys
from pathlib import Path

import pytest
from gpu_stand_ins import NO_SUCH_PID, nvml
from harness import BUILD, ROOT

pytestmark = pytest.mark.once

MACHINE = ROOT / "tests/gpu/machine"


def check_gpu(*script, smi=None, **env):
    Path("smi.json").write_text(json.dumps(smi or {}))
    env.update(nvml("utilization F", *script), PATH=f"{MACHINE}:{os.environ['PATH']}")
    env.update(PYTHON=sys.executable, PYTHONPATH=f"{MACHINE}:{MACHINE.parent}")
    for seconds in ("2.4", "12"):
        done = subprocess.run(
            [ROOT / "scripts/check-gpu", "--seconds", seconds],
            env={**os.environ, **env, "RUNCHART_BUILD": str(BUILD)},
            capture_output=True,
            text=True,
            timeout=120,
            check=False,
        )
        if "raise --seconds" not in done.stderr:
            break
        for name in ("utilization", "true_utilization", "processes"):
            Path(env["STAND_IN_NVML"], name).unlink(missing_ok=True)
    return done


def checks(done, verdict):
    return {line[9:57].strip() for line in done.stdout.splitlines() if line.startswith(verdict)}


def test_what_neither_side_has_is_skipped_and_the_last_line_says_so():
    done = check_gpu("fan E3", smi={"fan.speed": "[N/A]"})
    assert done.returncode == 0, done.stdout + done.stderr
    assert checks(done, "skipped") == {
        "busy: gpu-log fan_speed_pct",
        "busy: record gpu_fan",
        "stall: gpu-log fan_speed_pct",
        "stall: record gpu_fan",
        "busy: record gpu_energy, as watts",
    }
    assert "5 were skipped" in done.stdout.splitlines()[-1]
    assert "All checks passed" not in done.stdout


def test_planted_disagreements_fail():
    smi = {"enforced.power.limit": "350.00", "sm": 40}
    done = check_gpu("reasons 0x4", "fan E3", smi=smi, IDLE_PHASE="busy again")
    assert done.returncode == 1, done.stdout + done.stderr
    assert checks(done, "FAILED") >= {
        "record's enforced power limit",
        "busy: record gpu_utilization of the process",
        "busy: record gpu_throttle",
        "busy: record gpu_fan",
        "record finds the planted stall",
    }
    assert "busy: record gpu_utilization" in checks(done, "ok")


@pytest.mark.parametrize(
    ("smi", "processes", "reason"),
    [
        ({"mig.mode.current": "Enabled", "uuid": "GPU-card"}, "", "MIG"),
        ({}, f"0 {NO_SUCH_PID} 1 0", f"another program is on the GPU: pid {NO_SUCH_PID}"),
        ({"utilization.gpu": 60}, "", "another program keeps the GPU 60% busy"),
    ],
)
def test_it_refuses_a_gpu_that_is_divided_or_taken(smi, processes, reason):
    Path("processes").write_text(processes)
    done = check_gpu(smi=smi)
    assert (done.returncode, done.stdout) == (2, "") and reason in done.stderr
