"""Runs with nothing to change, which must get no finding."""

from __future__ import annotations

from causes.case import CORES, PYTHON, Stage, healthy, shell


@healthy
def parallel_make(stage: Stage) -> list[str]:
    stage.project([20] * 10 * CORES)
    return ["make", "-s", f"-j{CORES}"]


@healthy
def ninja_build(stage: Stage) -> list[str]:
    stage.project([20] * 10 * CORES)
    return ["ninja"]


@healthy
def threaded_xz(stage: Stage) -> list[str]:
    return ["xz", "-T0", "--block-size=1MiB", stage.words("data.txt", 6 * CORES)]


@healthy
def threaded_zstd(stage: Stage) -> list[str]:
    return ["zstd", "-q", "-T0", "-15", "-B1M", stage.words("data.txt", 16 * CORES)]


@healthy
def parallel_xargs(stage: Stage) -> list[str]:
    for i in range(8 * CORES):
        stage.words(f"part{i}.txt", 2)
    return shell(f"ls part*.txt | xargs -n 1 -P {CORES} bzip2")


@healthy
def even_pool(stage: Stage) -> list[str]:
    script = f"""
        from multiprocessing import Pool
        def work(size): return sum(range(size))
        with Pool({CORES}) as pool:
            pool.map(work, [8_000_000] * {20 * CORES}, chunksize=1)
    """
    return [PYTHON, stage.write("pool.py", script)]


@healthy
def build_with_a_progress_loop(stage: Stage) -> list[str]:
    stage.project([20] * 10 * CORES)
    return shell(f"make -s -j{CORES} & while [ ! -e lib.a ]; do sleep 0.1; done; wait")


@healthy
def one_computation(stage: Stage) -> list[str]:
    return ["perl", "-e", "$x += sqrt for 1 .. 40_000_000"]


@healthy
def brief_command(stage: Stage) -> list[str]:
    return ["ls", "-lR", "/usr/include"]


@healthy
def brief_compile(stage: Stage) -> list[str]:
    return ["cc", "-O2", "-c", stage.source("one.c", 20)]
