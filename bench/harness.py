"""What the benchmarks share: paired, shuffled runs, medians with their spread, and tables.

runs = paired({"bare": command("make"), "recorded": command(RUNCHART, "--", "make")})
print_table(["Case", "Ratio"], [["recorded", ratio(runs["recorded"], runs["bare"])]])
"""

from __future__ import annotations

import os
import platform
import random
import resource  # noqa: F401  os.wait4 loads it late, when a benchmark may have changed its user
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TypeVar

ROOT = Path(__file__).resolve().parents[1]
BUILD = Path(os.environ.get("RUNCHART_BUILD", ROOT / "build")).resolve()
RUNCHART = str(BUILD / "runchart")
MB = 1e6

Result = TypeVar("Result")


@dataclass(frozen=True)
class Cost:
    """What one run of a command took, with the children that it waited for."""

    wall_s: float
    cpu_s: float
    peak_bytes: int  # of its largest process
    stdout: bytes


@dataclass(frozen=True)
class Spread:
    """A median and its quartiles. `f"{spread:.2f}"` gives "1.04 (1.02-1.07)"."""

    median: float
    low: float
    high: float

    def __format__(self, spec: str) -> str:
        spec = spec or ".3f"
        return f"{self.median:{spec}} ({self.low:{spec}}-{self.high:{spec}})"


def program(name: str) -> str:
    """The path of something built from tests/programs or tests/tools."""
    path = BUILD / "tests" / name
    if not path.exists():
        sys.exit(f"{path} is missing: build with -DRUNCHART_TESTS=ON")
    return str(path)


def measure(*argv: object, status: int | None = 0, **options: Any) -> Cost:
    """Runs a command, and exits with its messages if its status is not the one expected."""
    # A child of this process would inherit its high-water mark; a child of GNU time does not.
    launcher = shutil.which("time") or sys.exit("GNU time is missing: install the package `time`")
    words = [str(word) for word in argv]
    options.setdefault("stdin", subprocess.DEVNULL)
    with scratch() as folder, open(folder / "out", "wb") as out, open(folder / "err", "wb") as err:
        options.setdefault("stdout", out)
        started = time.perf_counter()
        child = subprocess.Popen(
            [launcher, "-f", "%M", "-o", folder / "peak", *words], stderr=err, **options
        )
        _, wait_status, usage = os.wait4(child.pid, 0)
        wall_s = time.perf_counter() - started
        child.returncode = os.waitstatus_to_exitcode(wait_status)
        if status is not None and child.returncode != status:
            messages = (folder / "err").read_text(errors="replace")[-2000:]
            sys.exit(f"{' '.join(words)} ended with status {child.returncode}\n{messages}")
        return Cost(
            wall_s=wall_s,
            cpu_s=usage.ru_utime + usage.ru_stime,
            peak_bytes=int((folder / "peak").read_text().split()[-1]) * 1024,
            stdout=(folder / "out").read_bytes(),
        )


def command(*argv: object, **options: Any) -> Callable[[], Cost]:
    """A case for `paired` that measures one command."""
    return lambda: measure(*argv, **options)


def paired(
    cases: Mapping[str, Callable[[], Result]], rounds: int = 5, warm_up: bool = True
) -> dict[str, list[Result]]:
    """Runs every case once a round, in a new order each round, so that drift hits all alike."""
    shuffler = random.Random(rounds)
    results: dict[str, list[Result]] = {name: [] for name in cases}
    if warm_up:
        for case in cases.values():
            case()
    for _ in range(rounds):
        for name in shuffler.sample(list(cases), len(cases)):
            results[name].append(cases[name]())
    return results


def spread(values: Iterable[float]) -> Spread:
    data = list(values)
    if len(data) == 1:
        return Spread(data[0], data[0], data[0])
    low, median, high = statistics.quantiles(data, n=4, method="inclusive")
    return Spread(median, low, high)


def wall_s(runs: Iterable[Cost]) -> Spread:
    return spread(run.wall_s for run in runs)


def cpu_s(runs: Iterable[Cost]) -> Spread:
    return spread(run.cpu_s for run in runs)


def peak_mb(runs: Iterable[Cost]) -> float:
    return max(run.peak_bytes for run in runs) / MB


def ratio(runs: Sequence[Cost], baseline: Sequence[Cost]) -> Spread:
    """Each run's wall time over that of the baseline in the same round."""
    return spread(run.wall_s / base.wall_s for run, base in zip(runs, baseline))


@contextmanager
def scratch() -> Iterator[Path]:
    with tempfile.TemporaryDirectory(prefix="runchart-bench-") as folder:
        yield Path(folder)


def generate_run(path: Path, **settings: object) -> Path:
    """Writes a made-up recording; `processes=1000` is `--processes 1000` of generate_run.c."""
    flags = [f"--{name.replace('_', '-')}={value}" for name, value in settings.items()]
    subprocess.run([program("generate_run"), *flags, path], check=True)
    return path


def machine() -> str:
    return f"{os.cpu_count()} CPUs, {platform.machine()}, {platform.system()} {platform.release()}"


def print_table(header: Sequence[str], rows: Iterable[Sequence[object]], title: str = "") -> None:
    """Prints a Markdown table with aligned columns. A cell of None is unknown."""
    cells = [list(header)] + [["-" if cell is None else f"{cell}" for cell in row] for row in rows]
    widths = [max(len(row[column]) for row in cells) for column in range(len(header))]
    cells.insert(1, ["-" * width for width in widths])
    if title:
        print(f"{title}\n")
    for row in cells:
        print("| " + " | ".join(cell.ljust(width) for cell, width in zip(row, widths)) + " |")
    print(flush=True)
