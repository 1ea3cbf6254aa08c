"""`pytest --runchart`: records the session, with a phase for each test, and names the costly ones.

Each process that runs tests has a recorder of its own, so that under xdist a test's CPU time and
memory are its own. The first process joins the recordings.
"""

from __future__ import annotations

import contextlib
import os
import shlex
import shutil
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import pytest

from . import _program, marks
from ._program import RunchartError
from ._recorder import Recorder
from ._test_costs import CALL, FIXTURE_PREFIX, SETUP, TEARDOWN, TestCost, read_costs
from .phases import phase

_INTERVAL_S = 0.02
_FOLDER_KEY = "runchart_folder"
_ROWS = 5
_MIB = 2**20
_LEAST_BYTES = 4 * _MIB


def pytest_addoption(parser: pytest.Parser) -> None:
    group = parser.getgroup("runchart")
    group.addoption(
        "--runchart",
        action="store_true",
        help="record the tests, and name the slowest and the most memory-hungry",
    )
    group.addoption(
        "--runchart-output",
        metavar="FILE",
        default="pytest.runchart",
        help="where --runchart writes the recording (default: %(default)s)",
    )


def pytest_configure(config: pytest.Config) -> None:
    if not config.getoption("runchart"):
        return
    if worker := getattr(config, "workerinput", None):
        path = Path(worker[_FOLDER_KEY], worker["workerid"])
    else:
        report = _Report(config)
        config.pluginmanager.register(report)
        path = report.folder / "main"
    config.pluginmanager.register(_Recording(path))


class _Recording:
    """Of one process. It starts with the first test, so not at all in xdist's controller."""

    def __init__(self, path: Path) -> None:
        self._path: Path | None = path
        self._recorder: Recorder | None = None

    def _start(self, path: Path, config: pytest.Config) -> None:
        try:
            self._recorder = Recorder(f"{path}.runchart", _INTERVAL_S)
        except (RunchartError, OSError) as error:
            path.with_suffix(".error").write_text(str(error), encoding="utf-8", errors="replace")
        else:
            marks.connect(self._recorder.socket_path)
            config.add_cleanup(self.pytest_sessionfinish)

    @pytest.hookimpl(tryfirst=True)
    def pytest_sessionfinish(self) -> None:
        recorder, self._recorder = self._recorder, None
        if not recorder:
            return
        marks.disconnect(recorder.socket_path)
        # What is missing from the recording shows there, and must not fail the tests.
        with contextlib.closing(recorder), contextlib.suppress(RunchartError):
            recorder.stop()

    @pytest.hookimpl(hookwrapper=True, tryfirst=True)
    def pytest_runtest_protocol(self, item: pytest.Item) -> Iterator[None]:
        path, self._path = self._path, None
        if path and path.parent.is_dir():
            self._start(path, item.config)
        with phase(item.nodeid):
            yield

    @pytest.hookimpl(hookwrapper=True)
    def pytest_runtest_setup(self) -> Iterator[None]:
        with phase(SETUP):
            yield

    @pytest.hookimpl(hookwrapper=True)
    def pytest_fixture_setup(self, fixturedef: Any) -> Iterator[None]:
        with phase(FIXTURE_PREFIX + fixturedef.argname):
            yield

    @pytest.hookimpl(hookwrapper=True)
    def pytest_runtest_call(self) -> Iterator[None]:
        with phase(CALL):
            yield

    @pytest.hookimpl(hookwrapper=True)
    def pytest_runtest_teardown(self) -> Iterator[None]:
        with phase(TEARDOWN):
            yield


def _printable(text: str) -> str:
    return "".join(each if each.isprintable() else ascii(each)[1:-1] for each in text)


class _Report:
    def __init__(self, config: pytest.Config) -> None:
        self.folder = Path(tempfile.mkdtemp(prefix="runchart-"))
        self._output = Path(config.getoption("runchart_output")).absolute()
        self._costs: list[TestCost] = []
        self._notes: list[str] = []
        config.add_cleanup(lambda: shutil.rmtree(self.folder, ignore_errors=True))

    @pytest.hookimpl(optionalhook=True)
    def pytest_configure_node(self, node: Any) -> None:
        node.workerinput[_FOLDER_KEY] = str(self.folder)

    @pytest.hookimpl(trylast=True)
    def pytest_sessionfinish(self) -> None:
        parts = sorted(self.folder.glob("*.runchart"))
        errors = {file.read_text(encoding="utf-8") for file in self.folder.glob("*.error")}
        self._notes = [f"Tests were not recorded: {error}" for error in sorted(errors)]
        try:
            self._costs = [cost for part in parts for cost in read_costs(part)]
            if parts:
                self._save(parts)
        except (RunchartError, OSError) as error:
            self._notes.append(f"The recording is not complete: {error}")

    def _save(self, parts: list[Path]) -> None:
        self._output.parent.mkdir(parents=True, exist_ok=True)
        if len(parts) == 1:
            shutil.copy(parts[0], self._output)
        else:
            _program.run("merge", "-o", self._output, *parts)
        shown = shlex.quote(os.path.relpath(self._output))
        self._notes.append(f"For the timeline: runchart report {shown} -o tests.html")

    @pytest.hookimpl(trylast=True)
    def pytest_terminal_summary(self, terminalreporter: Any) -> None:
        slowest = sorted(self._costs, key=lambda cost: -cost.duration_s)[:_ROWS]
        largest = sorted(self._costs, key=lambda cost: -cost.added_bytes)[:_ROWS]
        largest = [cost for cost in largest if cost.added_bytes >= _LEAST_BYTES]
        lines = ["Slowest tests"] if slowest else []
        lines += [f"  {c.duration_s:8.2f} s    {c.name}: {c.why_slow}" for c in slowest]
        lines += ["Tests that took most memory"] if largest else []
        lines += [f"  {c.added_bytes / _MIB:8.0f} MiB  {c.name}: {c.why_large}" for c in largest]
        if lines or self._notes:
            terminalreporter.section("runchart")
        for line in lines + self._notes:
            terminalreporter.line(_printable(line))
