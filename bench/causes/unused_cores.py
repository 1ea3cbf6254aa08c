"""Runs that are slow because they leave cores unused."""

from __future__ import annotations

from causes.case import CORES, PYTHON, Stage, shell, slow


@slow("parallel-flag", names=f"make -j{CORES}")
def make_without_jobs(stage: Stage) -> list[str]:
    stage.project([20] * 10)
    return ["make", "-s"]


@slow("parallel-flag", names="-T0")
def xz_on_one_thread(stage: Stage) -> list[str]:
    return ["xz", "-T1", "-k", stage.words("data.txt", 5)]


@slow("parallel-flag", names="gzip.*pigz")
def tar_with_gzip(stage: Stage) -> list[str]:
    return ["tar", "czf", "data.tgz", stage.words("data.txt", 40)]


@slow("parallel-flag", names="pytest -n")
def pytest_in_one_process(stage: Stage) -> list[str]:
    tests = "".join(f"def test_{i}(): assert sum(range(10**7))\n" for i in range(16))
    return [PYTHON, "-m", "pytest", "-q", stage.write("test_sums.py", tests)]


@slow("loop", names="8 runs of `bzip2`")
def loop_of_like_commands(stage: Stage) -> list[str]:
    for i in range(8):
        stage.words(f"part{i}.txt", 3)
    return shell('for file in part*.txt; do bzip2 "$file"; done')


@slow("late-start", names=rf"unit{6 * CORES}\.c")
def long_step_last(stage: Stage) -> list[str]:
    stage.project([20] * 6 * CORES + [150])
    return ["make", "-s", f"-j{CORES}"]


@slow("pipeline", names="awk")
def slowest_stage(stage: Stage) -> list[str]:
    work = "{ for (i = 0; i < 300; i++) x += sqrt(i); print }"
    return shell(f"cat {stage.words('data.txt', 8)} | awk '{work}' | wc -l")


@slow("uneven-workers", names=r"pool\.py")
def one_worker_ends_last(stage: Stage) -> list[str]:
    script = f"""
        from multiprocessing import Pool
        def work(size): return sum(range(size))
        with Pool({CORES}) as pool:
            pool.map(work, [150_000_000] + [40_000_000] * {CORES - 1}, chunksize=1)
    """
    return [PYTHON, stage.write("pool.py", script)]


@slow("configure", names="cmake")
def configure_before_build(stage: Stage) -> list[str]:
    headers = "stdio stdlib string math time errno fcntl limits locale signal ctype unistd"
    checks = "".join(f"check_include_file({name}.h HAS_{name})\n" for name in headers.split())
    sources = " ".join(stage.project([20] * 2 * CORES))
    stage.write(
        "CMakeLists.txt",
        "cmake_minimum_required(VERSION 3.13)\nproject(p C CXX)\ninclude(CheckIncludeFile)\n"
        f"{checks}add_library(p {sources})\n",
    )
    return shell("cmake -S . -B build -G Ninja && ninja -C build")
