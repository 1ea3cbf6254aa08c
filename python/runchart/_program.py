"""Finds and runs the runchart program."""

from __future__ import annotations

import os
import shutil
import subprocess
import sysconfig
from pathlib import Path
from typing import Union

StrPath = Union[str, "os.PathLike[str]"]

# Links are not followed: the package of a build folder is one.
_PACKAGE = Path(os.path.abspath(__file__)).parent


class RunchartError(RuntimeError):
    """The runchart program is missing, or has failed."""


def find_program() -> str:
    """The one that is named in RUNCHART_PROGRAM, or that came with this package, or on PATH."""
    if named := os.environ.get("RUNCHART_PROGRAM"):
        candidates = [named]
    else:
        # The prefix is at most as far up as in PREFIX/lib/python3.X/site-packages/runchart.
        folders = [_PACKAGE.parent.parent, *(above / "bin" for above in list(_PACKAGE.parents)[:4])]
        folders.append(Path(sysconfig.get_path("scripts")))
        candidates = [*(str(folder / "runchart") for folder in folders), "runchart"]
    for candidate in candidates:
        if found := shutil.which(candidate):
            return found
    raise RunchartError(f"cannot find the program {named or 'runchart'}; see RUNCHART_PROGRAM")


def run(*args: StrPath) -> bytes:
    """Runs a command of the program, and returns its output."""
    done = subprocess.run(
        [find_program(), *args], stdin=subprocess.DEVNULL, capture_output=True, check=False
    )
    if done.returncode != 0:
        messages = done.stderr.decode(errors="replace").strip()
        raise RunchartError(messages or f"runchart ended with status {done.returncode}")
    return done.stdout
