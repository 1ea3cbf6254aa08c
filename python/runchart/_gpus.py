"""The GPU readings that the recorder feeds to a tracker, and which GPU is the program's."""

from __future__ import annotations

import math
import os
from array import array
from bisect import bisect_left
from collections.abc import Sequence
from dataclasses import dataclass, field

_WHOLE_CARD = -1


@dataclass
class Gpu:
    """A card or a MIG instance, with a column for each quantity."""

    index: int
    instance: int
    uuid: str
    bus: str
    name: str
    times_ns: array[int] = field(default_factory=lambda: array("q"))
    utilization_pct: array[float] = field(default_factory=lambda: array("d"))
    used_bytes: array[float] = field(default_factory=lambda: array("d"))
    own_bytes: array[float] = field(default_factory=lambda: array("d"))
    power_w: array[float] = field(default_factory=lambda: array("d"))
    readings_in_use: int = 0
    most_own_bytes: float = 0.0

    def at(self, column: Sequence[float], times_ns: Sequence[int], reach_ns: int) -> list[float]:
        """The nearest reading to each time, or NaN if none is within reach."""
        values = []
        for time_ns in times_ns:
            after = bisect_left(self.times_ns, time_ns)
            near = range(max(after - 1, 0), min(after + 1, len(self.times_ns)))
            distance_ns, nearest = min((abs(self.times_ns[i] - time_ns), i) for i in near)
            values.append(column[nearest] if distance_ns <= reach_ns else math.nan)
        return values


class Gpus:
    def __init__(self) -> None:
        self._by_key: dict[tuple[int, int, str], Gpu] = {}

    def add_line(self, line: str) -> None:
        time_ns, index, instance, *numbers, in_use, uuid, bus, name = line.split("\t")
        key = (int(index), int(instance), uuid)
        gpu = self._by_key.get(key) or self._by_key.setdefault(key, Gpu(*key, bus, name))
        gpu.times_ns.append(int(time_ns))
        columns = (gpu.utilization_pct, gpu.used_bytes, gpu.own_bytes, gpu.power_w)
        for column, number in zip(columns, numbers):
            column.append(float(number))
        gpu.readings_in_use += in_use == "1"
        gpu.most_own_bytes = max(gpu.most_own_bytes, gpu.own_bytes[-1])

    def all(self) -> list[Gpu]:
        return [self._by_key[key] for key in sorted(self._by_key)]

    def cards(self) -> list[Gpu]:
        return [gpu for gpu in self.all() if gpu.instance == _WHOLE_CARD]

    def own_bytes(self, times_ns: Sequence[int], reach_ns: int) -> list[float]:
        """The driver's figure for this process, over all GPUs that it was on."""
        used = [gpu for gpu in self.all() if gpu.most_own_bytes > 0]
        if used:
            return [sum(row) for row in zip(*(g.at(g.own_bytes, times_ns, reach_ns) for g in used))]
        # It held nothing, if a GPU says so and none that it was on withholds the figure.
        candidates = [gpu for gpu in self.all() if gpu.readings_in_use] or self.all()
        columns = [gpu.at(gpu.own_bytes, times_ns, reach_ns) for gpu in candidates]
        return [
            0.0 if any(column[i] == 0 for column in columns) else math.nan
            for i in range(len(times_ns))
        ]

    def _visible(self) -> list[Gpu]:
        """The GPUs that torch would number from 0, or none if its order cannot be told."""
        cards = [gpu for gpu in self.cards() if gpu.uuid.startswith("GPU-")] or self.cards()
        listed = os.environ.get("HIP_VISIBLE_DEVICES", os.environ.get("CUDA_VISIBLE_DEVICES"))
        # CUDA puts the fastest card first, so its numbers are the driver's only among equals.
        same_order = (
            len({gpu.name for gpu in cards}) == 1
            or os.environ.get("CUDA_DEVICE_ORDER") == "PCI_BUS_ID"
        )
        if listed is None:
            return cards if same_order else []
        visible: list[Gpu] = []
        for entry in (entry.strip() for entry in listed.split(",")):
            if entry.isdecimal():
                named = [gpu for gpu in cards if gpu.index == int(entry) and same_order]
            else:
                named = [gpu for gpu in self.all() if entry and gpu.uuid.startswith(entry)]
            if len(named) != 1:
                break
            visible += named
        return visible

    def in_use(self, torch_index: int | None, uuid: str, bus: str) -> Gpu | None:
        """The program's GPU, by the best evidence. The arguments describe torch's fullest one."""
        for gpu in self.all():
            if uuid and gpu.uuid[len("GPU-") :] == uuid.removeprefix("GPU-"):
                return gpu
        for gpu in self.cards():
            if bus and gpu.bus.startswith(bus):
                return gpu
        if used := [gpu for gpu in self.all() if gpu.readings_in_use]:
            return max(used, key=lambda gpu: (gpu.most_own_bytes, gpu.readings_in_use))
        visible = self._visible()
        if torch_index is not None:
            return visible[torch_index] if torch_index < len(visible) else None
        return visible[0] if len(visible) == 1 else None
