"""A `runchart record --pid` that follows this process."""

from __future__ import annotations

import contextlib
import os
import shutil
import socket
import subprocess
import tempfile

from ._program import RunchartError, find_program

_PATIENCE_S = 10.0
_FEED_BYTES = 1 << 16
_MAX_FOLDER_BYTES = 70  # leaves room in the hundred or so bytes that a socket's path may have


class Recorder:
    """Is recording when the constructor returns. It is a process, and outlasts a crash here."""

    def __init__(self, output: str, interval_s: float) -> None:
        program = find_program()
        parent = tempfile.gettempdir()
        short = len(os.fsencode(parent)) <= _MAX_FOLDER_BYTES
        self._folder = tempfile.mkdtemp(prefix="runchart-", dir=parent if short else "/tmp")
        self.socket_path = os.path.join(self._folder, "socket")
        self._feed, their_feed = socket.socketpair()
        self._feed.setblocking(False)
        self._partial_line = b""
        ready, their_ready = socket.socketpair()
        command = [program, "record", "-q", "--pid", str(os.getpid()), "-i", f"{interval_s:.6f}"]
        command += ["-o", output.replace("%", "%%"), "--socket", self.socket_path]
        command += ["--ready-fd", str(their_ready.fileno())]
        try:
            with ready:
                with their_feed, their_ready:
                    self._process = subprocess.Popen(
                        command,
                        stdin=subprocess.DEVNULL,
                        stdout=subprocess.DEVNULL,
                        stderr=subprocess.PIPE,
                        pass_fds=(their_feed.fileno(), their_ready.fileno()),
                        env={**os.environ, "RUNCHART_GPU_FEED": str(their_feed.fileno())},
                        start_new_session=True,
                        restore_signals=False,  # SIGPIPE stays ignored, for after a crash
                    )
                self._await_start(ready)
        except BaseException:
            self.close()
            raise

    def _await_start(self, ready: socket.socket) -> None:
        ready.settimeout(_PATIENCE_S)
        with contextlib.suppress(socket.timeout):
            if ready.recv(1):
                return
        self.stop()
        raise RunchartError("the recorder did not start")

    def gpu_lines(self) -> list[str]:
        """The lines that have come from the feed of src/record/gpu/feed.h since the last call."""
        received = self._partial_line
        with contextlib.suppress(OSError):
            while more := self._feed.recv(_FEED_BYTES):
                received += more
                if len(more) < _FEED_BYTES:
                    break
        *lines, self._partial_line = received.split(b"\n")
        return [line.decode(errors="replace") for line in lines]

    def stop(self) -> None:
        """Returns when the file is complete."""
        self._process.terminate()
        try:
            _, messages = self._process.communicate(timeout=_PATIENCE_S)
        except subprocess.TimeoutExpired:
            self._process.kill()
            raise RunchartError("the recorder did not end in time") from None
        if self._process.returncode != 0:
            status = f"the recorder ended with status {self._process.returncode}"
            raise RunchartError(messages.decode(errors="replace").strip() or status)

    def abandon(self) -> None:
        """For a forked child, to which the recorder does not belong."""
        self._feed.close()
        self._process.returncode = 0
        if self._process.stderr:
            self._process.stderr.close()

    def close(self) -> None:
        self._feed.close()
        shutil.rmtree(self._folder, ignore_errors=True)
