"""Puts a known load on an NVIDIA GPU, and compares record, gpu-log and the tracker with nvidia-smi
and torch.cuda. Exits 0 if all agree, 1 if not, and 2 if the check cannot run here."""

from __future__ import annotations

import argparse
import math
import statistics
import subprocess
import sys
import tempfile
import time
from collections import Counter
from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple

import smi
from observe import Run, Timed

IDLE_PCT = 10


class Quantity(NamedTuple):
    field: str  # of nvidia-smi
    column: str  # of gpu-log
    metric: str  # of a recording
    slack: float  # the two are not read at the same moments
    relative_slack: float = 0.0


QUANTITIES = [
    Quantity("utilization.gpu", "utilization_gpu", "gpu_utilization", 5),
    Quantity("utilization.memory", "utilization_memory", "gpu_memory_activity", 5),
    Quantity("memory.used", "memory_used_mib", "gpu_memory", 2),
    Quantity("memory.free", "memory_free_mib", "", 2),
    Quantity("memory.total", "memory_total_mib", "", 0),
    Quantity("power.draw", "power_draw_w", "gpu_power", 3, 0.1),
    Quantity("power.limit", "power_limit_w", "", 0),
    Quantity("temperature.gpu", "temperature_gpu", "gpu_temperature", 2),
    Quantity("clocks.sm", "clocks_sm_mhz", "gpu_clock", 30, 0.05),
    Quantity("clocks.mem", "clocks_memory_mhz", "gpu_memory_clock", 0, 0.02),
    Quantity("fan.speed", "fan_speed_pct", "gpu_fan", 3),
    Quantity("pstate", "pstate", "gpu_pstate", 0),
    Quantity("clocks_throttle_reasons.active", "", "gpu_throttle", 0),
]
TEXTS = {"name": "gpu_name", "pci.bus_id": "pci_bus", "driver_version": "driver_version"}
FIELDS = ["uuid", "index", "mig.mode.current", "enforced.power.limit", *TEXTS]
FIELDS += [quantity.field for quantity in QUANTITIES]


class CannotCheckError(Exception):
    """The machine is not in a state in which agreement would mean anything."""


class Verdicts:
    def __init__(self) -> None:
        self.counts: Counter[str] = Counter()

    def _add(self, verdict: str, what: str, detail: object) -> None:
        self.counts[verdict] += 1
        print(f"{verdict:7}  {what:48}  {detail}")

    def skip(self, what: str, why: str) -> None:
        self._add("skipped", what, why)

    def holds(self, what: str, passed: bool, detail: object = "") -> None:
        self._add("ok" if passed else "FAILED", what, detail)

    def near(self, what: str, ours: float, theirs: float, slack: float) -> None:
        if math.isnan(ours) and math.isnan(theirs):
            self.skip(what, "neither has a value")
        else:
            self.holds(what, abs(ours - theirs) <= slack, f"{ours:.6g} against {theirs:.6g}")

    def conclusion(self) -> str:
        ok, skipped, failed = (self.counts[verdict] for verdict in ("ok", "skipped", "FAILED"))
        if failed:
            return f"{failed} checks FAILED, {ok} passed and {skipped} were skipped"
        return f"{ok} checks passed and {skipped} were skipped" if skipped else "All checks passed"


def median_in(window: list[float], readings: Iterable[tuple[float, float]]) -> float:
    """Of the readings in the window. If none fell there, the one before it still holds."""
    earlier = [(when, value) for when, value in readings if when <= window[1]]
    inside = [reading for reading in earlier if reading[0] >= window[0]] or earlier[-1:]
    return statistics.median_low([v for _, v in inside if not math.isnan(v)] or [math.nan])


def cells(rows: list[smi.Row], name: str) -> Timed:
    return [(row["time"], smi.number(row[name])) for row in rows]


