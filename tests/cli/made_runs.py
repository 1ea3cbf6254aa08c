"""Inputs of known content, for the tests of pictures and exports."""

import resource
import signal
import subprocess
from pathlib import Path

from harness import program


def odd_run(kind):
    """A recording from tests/tools/odd_run.c."""
    path = Path(f"{kind}.runchart")
    path.write_bytes(subprocess.check_output([program("odd_run"), kind]))
    return path


def generated_run(name="made.runchart", **settings):
    flags = [f"--{key}={value}" for key, value in settings.items()]
    subprocess.run([program("generate_run"), *flags, name], check=True)
    return Path(name)


def ninja_log(steps):
    """A log of (name, start in ms, end in ms), in the order that ninja would write them."""
    lines = [
        f"{start}\t{end}\t0\t{name}\t{index + 1:x}\n"
        for index, (name, start, end) in enumerate(sorted(steps, key=lambda step: step[2]))
    ]
    path = Path("build.ninja_log")
    path.write_text("# ninja log v5\n" + "".join(lines))
    return path


def with_full_disk():
    """For `preexec_fn`: a write beyond 2,000 bytes fails."""
    signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
    resource.setrlimit(resource.RLIMIT_FSIZE, (2000, 2000))
