"""What nvidia-smi says, which is the reference of check-gpu."""

from __future__ import annotations

import math
import subprocess
import time
from collections.abc import Sequence
from typing import Any

Row = dict[str, Any]


def number(cell: str) -> float:
    """A cell such as 59, P0 or 0x0000000000000004. Any other is missing, and gives NaN."""
    try:
        return int(cell, 16) if cell.startswith("0x") else float(cell.removeprefix("P"))
    except ValueError:
        return math.nan


def _lines(*arguments: str) -> list[str]:
    return subprocess.check_output(["nvidia-smi", *arguments], text=True, timeout=60).splitlines()


def _query(kind: str, fields: Sequence[str]) -> list[Row]:
    lines = _lines(f"--query-{kind}={','.join(fields)}", "--format=csv,noheader,nounits")
    return [{**dict(zip(fields, line.split(", "))), "time": time.time()} for line in lines]


def gpus(fields: Sequence[str]) -> list[Row]:
    return _query("gpu", fields)


def compute_processes(uuid: str) -> list[Row]:
    rows = _query("compute-apps", ["gpu_uuid", "pid", "used_gpu_memory"])
    return [row for row in rows if row["gpu_uuid"] == uuid]


def process_utilization() -> list[Row]:
    """Rows with `gpu`, `pid` and `sm`, or none where pmon is unsupported. It takes a second."""
    try:
        lines = _lines("pmon", "-c", "1", "-s", "u")
    except subprocess.CalledProcessError:
        return []
    headings = lines[0].lstrip("# ").split() if lines else []
    rows = [dict(zip(headings, line.split())) for line in lines if not line.startswith("#")]
    return [{**row, "time": time.time()} for row in rows if "sm" in row]
