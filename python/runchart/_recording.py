"""The file of a tracker's run. A temporary one is removed, unless the program ends badly."""

from __future__ import annotations

import os
import shutil
import sys
import tempfile
import weakref
from dataclasses import dataclass
from pathlib import Path

from ._program import StrPath


@dataclass
class _Cleanup:
    path: Path
    owner: int
    safe_to_lose: bool = False


def _dispose(cleanup: _Cleanup) -> None:
    if cleanup.owner != os.getpid():
        return
    # The interpreter sets last_value for an uncaught exception, and ps1 when it is interactive.
    died_of_exception = hasattr(sys, "last_value") and not hasattr(sys, "ps1")
    if cleanup.path.exists() and died_of_exception and not cleanup.safe_to_lose:
        print(f"runchart: what was tracked is in {cleanup.path}", file=sys.stderr)
    else:
        shutil.rmtree(cleanup.path.parent, ignore_errors=True)


class Recording:
    def __init__(self, path: StrPath | None) -> None:
        if path is None:
            self.path = Path(tempfile.mkdtemp(prefix="runchart-"), "tracker.runchart")
        else:
            self.path = Path(path).absolute()
            self.path.parent.mkdir(parents=True, exist_ok=True)
        self._cleanup = _Cleanup(self.path, os.getpid())
        if path is None:
            self._finalizer = weakref.finalize(self, _dispose, self._cleanup)

    def allow_loss(self) -> None:
        self._cleanup.safe_to_lose = True
