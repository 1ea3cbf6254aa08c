"""GPU traces with known answers. There is no GPU, so a small model of one stands in for it."""

import contextlib
import json
import sqlite3
from pathlib import Path

EPOCH_US = 1_700_000_000_000_000
ALL_REDUCE = "ncclDevKernel_AllReduce_Sum_f32_RING_LL"
UPLOAD = "Memcpy HtoD (Pageable -> Device)"
LOADER = "enumerate(DataLoader)#_SingleProcessDataLoaderIter.__next__"

SCHEMA = """
CREATE TABLE StringIds (id INTEGER PRIMARY KEY, value TEXT NOT NULL);
CREATE TABLE CUPTI_ACTIVITY_KIND_KERNEL (
    start, end, deviceId, streamId, correlationId, globalPid, demangledName, shortName);
CREATE TABLE CUPTI_ACTIVITY_KIND_MEMCPY (
    start, end, deviceId, streamId, correlationId, globalPid, copyKind, srcKind, dstKind);
CREATE TABLE CUPTI_ACTIVITY_KIND_RUNTIME (start, end, globalTid, correlationId, nameId);
CREATE TABLE NVTX_EVENTS (start, end, eventType, text, globalTid, textId);
"""


class Loop:
    """A thread that queues work on a GPU's streams. Times are microseconds."""

    def __init__(self, rank=None):
        self.rank, self.device, self.pid = rank, rank or 0, 100 + (rank or 0)
        self.now, self.step_count = 0, 0
        self.free = {}  # by stream: when its queue ends
        self.spans, self.calls, self.work = [], [], []

    @contextlib.contextmanager
    def span(self, name):
        start = self.now
        self.now += 1
        yield
        self.now += 1
        self.spans.append((name, start, self.now))

    def step(self, name="ProfilerStep#{}"):
        self.step_count += 1
        return self.span(name.format(self.step_count))

    def spend(self, name, length):
        with self.span(name):
            self.now += length

    def call(self, name, until):
        self.calls.append((name, self.now, until))
        self.now = until

    def queue(self, name, length, stream):
        start = max(self.now + 5, self.free.get(stream, 0))
        self.free[stream] = start + length
        self.work.append((name, start, start + length, stream, len(self.calls)))

    def launch(self, operator, kernel, length, stream=7):
        with self.span(operator):
            self.queue(kernel, length, stream)
            self.call("cudaLaunchKernel", self.now + 5)

    def upload(self, length):
        with self.span("aten::to"):
            self.queue(UPLOAD, length, 7)
            self.call("cudaMemcpyAsync", self.free[7])

    def synchronize(self, operator="aten::item"):
        with self.span(operator):
            self.call("cudaStreamSynchronize", max(self.now + 1, *self.free.values()))

    def events(self):
        def event(category, name, start, end, pid=self.pid, tid=self.pid, **args):
            place = {"pid": pid, "tid": tid, "ts": EPOCH_US + start, "dur": end - start}
            return {"ph": "X", "cat": category, "name": name, **place, "args": args}

        events = [event("cpu_op", *span) for span in self.spans]
        for n, call in enumerate(self.calls):
            events.append(event("cuda_runtime", *call, correlation=n))
        for name, start, end, stream, call in self.work:
            category = "gpu_memcpy" if name == UPLOAD else "kernel"
            args = {"device": self.device, "stream": stream, "correlation": call}
            events.append(event(category, name, start, end, self.device, stream, **args))
        return events


def write_pytorch(path, *loops):
    """A folder with a trace for each loop."""
    Path(path).mkdir()
    for loop in loops:
        facts = {} if loop.rank is None else {"distributedInfo": {"rank": loop.rank}}
        trace = {"schemaVersion": 1, **facts, "traceEvents": loop.events()}
        Path(path, f"{loop.pid}.pt.trace.json").write_text(json.dumps(trace))
    return path


def write_nsight(path, *loops, script=""):
    """An export with the columns of a real one that runchart reads. `script` then changes it."""
    ids = {}

    def text(name):
        return ids.setdefault(name, len(ids))

    def add(table, start, end, *row):
        marks = ", ".join("?" * (2 + len(row)))
        db.execute(f"INSERT INTO {table} VALUES ({marks})", (start * 1000, end * 1000, *row))

    with contextlib.closing(sqlite3.connect(path)) as db:
        db.executescript("PRAGMA synchronous = OFF;" + SCHEMA)
        for loop in loops:
            process = 1 << 48 | loop.pid << 24
            thread = process | loop.pid
            for name, start, end in loop.spans:
                add("NVTX_EVENTS", start, end, 59, name, thread, None)
            for n, (name, start, end) in enumerate(loop.calls):
                add("CUPTI_ACTIVITY_KIND_RUNTIME", start, end, thread, n, text(name + "_v7000"))
            for name, start, end, stream, call in loop.work:
                row = (start, end, loop.device, stream, call, process)
                if name == UPLOAD:
                    add("CUPTI_ACTIVITY_KIND_MEMCPY", *row, 1, 0, 2)
                else:
                    add("CUPTI_ACTIVITY_KIND_KERNEL", *row, text(name), text(name))
        db.executemany("INSERT INTO StringIds (value, id) VALUES (?, ?)", ids.items())
        db.executescript(script)
    return path
