"""The findings about Python, and the lines in the others. TORCH_PYTHON is a Python with PyTorch."""

import contextlib
import os
import subprocess
import sys
from pathlib import Path

import pytest
from gpu_stand_ins import nvml
from harness import RUNCHART, run, summary
from pythons import SPIN, marked, number_of, query, record_script, script, totals_of
from recording import started

TORCH_PYTHON = os.environ.get("TORCH_PYTHON")
needs_torch = pytest.mark.skipif(not TORCH_PYTHON, reason="TORCH_PYTHON is not set")
needs_two_cores = pytest.mark.skipif(len(os.sched_getaffinity(0)) < 2, reason="there is one core")
pytestmark = pytest.mark.once


def finding(result, topic):
    found = [each for each in result["findings"] if each["topic"] == topic]
    assert len(found) == 1, result["findings"]
    assert found[0]["advice"]
    assert found[0]["saving_s"] is not None
    return found[0]


def place(mark):
    return f"`job.py:{number_of(mark)}`"


def topics(result):
    return {each["topic"] for each in result["findings"]} - {"contended"}


def test_a_sleep_has_its_line_and_idle_threads_have_none():
    result = record_script(
        """
        import threading, time
        def idle():
            threading.Event().wait()
        for _ in range(3):
            threading.Thread(target=idle, daemon=True).start()
        def retry():
            time.sleep(1.2)  # sleep
        retry()
        """
    )
    assert f"{place('sleep')} in `retry`" in finding(result, "sleep")["text"]
    assert result["python"]["top_lines"][0] == marked(result, "sleep")
    assert topics(result) == {"sleep"}


HEARTBEAT = """
    import threading, time
    def beat():
        while True:
            time.sleep(0.1)  # beat
    threading.Thread(target=beat, daemon=True).start()
"""


@pytest.mark.parametrize("work", ["spin(0.5)", "time.sleep(0.6)\ntime.sleep(0.7)"])
def test_a_heartbeat_beside_the_work_is_not_blamed(work):
    record_script(SPIN, HEARTBEAT, work)
    text = run("summary", "run.runchart").stdout
    assert "`job.py:" in text
    assert place("beat") not in text


@pytest.mark.parametrize("work", ["asyncio.sleep(1)", "asyncio.to_thread(time.sleep, 1)"])
def test_a_heartbeat_beside_the_main_task_gets_none_of_its_wait(work):
    record_script(
        f"""
        import asyncio, time
        async def beat():
            await asyncio.sleep(60)
        async def main():
            beating = asyncio.create_task(beat())
            await {work}  # work
        asyncio.run(main())
        """
    )
    assert totals_of("work")["wall_s"] > 0.7


def test_a_line_does_not_get_the_sleep_of_another_program():
    result = record_script(
        """
        import subprocess, time
        time.sleep(0.3)  # short
        subprocess.run(["sleep", "0.5"])
        time.sleep(0.1)
        """
    )
    assert not [each for each in result["findings"] if f", at {place('short')}" in each["text"]]


@pytest.mark.parametrize(("folder", "leaks"), [("lib/site-packages", False), ("own", True)])
def test_memory_that_grows_while_a_library_loads_is_no_leak(folder, leaks):
    growth = """
        import time
        held = []
        for _ in range(60):
            held.append(b"x" * (3 << 20))
            time.sleep(0.06)
    """
    os.makedirs(folder)
    script(growth, name=f"{folder}/large.py")
    result = record_script(f"import sys; sys.path.append({folder!r}); import large")
    assert ("memory-growth" in topics(result)) == leaks


def test_the_first_lines_name_a_line_that_only_computes():
    result = record_script(SPIN, "spin(0.4)\n")
    assert topics(result) == set()
    opening = " ".join(run("summary", "run.runchart").stdout.split("\n\n")[0].split())
    assert f"job.py:{number_of('spin')}" in opening


def test_slow_imports():
    script("import time\ntime.sleep(1.1)\n", name="heavy.py")
    result = record_script("import json\nimport heavy\n")
    assert "`heavy`" in finding(result, "imports")["text"]
    assert topics(result) == {"imports"}


@pytest.mark.parametrize(("call", "found"), [("heavy.work()", set()), ("work()", {"imports"})])
def test_an_import_is_no_fault_if_the_package_is_then_used(call, found):
    """The run takes its time from the clock, so that its shares do not depend on the load."""
    os.mkdir("site-packages")
    work = """
        import time
        def work():
            end = time.monotonic() + 0.7
            while time.monotonic() < end: pass
    """
    script(work, "time.sleep(0.9)\n", name="site-packages/heavy.py")
    result = record_script(work, f"import heavy\n{call}\n", env={"PYTHONPATH": "site-packages"})
    assert topics(result) & {"imports"} == found
    assert result["python"]["top_imports"][0]["module"] == "heavy"


def test_a_sleep_that_blocks_an_event_loop():
    result = record_script(
        """
        import asyncio, time
        async def main():
            time.sleep(1)  # sleep
        asyncio.run(main())
        """
    )
    assert place("sleep") in finding(result, "sleep")["text"]
    assert "await asyncio.sleep" in finding(result, "sleep")["advice"]


def test_the_line_that_keeps_a_gpu_idle():
    """The longest stall is the first, but the loop's stalls add up to more."""
    Path("utilization").write_text("0")
    result = record_script(
        """
        import os, time
        def use_gpu(percent):
            with open("next", "w") as file: file.write(str(percent))
            os.rename("next", "utilization")
        time.sleep(0.5)
        for step in range(4):
            time.sleep(0.35)  # prepare
            use_gpu(100)
            time.sleep(0.25)
            use_gpu(0)
        """,
        flags=["-i", "25ms"],
        env=nvml("utilization F"),
    )
    assert place("prepare") in finding(result, "gpu-idle")["text"]


