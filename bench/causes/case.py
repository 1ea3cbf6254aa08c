"""How a run with a known cause is declared, and what is set up around it."""

from __future__ import annotations

import contextlib
import os
import random
import subprocess
import textwrap
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

PYTHON = "/usr/bin/python3"
CORES = len(os.sched_getaffinity(0))


@dataclass
class Stage:
    """A run's folder, and what lives beside the run until it is over."""

    folder: Path
    cleanup: contextlib.ExitStack
    options: dict[str, Any] = field(default_factory=dict)  # for the recorder's Popen

    def write(self, name: str, text: str) -> str:
        (self.folder / name).write_text(textwrap.dedent(text).lstrip("\n"))
        return name

    def prepare(self, script: str) -> None:
        subprocess.run(["sh", "-ec", script], cwd=self.folder, check=True, capture_output=True)

    def beside(self, *argv: str, **options: Any) -> subprocess.Popen[bytes]:
        """Starts a process outside the run, which is ended afterwards."""
        process = subprocess.Popen(argv, cwd=self.folder, **options)
        self.cleanup.callback(process.wait)
        self.cleanup.callback(process.kill)
        return process

    def words(self, name: str, megabytes: float) -> str:
        """A file of text that compresses about as prose does."""
        chance = random.Random(name)
        vocabulary = [f"{chance.getrandbits(28):x}" for _ in range(20_000)]
        lines = (" ".join(chance.choices(vocabulary, k=8)) for _ in range(int(megabytes * 15_600)))
        return self.write(name, "\n".join(lines) + "\n")

    def source(self, name: str, functions: int) -> str:
        """C that takes an optimizing compiler about 10 ms a function."""
        body = "".join(
            f"x = x * {n} + t[(x >> 3) % n]; if (x & {n}) t[x % n]++;" for n in range(1, 5)
        )
        stem = Path(name).stem
        return self.write(
            name,
            "".join(
                f"unsigned {stem}_{i}(unsigned *t, unsigned n) {{ unsigned x = {i};"
                f"for (unsigned k = 0; k < n; k++) {{ {body} }} return x; }}\n"
                for i in range(functions)
            ),
        )

    def project(self, sizes: Sequence[int]) -> list[str]:
        """Sources of those sizes, with a Makefile and a build.ninja that compile them in order."""
        names = [self.source(f"unit{i}.c", size) for i, size in enumerate(sizes)]
        objects = [name.replace(".c", ".o") for name in names]
        self.write("Makefile", f"CFLAGS = -O2\nlib.a: {' '.join(objects)}\n\tar rc $@ $^\n")
        edges = "".join(f"build {out}: cc {name}\n" for out, name in zip(objects, names))
        self.write("build.ninja", f"rule cc\n  command = cc -O2 -c $in -o $out\n{edges}")
        return names


Setup = Callable[[Stage], Sequence[str]]


@dataclass(frozen=True)
class Case:
    name: str
    setup: Setup  # returns the command
    topics: tuple[str, ...]  # that are right for the first finding; none for a healthy run
    names: str  # a pattern that its sentence or advice must match
    held_out: bool


CASES: list[Case] = []


def slow(*topics: str, names: str, held_out: bool = False) -> Callable[[Setup], Setup]:
    def declare(setup: Setup) -> Setup:
        CASES.append(Case(setup.__name__, setup, topics, names, held_out))
        return setup

    return declare


def healthy(setup: Setup) -> Setup:
    return slow(names="")(setup)


def shell(script: str) -> list[str]:
    return ["sh", "-c", script]
