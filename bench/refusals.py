#!/usr/bin/env python3
"""How long input past a limit takes to be refused, and in how much memory.

usage: bench/refusals.py [--baseline OTHER-RUNCHART] [--rounds N] [--only WORD]
"""

from __future__ import annotations

import argparse
import bz2
import gzip
import io
import lzma
import os
import resource
import subprocess
import tarfile
import zipfile
from collections.abc import Callable, Iterator
from pathlib import Path

from harness import RUNCHART, command, machine, paired, peak_mb, print_table, scratch, wall_s

MIB = 2**20
ADDRESS_SPACE_BYTES = 1024 * MIB
PIECES = 160  # of a MiB: the ratio counts from 128 MiB

# What a file begins with, and what it repeats.
FORMATS = {
    "ninja": (b"# ninja log v5\n", b"0\t1\t0\ta\t1\n"),
    "empty lines": (b"# ninja log v5\n", b"\n"),
    "chrome": (b'{"traceEvents": [', b'{"ph":"X","name":"a","pid":1,"ts":1,"dur":1},'),
    "nvidia-smi": (b"timestamp, index, utilization.gpu [%]\n", b"2024/01/05 01:02:03.456, 0, 5\n"),
    "folded": (b"", b"a;b 1\n"),
    "perf-script": (b"", b"a 1 1.000001: 1 cycles:\n\t1 f (a)\n\n"),
    "bootchart": (b"100\ncpu  1 2 3 4 5 6 7\n\n", b"101\ncpu  1 2 3 4 5 6 7\n\n"),
    "buildstats": (b"Event: TaskStarted\nStarted: 1.00\n", b"a: 1\n"),
    "xctrace": (b'<?xml version="1.0"?>\n<trace-query-result><node>', b"<row/>"),
    "fxt": (bytes.fromhex("1000044678541600"), bytes.fromhex("2100000000000000" + "01" * 8)),
}


def zstd(data: bytes) -> bytes:
    return subprocess.check_output(["zstd", "-q"], input=data)


COMPRESSIONS: dict[str, Callable[[bytes], bytes]] = {
    "gzip": gzip.compress,
    "bzip2": bz2.compress,
    "xz": lzma.compress,
    "zstd": zstd,
}


def piece(unit: bytes) -> bytes:
    return unit * (MIB // len(unit))


def repeated(compression: str, start: bytes, unit: bytes, count: int = PIECES) -> bytes:
    pack = COMPRESSIONS[compression]
    return pack(start + unit) + pack(piece(unit)) * count


def zipped(start: bytes, unit: bytes) -> bytes:
    packed = io.BytesIO()
    with zipfile.ZipFile(packed, "w", zipfile.ZIP_DEFLATED) as archive:
        for number in range(PIECES):
            archive.writestr(f"log{number}", start + piece(unit))
    return packed.getvalue()


def cases() -> Iterator[tuple[str, str, Callable[[], bytes], list[str]]]:
    """The limit, the input's description, what makes it, and the options."""
    header, step = FORMATS["ninja"]
    member = tarfile.TarInfo("log")
    member.size = 1024 * MIB
    in_tar = member.tobuf() + header
    tight = ["--max-ratio", "200"]  # gzip hardly reaches the default

    def maker(name: str, start: bytes, unit: bytes, count: int = PIECES) -> Callable[[], bytes]:
        return lambda: repeated(name, start, unit, count)

    for name, (start, unit) in FORMATS.items():
        yield "ratio", f"{name}, zstd", maker("zstd", start, unit), []
    for name in COMPRESSIONS:
        flags = tight if name == "gzip" else []
        yield "ratio", f"ninja, tar, {name}", maker(name, in_tar, step), flags
    yield "ratio", "ninja, zip of many", lambda: zipped(header, step), tight
    wide = maker("xz", header.decode().encode("utf-16"), step.decode().encode("utf-16-le"))
    yield "ratio", "ninja, UTF-16, xz", wide, []
    yield "size", "ninja, gzip", maker("gzip", header, step), ["--max-size", "100M"]
    yield "size", "ninja, 9 GiB, plain", lambda: header + piece(step) * PIECES, []
    yield "line", "ninja, gzip", maker("gzip", header, b"x"), []
    yield "depth", "chrome, gzip", maker("gzip", FORMATS["chrome"][0], b"["), []
    flags = ["--max-items", "1000000"]
    yield "items", "chrome, gzip, a million", maker("gzip", *FORMATS["chrome"]), flags


def cap_memory() -> None:
    resource.setrlimit(resource.RLIMIT_AS, (ADDRESS_SPACE_BYTES, ADDRESS_SPACE_BYTES))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--baseline", help="another build of runchart")
    parser.add_argument("--rounds", type=int, default=1)
    parser.add_argument("--only", default="", help="the cases with this in their name")
    args = parser.parse_args()
    programs = {"this": RUNCHART} | ({"baseline": args.baseline} if args.baseline else {})
    rows = []
    for limit, name, make, flags in cases():
        if args.only not in f"{limit} {name}":
            continue
        with scratch() as folder:
            path = Path(folder, "do_task" if "buildstats" in name else "proc_stat.log")
            path.write_bytes(make())
            if "9 GiB" in name:
                os.truncate(path, 9 * 1024 * MIB)
            words = ["summary", str(path), *flags]
            said = subprocess.run([RUNCHART, *words], capture_output=True, check=False).stderr
            if f"--max-{limit}".encode() not in said:
                raise SystemExit(f"{name} was not refused for its {limit}: {said!r}")
            runs = paired(
                {
                    label: command(program, *words, status=2, preexec_fn=cap_memory)
                    for label, program in programs.items()
                },
                args.rounds,
                warm_up=False,
            )
        cells = [f"{wall_s(each).median:.2f} s, {peak_mb(each):.0f} MB" for each in runs.values()]
        rows.append([f"--max-{limit}", name, *cells])
    title = f"Median of {args.rounds}, in 1 GiB of address space ({machine()})"
    print_table(["Limit", "Input", *programs], rows, title)


if __name__ == "__main__":
    main()
