"""Programs for python_lines.py to sample: python_workloads.py NAME [ROUNDS].

Each writes a line once it is at work, and without ROUNDS goes on for ever. Otherwise it waits for a
line of input, and then prints the seconds that the rounds took.
"""

from __future__ import annotations

import ast
import copy
import difflib
import itertools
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


def main() -> None:
    workloads: dict[str, Callable[[], None]] = {"loops": loops, "library": library, "calls": calls}
    work = workloads[sys.argv[1]]
    print(flush=True)
    if len(sys.argv) > 2:
        input()
    started = time.perf_counter()
    for _ in range(int(sys.argv[2])) if len(sys.argv) > 2 else itertools.count():
        work()
    print(time.perf_counter() - started)


if __name__ == "__main__":
    main()
