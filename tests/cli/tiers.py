"""For tests of the capture tiers: ways to hold a command still, and to set it apart."""

import subprocess
from contextlib import contextmanager

import pytest
from recording import capture, read_line, started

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


def in_namespace(script):
    """Runs a shell as process 1 of a new PID namespace."""
    if subprocess.run([*NAMESPACE, "true"], capture_output=True).returncode != 0:
        pytest.skip("making a PID namespace needs root")
    subprocess.run([*NAMESPACE, "sh", "-ec", script + "\ntrue"], check=True, timeout=120)
