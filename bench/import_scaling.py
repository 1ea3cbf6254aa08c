"""Whether ten times a log or trace takes ten times the time and memory to summarize.

Usage: import_scaling.py [FORMAT...]
"""

from __future__ import annotations

import sys
from collections.abc import Callable
from pathlib import Path

import import_inputs as inputs
from harness import RUNCHART, command, machine, paired, peak_mb, print_table, ratio, scratch, wall_s

# Each with the size of its smaller input.
FORMATS: dict[str, tuple[Callable[[Path, int], None], int]] = {
    "bootchart": (inputs.text_writer(inputs.process_log), 50_000),
    "buildstats": (inputs.write_buildstats, 2_000),
    "ninja": (inputs.text_writer(inputs.ninja_log), 20_000),
    "chrome": (inputs.text_writer(inputs.pytorch_trace), 25_000),
    "nsight": (inputs.write_nsight, 60_000),
    "fxt": (inputs.write_fxt, 50_000),
    "nvidia-smi CSV": (inputs.text_writer(inputs.gpu_csv), 30_000),
    "nvidia-smi dmon": (inputs.text_writer(inputs.dmon), 30_000),
    "nvidia-smi pmon": (inputs.text_writer(inputs.pmon), 30_000),
    "compute-apps": (inputs.text_writer(inputs.compute_apps), 30_000),
    "amd-smi": (inputs.text_writer(inputs.amd_csv), 30_000),
    "cargo-timings": (inputs.text_writer(inputs.cargo_timings), 10_000),
    "nvidia-smi table": (inputs.text_writer(inputs.status_table), 10_000),
    "tracker-log": (inputs.text_writer(inputs.tracker_log), 30_000),
}


def measure_format(name: str) -> list[str]:
    write, count = FORMATS[name]
    with scratch() as folder:
        write(folder / "small", count)
        write(folder / "large", 10 * count)
        cases = {size: command(RUNCHART, "summary", folder / size) for size in ("small", "large")}
        small, large = paired(cases, rounds=3).values()
    return [
        name,
        f"{10 * count:,}",
        f"{wall_s(large).median:.2f}",
        f"{peak_mb(large):.0f}",
        f"{ratio(large, small).median:.1f}",
        f"{peak_mb(large) / peak_mb(small):.1f}",
    ]


def main() -> None:
    header = ["Format", "Items", "Time, s", "Memory, MB", "Time growth", "Memory growth"]
    print_table(
        header,
        map(measure_format, sys.argv[1:] or FORMATS),
        f"Against a tenth of the input; {machine()}",
    )


if __name__ == "__main__":
    main()
