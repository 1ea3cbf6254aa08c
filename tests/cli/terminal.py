"""A real pseudo-terminal, with pyte to say what a user would see on it."""

import contextlib
import fcntl
import os
import pty
import select
import signal
import struct
import subprocess
import termios
import time

import pyte

DOWN, LEFT, HOME, END, ESCAPE = "\x1bOB", "\x1bOD", "\x1b[1~", "\x1b[4~", "\x1b"


class Screen(pyte.Screen):
    """Adds what ncurses scrolls with, and the reset of the margins, which pyte 0.8.0 lacks."""

    def set_margins(self, top=None, bottom=None):
        super().set_margins(top or 1, bottom or self.lines)

    def scroll(self, count, edge, step):
        line, self.cursor.y = self.cursor.y, (self.margins or (0, self.lines - 1))[edge]
        for _ in range(count or 1):
            step()
        self.cursor.y = line

    def scroll_up(self, count):
        self.scroll(count, 1, self.index)

    def scroll_down(self, count):
        self.scroll(count, 0, self.reverse_index)


class Stream(pyte.ByteStream):
    csi = pyte.ByteStream.csi | {"S": "scroll_up", "T": "scroll_down"}
    events = pyte.ByteStream.events | {"scroll_up", "scroll_down"}


class Terminal:
    """Runs a program in the foreground of a new terminal."""

    def __init__(self, argv, columns, lines, env, **streams):
        self.fd, self.inside = pty.openpty()
        self.screen = Screen(columns, lines)
        self.stream = Stream(self.screen)
        self.bytes = b""
        self.resize(columns, lines)
        self.first_modes = self.modes()
        self.process = subprocess.Popen(
            [str(word) for word in argv],
            **{"stdin": self.inside, "stdout": self.inside, "stderr": self.inside, **streams},
            env={**os.environ, "TERM": "screen", "NO_COLOR": "", **env},
            start_new_session=True,
            preexec_fn=self.take_control,
        )

    def take_control(self):
        fcntl.ioctl(self.inside, termios.TIOCSCTTY, 0)
        for number in (signal.SIGINT, signal.SIGQUIT, signal.SIGHUP):
            signal.signal(number, signal.SIG_DFL)

    def modes(self):
        return termios.tcgetattr(self.fd)

    def resize(self, columns, lines):
        self.screen.resize(lines, columns)
        fcntl.ioctl(self.fd, termios.TIOCSWINSZ, struct.pack("HHHH", lines, columns, 0, 0))

    def press(self, keys):
        os.write(self.fd, keys.encode())

    def read(self, timeout=0.02):
        while select.select([self.fd], [], [], timeout)[0]:
            data = os.read(self.fd, 1 << 16)
            self.bytes += data
            self.stream.feed(data)

    @property
    def lines(self):
        return [line.rstrip() for line in self.screen.display]

    def shows(self, text):
        """Also if it is broken between lines."""
        return text in " ".join(" ".join(self.screen.display).split())

    def wait_until(self, condition, timeout=30):
        deadline = time.monotonic() + timeout
        while self.read() or not (result := condition()):
            assert time.monotonic() < deadline, "\n".join(["waited in vain at:", *self.lines])
        return result

    def wait_for(self, *texts):
        self.wait_until(lambda: all(self.shows(text) for text in texts))

    def wait_for_exit(self):
        self.wait_until(lambda: self.process.poll() is not None)
        self.read(0)
        return self.process.returncode

    def is_restored(self):
        """Its modes, its cursor and its first screen are back."""
        on_first_screen = self.bytes.rfind(b"\x1b[?1049l") >= self.bytes.rfind(b"\x1b[?1049h")
        return (
            self.modes() == self.first_modes and not self.screen.cursor.hidden and on_first_screen
        )

    def hang_up(self):
        os.close(self.fd)
        self.fd = None


@contextlib.contextmanager
def terminal(*argv, columns=80, lines=24, env=None, **streams):
    opened = Terminal(argv, columns, lines, env or {}, **streams)
    try:
        yield opened
    finally:
        with contextlib.suppress(ProcessLookupError):
            os.killpg(opened.process.pid, signal.SIGKILL)
        opened.process.wait()
        os.close(opened.inside)
        if opened.fd is not None:
            opened.hang_up()
