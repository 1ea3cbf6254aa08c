"""What sampling Python's lines costs, beside py-spy and Austin, and how far torn reads mislead.

Usage: python_lines.py cost [ROUNDS [WORK]] | workers [COUNT] | tearing [PYTHON...]
A peer that is not on PATH is left out. Each samples 100 times a second.
"""

from __future__ import annotations

import ctypes
import json
import os
import shutil
import subprocess
import sys
import time
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from harness import RUNCHART, machine, paired, print_table, program, scratch, spread

WORKLOADS = str(Path(__file__).with_name("python_workloads.py"))
TRIAL_S = 1.5
START_S = 0.5
RECORD = [RUNCHART, "record", "-q", "-o", "run.runchart"]
PY_SPY = ["py-spy", "record", "--rate", "100", "--format", "raw", "--output", "spy.txt"]
SAMPLERS = {
    "runchart --python off": [*RECORD, "--python", "off", "--pid"],
    "runchart": [*RECORD, "--pid"],
    "py-spy": [*PY_SPY, "--pid"],
    "py-spy --nonblocking": [*PY_SPY, "--nonblocking", "--pid"],
    "austin": ["austin", "--interval", "10ms", "--output", "austin.out", "--pid"],
}


@dataclass(frozen=True)
class Trial:
    slowdown: float  # of the sampled process, over its twin
    core_share: float  # of the sampler, once it has started


def process_cpu_s(pid: int) -> float:
    clock = ctypes.c_int()
    ctypes.CDLL(None).clock_getcpuclockid(pid, ctypes.byref(clock))
    return time.clock_gettime(clock.value)


def sampler_cpu_s(pid: int) -> float:
    return sum(
        int((task / "schedstat").read_text().split()[0]) / 1e9
        for task in Path(f"/proc/{pid}/task").iterdir()
        if (task / "comm").read_text().strip() == "python lines"
    )


def core_share(cpu_s: Callable[[], float], seconds: float) -> float:
    before, started = cpu_s(), time.perf_counter()
    time.sleep(seconds)
    return (cpu_s() - before) / (time.perf_counter() - started)


def trial(folder: Path, workload: str, sampler: list[str]) -> Trial:
    argv = [sys.executable, WORKLOADS, workload, str(TRIAL_S)]
    with subprocess.Popen(argv, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as target:
        assert target.stdin and target.stdout
        attach = [*sampler, target.stdout.readline().decode().strip()]
        quiet = subprocess.DEVNULL
        tool = subprocess.Popen(attach, cwd=folder, stdout=quiet, stderr=quiet) if sampler else None
        time.sleep(START_S if tool else 0)
        target.stdin.write(b"\n")
        target.stdin.flush()
        share = core_share(partial(process_cpu_s, tool.pid), TRIAL_S * 0.9) if tool else 0
        slowdown = float(target.stdout.read())
    if tool:
        tool.wait()
    return Trial(slowdown, share)


def cost(rounds: int, workload: str) -> None:
    samplers: dict[str, list[str]] = {"none": []}
    samplers |= {name: argv for name, argv in SAMPLERS.items() if shutil.which(argv[0])}
    with scratch() as folder:
        cases: dict[str, Callable[[], Trial]] = {
            name: partial(trial, folder, workload, argv) for name, argv in samplers.items()
        }
        results = paired(cases, rounds, warm_up=False)
    rows = [
        [
            name,
            f"{spread(each.slowdown for each in trials):.3f}",
            f"{spread(100 * each.core_share for each in trials):.2f}",
        ]
        for name, trials in results.items()
    ]
    print_table(["Sampler", "Time over its twin's", "Its CPU, % of a core"], rows, workload)


def workers(count: int) -> None:
    work = "import time\nfor _ in range(800): sum(range(3000)); time.sleep(0.01)"
    script = f"import os\nfor _ in range({count - 1}):\n if os.fork() == 0: break\n{work}"
    with scratch() as folder:
        with subprocess.Popen([*RECORD, "--", sys.executable, "-c", script], cwd=folder) as tool:
            time.sleep(3)
            share = core_share(partial(sampler_cpu_s, tool.pid), 4)
        summary = [RUNCHART, "summary", "--json", "run.runchart"]
        rate_hz = json.loads(subprocess.check_output(summary, cwd=folder))["python"]["rate_hz"]
    header = ["Processes", "The sampler's CPU, % of a core", "Samples a second"]
    print_table(header, [[count, f"{100 * share:.1f}", rate_hz]])


def tearing(pythons: list[str]) -> None:
    rows = []
    for python in pythons:
        version = subprocess.check_output([python, "-V"], text=True).split()[1]
        for workload in ("loops", "library", "calls"):
            argv = [program("python_tearing"), "3000", python, WORKLOADS, workload]
            own, inner, own_noise, inner_noise, failed = (
                100 * float(word) for word in subprocess.check_output(argv).split()
            )
            errors = [f"{own:.1f} ({own_noise:.1f})", f"{inner:.1f} ({inner_noise:.1f})"]
            rows.append([version, workload, *errors, f"{failed:.1f}"])
    header = ["Python", "Work", "User's line", "Innermost line", "Failed reads"]
    print_table(header, rows, "% of samples misplaced (between two sets of stopped samples)")


def main() -> None:
    what, *rest = sys.argv[1:] or ["cost"]
    print(f"{machine()}, {len(os.sched_getaffinity(0))} usable\n")
    if what == "cost":
        cost(int(rest[0]) if rest else 7, rest[1] if rest[1:] else "library")
    elif what == "workers":
        workers(int(rest[0]) if rest else 64)
    elif what == "tearing":
        tearing(rest or [sys.executable])
    else:
        sys.exit(__doc__)


if __name__ == "__main__":
    main()
