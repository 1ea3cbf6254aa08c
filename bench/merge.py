#!/usr/bin/env python3
"""How merging grows with the number of ranks: 1,000 beside 100, eight to a host."""

from __future__ import annotations

from harness import (
    MB,
    RUNCHART,
    command,
    generate_run,
    machine,
    paired,
    peak_mb,
    print_table,
    ratio,
    scratch,
    wall_s,
)

SIZES = (100, 1000)


def main() -> None:
    with scratch() as folder:
        ranks = [
            generate_run(
                folder / f"rank{rank}.runchart",
                processes=21,
                span="30s",
                gpus=2,
                host=f"node{rank // 8}",
                rank=rank,
                seed=rank,
                offset=f"{rank % 50}ms",
            )
            for rank in range(max(SIZES))
        ]
        jobs = {size: folder / f"job{size}.runchart" for size in SIZES}
        merges = paired(
            {f"{n}": command(RUNCHART, "merge", *ranks[:n], "-o", jobs[n]) for n in SIZES}, rounds=3
        )
        reads = paired({f"{n}": command(RUNCHART, "summary", jobs[n]) for n in SIZES}, rounds=3)
        rows = [
            [
                size,
                f"{wall_s(merges[f'{size}']).median:.2f}",
                f"{ratio(merges[f'{size}'], merges[f'{SIZES[0]}']).median:.1f}",
                f"{peak_mb(merges[f'{size}']):.0f}",
                f"{jobs[size].stat().st_size / MB:.1f}",
                f"{wall_s(reads[f'{size}']).median:.2f}",
            ]
            for size in SIZES
        ]
    header = ["Ranks", "merge, s", "Ratio", "Memory, MB", "File, MB", "summary, s"]
    print_table(header, rows, f"Ranks of 30 s with 21 processes and 2 GPUs, on {machine()}")


if __name__ == "__main__":
    main()
