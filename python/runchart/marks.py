"""Marks, phases and counters, for `runchart record` and for every running tracker.

They never wait for a recorder, and do next to nothing when there is none.
"""

from __future__ import annotations

import atexit
import os
import sys
from typing import SupportsFloat

from ._channel import Channel, encode

_VARIABLE = "RUNCHART_SOCKET"

# By socket path. The dictionary is replaced and never changed, so that readers need no lock.
_channels: dict[str, Channel] = {}
_outer_path = os.environ.get(_VARIABLE)
_current_phase: str | None = None
_flushes_in_worker = False


def _use(paths: list[str]) -> None:
    global _channels
    _channels = {path: _channels.get(path) or Channel(path) for path in paths}


def _flush() -> None:
    for channel in _channels.values():
        channel.flush()


def _flush_when_worker_ends() -> None:
    """A multiprocessing worker leaves without running atexit's functions."""
    global _flushes_in_worker
    if util := sys.modules.get("multiprocessing.util"):
        _flushes_in_worker = True
        util.Finalize(None, _flush, exitpriority=0)


def _after_fork() -> None:
    """What is waiting to be sent is the parent's, like the threads that send it."""
    global _channels, _flushes_in_worker
    _channels = {path: Channel(path) for path in _channels}
    _flushes_in_worker = False


def _export() -> None:
    """Lets programs that this one starts send to a tracker, unless they have a recorder anyway."""
    if _outer_path:
        return
    if _channels:
        os.environ[_VARIABLE] = next(iter(_channels))
    else:
        os.environ.pop(_VARIABLE, None)


def connect(path: str) -> None:
    _use([*_channels, path])
    _export()


def disconnect(path: str) -> None:
    global _current_phase
    if channel := _channels.get(path):
        channel.flush()
        channel.close()
    _use([other for other in _channels if other != path])
    _export()
    if not _channels:
        _current_phase = None


def send(kind: str, name: str, value: float = 0.0, time_ns: int | None = None) -> None:
    message = encode(kind, name, value, time_ns)
    for channel in _channels.values():
        channel.send(message)
    if not _flushes_in_worker:
        _flush_when_worker_ends()


def mark(name: str) -> None:
    """Puts a named instant on the timeline."""
    if _channels:
        send("mark", str(name))


def counter(name: str, value: SupportsFloat) -> None:
    """Adds a reading to a series of the program's own. It holds until the next."""
    if _channels:
        send("counter", str(name), float(value))


def _enter_phase(name: str | None) -> None:
    global _current_phase
    _current_phase = name
    if _channels:
        send("end" if name is None else "phase", name or "")


class Phase:
    """A phase that has begun. As a context manager it ends, and the one before it resumes."""

    def __init__(self, name: str) -> None:
        self._previous = _current_phase
        _enter_phase(name)

    def __enter__(self) -> Phase:
        return self

    def __exit__(self, *_: object) -> None:
        _enter_phase(self._previous)


def phase(name: str) -> Phase:
    """Begins a phase, which lasts until the next one, or until the end of its `with` block."""
    return Phase(str(name))


_use([_outer_path] if _outer_path else [])
atexit.register(_flush)
os.register_at_fork(after_in_child=_after_fork)
