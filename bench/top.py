#!/usr/bin/env python3
"""What `runchart top` costs while it follows a growing recording, in percent of a core.

usage: bench/top.py [SECONDS-A-ROUND [ROUNDS]]

Each view runs in a pseudo-terminal of 120 by 40. All of them run at once, so that each round's
figures are paired. The first reading of the file is timed apart, and then left out.
"""

from __future__ import annotations

import fcntl
import os
import pty
import select
import signal
import struct
import subprocess
import sys
import termios
import time
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field
from pathlib import Path

from harness import MB, RUNCHART, machine, print_table, program, scratch, spread

SPARE_S = 120  # for which the recordings go on beyond the rounds
MINUTE, DAY = "1,000 processes, after a minute", "1,000 processes, after a day"
SLEEPERS = "for i in $(seq 999); do sleep 3600 & done; echo live; wait"


@dataclass
class View:
    process: subprocess.Popen[bytes]
    terminal: int
    output: bytes = b""
    opening_s: float = 0
    frames_pct: list[float] = field(default_factory=list)
    findings_pct: list[float] = field(default_factory=list)

    def own_cpu_s(self) -> float:
        threads = Path(f"/proc/{self.process.pid}/task").glob("*/schedstat")
        return sum(int(thread.read_text().split()[0]) for thread in threads) / 1e9

    def findings_cpu_s(self) -> float:
        """They are worked out in child processes."""
        fields = Path(f"/proc/{self.process.pid}/stat").read_text().rpartition(")")[2].split()
        return (int(fields[13]) + int(fields[14])) / os.sysconf("SC_CLK_TCK")

    def memory_mb(self) -> float:
        pages = int(Path(f"/proc/{self.process.pid}/statm").read_text().split()[1])
        return pages * os.sysconf("SC_PAGE_SIZE") / MB


@contextmanager
def started(argv: Sequence[object], stdout: int, stdin: int) -> Iterator[subprocess.Popen[bytes]]:
    with subprocess.Popen(
        [str(word) for word in argv],
        stdin=stdin,
        stdout=stdout,
        env={**os.environ, "TERM": "xterm-256color"},
        start_new_session=True,
    ) as process:
        try:
            yield process
        finally:
            os.killpg(process.pid, signal.SIGKILL)


def writers(live_s: int) -> dict[str, list[object]]:
    """Commands that take a file's name, and print a line once they write it at a run's own pace."""

    def made_up(age_s: int, jobs: int, sleepers: int, processes_a_second: int) -> list[object]:
        span_s = age_s + live_s
        return [
            program("generate_run"),
            *(f"--span={span_s}s", f"--live={live_s}s", f"--jobs={jobs}"),
            *(f"--sleepers={sleepers}", f"--processes={span_s * processes_a_second}"),
        ]

    record = '"$0" record -q -o "$2" -- sh -c "$1" & wait'
    return {
        DAY: made_up(86400, jobs=8, sleepers=983, processes_a_second=2),
        MINUTE: made_up(60, jobs=8, sleepers=983, processes_a_second=2),
        "1,001 processes, 500 of them busy": made_up(60, 500, sleepers=0, processes_a_second=50),
        "1,000 real processes, asleep": ["sh", "-c", record, RUNCHART, SLEEPERS],
    }


def open_view(stack: ExitStack, writer: Sequence[object], path: Path) -> View:
    source = stack.enter_context(started([*writer, path], subprocess.PIPE, subprocess.DEVNULL))
    if not source.stdout or not source.stdout.readline():
        sys.exit(f"{writer[0]} failed")
    time.sleep(2)
    terminal, inside = pty.openpty()
    fcntl.ioctl(terminal, termios.TIOCSWINSZ, struct.pack("HHHH", 40, 120, 0, 0))
    view = View(stack.enter_context(started([RUNCHART, "top", path], inside, inside)), terminal)
    os.close(inside)
    while b"critical path" not in view.output and b"Cause" not in view.output:
        watch([view], 0.1)
    view.opening_s = view.own_cpu_s() + view.findings_cpu_s()
    return view


def watch(views: Sequence[View], seconds: float) -> None:
    end = time.monotonic() + seconds
    while (left := end - time.monotonic()) > 0:
        ready = select.select([view.terminal for view in views], [], [], left)[0]
        for view in views:
            if view.terminal in ready:
                view.output += os.read(view.terminal, 1 << 16)


def measure_round(views: Sequence[View], seconds: int) -> None:
    before = [(view.own_cpu_s(), view.findings_cpu_s(), len(view.output)) for view in views]
    watch(views, seconds)
    for view, (own_s, findings_s, drawn) in zip(views, before):
        if len(view.output) == drawn:
            sys.exit("a view has stopped")
        view.frames_pct.append(100 * (view.own_cpu_s() - own_s) / seconds)
        view.findings_pct.append(100 * (view.findings_cpu_s() - findings_s) / seconds)


def main(seconds: int = 10, rounds: int = 5) -> None:
    with scratch() as folder, ExitStack() as stack:
        views = {
            name: open_view(stack, writer, folder / f"{index}.runchart")
            for index, (name, writer) in enumerate(writers(seconds * rounds + SPARE_S).items())
        }
        watch(list(views.values()), 2)
        for _ in range(rounds):
            measure_round(list(views.values()), seconds)
        print_table(
            ["Recording", "Frames, %", "Findings, % (mean)", "Opening, CPU s", "Memory, MB"],
            (
                [
                    name,
                    f"{spread(view.frames_pct):.2f}",
                    f"{sum(view.findings_pct) / rounds:.2f}",
                    f"{view.opening_s:.2f}",
                    f"{view.memory_mb():.0f}",
                ]
                for name, view in views.items()
            ),
            f"{rounds} rounds of {seconds} s; {machine()}",
        )
    pairs = zip(views[DAY].frames_pct, views[MINUTE].frames_pct)
    print(f"A day against a minute: {spread(day / minute for day, minute in pairs):.2f}")


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
