#!/usr/bin/env python3
"""Times each export and picture of a large run, beside loading that run and doing nothing else.

bench/export.py [TASKS]
"""

from __future__ import annotations

import sys

from harness import (
    MB,
    RUNCHART,
    command,
    cpu_s,
    generate_run,
    machine,
    paired,
    peak_mb,
    print_table,
    ratio,
    scratch,
    wall_s,
)

BASELINE = "sql 'SELECT 1'"
QUERY = "SELECT name, sum(cpu_s) FROM tasks GROUP BY name"
FILES = {
    "export": ["run.json", "run.csv", "run.sqlite"],
    "report": ["run.svg", "run.png", "run.pdf"],
}


def main() -> None:
    tasks = int(sys.argv[1]) if len(sys.argv) > 1 else 1_000_000
    with scratch() as folder:
        source = generate_run(folder / "run.runchart", processes=tasks, span="1h", interval="1s")
        cases = {
            BASELINE: command(RUNCHART, "sql", source, "SELECT 1"),
            "sql, CPU by program": command(RUNCHART, "sql", source, QUERY),
        }
        for verb, names in FILES.items():
            for name in names:
                cases[f"{verb} -o {name}"] = command(RUNCHART, verb, source, "-o", folder / name)
        results = paired(cases, rounds=1, warm_up=False)
        sizes = {path.name: f"{path.stat().st_size / MB:.2f}" for path in folder.iterdir()}

    rows = [
        [
            f"`{name}`",
            f"{wall_s(runs).median:.2f}",
            f"{cpu_s(runs).median:.2f}",
            f"{ratio(runs, results[BASELINE]).median:.1f}",
            f"{peak_mb(runs):.0f}",
            sizes.get(name.split()[-1]),
        ]
        for name, runs in results.items()
    ]
    header = ["Command", "Wall s", "CPU s", "Times loading", "Peak MB", "File MB"]
    print_table(header, rows, f"{tasks:,} processes; {machine()}")


if __name__ == "__main__":
    main()
