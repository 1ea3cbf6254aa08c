"""What the tests of Python's lines share. TEST_PYTHONS lists more interpreters, like PATH."""

import json
import os
import sys
import textwrap
from pathlib import Path

import pytest
from harness import record, run

PYTHONS = [sys.executable, *filter(None, os.environ.get("TEST_PYTHONS", "").split(":"))]
COMPUTING = ("cpu", "cpu_wait")  # which of the two depends on the machine's load
SPIN = """
    import time
    def spin(seconds):
        end = time.thread_time() + seconds
        while time.thread_time() < end: sum(range(5000))  # spin
"""

each_python = pytest.mark.parametrize(
    "python",
    [
        pytest.param(path, id=Path(path).parents[1].name, marks=[pytest.mark.once] * (index > 0))
        for index, path in enumerate(PYTHONS)
    ],
)


def script(*parts, name="job.py"):
    """Writes a program, in which a comment such as `# slow` gives a line a name."""
    Path(name).write_text("".join(map(textwrap.dedent, parts)))
    return name


def number_of(mark, name="job.py"):
    lines = Path(name).read_text().splitlines()
    (number,) = [index + 1 for index, line in enumerate(lines) if line.endswith(f"# {mark}")]
    return number


def record_script(*parts, python=sys.executable, flags=(), **options):
    return record(python, script(*parts), flags=flags, **options)


def marked(result, mark, key="top_lines", name="job.py"):
    """The entry of the line with that name, which must be among the top ones."""
    entries = result["python"][key]
    place = (os.path.abspath(name), number_of(mark, name))
    found = [entry for entry in entries if (entry["file"], entry["line"]) == place]
    assert len(found) == 1, (place, entries)
    return found[0]


def totals_of(mark):
    """That line's row of `python_lines`, wherever a busy machine has put it in the order."""
    place = f"file = '{os.path.abspath('job.py')}' and line = {number_of(mark)}"
    (row,) = query(f"select * from python_lines where {place}")
    return row


def query(text, path="run.runchart"):
    return json.loads(run("sql", path, text, "--json").stdout)
