"""For tests of the capture tiers: ways to hold a command still, and to set it apart."""

import subprocess
import time
from contextlib import contextmanager

import pytest
from harness import RUNCHART
from recording import capture, read_line, so_far, started, wait_until

NAMESPACE = ["unshare", "--pid", "--fork", "--mount-proc", "--kill-child"]


def need(*tiers):
    for tier in tiers:
        capture(tier)


@contextmanager
def holding(*argv):
    """Runs a command that prints "ready", and then waits until its input is closed."""
    with started(*argv) as child:
        assert read_line(child.stdout) == "ready"
        yield child
        child.stdin.close()
        assert child.wait(60) == 0, child.stderr.read()


def wait_for_tasks(count):
    """Waits until the recording that is being written has that many tasks."""
    wait_until(lambda: (so_far() or {}).get("task_count", 0) >= count)


def wait_for_sample(started_s):
    """Waits for a sample from after now, of a recorder that began after that monotonic time."""
    elapsed_s = time.monotonic() - started_s
    wait_until(lambda: (so_far() or {}).get("duration_s", 0) > elapsed_s + 0.1)


def until_tasks(count):
    """The same as a shell command, which ends then."""
    asking = f"{RUNCHART} sql run.runchart --csv 'SELECT count(*) >= {count} FROM tasks'"
    return f"until {asking} 2>/dev/null | grep -q ^1; do sleep 0.02; done"


def in_namespace(script):
    """Runs a shell as process 1 of a new PID namespace."""
    if subprocess.run([*NAMESPACE, "true"], capture_output=True).returncode != 0:
        pytest.skip("making a PID namespace needs root")
    subprocess.run([*NAMESPACE, "sh", "-ec", script + "\ntrue"], check=True, timeout=120)
