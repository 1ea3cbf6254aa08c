"""PyTorch's CUDA allocator as a tracker sees it, for machines without a GPU.

A call that would start CUDA or disturb the program's statistics is noted in `offences`.
"""

import sys
from types import ModuleType, SimpleNamespace

MIB = 1024 * 1024
offences = []


class Cuda:
    def __init__(self, uuids):
        self.uuids = uuids
        self.initialized = False
        self.stats = [{} for _ in uuids]

    def hold(self, allocated_mb, reserved_mb=None, device=0, spike_mb=0):
        """Sets what a device holds, after a spike that no sample can see."""
        self.initialized = True
        stats = dict(self.stats[device])
        for kind, size in (("allocated", allocated_mb), ("reserved", reserved_mb or allocated_mb)):
            peak = f"{kind}_bytes.all.peak"
            stats[f"{kind}_bytes.all.current"] = size * MIB
            stats[peak] = max(stats.get(peak, 0), size * MIB, spike_mb * MIB)
        self.stats[device] = stats

    def users_reset(self):
        stats = self.stats[0]
        self.stats[0] = {key: stats[key.replace("peak", "current")] for key in stats}

    def is_initialized(self):
        return self.initialized

    def _needs_cuda(self, answer):
        if not self.initialized:
            offences.append("a call before initialization")
        return answer

    def device_count(self):
        return self._needs_cuda(len(self.uuids))

    def memory_stats(self, device):
        return self._needs_cuda(self.stats[device])

    def get_device_properties(self, device):
        uuid = self.uuids[device]
        return self._needs_cuda(SimpleNamespace(**({"uuid": uuid} if uuid else {})))

    def __getattr__(self, name):
        offences.append(name)
        raise AttributeError(name)


def install(*uuids):
    torch = sys.modules["torch"] = ModuleType("torch")
    torch.cuda = Cuda(uuids or [None])
    return torch.cuda
