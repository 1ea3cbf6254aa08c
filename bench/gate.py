#!/usr/bin/env python3
"""How often `compare --fail-if` is wrong, on real runs.

The job is ten gzip commands. A planted regression gives one of them, chosen at random, as much more
input as makes the whole job 20% dearer. Every comparison has runs of its own.
"""

from __future__ import annotations

import argparse
import json
import random
import statistics
import subprocess
from pathlib import Path
from typing import Any

from harness import RUNCHART, machine, print_table, scratch

PARTS = [f"part{letter}" for letter in "abcdefghij"]
JOB = "for part in part?; do gzip -c $part; done >/dev/null"
METRICS = ("cpu", "wall")
RUNS = 5
RECORD = [RUNCHART, "record", "-q", "--capture", "ptrace"]  # what an ordinary user gets


def make_side(folder: Path, text: bytes, size: int, slow: str = "", extra: int = 0) -> Path:
    folder.mkdir(exist_ok=True)
    for part in PARTS:
        (folder / part).write_bytes(text[: size + (extra if part == slow else 0)])
    return folder


def compare(base: Path, new: Path, runs: int, in_blocks: bool) -> Any:
    order = [(side, number) for number in range(runs) for side in (base, new)]
    with scratch() as results:
        for side, number in sorted(order) if in_blocks else order:
            (results / side.name).mkdir(exist_ok=True)
            output = results / side.name / f"{number}.runchart"
            record = [*RECORD, "-o", str(output), "--", "sh", "-c", JOB]
            subprocess.run(record, cwd=side, check=True)
        limits = [f"--fail-if={metric}>10%" for metric in METRICS]
        command = [RUNCHART, "compare", "--json", base.name, new.name, *limits]
        return json.loads(subprocess.run(command, cwd=results, stdout=subprocess.PIPE).stdout)


def failed(result: Any, metric: str) -> bool:
    return any(x["metric"] == metric and x["verdict"] == "failed" for x in result["limits"])


def blamed(result: Any, metric: str) -> str:
    """The input of the task that a failed limit names first."""
    tasks = [cause for cause in result["metrics"][metric]["causes"] if cause["kind"] == "task"]
    return str(tasks[0]["name"].split()[-1]) if failed(result, metric) else ""


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--equal", type=int, default=50, help="comparisons of equal work")
    parser.add_argument("--planted", type=int, default=20, help="comparisons with a regression")
    parser.add_argument("--kib", type=int, default=64, help="the size of each input")
    parser.add_argument("--in-blocks", action="store_true", help="all of BASE first, not in turns")
    args = parser.parse_args()
    chance, size = random.Random(1), args.kib * 1024
    text = bytes(chance.choices(b"abcdefgh \n", k=size * 11))

    with scratch() as folder:
        base, new = make_side(folder / "base", text, size), folder / "new"
        trial = compare(base, make_side(new, text, size, PARTS[0], 5 * size), 30, False)
        extra = round(5 * size * 20 / trial["metrics"]["cpu"]["change_pct"])

        make_side(new, text, size)
        equal = [compare(base, new, RUNS, args.in_blocks) for _ in range(args.equal)]
        planted = [
            (slow, compare(base, make_side(new, text, size, slow, extra), RUNS, args.in_blocks))
            for slow in chance.choices(PARTS, k=args.planted)
        ]

    rows = [
        [
            f"{metric}>10%",
            f"{sum(failed(result, metric) for result in equal)} of {len(equal)}",
            f"{statistics.median(r['metrics'][metric]['change_pct'] for _, r in planted):+.1f}%",
            f"{sum(failed(result, metric) for _, result in planted)} of {len(planted)}",
            f"{sum(blamed(r, metric) == slow for slow, r in planted)} of {len(planted)}",
        ]
        for metric in METRICS
    ]
    length_ms = 1000 * statistics.median(result["metrics"]["wall"]["base"] for result in equal)
    print_table(
        ["Limit", "False alarms", "Median planted change", "Caught", "Caught and attributed"],
        rows,
        f"{RUNS} runs a side of a {length_ms:.0f} ms job, on {machine()}",
    )


if __name__ == "__main__":
    main()
