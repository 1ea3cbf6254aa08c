#!/usr/bin/env python3
"""How often the first finding names the cause of a slow run, and how often a healthy run has one.

Each run of bench/causes is recorded once. It needs two cores or more, and an idle machine.
"""

from __future__ import annotations

import argparse
import contextlib
import json
import re
import shutil
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from causes.case import CASES, Case, Stage
from harness import RUNCHART, machine, print_table, scratch


@dataclass(frozen=True)
class Verdict:
    case: Case
    summary: dict[str, Any]

    @property
    def first(self) -> dict[str, Any]:
        findings: list[dict[str, Any]] = self.summary["findings"]
        return findings[0] if findings else {}

    @property
    def is_right(self) -> bool:
        if not self.case.topics:
            return not self.first
        words = f"{self.first.get('text')} {self.first.get('advice')}"
        return self.first.get("topic") in self.case.topics and bool(
            re.search(self.case.names, words)
        )

    @property
    def unknown_share(self) -> float:
        return float(self.summary["wall_by_cause"]["unknown"] / self.summary["duration_s"])


def record(case: Case, capture: str, keep: Path | None) -> Verdict:
    with scratch() as folder:
        recording = folder / "run.runchart"
        with contextlib.ExitStack() as cleanup:
            quiet = subprocess.DEVNULL
            stage = Stage(folder, cleanup, {"stdin": quiet, "stdout": quiet, "stderr": quiet})
            command = case.setup(stage)
            recorder = [RUNCHART, "record", "-q", "--capture", capture, "-o", str(recording), "--"]
            subprocess.run([*recorder, *command], cwd=folder, check=True, **stage.options)
        if keep:
            shutil.copy(recording, keep / f"{case.name}.runchart")
        return Verdict(
            case, json.loads(subprocess.check_output([RUNCHART, "summary", "--json", recording]))
        )


def print_score(title: str, verdicts: list[Verdict]) -> None:
    if verdicts:
        print(f"{title}: {sum(verdict.is_right for verdict in verdicts)} of {len(verdicts)}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("pattern", nargs="?", default="", help="only the runs whose names match")
    parser.add_argument(
        "--capture", default="passive", help="the tier; an ordinary user's by default"
    )
    parser.add_argument("--keep", type=Path, help="a folder to copy the recordings into")
    options = parser.parse_args()

    verdicts = []
    for case in CASES:
        if re.search(options.pattern, case.name):
            verdicts.append(record(case, options.capture, options.keep))
            print(f"{case.name}: {verdicts[-1].first.get('text', 'no finding')}", file=sys.stderr)
    rows = [
        [
            verdict.case.name,
            f"{verdict.summary['duration_s']:.1f} s",
            f"{verdict.unknown_share:.0%}",
            " or ".join(verdict.case.topics) or "none",
            verdict.first.get("topic", "none"),
            "right" if verdict.is_right else "WRONG",
        ]
        for verdict in verdicts
    ]
    print_table(["Run", "Wall", "Unknown", "Cause", "First finding", ""], rows, machine())
    slow = [verdict for verdict in verdicts if verdict.case.topics]
    print_score(
        "Named, of the runs written with the rules", [v for v in slow if not v.case.held_out]
    )
    print_score("Named, of the runs written after the rules", [v for v in slow if v.case.held_out])
    print_score("Healthy runs without a finding", [v for v in verdicts if not v.case.topics])


if __name__ == "__main__":
    main()
