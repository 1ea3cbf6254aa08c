"""The tree's memory, against the sum of PSS that each workload reads while it holds still."""

import json
import re
import sys
import textwrap

import pytest
from harness import MIB, RUNCHART, run, summary
from recording import TIERS, capture

pytestmark = pytest.mark.once

PRELUDE = """
import mmap, os, sys, time
MIB = 2**20

def touch(pages, begin=0, end=None):
    for at in range(begin, end or len(pages), mmap.PAGESIZE):
        pages[at] = 1
    return pages

def private(mib):
    return touch(mmap.mmap(-1, mib * MIB, mmap.MAP_PRIVATE))

def memfd(mib):
    file = os.memfd_create("pages")
    os.ftruncate(file, mib * MIB)
    return file

def pss(*pids):
    lines = [line for pid in pids for line in open(f"/proc/{pid}/smaps_rollup")]
    return 1024 * sum(int(line.split()[1]) for line in lines if line.startswith("Pss:"))

def workers(work=list, meanwhile=list, count=3, hold_s=0.4):
    ready, release, pids = os.pipe(), os.pipe(), []
    for _ in range(count):
        if pid := os.fork():
            pids.append(pid)
            continue
        os.close(release[1])
        held = work()
        os.write(ready[1], b".")
        os.read(release[0], 1)
        os._exit(0)
    meanwhile()
    for _ in pids:
        os.read(ready[0], 1)
    print(pss("self", *pids), flush=True)
    time.sleep(hold_s)
    os.close(release[1])
    for pid in pids:
        os.waitpid(pid, 0)
"""

PLATEAUS = {
    "workers-copy": "pages = private(80); time.sleep(0.1); workers(lambda: touch(pages))",
    "parent-copies": "pages = private(120); workers(meanwhile=lambda: touch(pages))",
    "all-copy-the-same-half": """
        pages = private(120)
        half = lambda: touch(pages, 0, 60 * MIB)
        workers(half, half)
    """,
    "copied-gradually-and-late": """
        pages = private(80)
        def work():
            time.sleep(0.3)
            for step in range(8):
                touch(pages, step * 10 * MIB, (step + 1) * 10 * MIB)
                time.sleep(0.03)
        workers(work)
    """,
    "anonymous-shared": "pages = mmap.mmap(-1, 120 * MIB); workers(lambda: touch(pages))",
    "a-segment-each": "workers(lambda: touch(mmap.mmap(memfd(60), 0)))",
    "posix-shared": """
        file = os.open("/dev/shm", os.O_TMPFILE | os.O_RDWR)
        os.ftruncate(file, 48 * MIB)
        pages = private(80)
        workers(lambda: touch(mmap.mmap(file, 0)))
    """,
    "system-v": """
        import ctypes
        libc = ctypes.CDLL(None)
        libc.shmat.restype = ctypes.c_void_p
        segment = libc.shmget(0, 120 * MIB, 0o600)
        address = libc.shmat(segment, None, 0)
        libc.shmctl(segment, 0, None)  # IPC_RMID: it goes with its last user
        workers(lambda: ctypes.memset(address, 1, 120 * MIB))
    """,
    "one-file-three-times": """
        file = memfd(120)
        views = [touch(mmap.mmap(file, 0)) for _ in range(3)]
        workers(count=0)
    """,
    "one-file-twice-in-each": """
        file = memfd(120)
        workers(lambda: [touch(mmap.mmap(file, 0)) for _ in range(2)], count=2)
    """,
}
FLEETING = {
    "short-lived-workers": """
        pages = private(20)
        time.sleep(0.25)
        workers(lambda: touch(pages), hold_s=0)
        time.sleep(0.15)
    """,
    "gone-with-their-parent": """
        pages = private(30)
        time.sleep(0.25)
        workers(lambda: touch(pages), hold_s=0)
        os._exit(0)
    """,
    "mapped-three-times-briefly": """
        file = memfd(30)
        views = [touch(mmap.mmap(file, 0)) for _ in range(3)]
        workers(count=0, hold_s=0)
        os._exit(0)
    """,
}


def record_truths(source, *flags, output="run.runchart"):
    command = [sys.executable, "-S", "-c", PRELUDE + textwrap.dedent(source)]
    done = run("record", "-q", "-o", output, *flags, "--", *command)
    return [int(line) for line in done.stdout.split()]


def assert_bounds_hold(result, truth):
    """A few megabytes are libraries, whose shares move with what else runs on the machine."""
    if result["peak_memory_estimated"]:
        least, most = result["peak_memory_min_bytes"], result["peak_memory_max_bytes"]
        assert least <= result["peak_memory_bytes"] <= most
        assert least - 5 * MIB <= truth <= most + 5 * MIB
    else:
        assert result["peak_memory_bytes"] == pytest.approx(truth, rel=0.05, abs=5 * MIB)
        assert result["peak_memory_min_bytes"] is result["peak_memory_max_bytes"] is None


