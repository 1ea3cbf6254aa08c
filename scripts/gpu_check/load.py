"""The known load of check-gpu: busy, a stall on the CPU, busy again. Writes what it saw as JSON.

Arguments: the seconds that each stretch lasts, and the file to write.
"""

from __future__ import annotations

import json
import os
import sys
import time
from collections.abc import Callable
from pathlib import Path

import runchart
import torch

MIB = 1024 * 1024
HELD_MIB = 512
SPIKE_MIB = 256


def stretch(name: str, seconds: float, step: Callable[[], object]) -> tuple[float, float]:
    """Returns the Unix times of its second half, by when the driver's averages have caught up."""
    started = time.time()
    with runchart.phase(name):
        while time.time() < started + seconds:
            step()
    return started + seconds / 2, started + seconds * 0.95


def main() -> None:
    seconds, output = float(sys.argv[1]), Path(sys.argv[2])
    tracker = runchart.ResourceTracker(0.2)
    by_driver = runchart.ResourceTracker(0.2, use_cuda_native=False)
    by_driver.start()
    tracker.start()
    started = time.time()
    time.sleep(0.5)
    started_cuda = torch.cuda.is_initialized()

    held = torch.empty(HELD_MIB * MIB, dtype=torch.uint8, device="cuda")
    matrix = torch.ones(4096, 4096, device="cuda")

    def multiply() -> None:
        for _ in range(8):
            torch.mm(matrix, matrix)
        torch.cuda.synchronize()

    multiply()
    torch.empty(SPIKE_MIB * MIB, dtype=torch.uint8, device="cuda")  # freed at once
    windows = {
        "busy": stretch("busy", seconds, multiply),
        "stall": stretch("stall", seconds, lambda: sum(range(10_000))),
    }
    stretch("busy again", seconds / 2, multiply)
    seen = {
        "pid": os.getpid(),
        "tracker": tracker.stop(),
        "by_driver": by_driver.stop(),
        "tracker_started": started,
        "tracker_started_cuda": started_cuda,
        "tracker_peaks": [tracker.peak_allocated.mb, tracker.peak_reserved.mb],
        "torch_now": [torch.cuda.memory_allocated() / MIB, torch.cuda.memory_reserved() / MIB],
        "torch_peaks": [
            torch.cuda.max_memory_allocated() / MIB,
            torch.cuda.max_memory_reserved() / MIB,
        ],
        "windows": windows,
    }
    del held
    output.write_text(json.dumps(seen))


if __name__ == "__main__":
    main()
