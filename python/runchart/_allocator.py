"""PyTorch's GPU allocator, read without importing torch, starting CUDA or resetting a peak."""

from __future__ import annotations

import contextlib
import math
import sys
from typing import Any, NamedTuple


class Usage(NamedTuple):
    """In bytes. The peak is since the program's start or its last reset, and NaN if not kept."""

    current: float
    peak: float


class DeviceUsage(NamedTuple):
    allocated: Usage
    reserved: Usage


def _submodule(name: str) -> Any:
    """Not getattr, with which torch imports some submodules."""
    return getattr(sys.modules.get("torch"), "__dict__", {}).get(name)


def _initialized_backend() -> Any:
    for name in ("cuda", "xpu"):
        # The attribute is missing while another thread is still importing torch.
        is_initialized = getattr(_submodule(name), "is_initialized", None)
        if is_initialized and is_initialized():
            return _submodule(name)
    return None


def _read_device(backend: Any, index: int) -> DeviceUsage:
    # The current device belongs to a thread, so the index is always given.
    stats = backend.memory_stats(index)
    allocated, reserved = (
        Usage(stats.get(f"{kind}.all.current", 0), stats.get(f"{kind}.all.peak", 0))
        for kind in ("allocated_bytes", "reserved_bytes")
    )
    return DeviceUsage(allocated, reserved)


def _read_metal() -> list[DeviceUsage]:
    mps = _submodule("mps")
    if sys.platform == "darwin" and mps:
        with contextlib.suppress(AttributeError, RuntimeError):  # a build without Metal
            allocated, reserved = mps.current_allocated_memory(), mps.driver_allocated_memory()
            return [DeviceUsage(Usage(allocated, math.nan), Usage(reserved, math.nan))]
    return []


def read_devices() -> list[DeviceUsage] | None:
    """By torch's index: empty until it has set up a GPU, and None if it fails to answer."""
    try:
        if backend := _initialized_backend():
            return [_read_device(backend, index) for index in range(backend.device_count())]
        return _read_metal()
    except Exception:  # whatever torch raises must not end the tracking
        return None


def device_address(index: int) -> tuple[str, str]:
    """The UUID and PCI address of a device that is in use. Each is empty if torch lacks it."""
    try:
        properties = _initialized_backend().get_device_properties(index)
    except Exception:
        return "", ""
    try:
        domain, bus = properties.pci_domain_id, properties.pci_bus_id
        address = f"{domain:08X}:{bus:02X}:{properties.pci_device_id:02X}."
    except (AttributeError, TypeError, ValueError):
        address = ""
    return str(getattr(properties, "uuid", "")), address


class PeakWatch:
    """The peak of one quantity over all devices, from the first `observe` on.

    When torch's own peak changes, the new value was reached since the last look, whether or not
    the program reset it in between.
    """

    def __init__(self) -> None:
        self.bytes = math.nan
        self._torch_peaks: dict[int, float] | None = None
        self._may_have_missed = False

    def observe(self, usages: list[Usage]) -> float:
        """Returns the height of a spike since the last call, or 0."""
        total = sum(usage.current for usage in usages)
        peaks = {index: usage.peak for index, usage in enumerate(usages) if usage.peak != 0}
        spike = 0.0
        if self._torch_peaks is not None:
            for index in {*peaks, *self._torch_peaks}:
                before, now = self._torch_peaks.get(index, 0), peaks.get(index, 0)
                self._may_have_missed |= not now >= before  # a reset, or no peak is kept
                if now != before and now > total:
                    spike = max(spike, now)
        self._torch_peaks = peaks
        self.bytes = max(total, spike, 0 if math.isnan(self.bytes) else self.bytes)
        return spike

    def miss(self) -> None:
        self._may_have_missed = True

    @property
    def exact(self) -> bool:
        """Whether torch's peaks rule out anything higher, even if they all fell at one moment."""
        return not self._may_have_missed and self.bytes >= sum((self._torch_peaks or {}).values())
