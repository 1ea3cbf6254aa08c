"""Tracks where a Python program's time and memory go, on its CPUs and GPUs.

with runchart.ResourceTracker() as tracker:
    for epoch in range(3):
        with runchart.phase(f"epoch {epoch}"):
            runchart.counter("loss", train())
tracker.report("train.html")
"""

import sys
from typing import Any

from . import _notebook
from ._program import RunchartError
from .environment import SystemEnvironment
from .marks import counter, mark
from .phases import Phase, phase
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


def load_ipython_extension(shell: Any) -> None:
    """Adds %%runchart. Importing the package in IPython does so too."""
    _notebook.register_magic(shell, ResourceTracker)


if _shell := getattr(sys.modules.get("IPython"), "get_ipython", lambda: None)():
    load_ipython_extension(_shell)
