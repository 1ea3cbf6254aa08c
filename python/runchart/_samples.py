"""What a tracker has measured in one run."""

from __future__ import annotations

import math
from array import array
from collections.abc import Iterable
from typing import NamedTuple, TypedDict

from . import _allocator, marks
from ._channel import now_ns
from ._gpus import Gpus

_MIB = 1024 * 1024
_DRIVER_LAG_NS = 250_000_000


class Peak(NamedTuple):
    """A peak in MiB. Unless it is exact it was sampled, and the true one may be higher."""

    mb: float
    exact: bool


class GpuResults(TypedDict):
    index: int
    name: str
    uuid: str
    timestamps_sec: list[float]
    utilization_pct: list[float]
    memory_used_mb: list[float]
    power_w: list[float]


def _in_mib(sizes: Iterable[float]) -> list[float]:
    return [size / _MIB for size in sizes]


class _AllocatorSeries:
    def __init__(self, metric: str) -> None:
        self.metric = metric
        self.sizes = array("d")
        self.peak = _allocator.PeakWatch()
        self._sent = math.nan

    def add(self, time_ns: int, usages: list[_allocator.Usage] | None, is_last: bool) -> None:
        if usages is None:
            self.sizes.append(math.nan)
            self.peak.miss()
        else:
            self.sizes.append(sum(usage.current for usage in usages))
            # When the spike came is not known, so it is drawn just before the sample.
            if spike := self.peak.observe(usages):
                self._send(float(spike), time_ns - 1000)
        # Each system call makes the program's thread hand over the GIL, so repeats are left out.
        if usages != [] and (self.sizes[-1] != self._sent or is_last):
            self._send(self.sizes[-1], time_ns)

    def _send(self, size: float, time_ns: int) -> None:
        marks.send("metric", self.metric, size, time_ns)
        self._sent = size


class Samples:
    """For one thread at a time."""

    def __init__(self, interval_s: float, from_allocator: bool) -> None:
        self.gpus = Gpus()
        self._from_allocator = from_allocator
        self._reach_ns = int(interval_s * 1e9) + _DRIVER_LAG_NS
        self._times_ns = array("q")
        self._allocated = _AllocatorSeries("gpu_allocated")
        self._reserved = _AllocatorSeries("gpu_reserved")
        self._most_reserved = 0.0
        self._torch_index: int | None = None
        self._torch_address = ("", "")

    def take(self, *, is_last: bool = False) -> None:
        time_ns = now_ns()
        devices = _allocator.read_devices()
        self._times_ns.append(time_ns)
        for kind, series in enumerate((self._allocated, self._reserved)):
            usages = None if devices is None else [device[kind] for device in devices]
            series.add(time_ns, usages, is_last)
        for index, device in enumerate(devices or []):
            if device.reserved.current > self._most_reserved:
                self._most_reserved = device.reserved.current
                if index != self._torch_index:
                    self._torch_index = index
                    self._torch_address = _allocator.device_address(index)

    def _seconds(self, times_ns: Iterable[int]) -> list[float]:
        return [max(time_ns - self._times_ns[0], 0) / 1e9 for time_ns in times_ns]

    def timestamps(self) -> list[float]:
        return self._seconds(self._times_ns)

    def utilization(self) -> list[float]:
        gpu = self.gpus.in_use(self._torch_index, *self._torch_address)
        if not gpu:
            return [math.nan] * len(self._times_ns)
        return gpu.at(gpu.utilization_pct, self._times_ns, self._reach_ns)

    def memory_mb(self, *, reserved: bool) -> list[float]:
        if self._from_allocator:
            return _in_mib((self._reserved if reserved else self._allocated).sizes)
        return _in_mib(self.gpus.own_bytes(self._times_ns, self._reach_ns))

    def peak(self, *, reserved: bool) -> Peak:
        if self._from_allocator:
            watch = (self._reserved if reserved else self._allocated).peak
            return Peak(watch.bytes / _MIB, watch.exact)
        known = [size for size in self.memory_mb(reserved=reserved) if not math.isnan(size)]
        return Peak(max(known, default=math.nan), exact=False)

    def gpu_results(self) -> list[GpuResults]:
        return [
            GpuResults(
                index=gpu.index,
                name=gpu.name,
                uuid=gpu.uuid,
                timestamps_sec=self._seconds(gpu.times_ns),
                utilization_pct=list(gpu.utilization_pct),
                memory_used_mb=_in_mib(gpu.used_bytes),
                power_w=list(gpu.power_w),
            )
            for gpu in self.gpus.cards()
        ]
