"""PyTorch as the load of scripts/check-gpu calls it. The load's phases move the stand-in GPU.

NVML shows the GPU idle in the phase that IDLE_PHASE names, and nvidia-smi always in the stall.
"""

import os
import time
from pathlib import Path

import runchart
from stand_in_torch import MIB, Cuda

FOLDER = Path(os.environ["STAND_IN_NVML"])
uint8 = "uint8"
cuda = Cuda(["00000000-feed"])
cuda.synchronize = lambda: time.sleep(0.05)
cuda.memory_allocated = cuda.memory_reserved = lambda: 512 * MIB
cuda.max_memory_allocated = cuda.max_memory_reserved = lambda: 768 * MIB
begin_phase = runchart.phase


def write(name, text):
    (FOLDER / "new").write_text(f"{text}\n")
    (FOLDER / "new").rename(FOLDER / name)


def phase(name):
    percent = 0 if name == os.environ.get("IDLE_PHASE", "stall") else 98
    write("utilization", percent)
    write("true_utilization", 0 if name == "stall" else 98)
    write("processes", f"0 {os.getpid()} {900 * MIB} {percent}")
    return begin_phase(name)


def empty(*_, **__):
    cuda.hold(512, spike_mb=768)


ones = mm = empty
runchart.phase = phase
