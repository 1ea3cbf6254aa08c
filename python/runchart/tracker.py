"""The tracker: a recorder on this process, and a thread that reads PyTorch's allocator."""

from __future__ import annotations

import atexit
import json
import math
import os
import shutil
import threading
import time
import warnings
import weakref
from pathlib import Path
from typing import Any

from . import _notebook, _program, marks, phases
from ._program import RunchartError, StrPath
from ._recorder import Recorder
from ._recording import Recording
from ._samples import GpuResults, Peak, Samples
from ._tabular import format_log

__all__ = ["Peak", "ResourceTracker"]

_MIN_INTERVAL_S = 0.001
_RECORDER_INTERVALS_S = (0.01, 0.5)  # the shortest and the longest

_trackers: weakref.WeakSet[ResourceTracker] = weakref.WeakSet()


def _prepare(path: StrPath) -> Path:
    target = Path(path).absolute()
    target.parent.mkdir(parents=True, exist_ok=True)
    return target


class ResourceTracker:
    """Tracks this process, its descendants and every GPU, from `start` to `stop`.

    The memory lists are those of PyTorch's allocator, or with `use_cuda_native=False` the driver's
    figure for this process. The recording goes to `path`, or else to a temporary file.
    """

    mark = staticmethod(marks.mark)
    phase = staticmethod(phases.phase)
    counter = staticmethod(marks.counter)

    def __init__(
        self,
        polling_interval: float = 0.5,
        use_cuda_native: bool = True,
        *,
        path: StrPath | None = None,
    ) -> None:
        if not 0 <= polling_interval < math.inf:
            raise ValueError(f"polling_interval must be seconds, not {polling_interval!r}")
        self.polling_interval = polling_interval
        self.use_cuda_native = use_cuda_native
        self._wanted_path = path
        self._samples = Samples(polling_interval, use_cuda_native)
        self._recording: Recording | None = None
        self._disown()
        _trackers.add(self)

    def _disown(self) -> None:
        """Also for a forked child, which has the samples but not the thread or the recorder."""
        self._control = threading.RLock()  # held while starting or stopping
        self._lock = threading.RLock()  # of the samples
        self._stopping = threading.Event()
        self._thread: threading.Thread | None = None
        self._recorder: Recorder | None = None

    def __enter__(self) -> ResourceTracker:
        self.start()
        return self

    def __exit__(self, *_: object) -> None:
        self.stop()

    @property
    def is_running(self) -> bool:
        return self._thread is not None

    def start(self) -> None:
        """Clears earlier data and begins. Does nothing if the tracker is running."""
        with self._control:
            if self.is_running:
                return
            interval_s = max(self.polling_interval, _MIN_INTERVAL_S)
            shortest_s, longest_s = _RECORDER_INTERVALS_S
            recorder_interval_s = min(max(interval_s, shortest_s), longest_s)
            self._start_recorder(recorder_interval_s)
            with self._lock:
                self._samples = Samples(recorder_interval_s, self.use_cuda_native)
                self._samples.take()
            self._stopping.clear()
            thread = threading.Thread(
                target=self._poll, args=(interval_s,), name="runchart-tracker", daemon=True
            )
            thread.start()
            self._thread = thread
            atexit.register(self._halt)

    def stop(self) -> dict[str, list[float]]:
        """Ends the tracking, if it is running, and returns `get_results()`."""
        self._halt()
        return self.get_results()

    def _start_recorder(self, interval_s: float) -> None:
        try:
            self._recording = Recording(self._wanted_path)
            self._recorder = Recorder(str(self._recording.path), interval_s)
        except (RunchartError, OSError) as error:
            self._recording = None
            warnings.warn(f"only PyTorch's allocator is tracked: {error}", RuntimeWarning, 3)
        else:
            marks.connect(self._recorder.socket_path)

    def _halt(self) -> None:
        with self._control:
            thread, self._thread = self._thread, None
            if not thread:
                return
            atexit.unregister(self._halt)
            self._stopping.set()
            # Bounded, as a signal handler may have interrupted the holder of the samples' lock.
            thread.join(timeout=2)
            with self._lock:
                self._samples.take(is_last=True)
            if self._recorder:
                self._stop_recorder(self._recorder)

    def _stop_recorder(self, recorder: Recorder) -> None:
        marks.disconnect(recorder.socket_path)
        try:
            recorder.stop()
        except RunchartError as error:
            warnings.warn(f"the recording may be incomplete: {error}", RuntimeWarning, 4)
        finally:
            with self._lock:
                self._catch_up()
                self._recorder = None
            recorder.close()

    def _catch_up(self) -> Samples:
        """Takes in the GPU readings that have arrived. Called with the lock."""
        for line in self._recorder.gpu_lines() if self._recorder else ():
            self._samples.gpus.add_line(line)
        return self._samples

    def _poll(self, interval_s: float) -> None:
        started = time.monotonic()
        # Samples stay on a grid from the start, however long each one takes.
        while not self._stopping.wait(interval_s - (time.monotonic() - started) % interval_s):
            with self._lock:
                self._catch_up().take()

    def get_results(self) -> dict[str, list[float]]:
        """The samples so far, as lists of one length. What is unknown is NaN."""
        with self._lock:
            samples = self._catch_up()
            return {
                "timestamps_sec": samples.timestamps(),
                "gpu_utilization_pct": samples.utilization(),
                "memory_allocated_mb": samples.memory_mb(reserved=False),
                "memory_reserved_mb": samples.memory_mb(reserved=True),
            }

    @property
    def timestamps(self) -> list[float]:
        with self._lock:
            return self._samples.timestamps()

    @property
    def gpu_utilization(self) -> list[float]:
        with self._lock:
            return self._catch_up().utilization()

    @property
    def memory_allocated_mb(self) -> list[float]:
        with self._lock:
            return self._catch_up().memory_mb(reserved=False)

    @property
    def memory_reserved_mb(self) -> list[float]:
        with self._lock:
            return self._catch_up().memory_mb(reserved=True)

    @property
    def peak_allocated(self) -> Peak:
        """With the spikes between samples that PyTorch's own peak shows."""
        with self._lock:
            return self._catch_up().peak(reserved=False)

    @property
    def peak_reserved(self) -> Peak:
        with self._lock:
            return self._catch_up().peak(reserved=True)

    def get_gpu_results(self) -> list[GpuResults]:
        """The readings of every GPU so far, whoever uses it."""
        with self._lock:
            return self._catch_up().gpu_results()

    def save_tabular_log(self, filepath: StrPath, label: str = "Workload") -> None:
        """Writes the samples and peaks as a text table."""
        with self._lock:
            peaks = {"Allocated": self.peak_allocated, "Reserved": self.peak_reserved}
            text = format_log(str(label), self.polling_interval, self.get_results(), peaks)
        _prepare(filepath).write_text(text, encoding="utf-8")

    @property
    def path(self) -> Path:
        """The recording of the latest run. While that lasts, it is up to a second behind."""
        if not self._recording:
            raise RunchartError("the tracker has no recording")
        return self._recording.path

    def save(self, path: StrPath) -> Path:
        """Copies the recording, which every runchart command reads, and returns the copy's path."""
        source, target = self.path, _prepare(path)
        if not (target.exists() and target.samefile(source)):
            shutil.copyfile(source, target)
        if self._recording and not self.is_running:
            self._recording.allow_loss()
        return target

    def report(self, path: StrPath) -> Path:
        """Writes a page or a picture, as the path ends in .html, .svg, .png or .pdf."""
        source, target = self.path, _prepare(path)
        _program.run("report", source, "-o", target)
        return target

    def summary(self) -> dict[str, Any]:
        """What `runchart summary --json` gives: CPU and memory of the tree, phases, findings."""
        result: dict[str, Any] = json.loads(_program.run("summary", "--json", self.path))
        return result

    def _repr_html_(self) -> str | None:
        return _notebook.as_html([self.path]) if self._recording else None

    def _repr_pretty_(self, printer: Any, _cycle: bool) -> None:
        printer.text((self._recording and _notebook.as_text([self.path])) or repr(self))


def _after_fork() -> None:
    for tracker in _trackers:
        if tracker._recorder:
            tracker._recorder.abandon()
        tracker._disown()


os.register_at_fork(after_in_child=_after_fork)
