"""Whether ten times a profile takes ten times the time and memory to summarize, in each format.

Usage: profile_formats.py [STACKS [FORMAT...]], with the distinct stacks in the smaller input.
"""

from __future__ import annotations

import json
import marshal
import random
import struct
import subprocess
import sys
from collections.abc import Callable, Iterator
from pathlib import Path

from harness import MB, RUNCHART, command, machine, paired, peak_mb, print_table, scratch, wall_s

Stack = tuple[int, ...]  # of functions' numbers, outermost first


def make_stacks(count: int) -> list[Stack]:
    """Each is an earlier one with another call on top, as in a real call tree."""
    chance = random.Random(count)
    stacks: list[Stack] = [(0,)]
    for number in range(1, count):
        stacks.append((*chance.choice(stacks)[:12], number % (count // 10)))
    return stacks


def folded(stacks: list[Stack]) -> Iterator[bytes]:
    for stack in stacks:
        yield (";".join(f"function_{number}" for number in stack) + " 3\n").encode()


def perf_script(stacks: list[Stack]) -> Iterator[bytes]:
    for index, stack in enumerate(stacks):
        frames = "".join(f"\t{n:16x} function_{n}+0x1f (/usr/bin/app)\n" for n in stack[::-1])
        yield f"app 7/7 {index / 100:.6f}: 10000000 cpu-clock:\n{frames}\n".encode()


def gperftools(stacks: list[Stack]) -> Iterator[bytes]:
    yield struct.pack("5Q", 0, 3, 0, 10000, 0)
    for stack in stacks:
        addresses = [4096 + 16 * number for number in stack[::-1]]
        yield struct.pack(f"{len(stack) + 2}Q", 3, len(stack), *addresses)
    yield struct.pack("3Q", 0, 1, 0)


def macos_sample(stacks: list[Stack]) -> Iterator[bytes]:
    yield b"Analysis of sampling app (pid 7) every 1 millisecond\nCall graph:\n"
    for index, stack in enumerate(stacks):
        yield f"    3 Thread_{index}\n".encode()
        for depth, number in enumerate(stack):
            yield f"    + {'  ' * depth}3 function_{number}  (in app) + 8  [0x1f]\n".encode()
    yield b"\nBinary Images:\n"


def xctrace(stacks: list[Stack]) -> Iterator[bytes]:
    seen: set[int] = set()
    yield b"<trace-query-result><node>\n"
    for index, stack in enumerate(stacks):
        frames = ""
        for n in stack[::-1]:
            frames += f'<frame ref="{n}"/>' if n in seen else f'<frame id="{n}" name="f_{n}"/>'
            seen.add(n)
        time = f"<sample-time>{index}000000</sample-time><weight>1000000</weight>"
        yield f"<row>{time}<backtrace>{frames}</backtrace></row>\n".encode()
    yield b"</node></trace-query-result>\n"


def stack_table(stacks: list[Stack]) -> tuple[list[tuple[int | None, int]], list[int]]:
    """Rows of a caller's row and a function, and each stack's row."""
    rows: dict[Stack, int] = {}
    for stack in stacks:
        for depth in range(len(stack)):
            rows.setdefault(stack[: depth + 1], len(rows))
    return [(rows.get(stack[:-1]), stack[-1]) for stack in rows], [rows[stack] for stack in stacks]


def function_names(stacks: list[Stack]) -> list[str]:
    return [f"function_{number}" for number in range(len(stacks) // 10)]


def cprofile(stacks: list[Stack]) -> Iterator[bytes]:
    keys = [("app.py", line, name) for line, name in enumerate(function_names(stacks))]
    callers: list[dict[object, object]] = [{} for _ in keys]
    for stack in stacks[1:]:
        callers[stack[-1]][keys[stack[-2]]] = (1, 1, 0.001, 0.002)
    yield marshal.dumps(
        {
            key: (len(by), len(by), len(by) / 1000, len(by) / 500, by)
            for key, by in zip(keys, callers)
        }
    )


def v8(stacks: list[Stack]) -> Iterator[bytes]:
    table, samples = stack_table(stacks)
    nodes = [
        {"id": row, "parent": caller, "callFrame": {"functionName": f"function_{n}", "url": "a.js"}}
        for row, (caller, n) in enumerate(table)
    ]
    times = {"startTime": 0, "endTime": 1000 * len(samples), "timeDeltas": [1000] * len(samples)}
    yield json.dumps({"nodes": nodes, "samples": samples, **times}).encode()


def speedscope(stacks: list[Stack]) -> Iterator[bytes]:
    profile = {
        "type": "sampled",
        "unit": "milliseconds",
        "samples": stacks,
        "weights": [3] * len(stacks),
    }
    frames = [{"name": name, "file": "app.py"} for name in function_names(stacks)]
    yield json.dumps({"profiles": [profile], "shared": {"frames": frames}}).encode()


def firefox(stacks: list[Stack]) -> Iterator[bytes]:
    table, samples = stack_table(stacks)
    names = function_names(stacks)
    thread = {
        "samples": {"stack": samples, "time": list(range(1, len(samples) + 1))},
        "stackTable": {"prefix": [row[0] for row in table], "frame": [row[1] for row in table]},
        "frameTable": {"func": list(range(len(names)))},
        "funcTable": {"name": list(range(len(names)))},
        "stringArray": names,
    }
    meta = {"preprocessedProfileVersion": 49, "interval": 1}
    yield json.dumps({"meta": meta, "threads": [thread]}).encode()


WRITERS: dict[str, Callable[[list[Stack]], Iterator[bytes]]] = {
    "folded": folded,
    "perf-script": perf_script,
    "gperftools": gperftools,
    "macos-sample": macos_sample,
    "xctrace": xctrace,
    "cprofile": cprofile,
    "v8-cpuprofile": v8,
    "speedscope": speedscope,
    "firefox": firefox,
    "pprof": folded,  # and then exported
}


def write(name: str, stacks: list[Stack], path: Path) -> Path:
    with path.open("wb") as file:
        file.writelines(WRITERS[name](stacks))
    if name != "pprof":
        return path
    exported = path.with_suffix(".pb.gz")
    subprocess.run([RUNCHART, "export", path, "--as=pprof", "-o", exported], check=True)
    return exported


def main() -> None:
    count = int(sys.argv[1]) if len(sys.argv) > 1 else 20_000
    inputs = {"small": make_stacks(count), "large": make_stacks(10 * count)}
    rows = []
    with scratch() as folder:
        for name in sys.argv[2:] or WRITERS:
            paths = {size: write(name, stacks, folder / size) for size, stacks in inputs.items()}
            cases = {size: command(RUNCHART, "summary", "--json", p) for size, p in paths.items()}
            small, large = paired(cases, rounds=3).values()
            rows.append(
                [
                    name,
                    f"{paths['large'].stat().st_size / MB:.1f}",
                    f"{wall_s(large).median:.2f}",
                    f"{peak_mb(large):.0f}",
                    f"{paths['large'].stat().st_size / paths['small'].stat().st_size:.1f}",
                    f"{wall_s(large).median / wall_s(small).median:.1f}",
                    f"{peak_mb(large) / peak_mb(small):.1f}",
                ]
            )
    header = ["Format", "File, MB", "Time, s", "Memory, MB"]
    header += ["File growth", "Time growth", "Memory growth"]
    print_table(header, rows, f"{10 * count:,} stacks against {count:,}; {machine()}")


if __name__ == "__main__":
    main()
