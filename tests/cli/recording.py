"""What the tests of `record` share."""

import contextlib
import functools
import json
import os
import select
import signal
import subprocess
import tempfile
import time

import pytest
from harness import RUNCHART, program, run, summary

WORKLOAD = program("workload")
NOBODY = 65534
TIERS = ["bpf", "ptrace", "passive", "poll"]
EXACT_TIERS = ["bpf", "ptrace"]


@functools.cache
def refusal(tier):
    with tempfile.TemporaryDirectory() as folder:
        done = run("record", "-q", "--capture", tier, "--", "true", status=None, cwd=folder)
    assert done.returncode in (0, 125), done.stderr
    return done.stderr.strip() if done.returncode else None


def capture(tier):
    """The flags that select a tier. Skips the test where the kernel refuses it."""
    if refusal(tier):
        pytest.skip(refusal(tier))
    return ["--capture", tier]


def wait_until(condition, timeout=30):
    deadline = time.monotonic() + timeout
    while not (result := condition()):
        assert time.monotonic() < deadline, "waited in vain"
        time.sleep(0.01)
    return result


def read_line(stream, timeout=30):
    """Reads byte by byte, so that nothing stays hidden in a buffer."""
    line = b""
    while not line.endswith(b"\n"):
        assert select.select([stream], [], [], timeout)[0], f"no more after {line!r}"
        byte = os.read(stream if isinstance(stream, int) else stream.fileno(), 1)
        if not byte:
            break
        line += byte
    return line.decode().strip()


@contextlib.contextmanager
def started(*argv, **options):
    """A process in a session of its own, with pipes, which is gone after the block."""
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    argv = [str(arg) for arg in argv]
    with subprocess.Popen(argv, start_new_session=True, **{**pipes, **options}) as process:
        try:
            yield process
        finally:
            with contextlib.suppress(ProcessLookupError):
                os.killpg(process.pid, signal.SIGKILL)


def recorder(*args, **options):
    return started(RUNCHART, "record", "-q", "-o", "run.runchart", *args, **options)


def so_far(path="run.runchart"):
    """The summary of a recording that is being written, or None while it has no data."""
    done = run("summary", "--json", "--tasks", path, status=None)
    result = json.loads(done.stdout) if done.returncode == 0 else None
    return result if result and result["duration_s"] is not None else None


def series(metric, kind="tree", path="run.runchart"):
    """The (seconds, value) readings of a metric on every track of one kind."""
    lines = subprocess.check_output([program("dump_run"), path], text=True).splitlines()
    rows = [line.split("\t") for line in lines]
    return [(float(r[4]), float(r[5])) for r in rows if r[:2] == ["point", kind] and r[3] == metric]


def facts(path="run.runchart"):
    lines = subprocess.check_output([program("dump_run"), path], text=True).splitlines()
    return dict(line.split("\t")[1:] for line in lines if line.startswith("fact\t"))


def tasks_named(result, name):
    return [task for task in result["tasks"] if task["name"] == name]


def finished_summary(process, status=0):
    assert process.wait(60) == status, process.stderr.read()
    return summary("run.runchart")