def check_readings(run: Run, verdicts: Verdicts) -> None:
    for field, column in TEXTS.items():
        ours, theirs = run.log[0][column], run.smi[0][field]
        if ours == theirs == "[N/A]":
            verdicts.skip(f"gpu-log {column}", "neither has a value")
        else:
            verdicts.holds(f"gpu-log {column}", ours == theirs, f"{ours} against {theirs}")
    for stretch, window in run.load["windows"].items():
        for field, column, metric, slack, relative_slack in QUANTITIES:
            expected = median_in(window, cells(run.smi, field))
            slack = max(slack, relative_slack * expected)
            if column:
                logged = median_in(window, cells(run.log, column))
                verdicts.near(f"{stretch}: gpu-log {column}", logged, expected, slack)
            if metric:
                recorded = median_in(window, run.recorded(metric))
                verdicts.near(f"{stretch}: record {metric}", recorded, expected, slack)
    enforced = smi.number(run.smi[-1]["enforced.power.limit"])
    if math.isnan(enforced):
        verdicts.skip("record's enforced power limit", "nvidia-smi gives none")
    else:
        verdicts.near(
            "record's enforced power limit", run.recorded_fact("power_limit_w"), enforced, 0.01
        )


def check_recording(run: Run, verdicts: Verdicts) -> None:
    busy, stall = run.load["windows"]["busy"], run.load["windows"]["stall"]
    utilization = run.recorded("gpu_utilization")
    verdicts.near("the load keeps the GPU busy", median_in(busy, utilization), 100, 20)
    verdicts.near("the stall leaves it idle", median_in(stall, utilization), 0, IDLE_PCT)
    middle_s = statistics.mean(stall) - run.started
    found = [
        finding["text"]
        for finding in run.summary["findings"]
        if finding["kind"] == "gpu-idle" and finding["start_s"] <= middle_s <= finding["end_s"]
    ]
    verdicts.holds("record finds the planted stall", bool(found), "".join(found[:1]))

    energy = [point for point in run.recorded("gpu_energy") if busy[0] <= point[0] <= busy[1]]
    if len(energy) > 1:
        watts = (energy[-1][1] - energy[0][1]) / (energy[-1][0] - energy[0][0])
        expected = median_in(busy, cells(run.smi, "power.draw"))
        verdicts.near("busy: record gpu_energy, as watts", watts, expected, 0.2 * expected)
    else:
        verdicts.skip("busy: record gpu_energy, as watts", "this GPU has no energy counter")


def check_process(run: Run, verdicts: Verdicts) -> None:
    busy, stall = run.load["windows"]["busy"], run.load["windows"]["stall"]
    theirs = median_in(busy, cells(run.own_utilization, "sm"))
    if math.isnan(theirs):
        verdicts.skip("record gpu_utilization of the process", "nvidia-smi pmon gives none")
    else:
        ours = run.recorded("gpu_utilization", of_process=True)
        verdicts.near(
            "busy: record gpu_utilization of the process", median_in(busy, ours), theirs, 15
        )
        # pmon prints a dash for an idle process.
        verdicts.near(
            "stall: record gpu_utilization of the process", median_in(stall, ours), 0, IDLE_PCT
        )

    own_mib = median_in(stall, cells(run.own_memory, "used_gpu_memory"))
    by_driver = run.load["by_driver"]["memory_allocated_mb"][-1]
    recorded = median_in(stall, run.recorded("gpu_memory", of_process=True))
    for what, mib in [
        ("tracker without use_cuda_native", by_driver),
        ("record gpu_memory of the process", recorded),
    ]:
        if math.isnan(own_mib):
            verdicts.skip(what, "nvidia-smi does not give the process's memory here")
        else:
            verdicts.near(what, mib, own_mib, 2)


