"""Phases: those that follow one another, and `with` blocks, which contain the phases begun in them.

Each is in a sequence, where it ends the one before it (src/model/message.h). A block has a sequence
to itself, and every thread and block has one for the phases that are begun in it without `with`.
"""

from __future__ import annotations

import contextvars
import itertools
import sys
import threading
from collections.abc import Callable

# By name, since the program's tests may replace what this module holds.
from os import getpid

from . import marks
from ._channel import encode_phase, now_ns

_MAIN_SEQUENCE = 0
_NO_SEQUENCE = -1
_FIRST_PID = getpid()

_numbers = itertools.count(1)
_per_thread = threading.local()
# A variable of the context, so that the blocks of asyncio's tasks do not nest in each other.
_innermost: contextvars.ContextVar[_Scope | None] = contextvars.ContextVar("runchart", default=None)


class _Scope:
    """A thread, or a `with` block in it."""

    def __init__(self, outer: _Scope | None, sequence: int) -> None:
        self.outer = outer
        self.thread: object = outer.thread if outer else object()
        self.pid = getpid()
        self.own_sequence = next(_numbers) if outer else _NO_SEQUENCE
        self.sequence = sequence
        self.has_phase = False  # in that sequence
        self.undecided: _Beginning | None = None
        self.has_ended = False

    def enclosing_sequence(self) -> int:
        """That of the phase which a block begun here would be inside."""
        if self.has_phase or self.sequence == _MAIN_SEQUENCE:
            return self.sequence
        return self.own_sequence

    def end(self) -> None:
        if self.has_ended or self.pid != getpid():
            return
        self.has_ended = True
        if self.undecided:
            self.undecided.follow()
        if self.has_phase:
            marks.send_encoded(encode_phase("close", self.sequence))
        if self.outer:
            marks.send_encoded(encode_phase("close", self.own_sequence))


class _ThreadEnd:
    """Is collected with its thread's variables, and ends the thread's last phase."""

    def __init__(self, scope: _Scope) -> None:
        self.scope = scope

    # As a default it outlasts the module's names, which the interpreter clears as it ends.
    def __del__(self, is_finalizing: Callable[[], bool] = sys.is_finalizing) -> None:
        if not is_finalizing() and self.scope.sequence != _MAIN_SEQUENCE:
            self.scope.end()


def _is_main() -> bool:
    """Whether this is the first thread of the program itself, and not of one of its workers."""
    workers = sys.modules.get("multiprocessing")
    return (
        threading.current_thread() is threading.main_thread()
        and getpid() == _FIRST_PID
        and not (workers and workers.parent_process())
    )


def _current_scope() -> _Scope:
    holder: _ThreadEnd | None = getattr(_per_thread, "holder", None)
    if not holder or holder.scope.pid != getpid():
        holder = _ThreadEnd(_Scope(None, _MAIN_SEQUENCE if _is_main() else next(_numbers)))
        _per_thread.holder = holder
    scope = _innermost.get()
    while scope and scope.has_ended:
        scope = scope.outer
    return scope if scope and scope.thread is holder.scope.thread else holder.scope


class _Beginning:
    """A call of `phase`, which is not yet known to be followed by a block."""

    def __init__(self, name: str) -> None:
        self.name, self.time_ns = name, now_ns()
        self.thread = threading.current_thread().name
        self.scope = _current_scope()
        if self.scope.undecided:
            self.scope.undecided.follow()
        self.scope.undecided = self
        marks.before_flush[self] = self.follow

    def _decide(self) -> bool:
        """Whether it was undecided until now."""
        if self.scope.undecided is self:
            self.scope.undecided = None
        return marks.before_flush.pop(self, None) is not None

    def _send(self, sequence: int, outer: int) -> None:
        marks.send_encoded(
            encode_phase("open", sequence, outer, self.thread, self.name, self.time_ns)
        )

    def follow(self) -> None:
        if self._decide():
            self._send(self.scope.sequence, self.scope.own_sequence)
            self.scope.has_phase = True

    def open_block(self) -> _Scope:
        if not self._decide():
            # It was taken to follow the one before it. The block begins it anew.
            self.time_ns, self.scope = now_ns(), _current_scope()
        block = _Scope(self.scope, next(_numbers))
        self._send(block.own_sequence, self.scope.enclosing_sequence())
        return block


class Phase:
    """A phase that has begun. As a context manager it ends with its block, and may contain others.

    It is sent on when the block begins, or when this object is dropped, with the time of the call.
    """

    def __init__(self, name: str) -> None:
        self._beginning = _Beginning(name) if marks.is_recorded() else None
        self._blocks: list[_Scope] = []

    def __del__(self, is_finalizing: Callable[[], bool] = sys.is_finalizing) -> None:
        if self._beginning and not is_finalizing():
            self._beginning.follow()

    def __enter__(self) -> Phase:
        if self._beginning:
            self._blocks.append(self._beginning.open_block())
            _innermost.set(self._blocks[-1])
        return self

    def __exit__(self, *_: object) -> None:
        if self._blocks:
            block = self._blocks.pop()
            block.end()
            if _innermost.get() is block:
                _innermost.set(block.outer)


def phase(name: str) -> Phase:
    """Begins a phase, which lasts until the thread's next, or to the end of its `with` block."""
    return Phase(str(name))
