"""Marks and counters, and the way for phases too: to `runchart record` and every running tracker.

They never wait for a recorder, and do next to nothing when there is none.
"""

from __future__ import annotations

import atexit
import os
import sys
from collections.abc import Callable
from typing import SupportsFloat

from ._channel import Channel, encode

_VARIABLE = "RUNCHART_SOCKET"

# By socket path. The dictionary is replaced and never changed, so that readers need no lock.
_channels: dict[str, Channel] = {}
_outer_path = os.environ.get(_VARIABLE)
# For each message that is being held back, what sends it.
before_flush: dict[object, Callable[[], None]] = {}
_flushes_in_worker = False


def _use(paths: list[str]) -> None:
    global _channels
    _channels = {path: _channels.get(path) or Channel(path) for path in paths}


def _send_held_back() -> None:
    for send_it in list(before_flush.values()):
        send_it()


def _flush() -> None:
    _send_held_back()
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
    before_flush.clear()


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
    _send_held_back()
    if channel := _channels.get(path):
        channel.flush()
        channel.close()
    _use([other for other in _channels if other != path])
    _export()


def is_recorded() -> bool:
    return bool(_channels)


def send(kind: str, name: str, value: float = 0.0, time_ns: int | None = None) -> None:
    send_encoded(encode(kind, name, value, time_ns))


def send_encoded(message: bytes) -> None:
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


_use([_outer_path] if _outer_path else [])
atexit.register(_flush)
os.register_at_fork(after_in_child=_after_fork)
