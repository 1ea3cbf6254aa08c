#!/usr/bin/env python3
"""What recording costs: each capture tier and each peer on the same work, against the targets.

Without arguments it runs every row, which takes about forty minutes. Run it as root for `bpf`.
"""

from __future__ import annotations

import argparse
import math
import os
import sys
import time
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import cycle, islice
from pathlib import Path
from statistics import mean

from harness import (
    MB,
    ROOT,
    Cost,
    machine,
    measure,
    paired,
    peak_mb,
    print_table,
    program,
    ratio,
    scratch,
    spread,
    wall_s,
)
from recorders import (
    BARE,
    PEERS,
    TIERS,
    Recorder,
    available,
    core_share,
    holding,
    own_memory_bytes,
    own_pid,
    summary,
)


@dataclass(frozen=True)
class Plan:
    recorders: list[Recorder]
    rounds: int
    folder: Path

    def output(self, recorder: Recorder) -> Path:
        return self.folder / f"{recorder.name}.out"


def every_tier(limit: float) -> dict[str, float]:
    return dict.fromkeys(TIERS, limit)


def verdict(value: float, limit: float | None) -> str:
    return "" if limit is None else f"{limit:g}: {'met' if value <= limit else 'MISSED'}"


def stress(mode: str, count: int) -> list[str]:
    return [program("stress"), mode, str(count)]


def time_all(plan: Plan, work: Sequence[str], rounds: int) -> dict[str, list[Cost]]:
    def run(recorder: Recorder) -> Cost:
        for old in plan.folder.glob(f"{recorder.name}.*"):
            old.unlink()
        return measure(*recorder.wrap(plan.output(recorder), work))

    cases = {recorder.name: partial(run, recorder) for recorder in [BARE, *plan.recorders]}
    return paired(cases, rounds, warm_up=False)


def slowdown(plan: Plan, title: str, work: Sequence[str], limits: Mapping[str, float]) -> None:
    runs = time_all(plan, work, plan.rounds)
    rows = []
    for recorder in plan.recorders:
        own, bare = runs[recorder.name], runs["bare"]
        wall = ratio(own, bare)
        cpu = spread(run.cpu_s / base.cpu_s for run, base in zip(own, bare))
        seen = recorder.seen(plan.output(recorder))
        target = verdict(wall.median, limits.get(recorder.name))
        rows.append([recorder.name, f"{wall:.2f}", f"{cpu:.2f}", seen, target])
    title += f": {wall_s(runs['bare']):.2f} s bare"
    print_table(["Recorder", "Wall / bare", "CPU / bare", "Processes seen", "Target"], rows, title)


def write_makefile(path: Path, sources: Iterable[Path]) -> None:
    compiler = f"cc -O2 -g -D_GNU_SOURCE -I'{ROOT}/src' -c"
    rules = [f"all: {n}\n{n}:\n\t{compiler} '{c}' -o {n}.o\n" for n, c in enumerate(sources)]
    path.write_text("".join(rules))


def own_sources() -> list[Path]:
    layers = ("base", "model", "store", "analyze")
    return sorted(path for layer in layers for path in (ROOT / "src" / layer).rglob("*.c"))


def build_work(folder: Path) -> tuple[str, list[str]]:
    """A title and a command: runchart's own portable sources, as many as fill ten seconds."""
    cpus = os.cpu_count() or 1
    work, sample = ["make", "-s", f"-j{cpus}", "-C", str(folder)], own_sources()[::8]
    os.environ["CCACHE_DISABLE"] = "1"
    write_makefile(folder / "Makefile", sample)
    count = math.ceil(len(sample) * 11 * cpus / measure(*work).cpu_s)
    write_makefile(folder / "Makefile", islice(cycle(sample), count))
    return f"A parallel build of {count} files", work


def build(plan: Plan) -> None:
    slowdown(plan, *build_work(plan.folder), every_tier(1.05))


def storm(plan: Plan) -> None:
    limits = {"bpf": 1.15, "ptrace": 1.5}
    slowdown(plan, "A storm of 5,000 short processes", stress("storm", 5000), limits)


def spin(plan: Plan) -> None:
    slowdown(plan, "A CPU-bound program", stress("spin", 3000), every_tier(1.02))


