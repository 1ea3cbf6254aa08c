#!/usr/bin/env python3
"""Whether ten times as many ranks, GPUs, phases or other things cost more than ten times as much.

It compares CPU times, which a busy machine changes little, and exits with 1 if one grows too fast.
"""

from __future__ import annotations

import argparse
import subprocess
from collections.abc import Callable, Iterator
from pathlib import Path

import import_inputs as inputs
from harness import RUNCHART, command, cpu_s, machine, paired, print_table, program, scratch

MOST_GROWTH = 20  # sorting and cache misses add to the ten
Writer = Callable[[Path, int], None]


def crowded(kind: str) -> Writer:
    def write(path: Path, count: int) -> None:
        with path.open("wb") as file:
            subprocess.run([program("crowded_run"), kind, str(count)], stdout=file, check=True)

    return write


def traced_threads(count: int) -> Iterator[str]:
    yield "["
    for n in range(count):
        place = f'"pid": {n // 16}, "tid": {n}, "ts": {10 * n}'
        yield f'{{"ph": "X", "name": "work {n}", {place}, "dur": 25}},\n'
    yield "{}]"


def traced_steps(count: int) -> Iterator[str]:
    return inputs.rank_trace(0, steps=count, kernels=10)


# Each with the smaller count.
THINGS: dict[str, tuple[Writer, int]] = {
    "ranks": (inputs.write_ranks, 32),
    "traced-threads": (inputs.text_writer(traced_threads), 3000),
    "traced-steps": (inputs.text_writer(traced_steps), 300),
    "gpus": (crowded("gpus"), 200),
    "threads": (crowded("threads"), 1000),
    "pipes": (crowded("pipes"), 1000),
    **{
        kind: (crowded(kind), 3000)
        for kind in ("phases", "marks", "gaps", "waits", "python-lines", "edges", "generations")
    },
}

VIEWS: dict[str, Callable[[Path], list[object]]] = {
    "summary": lambda run: ["summary", run],
    "page": lambda run: ["report", run, "-o", f"{run}.html"],
    "picture": lambda run: ["report", run, "-o", f"{run}.svg"],
    "export": lambda run: ["export", run, "--as", "chrome", "-o", f"{run}.json"],
    "sql": lambda run: ["sql", run, "select count(*) from tasks"],
    "compare": lambda run: ["compare", run, run],
}


def measure_view(view: str, folder: Path, rounds: int) -> tuple[float, float]:
    """The CPU seconds of the larger input, and their ratio to the smaller one's."""
    cases = {size: command(RUNCHART, *VIEWS[view](folder / size)) for size in ("small", "large")}
    small, large = (cpu_s(runs).median for runs in paired(cases, rounds, warm_up=False).values())
    return large, large / small


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("things", nargs="*", metavar="THING", help=", ".join(THINGS))
    parser.add_argument("--views", default=",".join(VIEWS))
    parser.add_argument("--rounds", type=int, default=3)
    args = parser.parse_args()
    views = args.views.split(",")
    if unknown := (set(args.things) - set(THINGS)) | (set(views) - set(VIEWS)):
        parser.error(f"no such thing or view: {', '.join(sorted(unknown))}")
    rows, worst = [], 0.0
    for name in args.things or THINGS:
        write, count = THINGS[name]
        with scratch() as folder:
            write(folder / "small", count)
            write(folder / "large", 10 * count)
            costs = [measure_view(view, folder, args.rounds) for view in views]
        worst = max(worst, *(growth for _, growth in costs))
        rows.append([f"{10 * count:,} {name}", *(f"{s:.2f} s, x{x:.1f}" for s, x in costs)])
    title = f"CPU time, and against a tenth of the input; {args.rounds} rounds, {machine()}"
    print_table(["Input", *views], rows, title)
    return 0 if worst <= MOST_GROWTH else 1


if __name__ == "__main__":
    raise SystemExit(main())
