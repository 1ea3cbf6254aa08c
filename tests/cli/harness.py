"""Runs the program under test: that of the build folder in RUNCHART_BUILD, by default build/."""

import json
import os
import subprocess
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
BUILD = Path(os.environ.get("RUNCHART_BUILD", ROOT / "build")).resolve()
RUNCHART = str(BUILD / "runchart")
DATA = ROOT / "tests" / "data"
SANITIZED = "RUNCHART_SANITIZE:BOOL=ON" in (BUILD / "CMakeCache.txt").read_text()
MIB = 1024 * 1024

# A sanitizer's usual status of 1 could pass for one of runchart's own.
os.environ.setdefault("ASAN_OPTIONS", "exitcode=99")
os.environ.setdefault("UBSAN_OPTIONS", "exitcode=99:print_stacktrace=1")


def program(name):
    """The path of something built from tests/programs, tests/tools or tests/cmake."""
    return str(BUILD / "tests" / name)


def run(*args, status=0, env=None, timeout=120, text=True, **options):
    """Runs runchart and checks its status, unless that is None. `env` adds to the environment."""
    if "input" not in options:
        options.setdefault("stdin", subprocess.DEVNULL)
    done = subprocess.run(
        [RUNCHART, *(arg if isinstance(arg, bytes) else str(arg) for arg in args)],
        capture_output=True,
        text=text,
        timeout=timeout,
        env={**os.environ, **(env or {})},
        check=False,
        **options,
    )
    assert status is None or done.returncode == status, (done.returncode, done.stderr)
    return done


def summary(*args, **options):
    """The result of `summary --json --tasks`."""
    return json.loads(run("summary", "--json", "--tasks", *args, **options).stdout)


def record(*command, flags=(), **options):
    """Records a command into run.runchart, and returns its summary."""
    run("record", "-q", "-o", "run.runchart", *flags, "--", *command, **options)
    return summary("run.runchart")
