"""Programs for python_lines.py to sample: python_workloads.py NAME [SECONDS].

Without SECONDS, it writes a line once it is at work, and goes on for ever. Otherwise it forks a
twin and prints its pid. After a line of input, both work on one core for that long, so that they
meet the same noise. It then prints the twin's time for a round over its own.
"""

from __future__ import annotations

import ast
import copy
import difflib
import os
import sys
import time
from collections.abc import Callable
from pathlib import Path

SOURCE = Path(__file__).read_text()
TREE = ast.parse(SOURCE)


def loops() -> None:
    sum(range(30_000))
    total = 0
    for number in range(10_000):
        total += number * number
    sorted(range(20_000), reverse=True)


def library() -> None:
    copy.deepcopy(TREE.body[-3])
    ast.dump(TREE)
    difflib.SequenceMatcher(None, SOURCE[:400], SOURCE[50:450]).ratio()


def leaf(number: int) -> int:
    return number + 1


def twig(number: int) -> int:
    return leaf(number) + leaf(number)


def branch(number: int) -> int:
    number = twig(number)
    return number * 3 % 7 + leaf(number)


def calls(depth: int = 30) -> None:
    if depth > 0:
        calls(depth - 1)
        return
    for number in range(2000):
        branch(number)
        twig(number)


def seconds_a_round(work: Callable[[], None], seconds: float) -> float:
    """Time in which it was stopped counts, and time in the queue for the core does not."""

    def own_s() -> float:
        return time.perf_counter() - int(Path("/proc/self/schedstat").read_text().split()[1]) / 1e9

    began, end, rounds = own_s(), time.perf_counter() + seconds, 0
    while time.perf_counter() < end:
        work()
        rounds += 1
    return (own_s() - began) / rounds


def race_a_twin(work: Callable[[], None], seconds: float) -> None:
    os.sched_setaffinity(0, [max(os.sched_getaffinity(0))])
    start, result = os.pipe(), os.pipe()
    twin = os.fork()
    if twin == 0:
        os.read(start[0], 1)
        os.write(result[1], b"%.9f" % seconds_a_round(work, seconds))
        os._exit(0)
    print(twin, flush=True)
    input()
    os.write(start[1], b"x")
    own_s = seconds_a_round(work, seconds)
    print(float(os.read(result[0], 99)) / own_s)
    os.wait()


def main() -> None:
    workloads: dict[str, Callable[[], None]] = {"loops": loops, "library": library, "calls": calls}
    work = workloads[sys.argv[1]]
    if len(sys.argv) > 2:
        race_a_twin(work, float(sys.argv[2]))
        return
    print(flush=True)
    while True:
        work()


if __name__ == "__main__":
    main()
