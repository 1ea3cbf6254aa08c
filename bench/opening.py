#!/usr/bin/env python3
"""How fast large runs open, each beside its baseline in the same rounds.

The recordings need --baseline, which is another build of runchart.
"""

from __future__ import annotations

import argparse
import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import import_inputs as inputs
from harness import (
    RUNCHART,
    command,
    generate_run,
    machine,
    paired,
    peak_mb,
    print_table,
    ratio,
    scratch,
    wall_s,
)

JSON_LOAD = "import json, os, sys; trace = json.load(open(sys.argv[1])); os._exit(0)"

INPUTS: dict[str, Callable[[Path], object]] = {
    "million.runchart": partial(generate_run, processes=1_000_000),
    "week.runchart": partial(generate_run, span="168h"),
    # Both take 200 MB.
    "kernels.json": lambda path: inputs.text_writer(inputs.kernel_trace)(path, 900_000),
    "pytorch.json": lambda path: inputs.text_writer(inputs.pytorch_trace)(path, 490_000),
    "64-ranks": partial(inputs.write_ranks, count=64),
    "640-ranks": partial(inputs.write_ranks, count=640),
}


@dataclass(frozen=True)
class Row:
    """Two commands to compare. A word that names one of INPUTS stands for that input."""

    name: str
    words: Sequence[str]
    baseline_name: str
    baseline_words: Sequence[str]


def load_only(name: str) -> list[str]:
    """The floor under every view: a query of no table reads the input, and analyses nothing."""
    return [RUNCHART, "sql", name, "select 1"]


def all_rows(baseline: str | None) -> Iterator[Row]:
    for view, words in (("summary", ["summary"]), ("report", ["report", "-o", "page.html"])):
        for run in ("million", "week") if baseline else ():
            rest = [*words, f"{run}.runchart"]
            yield Row(f"{run}-{view}", [RUNCHART, *rest], "--baseline", [str(baseline), *rest])
        ranks = [RUNCHART, *words]
        yield Row(f"ranks-{view}", [*ranks, "640-ranks"], "64 ranks", [*ranks, "64-ranks"])
    whole = [RUNCHART, "summary", "week.runchart"]
    yield Row("minute", [*whole, "--from", "100h", "--to", "6001m"], "the whole week", whole)
    for trace in ("kernels", "pytorch"):
        peer = [sys.executable, "-c", JSON_LOAD, f"{trace}.json"]
        yield Row(f"trace-{trace}", [RUNCHART, "summary", f"{trace}.json"], "json.load", peer)
        yield Row(f"floor-{trace}", load_only(f"{trace}.json"), "json.load", peer)
    for run in ("million", "week") if baseline else ():
        older = [str(baseline), "summary", f"{run}.runchart"]
        yield Row(f"floor-{run}", load_only(f"{run}.runchart"), "--baseline summary", older)


def measure_row(row: Row, folder: Path, rounds: int) -> list[str]:
    for name in {*row.words, *row.baseline_words} & set(INPUTS):
        if not (folder / name).exists():
            INPUTS[name](folder / name)
    cases = {"this": row.words, "baseline": row.baseline_words}
    commands = {name: command(*words, cwd=folder) for name, words in cases.items()}
    this, baseline = paired(commands, rounds, warm_up=False).values()
    return [
        row.name,
        f"{wall_s(this).median:.2f} s, {peak_mb(this):.0f} MB",
        f"{row.baseline_name}: {wall_s(baseline).median:.2f} s, {peak_mb(baseline):.0f} MB",
        f"{ratio(this, baseline):.3f}",
        f"{peak_mb(this) / peak_mb(baseline):.3f}",
    ]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("only", nargs="*", metavar="WORD", help="the rows with this in their name")
    parser.add_argument("--baseline", type=lambda path: str(Path(path).resolve()))
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--keep", type=Path, help="a folder that keeps the inputs between runs")
    args = parser.parse_args()
    with ExitStack() as stack:
        folder = args.keep or stack.enter_context(scratch())
        folder.mkdir(exist_ok=True)
        rows = [
            measure_row(row, folder, args.rounds)
            for row in all_rows(args.baseline)
            if any(word in row.name for word in args.only or [""])
        ]
    header = ["Work", "This build", "Baseline", "Share of its time", "Share of its memory"]
    print_table(header, rows, f"Medians of {args.rounds} rounds, on {machine()}")


if __name__ == "__main__":
    main()
