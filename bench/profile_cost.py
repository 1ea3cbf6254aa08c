"""What --profile costs, beside `perf record --call-graph dwarf` at the same rate.

Usage: profile_cost.py [ROUNDS]. perf's rows are left out where it is missing or refused.
"""

from __future__ import annotations

import shlex
import shutil
import subprocess
import sys
import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from harness import RUNCHART, machine, paired, print_table, program, scratch, spread

PERF_RECORD = shlex.split("perf record -q -N -e cpu-clock -F 99 --call-graph dwarf -o perf.data --")
PERF_REPORT = shlex.split("perf report -i perf.data --stdio --no-children -g none")


@dataclass(frozen=True)
class Trial:
    command_s: float  # as the command itself saw it
    recorder_end_s: float  # from the command's end to the recorder's
    report_s: float
    file_bytes: int


def trial(folder: Path, script: str, recorder: list[str], output: str, report: list[str]) -> Trial:
    timed = ["bash", "-c", f"echo $EPOCHREALTIME; {script}; echo $EPOCHREALTIME"]
    done = subprocess.run([*recorder, *timed], cwd=folder, capture_output=True, check=True)
    recorder_end = time.time()
    if report:
        subprocess.run(report, cwd=folder, capture_output=True, check=True)
    report_s = time.time() - recorder_end
    start, end = (float(word.replace(b",", b".")) for word in done.stdout.split())
    size = (folder / output).stat().st_size if output else 0
    return Trial(end - start, recorder_end - end, report_s, size)


def perf_works(folder: Path) -> bool:
    if not shutil.which("perf"):
        return False
    done = subprocess.run([*PERF_RECORD, "true"], cwd=folder, capture_output=True, check=False)
    return done.returncode == 0


def compare(title: str, script: str, folder: Path, rounds: int) -> None:
    record = [RUNCHART, "record", "-o", "run.runchart"]
    cases: dict[str, Callable[[], Trial]] = {
        "bare": lambda: trial(folder, script, [], "", []),
        "record": lambda: trial(folder, script, [*record, "--"], "run.runchart", []),
        "record --profile=builtin": lambda: trial(
            folder, script, [*record, "--profile=builtin", "--"], "run.runchart", []
        ),
    }
    if perf_works(folder):
        cases["perf record"] = lambda: trial(folder, script, PERF_RECORD, "perf.data", PERF_REPORT)
    results = paired(cases, rounds, warm_up=False)
    rows = []
    for name, trials in list(results.items())[1:]:
        slowdown = spread(t.command_s / b.command_s for t, b in zip(trials, results["bare"]))
        rows.append(
            [
                name,
                f"{slowdown:.3f}",
                f"{spread(t.file_bytes / 1000 for t in trials).median:,.1f}",
                f"{spread(t.recorder_end_s * 1000 for t in trials).median:.0f}",
                f"{spread(t.report_s * 1000 for t in trials).median:.0f}"
                if "perf" in name
                else None,
            ]
        )
    header = ["Recorder", "Time over bare", "File, kB", "Exit to end, ms", "perf report, ms"]
    print_table(header, rows, title)


def main() -> None:
    rounds = int(sys.argv[1]) if len(sys.argv) > 1 else 5
    hot = shlex.quote(program("hot_split"))
    print(f"{machine()}; median (quartiles) of {rounds} rounds\n")
    with scratch() as folder:
        compare("One CPU-bound process", f"{hot} 1500 0 fixed", folder, rounds)
        short = f"for ((i = 0; i < 150; i++)); do {hot} 5 0 fixed; done"
        compare("150 processes of 5 ms each", short, folder, rounds)


if __name__ == "__main__":
    main()
