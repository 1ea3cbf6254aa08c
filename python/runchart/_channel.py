"""Messages on their way to a recorder, in the format of src/model/message.h."""

from __future__ import annotations

import contextlib
import errno
import os
import sys
import threading
from collections import deque

# By name, since the program's tests may replace what these modules hold.
from os import getpid
from socket import AF_UNIX, SOCK_DGRAM, socket, timeout
from time import CLOCK_MONOTONIC, clock_gettime_ns, monotonic, sleep

_NAME_BYTES = 1024
_THREAD_BYTES = 64
_DATAGRAM_BYTES = 32768 if sys.platform == "linux" else 2048
_MAX_BACKLOG = 200_000
_PASSING_ERRORS = (errno.EAGAIN, errno.ENOBUFS, errno.ENOMEM, errno.EMFILE, errno.ENFILE)
_KEY_PREFIX = "marks-"


def now_ns() -> int:
    """The recorder's clock, which is not that of time.monotonic on every system."""
    return clock_gettime_ns(CLOCK_MONOTONIC)


def _bytes_of(name: str, limit: int) -> bytes:
    try:
        text = name.encode("utf-8", "surrogateescape")
    except UnicodeEncodeError:
        text = name.encode("utf-8", "backslashreplace")
    return text.replace(b"\0", b"\\x00")[:limit]


def encode(kind: str, name: str, value: float = 0.0, time_ns: int | None = None) -> bytes:
    head = f"{kind} {now_ns() if time_ns is None else time_ns} {value!r} ".encode()
    return head + _bytes_of(name, _NAME_BYTES) + b"\0"


def encode_phase(
    kind: str, sequence: int, outer: int = -1, thread: str = "", name: str = "", time_ns: int = 0
) -> bytes:
    thread_name = _bytes_of(thread, _THREAD_BYTES)
    head = f"{kind} {time_ns or now_ns()} 0 {getpid()} {sequence} {outer} {len(thread_name)} "
    return head.encode() + thread_name + b" " + _bytes_of(name, _NAME_BYTES) + b"\0"


def _report_loss(cause: str) -> None:
    with contextlib.suppress(OSError):
        os.write(2, f"runchart: warning: marks were lost: {cause}\n".encode())


class Channel:
    """Sends each message at once if the socket has room, so that a crash loses nothing.

    The kernel queues only about ten datagrams. A burst goes into a backlog, which a thread packs
    into large ones. Senders take no lock, so a signal handler or a finalizer may send too.
    """

    def __init__(self, path: str) -> None:
        self._path = path
        self._backlog: deque[bytes] = deque()
        self._draining = threading.Lock()
        self._lost = 0
        self._open = True

    def send(self, message: bytes) -> None:
        if not self._backlog and not self._draining.locked() and self._deliver(message):
            return
        if len(self._backlog) < _MAX_BACKLOG:
            self._backlog.append(message)
        else:
            self._lost += 1
        if self._draining.acquire(blocking=False):
            try:
                threading.Thread(target=self._drain, name="runchart-send", daemon=True).start()
            except RuntimeError:  # no threads are left, or the interpreter is ending
                self._draining.release()

    def flush(self, timeout_s: float = 2.0) -> None:
        """Waits until the backlog is sent, but no longer than the timeout."""
        deadline = monotonic() + timeout_s
        while (self._backlog or self._draining.locked()) and monotonic() < deadline:
            if self._draining.acquire(blocking=False):
                self._drain(deadline)
            sleep(0.001)
        if self._backlog or self._draining.locked():
            _report_loss("the recorder is stopped or too busy")

    def close(self) -> None:
        self._open = False

    def _deliver(self, datagram: bytes, timeout_s: float = 0.0) -> bool:
        """False if it is worth trying again. No socket is kept, as a program may close them all."""
        if not self._open:
            return True
        try:
            with socket(AF_UNIX, SOCK_DGRAM) as sender:
                sender.settimeout(timeout_s)
                sender.send(self._connect(sender) + datagram)
        except timeout:
            return False
        except OSError as error:
            if error.errno in _PASSING_ERRORS:
                return False
            self._open = False
            if isinstance(error, PermissionError):
                _report_loss("this user may not reach the recorder")
        return True

    def _connect(self, sender: socket) -> bytes:
        """Returns what a datagram must begin with, on the way that it has found."""
        try:
            sender.connect(self._path)
        except (PermissionError, FileNotFoundError, NotADirectoryError):
            folder, key = os.path.split(self._path)
            if not key.startswith(_KEY_PREFIX) or sender.connect_ex("\0" + folder) != 0:
                raise
            return key.encode() + b"\0"
        return b""

    def _pack(self) -> bytes:
        datagram = bytearray()
        if self._lost:
            lost, self._lost = self._lost, 0
            datagram += encode("lost", "", float(lost))
        with contextlib.suppress(IndexError):
            while len(datagram) + len(self._backlog[0]) <= _DATAGRAM_BYTES:
                datagram += self._backlog.popleft()
        return bytes(datagram)

    def _drain(self, deadline: float = float("inf")) -> None:
        """Called with `_draining` held, and releases it."""
        while True:
            while datagram := self._pack():
                while not self._deliver(datagram, 0.1):
                    if monotonic() >= deadline:
                        self._backlog.appendleft(datagram)
                        self._draining.release()
                        return
                    sleep(0.001)
            self._draining.release()
            if not self._backlog or not self._draining.acquire(blocking=False):
                return
