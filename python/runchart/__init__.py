"""Tracks where a Python program's time and memory go, on its CPUs and GPUs.

with runchart.ResourceTracker() as tracker:
    for epoch in range(3):
        with runchart.phase(f"epoch {epoch}"):
            runchart.counter("loss", train())
tracker.report("train.html")
"""

from ._program import RunchartError
from .environment import SystemEnvironment
from .marks import Phase, counter, mark, phase
from .tables import Table, Tables, load
from .tracker import Peak, ResourceTracker

__all__ = [
    "Peak",
    "Phase",
    "ResourceTracker",
    "RunchartError",
    "SystemEnvironment",
    "Table",
    "Tables",
    "counter",
    "load",
    "mark",
    "phase",
]
