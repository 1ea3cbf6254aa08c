"""Puts a known load on an NVIDIA GPU, and compares record, gpu-log and the tracker with nvidia-smi
and torch.cuda. Exits 0 if all agree, 1 if not, and 2 if the check cannot run here."""

from __future__ import annotations

import argparse
import csv
import json
import math
import os
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterable
from pathlib import Path
from typing import Any, NamedTuple

RUNCHART = os.environ.get("RUNCHART_PROGRAM", "runchart")
MIB = 1024 * 1024

Timed = list[tuple[float, float]]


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
]
TEXTS = {"name": "gpu_name", "pci.bus_id": "pci_bus", "driver_version": "driver_version"}
FIELDS = ["uuid", "index", *TEXTS, *(quantity.field for quantity in QUANTITIES)]


class Verdicts:
    def __init__(self) -> None:
        self.failures = 0

    def holds(self, what: str, passed: bool, detail: object = "") -> None:
        self.failures += not passed
        print(f"{'ok' if passed else 'FAILED':6}  {what:48}  {detail}")

    def near(self, what: str, ours: float, theirs: float, slack: float) -> None:
        passed = abs(ours - theirs) <= slack or (math.isnan(ours) and math.isnan(theirs))
        self.holds(what, passed, f"{ours:.6g} against {theirs:.6g}")


def number(cell: str) -> float:
    try:
        return float(cell.removeprefix("P"))
    except ValueError:
        return math.nan


def median_in(window: list[float], readings: Iterable[tuple[float, float]]) -> float:
    inside = [value for when, value in readings if window[0] <= when <= window[1]]
    return statistics.median_low([value for value in inside if not math.isnan(value)] or [math.nan])


def ask_smi() -> list[dict[str, Any]]:
    query = [f"--query-gpu={','.join(FIELDS)}", "--format=csv,noheader,nounits"]
    lines = subprocess.check_output(["nvidia-smi", *query], text=True, timeout=60).splitlines()
    return [{**dict(zip(FIELDS, line.split(", "))), "time": time.time()} for line in lines]


class Run:
    """One run of the load, as each of the observers saw it."""

    def __init__(self, folder: Path, seconds: float) -> None:
        self.recording = folder / "check.runchart"
        load = [sys.executable, str(Path(__file__).with_name("load.py")), str(seconds)]
        record = [RUNCHART, "record", "-q", "-o", str(self.recording), "--"]
        log = [RUNCHART, "gpu-log", str(folder / "log.csv"), "0.2"]
        smi = []
        with subprocess.Popen(log, stdout=subprocess.PIPE) as logger:
            try:
                if not logger.stdout or not logger.stdout.readline():
                    sys.exit("FAILED: gpu-log did not start")
                log_started = time.time()
                with subprocess.Popen([*record, *load, str(folder / "load.json")]) as recorder:
                    while recorder.poll() is None:
                        smi += ask_smi()
                        time.sleep(0.1)
            finally:
                logger.terminate()
                logger.communicate()
        if recorder.returncode != 0:
            sys.exit("FAILED: the load did not run to its end")

        self.load = json.loads((folder / "load.json").read_text())
        self.smi = [row for row in smi if row["uuid"] == self.load["uuid"]]
        if not self.smi:
            sys.exit("FAILED: nvidia-smi does not list torch's GPU; the check needs MIG to be off")
        self.index = int(self.smi[0]["index"])
        with open(folder / "log.csv", newline="") as rows:
            self.log: list[dict[str, Any]] = [
                {**row, "time": log_started + float(row["elapsed_s"])}
                for row in csv.DictReader(rows)
                if int(row["gpu_index"]) == self.index
            ]
        self.summary = self.read("summary", "--json", str(self.recording))
        self.started = self.query("SELECT unix_time_s FROM run")[0]["unix_time_s"]

    def read(self, *args: str) -> Any:
        return json.loads(subprocess.check_output([RUNCHART, *args]))

    def query(self, text: str) -> Any:
        return self.read("sql", "--json", str(self.recording), text)

    def recorded(self, metric: str, where: str = "") -> Timed:
        scale = MIB if metric == "gpu_memory" else 1
        rows = self.query(
            f"SELECT time_s, value FROM readings WHERE metric = '{metric}' AND value NOT NULL"
            f" AND {where or f'gpu = {self.index}'} ORDER BY time_s"
        )
        return [(self.started + row["time_s"], row["value"] / scale) for row in rows]


