"""What each test cost and why, from the recording of a process that ran tests."""

from __future__ import annotations

import bisect
import json
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

from ._program import StrPath, run

SETUP, CALL, TEARDOWN = "setup", "call", "teardown"
FIXTURE_PREFIX = "fixture "

_WAITS = {
    "cpu_wait": "waiting for a core",
    "gpu": "waiting for the GPU",
    "disk": "waiting for a disk",
    "network": "waiting for the network",
    "service": "waiting for a service",
    "pipe": "waiting on a pipe",
    "lock": "waiting for a lock",
    "sleep": "sleeping",
    "terminal": "waiting for the terminal",
}
_MEMORY_QUERY = """
    SELECT time_s, value FROM readings WHERE value IS NOT NULL AND metric = 'memory'
    AND series_id IN (SELECT series.id FROM series JOIN tracks ON tracks.id = track_id
                      WHERE tracks.kind = 'tree')
    ORDER BY time_s"""

_Phase = dict[str, Any]


@dataclass
class TestCost:
    name: str
    duration_s: float
    why_slow: str
    added_bytes: float  # to what the process held when the test began
    why_large: str


class _Timeline:
    def __init__(self, path: StrPath) -> None:
        summary = json.loads(run("summary", "--json", "--tasks", path))
        self.phases: list[_Phase] = summary["phases"]
        self.inside: dict[int | None, list[int]] = {}
        for index, phase in enumerate(self.phases):
            self.inside.setdefault(phase["parent"], []).append(index)
        self._steps = summary["critical_path"]
        self._step_starts = [step["start_s"] for step in self._steps]
        self._memory = json.loads(run("sql", "--json", path, _MEMORY_QUERY))
        self._memory_times = [reading["time_s"] for reading in self._memory]

    def added_bytes(self, phase: _Phase) -> float:
        before = bisect.bisect_right(self._memory_times, phase["start_s"])
        if before == 0 or phase["peak_memory_bytes"] is None:
            return 0.0
        return float(max(phase["peak_memory_bytes"] - self._memory[before - 1]["value"], 0))

    def cause(self, phase: _Phase) -> str:
        """What took most of its time."""
        start_s, end_s = phase["start_s"], phase["start_s"] + phase["duration_s"]
        if phase["cpu_s"] is not None and phase["cpu_s"] >= phase["duration_s"] / 2:
            return "computing"
        seconds: Counter[tuple[str, str | None]] = Counter()
        first = max(bisect.bisect_right(self._step_starts, start_s) - 1, 0)
        for step in self._steps[first : bisect.bisect_left(self._step_starts, end_s)]:
            overlap = min(step["start_s"] + step["duration_s"], end_s) - max(
                step["start_s"], start_s
            )
            seconds[step["cause"], step["on"]] += overlap
        for (cause, on), taken_s in seconds.most_common(1):
            if cause in _WAITS and taken_s >= phase["duration_s"] / 3:
                return f"{_WAITS[cause]} ({on})" if on else _WAITS[cause]
        return "waiting" if phase["cpu_s"] is not None else "too short to tell"


@dataclass
class _Part:
    """A stage of a test or a fixture's set-up, without the fixtures that were set up inside it."""

    phase: _Phase
    own_s: float
    own_bytes: float

    @property
    def name(self) -> str:
        name = self.phase["name"]
        if name.startswith(FIXTURE_PREFIX):
            return f"the set-up of {name}"
        return {SETUP: "its set-up", TEARDOWN: "its teardown"}.get(name, "the test itself")


def _parts(timeline: _Timeline, index: int) -> Iterator[_Part]:
    phase = timeline.phases[index]
    part = _Part(phase, phase["duration_s"], timeline.added_bytes(phase))
    for inner in timeline.inside.get(index, []):
        fixture = timeline.phases[inner]
        if fixture["name"].startswith(FIXTURE_PREFIX):
            part.own_s -= fixture["duration_s"]
            part.own_bytes -= timeline.added_bytes(fixture)
            yield from _parts(timeline, inner)
    yield part


def _explain(timeline: _Timeline, test: _Phase, parts: Sequence[_Part]) -> TestCost:
    slowest = max(parts, key=lambda part: part.own_s)
    share = slowest.own_s / test["duration_s"] if test["duration_s"] else 1
    largest = max(parts, key=lambda part: part.own_bytes)
    return TestCost(
        test["name"],
        test["duration_s"],
        f"{share:.0%} in {slowest.name}, {timeline.cause(slowest.phase)}",
        timeline.added_bytes(test),
        f"mostly in {largest.name}",
    )


def read_costs(path: StrPath) -> Iterator[TestCost]:
    timeline = _Timeline(path)
    for index, phase in enumerate(timeline.phases):
        stages = timeline.inside.get(index)
        if stages and timeline.phases[stages[0]]["name"] == SETUP and "::" in phase["name"]:
            parts = [part for stage in stages for part in _parts(timeline, stage)]
            yield _explain(timeline, phase, parts)
