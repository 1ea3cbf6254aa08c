#!/usr/bin/env python3
"""What the default tier sees and costs for an ordinary user without perf events.

Each row runs the same work bare, under `passive`, under `ptrace` and under strace. `ptrace` sees
every process, so it gives the count that the others are held to. `passive_old` is `passive` with
PIDFD_GET_INFO refused, as before Linux 6.15. Started by root, it runs as the user `nobody`.
Without arguments it takes about six minutes. The configure row needs autoconf.
"""

from __future__ import annotations

import argparse
import os
import subprocess
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from statistics import mean, median
from typing import Any

from harness import (
    Cost,
    machine,
    measure,
    paired,
    print_table,
    program,
    ratio,
    scratch,
    spread,
    wall_s,
)
from recorders import BARE, PEERS, Recorder, core_share, holding, summary, tier
from recording import build_work, pingpong_work, stress, verdict

NOBODY = 65534
HEADERS = """arpa/inet dirent dlfcn fcntl fenv float limits locale malloc netdb netinet/in poll
pthread sched signal sys/epoll sys/event sys/ioctl sys/mman sys/socket sys/time termios wchar"""
FUNCTIONS = """alarm clock_gettime dup2 fdatasync ftruncate getcwd gethostname kqueue localtime_r
memmove mkdir mkostemp pipe2 pledge poll realpath select setenv socket strdup strlcpy strtol"""


def refusing(recorder: Recorder, *calls: str) -> Recorder:
    """The bare command gets the filter too, since a filter has a cost of its own."""
    deny = [program("deny"), "perf_event_open", *calls, "--"]
    return replace(recorder, wrap=lambda out, work: [*deny, *recorder.wrap(out, work)])


def every_recorder() -> list[Recorder]:
    return [
        refusing(tier("passive")),
        refusing(replace(tier("passive"), name="passive_old"), "PIDFD_GET_INFO"),
        refusing(tier("ptrace")),
        *(refusing(peer) for peer in PEERS if peer.name == "strace"),
        refusing(tier("poll")),
    ]


@dataclass(frozen=True)
class Plan:
    recorders: list[Recorder]
    rounds: int | None
    folder: Path


@dataclass(frozen=True)
class Trial:
    cost: Cost
    seen: int | None
    result: dict[str, Any] | None  # of `summary --json --tasks`


def try_once(plan: Plan, recorder: Recorder, work: Sequence[str]) -> Trial:
    out = plan.folder / "recorded"
    out.unlink(missing_ok=True)
    cost = measure(*recorder.wrap(out, work), cwd=plan.folder)
    if recorder.name in ("bare", "strace"):
        return Trial(cost, recorder.seen(out), None)
    result = summary(out, "--tasks")
    return Trial(cost, result["task_count"], result)


def percentages(result: dict[str, Any]) -> list[float]:
    """Of CPU: the tasks', and with short children. Of tasks: with arguments, with a status."""
    tasks, attributed_s = result["tasks"], result["attributed_cpu_s"]
    return [
        100 * attributed_s / result["cpu_s"],
        100 * (attributed_s + (result["short_children_cpu_s"] or 0)) / result["cpu_s"],
        100 * mean(task["argv"] is not None for task in tasks),
        100 * mean(task["exit_code"] is not None or task["signal"] is not None for task in tasks),
    ]


def compare(plan: Plan, title: str, work: Sequence[str], rounds: int, targets: str) -> None:
    cases = {r.name: partial(try_once, plan, r, work) for r in [refusing(BARE), *plan.recorders]}
    trials = paired(cases, plan.rounds or rounds, warm_up=False)
    bare = [trial.cost for trial in trials.pop("bare")]
    exact = trials.get("ptrace") or [try_once(plan, tier("ptrace"), work)]
    count = median(trial.seen or 0 for trial in exact)
    rows = []
    for name, own in trials.items():
        seen = spread(100 * (trial.seen or 0) / count for trial in own)
        results = [trial.result for trial in own if trial.result]
        shares = [f"{median(column):.1f}" for column in zip(*map(percentages, results))]
        busy = [100 * result["recorder_cpu_s"] / result["duration_s"] for result in results]
        figures = [*shares, f"{median(busy):.1f}"] if results else ["-"] * 5
        wall = ratio([trial.cost for trial in own], bare)
        cpu = median(trial.cost.cpu_s / base.cpu_s for trial, base in zip(own, bare))
        rows.append([name, f"{wall:.2f}", f"{cpu:.2f}", f"{seen:.1f}", *figures])
    header = ["Recorder", "Wall / bare", "CPU / bare", "% seen", "% CPU attributed", "% CPU placed"]
    header += ["% with arguments", "% with status", "Own % of a core"]
    title += f": {count:.0f} processes, {wall_s(bare):.2f} s bare, {len(bare)} rounds"
    print_table(header, rows, f"{title}. Targets: {targets}")


