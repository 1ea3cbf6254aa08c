"""The "Resource Tracking" text log."""

from __future__ import annotations

import math
from collections.abc import Iterable, Mapping

from ._samples import Peak

_RULE = "-" * 65
_HEADINGS = ("Time(s)", "GPU Util(%)", "Allocated(MB)", "Reserved(MB)")
_WIDTHS = (10, 15, 15, 15)


def _number(value: float) -> str:
    return "n/a" if math.isnan(value) else f"{value:.1f}"


def _row(cells: Iterable[str]) -> str:
    return " | ".join(cell.rjust(width) for cell, width in zip(cells, _WIDTHS))


def format_log(
    label: str, interval_s: float, results: Mapping[str, list[float]], peaks: Mapping[str, Peak]
) -> str:
    one_line = "".join(char if char.isprintable() else ascii(char)[1:-1] for char in label)
    lines = [f"=== Resource Tracking: {one_line} ===", f"Polling Interval: {interval_s}s"]
    lines += [_RULE, _row(_HEADINGS), _RULE]
    for seconds, *values in zip(*results.values()):
        lines.append(_row([f"{seconds:.2f}", *map(_number, values)]))
    lines.append(_RULE)
    if results["timestamps_sec"]:
        for name, peak in peaks.items():
            remark = "" if peak.exact or math.isnan(peak.mb) else " (sampled)"
            lines.append(f"Peak {name}: {_number(peak.mb)} MB{remark}")
    return "\n".join(lines) + "\n"