def pingpong_work(count: int) -> list[str]:
    """On one CPU: left to the scheduler, it flips between two speeds that differ severalfold."""
    return ["taskset", "-c", str(min(os.sched_getaffinity(0))), *stress("pingpong", count)]


def pingpong(plan: Plan) -> None:
    slowdown(plan, "A pipe ping-pong", pingpong_work(1_000_000), every_tier(1.10))


def churn(plan: Plan) -> None:
    slowdown(plan, "Thread churn", stress("churn", 40_000), every_tier(1.5))


def steady(plan: Plan, title: str, work: Sequence[str], limit: float) -> None:
    """The recorder's own CPU once the work is ready. The mean judges, as some costs come seldom."""
    rows = []
    for recorder in plan.recorders:
        with holding(recorder.wrap(plan.output(recorder), work)) as child:
            pid = own_pid(recorder, child.pid)
            time.sleep(1)
            shares = [core_share(pid, 4) for _ in range(plan.rounds)]
            memory = f"{own_memory_bytes(pid, 'VmRSS') / MB:.1f}"
        ours = recorder.name in TIERS
        peak = f"{summary(plan.output(recorder))['peak_memory_bytes'] / MB:.0f}" if ours else None
        target = verdict(mean(shares), limit if ours else None)
        rows.append(
            [recorder.name, f"{spread(shares):.2f}", f"{mean(shares):.2f}", memory, peak, target]
        )
    header = ["Recorder", "% of a core", "Mean", "Own MB", "Tree's peak MB", "Target"]
    print_table(header, rows, title)


def sleepers(plan: Plan) -> None:
    steady(plan, "1,000 sleeping processes", stress("sleepers", 1000), 1.5)


def resident(plan: Plan) -> None:
    steady(plan, "One process with 8,000 MB resident", stress("resident", 8000), 2)


MOSTLY_IDLE = """
import os, random, sys, time
for _ in range(99):
    if os.fork() == 0:
        while os.getppid() == int(os.environ["LEADER"]):
            time.sleep(random.uniform(0.5, 1.5))
            sum(range(20000))
        os._exit(0)
print("ready", flush=True)
sys.stdin.read()
"""


def day(plan: Plan) -> None:
    """The file's growth over two minutes, scaled to a day."""
    recorder = plan.recorders[0]
    work = ["sh", "-c", 'LEADER=$$ exec "$0" -c "$1"', sys.executable, MOSTLY_IDLE]
    with holding(recorder.wrap(plan.output(recorder), work)):
        time.sleep(3)
        (path,) = plan.folder.iterdir()
        before = path.stat().st_size
        time.sleep(120)
        size = (path.stat().st_size - before) * 720 / MB
    title = "100 processes that each wake once a second"
    print_table(
        ["Recorder", "MB a day", "Target"],
        [[recorder.name, f"{size:.1f}", verdict(size, 50)]],
        title,
    )


def start(plan: Plan) -> None:
    runs = time_all(plan, ["true"], 8 * plan.rounds)
    rows = []
    for name, costs in runs.items():
        if name != "bare":
            added = spread(1000 * (a.wall_s - b.wall_s) for a, b in zip(costs, runs["bare"]))
            target = verdict(added.median, 20 if name == "ptrace" else None)
            rows.append([name, f"{added:.1f}", f"{peak_mb(costs):.1f}", target])
    print_table(["Recorder", "Added ms", "Peak MB", "Target"], rows, "Recording `true`")


ROWS: dict[str, Callable[[Plan], None]] = {
    row.__name__: row
    for row in (build, storm, spin, pingpong, churn, sleepers, resident, day, start)
}


def main() -> None:
    everyone = ",".join([*TIERS, *(peer.name for peer in PEERS)])
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("rows", nargs="*", metavar="ROW", help=", ".join(ROWS))
    parser.add_argument("--rounds", type=int, default=5)
    parser.add_argument("--only", default=everyone, help=f"some of {everyone}")
    arguments = parser.parse_args()
    if unknown := set(arguments.rows) - set(ROWS):
        parser.error(f"no such row: {', '.join(sorted(unknown))}")
    recorders = available(arguments.only.split(","))
    print(f"{machine()}; medians of {arguments.rounds} rounds, with quartiles\n")
    for row in arguments.rows or ROWS:
        with scratch() as folder:
            ROWS[row](Plan(recorders, arguments.rounds, folder))


if __name__ == "__main__":
    main()