def cells(rows: list[dict[str, Any]], name: str) -> Timed:
    return [(row["time"], number(row[name])) for row in rows]


def check_readings(run: Run, verdicts: Verdicts) -> None:
    for field, column in TEXTS.items():
        ours, theirs = run.log[0][column], run.smi[0][field]
        verdicts.holds(f"gpu-log {column}", ours == theirs, f"{ours} against {theirs}")
    for stretch, window in run.load["windows"].items():
        for field, column, metric, slack, relative_slack in QUANTITIES:
            expected = median_in(window, cells(run.smi, field))
            slack = max(slack, relative_slack * expected)
            logged = median_in(window, cells(run.log, column))
            verdicts.near(f"{stretch}: gpu-log {column}", logged, expected, slack)
            if metric:
                recorded = median_in(window, run.recorded(metric))
                verdicts.near(f"{stretch}: record {metric}", recorded, expected, slack)


def check_recording(run: Run, verdicts: Verdicts) -> None:
    busy, stall = run.load["windows"]["busy"], run.load["windows"]["stall"]
    utilization = run.recorded("gpu_utilization")
    verdicts.near("the load keeps the GPU busy", median_in(busy, utilization), 100, 20)
    verdicts.near("the stall leaves it idle", median_in(stall, utilization), 0, 10)
    found = [finding for finding in run.summary["findings"] if finding["kind"] == "gpu-idle"]
    verdicts.holds("record finds the stall", bool(found), found[0]["text"] if found else "")

    energy = [point for point in run.recorded("gpu_energy") if busy[0] <= point[0] <= busy[1]]
    if len(energy) > 1:
        watts = (energy[-1][1] - energy[0][1]) / (energy[-1][0] - energy[0][0])
        expected = median_in(busy, cells(run.smi, "power.draw"))
        verdicts.near("busy: record gpu_energy, as watts", watts, expected, 0.2 * expected)
    else:
        print("skipped the energy counter, which this GPU lacks")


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

    if load["own_mib"] is None:
        print("skipped the process's own memory, which nvidia-smi does not give here")
        return
    by_driver = load["by_driver"]["memory_allocated_mb"][-1]
    verdicts.near("tracker without use_cuda_native", by_driver, load["own_mib"], 2)
    share = median_in(load["windows"]["stall"], run.recorded("gpu_memory", "task_id NOT NULL"))
    verdicts.near("record gpu_memory of the process", share, load["own_mib"], 2)


def obstacle() -> str | None:
    try:
        ask_smi()
    except (OSError, subprocess.SubprocessError) as error:
        return f"nvidia-smi does not work: {error}"
    probe = "import torch; torch.cuda.get_device_properties(0).uuid"
    if subprocess.run([sys.executable, "-c", probe], capture_output=True).returncode != 0:
        return f"{sys.executable} has no recent PyTorch that can use the GPU; set PYTHON"
    return None


def main() -> int:
    parser = argparse.ArgumentParser(prog="check-gpu", description=__doc__)
    parser.add_argument("--seconds", type=float, default=8, help="the length of each stretch")
    parser.add_argument("--keep", type=Path, metavar="FOLDER", help="keep the files there")
    options = parser.parse_args()
    if reason := obstacle():
        print(f"check-gpu: {reason}", file=sys.stderr)
        return 2

    verdicts = Verdicts()
    with tempfile.TemporaryDirectory() as temporary:
        folder = options.keep or Path(temporary)
        folder.mkdir(parents=True, exist_ok=True)
        run = Run(folder, options.seconds)
        for check in (check_readings, check_recording, check_tracker):
            check(run, verdicts)
    outcome = f"{verdicts.failures} checks FAILED" if verdicts.failures else "All checks passed"
    print(f"\n{outcome} on {run.smi[0]['name']}, driver {run.smi[0]['driver_version']}")
    return 1 if verdicts.failures else 0


if __name__ == "__main__":
    sys.exit(main())
