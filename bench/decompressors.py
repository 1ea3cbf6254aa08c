#!/usr/bin/env python3
"""How many of a log's steps libarchive's filters give from a faulty file, and how many runchart."""

from __future__ import annotations

import ctypes
import ctypes.util
import json
import subprocess

from harness import RUNCHART, print_table
from refusals import COMPRESSIONS

STEPS = 2000
LOG = b"# ninja log v5\n" + b"".join(b"%d\t%d\t0\t%x.o\t1\n" % (n, n + 9, n) for n in range(STEPS))


def through_libarchive(packed: bytes) -> str:
    library = ctypes.CDLL(ctypes.util.find_library("archive"))
    library.archive_read_new.restype = ctypes.c_void_p
    archive = ctypes.c_void_p(library.archive_read_new())
    library.archive_read_support_filter_all(archive)
    library.archive_read_support_format_raw(archive)
    block, plain = ctypes.create_string_buffer(512), b""
    status = library.archive_read_open_memory(archive, packed, ctypes.c_size_t(len(packed)))
    status = status or library.archive_read_next_header(archive, ctypes.byref(ctypes.c_void_p()))
    while status >= 0 and (status := library.archive_read_data(archive, block, len(block))) > 0:
        plain += block.raw[:status]
    library.archive_read_free(archive)
    return str(plain.count(b".o")) + (", then an error" if status < 0 else "")


def through_runchart(packed: bytes) -> str:
    words = [RUNCHART, "summary", "--json", "-"]
    done = subprocess.run(words, input=packed, capture_output=True, check=False)
    return "an error" if done.returncode else str(json.loads(done.stdout)["task_count"])


def main() -> None:
    rows = []
    for name in ("gzip", "xz", "zstd"):
        pack = COMPRESSIONS[name]
        whole = pack(LOG)
        appended = b"".join(pack(LOG[at : at + 4096]) for at in range(0, len(LOG), 4096))
        checksum_at = len(whole) - {"gzip": 6, "xz": 26, "zstd": 2}[name]
        damaged = bytearray(whole)
        damaged[checksum_at] ^= 1
        faults = {
            "cut at 80%": whole[: len(whole) * 4 // 5],
            "appended to, and cut at 80%": appended[: len(appended) * 4 // 5],
            "padded with zeros": whole + bytes(512),
            "a wrong checksum": bytes(damaged),
        }
        rows += [
            [name, fault, through_libarchive(packed), through_runchart(packed)]
            for fault, packed in faults.items()
        ]
    print_table(["Compression", "File", "libarchive", "runchart"], rows, f"Steps of {STEPS}")


if __name__ == "__main__":
    main()
