"""For tests of the capture tiers: which work here, and ways to hold a recording still."""

import functools
import subprocess
import time
from contextlib import contextmanager

import pytest
from harness import run

NAMESPACE = ["unshare", "--pid", "--fork", "--mount-proc", "--kill-child"]


@functools.cache
def refusal(tier):
    """Why the system refuses the tier, or None. Any other failure is the test's to meet."""
    done = run("record", "-q", "--capture", tier, "-o", "/dev/null", "--", "true", status=None)
    excuses = (
        "not permitted",
        "refused",
        "does not have",
        "no type information",
        "not implemented",
    )
    return done.stderr.strip() if any(excuse in done.stderr for excuse in excuses) else None


def need(*tiers):
    for tier in tiers:
        if refusal(tier):
            pytest.skip(refusal(tier))


def wait_until(condition):
    deadline = time.monotonic() + 60
    while not condition():
        assert time.monotonic() < deadline, "waited in vain"
        time.sleep(0.02)


@contextmanager
def holding(*argv):
    """Runs a command that prints "ready", and then waits until its input is closed."""
    words = [str(word) for word in argv]
    with subprocess.Popen(words, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as child:
        assert child.stdout.readline() == b"ready\n"
        yield child
    assert child.returncode == 0


def in_namespace(script):
    """Runs a shell as process 1 of a new PID namespace."""
    if subprocess.run([*NAMESPACE, "true"], capture_output=True).returncode != 0:
        pytest.skip("making a PID namespace needs root")
    subprocess.run([*NAMESPACE, "sh", "-ec", script + "\ntrue"], check=True, timeout=120)