def build(plan: Plan) -> None:
    compare(plan, *build_work(plan.folder), 3, "1.03, 99% seen, 98% attributed")


def configure(plan: Plan) -> None:
    """What autoconf makes of the checks of a small C project."""
    headers = " ".join(f"{name}.h" for name in HEADERS.split())
    (plan.folder / "configure.ac").write_text(
        "AC_INIT([project], [1])\nAC_PROG_CC\nAC_PROG_SED\nAC_PROG_AWK\nAC_PROG_EGREP\n"
        "AC_CONFIG_HEADERS([config.h])\n"
        f"AC_C_BIGENDIAN\nAC_CHECK_SIZEOF([long])\nAC_CHECK_HEADERS([{headers}])\n"
        f"AC_CHECK_FUNCS([{' '.join(FUNCTIONS.split())}])\nAC_CONFIG_FILES([Makefile])\nAC_OUTPUT\n"
    )
    (plan.folder / "Makefile.in").write_text("CC = @CC@\nDEFS = @DEFS@\n")
    subprocess.run(["autoreconf"], cwd=plan.folder, check=True)
    compare(plan, "A configure script", ["./configure"], 5, "1.08, 95% seen, 85% attributed")


def storm(plan: Plan) -> None:
    compare(plan, "A storm of short processes", stress("storm", 5000), 3, "1.15, 90% seen")


def pingpong(plan: Plan) -> None:
    compare(plan, "A pipe ping-pong", pingpong_work(300_000), 5, "1.03")


def churn(plan: Plan) -> None:
    compare(plan, "Thread churn", stress("churn", 20_000), 5, "1.15")


def steady(plan: Plan, title: str, work: Sequence[str], limit: float) -> None:
    rows = []
    for recorder in plan.recorders:
        if recorder.name in ("passive_old", "strace"):
            continue
        with holding(recorder.wrap(plan.folder / recorder.name, work)) as child:
            time.sleep(2)
            shares = [core_share(child.pid, 2) for _ in range(plan.rounds or 3)]
        target = verdict(mean(shares), limit if recorder.name == "passive" else None)
        rows.append([recorder.name, f"{spread(shares):.2f}", f"{mean(shares):.2f}", target])
    print_table(["Recorder", "% of a core", "Mean", "Target"], rows, title)


def idle(plan: Plan) -> None:
    steady(plan, "One idle process", stress("sleepers", 0), 0.5)


def sleepers(plan: Plan) -> None:
    steady(plan, "1,000 sleeping processes", stress("sleepers", 1000), 1)


def resident(plan: Plan) -> None:
    steady(plan, "One process with 8,000 MB resident", stress("resident", 8000), 2)


ROWS: dict[str, Callable[[Plan], None]] = {
    row.__name__: row
    for row in (build, configure, storm, pingpong, churn, idle, sleepers, resident)
}


def main() -> None:
    everyone = ",".join(recorder.name for recorder in every_recorder())
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("rows", nargs="*", metavar="ROW", help=", ".join(ROWS))
    parser.add_argument("--rounds", type=int, help="for every row, in place of its own 3 or 5")
    parser.add_argument("--only", default=everyone.removesuffix(",poll"), help=f"of {everyone}")
    arguments = parser.parse_args()
    if unknown := set(arguments.rows) - set(ROWS):
        parser.error(f"no such row: {', '.join(sorted(unknown))}")
    recorders = [r for r in every_recorder() if r.name in arguments.only.split(",")]
    if os.geteuid() == 0:
        os.setgroups([])
        os.setgid(NOBODY)
        os.setuid(NOBODY)
    os.environ["CCACHE_DISABLE"] = "1"
    print(f"{machine()}, user {os.getuid()}; medians, with quartiles\n")
    for row in arguments.rows or ROWS:
        with scratch() as folder:
            ROWS[row](Plan(recorders, arguments.rounds, folder))


if __name__ == "__main__":
    main()
