"""Runs the known load once, and keeps what each of the observers saw."""

from __future__ import annotations

import csv
import json
import math
import os
import subprocess
import sys
import time
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path
from typing import Any

import smi

RUNCHART = os.environ.get("RUNCHART_PROGRAM", "runchart")
MIB = 1024 * 1024

Timed = list[tuple[float, float]]


def poll_while(process: subprocess.Popen[bytes], ask: Callable[[], list[smi.Row]]) -> list[smi.Row]:
    rows = []
    while process.poll() is None:
        rows += ask()
        time.sleep(0.2)
    return rows


class Run:
    def __init__(self, folder: Path, seconds: float, uuid: str, fields: Sequence[str]) -> None:
        self.recording = folder / "check.runchart"
        load = [sys.executable, str(Path(__file__).with_name("load.py")), str(seconds)]
        record = [RUNCHART, "record", "-q", "-o", str(self.recording), "--"]
        log = [RUNCHART, "gpu-log", str(folder / "log.csv"), "0.2"]
        questions = [
            partial(smi.gpus, fields),
            partial(smi.compute_processes, uuid),
            smi.process_utilization,
        ]
        with subprocess.Popen(log, stdout=subprocess.PIPE) as logger, ThreadPoolExecutor() as pool:
            try:
                if not logger.stdout or not logger.stdout.readline():
                    sys.exit("FAILED: gpu-log did not start")
                log_started = time.time()
                with subprocess.Popen([*record, *load, str(folder / "load.json")]) as recorder:
                    gpus, processes, pmon = pool.map(partial(poll_while, recorder), questions)
            finally:
                logger.terminate()
                logger.communicate()
        if recorder.returncode != 0:
            sys.exit("FAILED: the load did not run to its end")

        self.load = json.loads((folder / "load.json").read_text())
        self.smi = [row for row in gpus if row["uuid"] == uuid]
        self.index = int(self.smi[0]["index"])
        self.pids = {row["pid"] for row in processes}
        # In a container, nvidia-smi may give the host's pids. Then these two are empty.
        self.own_memory = [row for row in processes if row["pid"] == str(self.load["pid"])]
        self.own_utilization = [row for row in pmon if row["pid"] == str(self.load["pid"])]
        with open(folder / "log.csv", newline="") as rows:
            self.log: list[smi.Row] = [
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

    def recorded(self, metric: str, of_process: bool = False) -> Timed:
        scale = MIB if metric == "gpu_memory" else 1
        rows = self.query(
            f"SELECT time_s, value FROM readings WHERE metric = '{metric}'"
            f" AND {'task_id NOT NULL' if of_process else f'gpu = {self.index}'} ORDER BY time_s"
        )
        return [
            (
                self.started + row["time_s"],
                math.nan if row["value"] is None else row["value"] / scale,
            )
            for row in rows
        ]

    def recorded_fact(self, name: str) -> float:
        rows = self.query(
            "SELECT value FROM facts f JOIN gpus USING (track_id)"
            f" WHERE f.name = '{name}' AND gpu = {self.index}"
        )
        return smi.number(rows[0]["value"]) if rows else math.nan
