"""The recorders that the benchmarks compare: how to start each, and what it saw."""

from __future__ import annotations

import json
import re
import shutil
import subprocess
import sys
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from harness import RUNCHART, program, scratch

TIERS = ("bpf", "ptrace", "passive", "poll")


@dataclass(frozen=True)
class Recorder:
    name: str
    wrap: Callable[[Path, Sequence[str]], list[str]]  # from its output file and the command
    seen: Callable[[Path], int | None]  # how many processes its output tells apart
    program: str = ""  # its own process's name, if that is not the one that `wrap` starts


def summary(path: Path, *flags: str) -> dict[str, Any]:
    result: dict[str, Any] = json.loads(
        subprocess.check_output([RUNCHART, "summary", "--json", *flags, path])
    )
    return result


def distinct(pattern: str) -> Callable[[Path], int]:
    return lambda out: len(set(re.findall(pattern, out.read_text(errors="replace"), re.MULTILINE)))


def tier(name: str) -> Recorder:
    prefix = [RUNCHART, "record", "-q", "--capture", name, "-o"]
    return Recorder(
        name,
        lambda out, work: [*prefix, str(out), "--", *work],
        lambda out: int(summary(out)["task_count"]),
    )


def floor(name: str) -> Recorder:
    """The kernel mechanism of a tier, with nobody reading from it."""
    return Recorder(
        f"{name}_floor", lambda _, work: [program("floor"), name, *work], lambda _: None
    )


def counted_by_resource_monitor(out: Path) -> int:
    text = Path(f"{out}.summary").read_text()
    return int(re.findall(r'"total_processes":\s*\[\s*(\d+)', text)[0])


# pidstat cannot follow a tree, so it watches a PID namespace that holds only the work and itself.
PIDSTAT = 'pidstat -h -u -r -d -p ALL 1 >"$0" & "$@"; status=$?; kill $!; exit $status'
NAMESPACE = ["unshare", "--map-root-user", "--pid", "--fork", "--mount-proc"]
STRACE = ["strace", "-f", "--seccomp-bpf", "-e", "trace=%process", "-o"]
MONITOR = ["resource_monitor", "-i", "1", "--with-time-series", "--without-disk-footprint", "-O"]

BARE = Recorder("bare", lambda _, work: list(work), lambda _: None)
PEERS = (
    Recorder("strace", lambda out, work: [*STRACE, str(out), *work], distinct(r"^(\d+) ")),
    Recorder(
        "resource_monitor",
        lambda out, work: [*MONITOR, str(out), "--", *work],
        counted_by_resource_monitor,
    ),
    Recorder(
        "pidstat",
        lambda out, work: [*NAMESPACE, "sh", "-c", PIDSTAT, str(out), *work],
        distinct(r"^\d\S* +(?:[AP]M +)?\d+ +(?![12] )(\d+) "),
        program="pidstat",
    ),
    *map(floor, ("bpf", "ptrace")),
    Recorder("time", lambda out, work: ["time", "-v", "-o", str(out), *work], lambda _: None),
)


def available(names: Sequence[str]) -> list[Recorder]:
    """Those of the named recorders that work here. It says why the others do not."""
    working = []
    for recorder in (*map(tier, TIERS), *PEERS):
        if recorder.name not in names:
            continue
        with scratch() as folder:
            argv = recorder.wrap(folder / "out", ["true"])
            if not shutil.which(recorder.program or argv[0]):
                print(f"Leaving out {recorder.name}: it is not installed", file=sys.stderr)
                continue
            trial = subprocess.run(argv, capture_output=True)
        if trial.returncode == 0:
            working.append(recorder)
        else:
            print(f"Leaving out {recorder.name}: {trial.stderr.decode().strip()}", file=sys.stderr)
    return working


@contextmanager
def holding(argv: Sequence[str]) -> Iterator[subprocess.Popen[bytes]]:
    """Runs a command that ends in one of stress.c's waiting modes, from when that is ready."""
    with subprocess.Popen(argv, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as child:
        assert child.stdin and child.stdout
        ready = child.stdout.readline() == b"ready\n"
        if ready:
            yield child
        child.stdin.close()
    if child.returncode != 0 or not ready:
        sys.exit(f"{' '.join(argv)} ended with status {child.returncode}")


def own_pid(recorder: Recorder, pid: int) -> int:
    """The recorder's process, given the one that was started for it."""
    waiting = [pid]
    while recorder.program and Path(f"/proc/{pid}/comm").read_text().strip() != recorder.program:
        waiting += map(int, Path(f"/proc/{pid}/task/{pid}/children").read_text().split())
        pid = waiting.pop(0)
    return pid


def own_cpu_s(pid: int) -> float:
    """The CPU time of a process without its children, from the clock of clock_getcpuclockid."""
    return time.clock_gettime(~pid << 3 | 2)


def own_memory_bytes(pid: int, field: str) -> int:
    status = Path(f"/proc/{pid}/status").read_text()
    return int(re.findall(rf"^{field}:\s*(\d+)", status, re.MULTILINE)[0]) * 1024


def core_share(pid: int, seconds: float) -> float:
    """The percentage of one core that a process uses over the next seconds."""
    started, before = time.monotonic(), own_cpu_s(pid)
    time.sleep(seconds)
    return 100 * (own_cpu_s(pid) - before) / (time.monotonic() - started)
