"""How much the tracker slows a CPU-bound Python loop, and what a counter costs in Python and C.

The loop runs beside 8 stand-in GPUs and a stand-in for PyTorch's allocator. A machine's speed
wanders by more than 1%, so the CPU time of the tracker's thread is given too.
"""

from __future__ import annotations

import importlib
import os
import sys
import time
import timeit
from typing import Any

from harness import (
    BUILD,
    ROOT,
    machine,
    measure,
    paired,
    print_table,
    program,
    scratch,
    spread,
)

sys.path[:0] = [str(BUILD / "python"), str(ROOT / "tests" / "gpu")]
runchart: Any = importlib.import_module("runchart")
stand_in_torch: Any = importlib.import_module("stand_in_torch")

CALLS = 20_000
ROUNDS = 15
SPIN_S = 1.05  # two of the tracker's samples


def other_threads_cpu_s() -> float:
    return time.process_time() - time.thread_time()


def spin(seconds: float) -> tuple[float, float]:
    """The loop's rounds a second, and the percentage of a core that other threads took."""
    started, cpu_started, rounds = time.perf_counter(), other_threads_cpu_s(), 0
    while (elapsed := time.perf_counter() - started) < seconds:
        sum(number * number for number in range(1000))
        rounds += 1
    return rounds / elapsed, 100 * (other_threads_cpu_s() - cpu_started) / elapsed


def spin_tracked(seconds: float) -> tuple[float, float]:
    with runchart.ResourceTracker():
        return spin(seconds)


def python_counter_ns() -> float:
    return timeit.timeit(lambda: runchart.counter("loss", 0.5), number=CALLS) / CALLS * 1e9


def c_counter_ns(*steps: str) -> float:
    said = measure(program("library_user"), *steps).stdout.split()
    return float(said[len(said) // 2])


def main() -> None:
    with scratch() as folder:
        (folder / "script").write_text("count 8\n")
        os.environ["STAND_IN_NVML"] = str(folder)
        os.environ["LD_LIBRARY_PATH"] = str(BUILD / "tests" / "nvml" / "current")
        stand_in_torch.install(*[None] * 8).hold(100)
        cases = {
            "bare": lambda: spin(SPIN_S),
            "tracked": lambda: spin_tracked(SPIN_S),
        }
        runs = paired(cases, ROUNDS)
        with runchart.ResourceTracker():
            python_ns = python_counter_ns()
        c_ns = c_counter_ns(f"start={folder}/run.runchart", f"burst={CALLS}", "stop")

    pairs = list(zip(runs["bare"], runs["tracked"]))
    slowdown = spread(100 * (bare[0] / tracked[0] - 1) for bare, tracked in pairs)
    thread = spread(tracked[1] for tracked in runs["tracked"])
    print_table(
        ["Figure", "Value"],
        [
            ["Slowdown of the loop, %", f"{slowdown:.2f}"],
            ["The tracker's thread, % of a core", f"{thread:.3f}"],
            ["Python counter, nothing recording, ns", f"{python_counter_ns():.0f}"],
            ["Python counter in a burst, ns", f"{python_ns:.0f}"],
            ["C counter, nothing recording, ns", f"{c_counter_ns('burst=50000000'):.1f}"],
            ["C counter in a burst, ns", f"{c_ns:.0f}"],
        ],
        f"The tracker at its default interval ({machine()})",
    )


if __name__ == "__main__":
    main()
