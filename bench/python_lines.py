"""What sampling Python's lines costs, beside py-spy and Austin, and how far torn reads mislead.

Usage: python_lines.py cost [ROUNDS] | workers [COUNT] | tearing [PYTHON...]
A peer that is not on PATH is left out. Each samples 100 times a second.
"""

from __future__ import annotations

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
TRIAL_S = 1.0
SETTLE_S = 0.25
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
    work_s: float
    core_share: float  # of the sampler, once it has started


def threads_cpu_s(pid: int, name: str | None = None) -> float:
    return sum(
        int((task / "schedstat").read_text().split()[0]) / 1e9
        for task in Path(f"/proc/{pid}/task").iterdir()
        if name is None or (task / "comm").read_text().strip() == name
    )


def core_share(pid: int, seconds: float, name: str | None = None) -> float:
    before, started = threads_cpu_s(pid, name), time.perf_counter()
    time.sleep(seconds)
    return (threads_cpu_s(pid, name) - before) / (time.perf_counter() - started)


def trial(folder: Path, workload: str, rounds: int, sampler: list[str]) -> Trial:
    argv = [sys.executable, WORKLOADS, workload, str(rounds)]
    with subprocess.Popen(argv, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as target:
        assert target.stdin and target.stdout
        target.stdout.readline()
        tool = None
        if sampler:
            quiet = subprocess.DEVNULL
            attach = [*sampler, str(target.pid)]
            tool = subprocess.Popen(attach, cwd=folder, stdout=quiet, stderr=quiet)
        time.sleep(SETTLE_S)
        target.stdin.write(b"\n")
        target.stdin.flush()
        share = core_share(tool.pid, TRIAL_S * 0.6) if tool else 0
        work_s = float(target.stdout.read())
    if tool:
        tool.wait()
    return Trial(work_s, share)


def cost(rounds: int) -> None:
    samplers: dict[str, list[str]] = {"bare": []}
    samplers |= {name: argv for name, argv in SAMPLERS.items() if shutil.which(argv[0])}
    for workload in ("loops", "library"):
        with scratch() as folder:
            size = round(200 * TRIAL_S / trial(folder, workload, 200, []).work_s)
            cases: dict[str, Callable[[], Trial]] = {
                name: partial(trial, folder, workload, size, argv)
                for name, argv in samplers.items()
            }
            results = paired(cases, rounds, warm_up=False)
        rows = [
            [
                name,
                f"{spread(t.work_s / b.work_s for t, b in zip(trials, results['bare'])):.3f}",
                f"{spread(100 * t.core_share for t in trials):.2f}",
            ]
            for name, trials in list(results.items())[1:]
        ]
        print_table(["Sampler", "Time over bare", "Its CPU, % of a core"], rows, workload)


def workers(count: int) -> None:
    work = "import time\nfor _ in range(800): sum(range(3000)); time.sleep(0.01)"
    script = f"import os\nfor _ in range({count - 1}):\n if os.fork() == 0: break\n{work}"
    with scratch() as folder:
        with subprocess.Popen([*RECORD, "--", sys.executable, "-c", script], cwd=folder) as tool:
            time.sleep(3)
            share = core_share(tool.pid, 4, "python lines")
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
        cost(int(rest[0]) if rest else 5)
    elif what == "workers":
        workers(int(rest[0]) if rest else 64)
    elif what == "tearing":
        tearing(rest or [sys.executable])
    else:
        sys.exit(__doc__)


if __name__ == "__main__":
    main()