def spread(cases):
    """Each case under one tier in turn, and the first under all."""
    names = list(cases)
    pairs = {(name, TIERS[i % len(TIERS)]) for i, name in enumerate(names)}
    return sorted(pairs | {(names[0], tier) for tier in TIERS})


@pytest.mark.parametrize(("case", "tier"), spread(PLATEAUS))
def test_the_peak_of_a_plateau_is_the_sum_of_pss(case, tier):
    (truth,) = record_truths(PLATEAUS[case], *capture(tier), "-i", "50ms")
    result = summary("run.runchart")
    assert result["peak_memory_bytes"] == pytest.approx(truth, rel=0.05)
    assert_bounds_hold(result, truth)


@pytest.mark.parametrize(("case", "tier"), spread(FLEETING))
def test_a_peak_that_no_reading_saw_lies_within_its_bounds(case, tier):
    (truth,) = record_truths(FLEETING[case], *capture(tier), "-i", "200ms")
    assert_bounds_hold(summary("run.runchart"), truth)


def test_a_file_that_is_mapped_again_counts_once_though_no_round_follows():
    source = f"""
        file = memfd(120)
        views = [touch(mmap.mmap(file, 0)) for _ in range(3)]
        print(pss("self"), flush=True)
        os.spawnl(os.P_WAIT, {RUNCHART!r}, "runchart", "mark", "--phase", "sampled")
        time.sleep(0.3)
    """
    (truth,) = record_truths(source, "-i", "1m")
    result = summary("run.runchart")
    assert result["peak_memory_bytes"] == pytest.approx(truth, rel=0.2)  # with `mark` itself
    assert_bounds_hold(result, truth)


def test_workers_that_only_allocate_and_free_copy_nothing():
    source = """
        pages = private(150)
        def work():
            for _ in range(120):
                private(1).close()
                time.sleep(0.002)
        workers(work)
    """
    (truth,) = record_truths(source, "-i", "50ms")
    assert summary("run.runchart")["peak_memory_bytes"] == pytest.approx(truth, rel=0.05)


def test_a_process_s_series_is_its_pss_also_while_it_sleeps():
    source = """
        pages = private(120)
        workers(lambda: time.sleep(0.4) or touch(pages))
    """
    record_truths(source, "-i", "50ms")
    query = """SELECT task_id, value FROM readings WHERE metric = 'memory' AND task_id NOT NULL
               ORDER BY time_s"""
    by_task = {}
    for row in json.loads(run("sql", "--json", "run.runchart", query).stdout):
        by_task.setdefault(row["task_id"], []).append(row["value"] / MIB)
    assert len(by_task) == 4
    for shares in by_task.values():
        quarter = next(i for i, mib in enumerate(shares) if 28 < mib < 40)
        assert 118 < max(shares[quarter:]) < 135


@pytest.mark.parametrize("interval", ["100ms", "1m"])
def test_a_phase_has_its_own_peak(interval):
    source = """
        def phase(name, mib):
            os.spawnl(os.P_WAIT, RUNCHART, "runchart", "mark", "--phase", name)
            pages = private(mib)
            time.sleep(0.15)
            pages.close()
        for mib in (100, 1, 200, 1):
            phase(f"{mib} MiB", mib)
    """
    record_truths(source.replace("RUNCHART", repr(RUNCHART)), "-i", interval)
    peaks = [phase["peak_memory_bytes"] / MIB for phase in summary("run.runchart")["phases"]]
    assert peaks == pytest.approx([110, 15, 210, 15], abs=20)


def test_the_bounds_reach_every_view_a_window_and_a_merged_run():
    source = FLEETING["short-lived-workers"].replace("sleep(0.25)", "sleep(0.6)")
    (truth,) = record_truths(source, "--capture", "poll", "-i", "500ms")
    result = summary("run.runchart")
    if not result["peak_memory_estimated"]:
        pytest.skip("a sample happened to see the workers")
    keys = ["peak_memory_min_bytes", "peak_memory_max_bytes"]
    (row,) = json.loads(run("sql", "--json", "run.runchart", "SELECT * FROM run").stdout)
    assert [row[key] for key in keys] == [result[key] for key in keys]
    for flags in ([], ["--markdown"]):
        assert re.search(
            r"at the peak \(.*iB to .*iB\)", run("summary", *flags, "run.runchart").stdout
        )
    assert_bounds_hold(summary("run.runchart", "--from", "0.55"), truth)
    record_truths("pass", output="other.runchart")
    run("merge", "-o", "both.runchart", "run.runchart", "other.runchart")
    assert_bounds_hold(summary("both.runchart"), truth)