def check_tracker(run: Run, verdicts: Verdicts) -> None:
    load, results = run.load, run.load["tracker"]
    times = [load["tracker_started"] + seconds for seconds in results["timestamps_sec"]]
    for stretch, window in load["windows"].items():
        ours = median_in(window, zip(times, results["gpu_utilization_pct"]))
        theirs = median_in(window, cells(run.smi, "utilization.gpu"))
        verdicts.near(f"{stretch}: tracker gpu_utilization_pct", ours, theirs, 5)
    for i, key in enumerate(["memory_allocated_mb", "memory_reserved_mb"]):
        verdicts.near(f"tracker {key}", results[key][-1], load["torch_now"][i], 0)
        verdicts.near(f"tracker peak of {key}", load["tracker_peaks"][i], load["torch_peaks"][i], 0)
    verdicts.holds("the tracker does not start CUDA", not load["tracker_started_cuda"])


def find_idle_gpu() -> str:
    """The UUID of the GPU that PyTorch would use."""
    try:
        gpus = smi.gpus(FIELDS)
    except (OSError, subprocess.SubprocessError) as error:
        raise CannotCheckError(f"nvidia-smi does not work: {error}") from error
    probe = "import torch; print(torch.cuda.get_device_properties(0).uuid)"
    done = subprocess.run([sys.executable, "-c", probe], capture_output=True, text=True)
    uuid = "GPU-" + done.stdout.strip().removeprefix("GPU-")
    # PyTorch names an instance, which nvidia-smi does not list, or finds no GPU at all.
    candidates = [gpu for gpu in gpus if gpu["uuid"] == uuid] or gpus
    if any(gpu["mig.mode.current"] == "Enabled" for gpu in candidates):
        raise CannotCheckError("the GPU is in MIG mode, in which it reports no utilization")
    if done.returncode != 0:
        raise CannotCheckError(
            f"{sys.executable} has no recent PyTorch that can use the GPU; set PYTHON"
        )
    if not any(gpu["uuid"] == uuid for gpu in gpus):
        raise CannotCheckError(f"nvidia-smi does not list PyTorch's GPU, {uuid}")
    if others := smi.compute_processes(uuid):
        raise CannotCheckError(f"another program is on the GPU: pid {others[0]['pid']}")
    # In a container the others are not listed. The probe's own use takes a moment to fade.
    for _ in range(4):
        (gpu,) = (gpu for gpu in smi.gpus(FIELDS) if gpu["uuid"] == uuid)
        if not smi.number(gpu["utilization.gpu"]) > IDLE_PCT:
            return uuid
        time.sleep(0.4)
    raise CannotCheckError(f"another program keeps the GPU {gpu['utilization.gpu']}% busy")


def require_readings(run: Run) -> None:
    for stretch, (start, end) in run.load["windows"].items():
        if not any(start <= row["time"] <= end for row in run.smi):
            raise CannotCheckError(f"nvidia-smi was too slow for the {stretch}; raise --seconds")


def require_no_company(run: Run) -> None:
    in_stall = median_in(run.load["windows"]["stall"], cells(run.smi, "utilization.gpu"))
    if len(run.pids) > 1 or in_stall > IDLE_PCT:
        raise CannotCheckError("another program used the GPU during the check")


def main() -> int:
    parser = argparse.ArgumentParser(prog="check-gpu", description=__doc__)
    parser.add_argument("--seconds", type=float, default=8, help="the length of each stretch")
    parser.add_argument("--keep", type=Path, metavar="FOLDER", help="keep the files there")
    options = parser.parse_args()

    verdicts = Verdicts()
    with tempfile.TemporaryDirectory() as temporary:
        folder = options.keep or Path(temporary)
        folder.mkdir(parents=True, exist_ok=True)
        try:
            run = Run(folder, options.seconds, find_idle_gpu(), FIELDS)
            require_readings(run)
            require_no_company(run)
        except CannotCheckError as reason:
            print(f"check-gpu: {reason}", file=sys.stderr)
            return 2
        for check in (check_readings, check_recording, check_process, check_tracker):
            check(run, verdicts)
    gpu = run.smi[0]
    print(f"\n{verdicts.conclusion()} on {gpu['name']}, driver {gpu['driver_version']}")
    return 1 if verdicts.counts["FAILED"] else 0


if __name__ == "__main__":
    sys.exit(main())