@needs_two_cores
def test_threads_that_queue_for_the_gil():
    result = record_script(
        SPIN,
        """
        import threading
        threads = [threading.Thread(target=spin, args=[0.4]) for _ in range(4)]
        for thread in threads: thread.start()
        for thread in threads: thread.join()
        """,
    )
    assert result["python"]["gil_wait_s"] > 0.8
    assert place("spin") in finding(result, "gil")["text"]


def test_pools_that_are_started_again():
    result = record_script(
        """
        import multiprocessing, time
        if __name__ != "__main__":
            time.sleep(0.3)
        else:
            for epoch in range(4):
                with multiprocessing.get_context("spawn").Pool(1) as pool:
                    pool.apply(time.sleep, [0.05])
        """
    )
    assert "again 3 times" in finding(result, "worker-starts")["text"]


@pytest.mark.parametrize(("reading", "copies"), [("sum(map(len, DATA))", True), ("DATA[0]", False)])
def test_forks_that_copy_their_parents_pages(reading, copies):
    result = record_script(
        f"""
        import os, time
        DATA = [bytes(400) + b"%d" % index for index in range(300_000)]
        for _ in range(2):
            if os.fork() == 0:
                {reading}
                own = b"x" * (60 << 20)
                time.sleep(0.8)
                os._exit(0)
        os.wait(), os.wait()
        """
    )
    assert ("copied-pages" in topics(result)) == copies
    if copies:
        assert "gc.freeze" in finding(result, "copied-pages")["advice"]


@pytest.mark.parametrize("has_threads", [True, False])
def test_a_librarys_threads_are_told_from_as_many_workers(has_threads):
    Path("busy.c").write_text(
        "#include <omp.h>\nvoid spin(int threads) { double end = omp_get_wtime() + 1.5;\n"
        "#pragma omp parallel num_threads(threads)\nwhile (omp_get_wtime() < end) {} }"
    )
    build = ["cc", "-fopenmp", "-shared", "-fPIC", "busy.c", "-o", "busy.so"]
    if subprocess.run(build, check=False).returncode != 0:
        pytest.skip("the compiler has no OpenMP")
    workers, threads = (1, 6) if has_threads else (6, 1)
    core = min(os.sched_getaffinity(0))
    result = record_script(
        f"""
        import ctypes, os
        for _ in range({workers}):
            if os.fork() == 0:
                ctypes.CDLL("./busy.so").spin({threads})  # spin
                os._exit(0)
        for _ in range({workers}):
            os.wait()
        """,
        preexec_fn=lambda: os.sched_setaffinity(0, [core]),
    )
    assert ("native-threads" in topics(result)) == has_threads
    if has_threads:
        assert place("spin") in finding(result, "native-threads")["text"]


def test_checkpoints():
    result = record_script(
        """
        import time
        def save_checkpoint():
            time.sleep(0.35)  # save
        for epoch in range(3):
            time.sleep(0.1)
            save_checkpoint()
        """
    )
    assert place("save") in finding(result, "checkpoints")["text"]


@needs_torch
def test_a_training_loop_that_waits_for_its_data_loader():
    result = record_script(
        """
        import time, torch
        class Data(torch.utils.data.Dataset):
            def __len__(self):
                return 120
            def __getitem__(self, index):
                time.sleep(0.05)  # slow
                return torch.zeros(4)
        for batch in torch.utils.data.DataLoader(Data(), batch_size=4, num_workers=2):  # loop
            batch.sum()
        """,
        python=TORCH_PYTHON,
    )
    (loop,) = query(
        "select min(start_s) s from python_samples "
        f"where line = {number_of('loop')} and file like '%job.py'"
    )
    assert marked(result, "slow")["threads"] == 2
    text = finding(summary("run.runchart", "--from", loop["s"]), "data-loader")["text"]
    assert place("loop") in text
    assert f"sleeping at {place('slow')}" in text


def run_ranks(*sources):
    """Each rank is its own recording. `comm.barrier` spins until the slow rank leaves a file."""
    meeting = """
        import os, time
        class comm:
            def barrier():
                while not os.path.exists("arrived"): pass
        def arrive():
            open("arrived", "w").close()
    """
    with contextlib.ExitStack() as stack:
        ranks = []
        for rank, source in enumerate(sources):
            env = {**os.environ, "PMI_RANK": str(rank), "PMI_SIZE": str(len(sources))}
            job = [sys.executable, script(meeting, source, name=f"rank{rank}.py")]
            recorder = [RUNCHART, "record", "-q", "-o", "job-%r.runchart", "--", *job]
            ranks.append(stack.enter_context(started(*recorder, env=env)))
        assert [rank.wait(60) for rank in ranks] == [0] * len(ranks)
    run("merge", *(f"job-{rank}.runchart" for rank in range(len(sources))), "-o", "all.runchart")
    return [
        each["text"] for each in summary("all.runchart")["findings"] if each["kind"] == "straggler"
    ]


def test_the_rank_that_others_spin_for_is_the_straggler():
    (text,) = run_ranks("comm.barrier()\n", "time.sleep(1.2)\narrive()\n")
    assert "for rank 1" in text
    assert "rank1.py:8" in text


def test_a_rank_that_spins_while_the_others_sleep_is_not():
    slow = "time.sleep(1)\narrive()\n"
    assert run_ranks('while not os.path.exists("arrived"): pass\n', slow, slow) == []
