#!/usr/bin/env python3
"""How often `trend` places a step and how often it invents one, and what a thousand runs cost.

Each series has 50 runs, and a planted step of 15% begins at any run from the 6th to the 46th.
"""

from __future__ import annotations

import argparse
import json
import random
import statistics
import subprocess
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

from harness import (
    RUNCHART,
    command,
    cpu_s,
    generate_run,
    machine,
    paired,
    peak_mb,
    print_table,
    scratch,
    wall_s,
)

RUNS = 50
STEP = 1.15
NOISE = 0.05
PARTS = [f"part{letter}" for letter in "abcd"]
PART_BYTES = 300_000
JOB = "for part in part?; do gzip -c $part; done >/dev/null"

# Writes a run into the folder, given its number and how much work it has.
Maker = Callable[[Path, int, float], None]


def trend_of(make: Maker, factors: Sequence[float]) -> Any:
    with scratch() as folder:
        for number, factor in enumerate(factors):
            make(folder, number, factor)
        return json.loads(subprocess.check_output([RUNCHART, "trend", "--json", folder]))


def indices(result: Any, figure: str) -> list[int]:
    return [change["index"] for change in result["changes"] if change["figure"] == figure]


def score(make: Maker, count: int, figures: Sequence[str], seed: int) -> list[list[object]]:
    places = random.Random(seed).choices(range(5, RUNS - 4), k=count)
    steady, planted = [], []
    for at in places:
        steady.append(trend_of(make, [1] * RUNS))
        planted.append(trend_of(make, [1] * at + [STEP] * (RUNS - at)))
    rows: list[list[object]] = []
    for figure in figures:
        series = [[run[figure] for run in result["runs"]] for result in steady]
        noise = statistics.median(statistics.stdev(s) / statistics.mean(s) for s in series)
        near = [
            [abs(index - at) <= 1 for index in indices(result, figure)]
            for at, result in zip(places, planted)
        ]
        rows.append(
            [
                figure,
                f"{noise:.1%}",
                f"{sum(map(any, near))} of {count}",
                f"{near.count([True])} of {count}",
                f"{sum(bool(indices(result, figure)) for result in steady)} of {count}",
            ]
        )
    return rows


def seeded(count: int, seed: int) -> list[list[object]]:
    noise = random.Random(seed)

    def make(folder: Path, number: int, factor: float) -> None:
        length_ms = round(60_000 * factor * noise.gauss(1, NOISE))
        (folder / f"build{number}").write_text(f"# ninja log v5\n0\t{length_ms}\t0\tapp\t1\n")

    return score(make, count, ["wall"], seed)


def real(count: int, seed: int) -> list[list[object]]:
    text = random.Random(seed).randbytes(2 * PART_BYTES).hex().encode()
    with scratch() as inputs:

        def make(folder: Path, number: int, factor: float) -> None:
            for part in PARTS:
                extra = (factor - 1) * len(PARTS) if part == PARTS[0] else 0
                (inputs / part).write_bytes(text[: round(PART_BYTES * (1 + extra))])
            record = [RUNCHART, "record", "-q", "-o", str(folder / f"{number}.runchart")]
            subprocess.run([*record, "--", "sh", "-c", JOB], cwd=inputs, check=True)

        return score(make, count, ["cpu", "wall"], seed)


def cost(count: int) -> list[list[object]]:
    with scratch() as folder:
        paths = [
            generate_run(
                folder / f"{day}.runchart",
                processes=200 if day < count // 2 else 240,
                span="30s",
                offset=f"{day}h",
                seed=day + 1,
            )
            for day in range(count)
        ]
        cases = {
            "summary of one": command(RUNCHART, "summary", paths[-1]),
            f"trend of {count}": command(RUNCHART, "trend", folder),
        }
        return [
            [name, f"{wall_s(runs):.2f}", f"{cpu_s(runs):.2f}", f"{peak_mb(runs):.0f}"]
            for name, runs in paired(cases, rounds=3, warm_up=False).items()
        ]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seeded", type=int, default=200, help="made-up series of each kind")
    parser.add_argument("--real", type=int, default=20, help="recorded series of each kind")
    parser.add_argument("--runs", type=int, default=1000, help="recordings to time it on")
    parser.add_argument("--seed", type=int, default=1)
    options = parser.parse_args()
    header = ["Figure", "Noise", "Placed within one run", "And no other", "Steady with a change"]
    print(machine(), end="\n\n")
    if options.seeded:
        print_table(header, seeded(options.seeded, options.seed), "Seeded build logs")
    if options.real:
        print_table(header, real(options.real, options.seed), "Recordings of four gzip commands")
    if options.runs:
        print_table(["Case", "Wall s", "CPU s", "Peak MB"], cost(options.runs))


if __name__ == "__main__":
    main()
