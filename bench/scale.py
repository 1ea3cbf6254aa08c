#!/usr/bin/env python3
"""Recording at full size: are the counts exact, and what do time and memory follow?

Without arguments it runs every part, which takes several minutes. It exits with 1 if a count
is wrong.
"""

from __future__ import annotations

import argparse
import time
from collections.abc import Callable, Sequence
from pathlib import Path

from harness import MB, machine, measure, print_table, program, scratch
from recorders import Recorder, available, core_share, holding, own_memory_bytes, summary

FEW_DESCRIPTORS = ("prlimit", "--nofile=1024:1024")


class Scale:
    def __init__(self, tiers: Sequence[Recorder], fraction: float, folder: Path) -> None:
        self.tiers = tiers
        self.fraction = fraction
        self.folder = folder
        self.file = folder / "run.runchart"
        self.exact = True

    def sized(self, full: int) -> int:
        return max(1, round(full * self.fraction))

    def counted(self, expected: int) -> str:
        count = summary(self.file)["task_count"]
        self.exact &= count == expected
        return f"{count:,}" if count == expected else f"{count:,}, NOT {expected:,}"

    def short(self) -> None:
        """With the usual pid_max of 32,768, pids wrap thirty times in a million processes.

        They are too short for `passive`, which promises no exact count.
        """
        rows = []
        for tier in (tier for tier in self.tiers if tier.name != "passive"):
            for count in (self.sized(100_000), self.sized(1_000_000)):
                cost = measure(*tier.wrap(self.file, [program("stress"), "vforks", str(count)]))
                sizes = [f"{size / MB:.1f}" for size in (cost.peak_bytes, self.file.stat().st_size)]
                rows.append([tier.name, self.counted(count + 1), f"{cost.wall_s:.1f}", *sizes])
        print_table(["Tier", "Tasks", "Seconds", "Recorder MB", "File MB"], rows, "Short processes")

    def live(self) -> None:
        rows = []
        for title, prefix, mode, count in (
            ("sleepers", (), "sleepers", self.sized(10_000)),
            ("sleepers, 1,024 descriptors", FEW_DESCRIPTORS, "sleepers", self.sized(10_000)),
            ("threads", (), "threads", self.sized(5000)),
            ("in a chain", (), "chain", self.sized(2000)),
        ):
            for tier in self.tiers:
                work = [program("stress"), mode, str(count)]
                with holding([*prefix, *tier.wrap(self.file, work)]) as recorder:
                    time.sleep(2)
                    share = core_share(recorder.pid, 3)
                    memory_mb = own_memory_bytes(recorder.pid, "VmRSS") / MB
                tasks = self.counted(1 if mode == "threads" else count + 1)
                rows.append(
                    [f"{count:,} {title}", tier.name, tasks, f"{share:.1f}", f"{memory_mb:.1f}"]
                )
        print_table(["Work", "Tier", "Tasks", "% of a core", "Recorder MB"], rows, "All alive")


PARTS: dict[str, Callable[[Scale], None]] = {
    part.__name__: part for part in (Scale.short, Scale.live)
}


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", metavar="PART", help=", ".join(PARTS))
    parser.add_argument("--fraction", type=float, default=1, help="of the full sizes")
    parser.add_argument("--only", default="bpf,ptrace,passive", help="the tiers to try")
    arguments = parser.parse_args()
    if unknown := set(arguments.parts) - set(PARTS):
        parser.error(f"no such part: {', '.join(sorted(unknown))}")
    print(f"{machine()}\n")
    with scratch() as folder:
        scale = Scale(available(arguments.only.split(",")), arguments.fraction, folder)
        for part in arguments.parts or PARTS:
            PARTS[part](scale)
    return 0 if scale.exact else 1


if __name__ == "__main__":
    raise SystemExit(main())
