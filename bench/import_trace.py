"""Summarizing a large PyTorch trace, against Python's json.load of it alone.

Usage: import_trace.py [TRACE.json]; by default it generates one of 200 MB.
"""

from __future__ import annotations

import sys
from pathlib import Path

from harness import (
    MB,
    RUNCHART,
    command,
    machine,
    paired,
    peak_mb,
    print_table,
    ratio,
    scratch,
    wall_s,
)
from import_inputs import pytorch_trace, text_writer

SPANS_IN_200_MB = 490_000
LOAD = "import json, os, sys; trace = json.load(open(sys.argv[1])); os._exit(0)"


def main() -> None:
    with scratch() as folder:
        trace = Path(sys.argv[1]) if len(sys.argv) > 1 else folder / "trace.json"
        if len(sys.argv) == 1:
            text_writer(pytorch_trace)(trace, SPANS_IN_200_MB)
        cases = {
            "json.load": command(sys.executable, "-c", LOAD, trace),
            "runchart summary": command(RUNCHART, "summary", trace),
        }
        runs = paired(cases, rounds=3)
        title = f"A trace of {trace.stat().st_size / MB:.0f} MB; {machine()}"
    python = runs["json.load"]
    rows = [
        [
            name,
            f"{wall_s(costs):.2f}",
            f"{ratio(python, costs):.1f}",
            f"{peak_mb(costs):.0f}",
            f"{peak_mb(costs) / peak_mb(python):.2f}",
        ]
        for name, costs in runs.items()
    ]
    print_table(["Case", "Time, s", "Times faster", "Memory, MB", "Share of memory"], rows, title)


if __name__ == "__main__":
    main()
