"""Bootchart captures, on logs whose right answers follow from how they are written here."""

import json
import struct
import tarfile
from pathlib import Path

import pytest
from harness import run, summary


def blocks(*stamped):
    return "".join(
        f"{stamp}\n" + "".join(f"{x}\n" for x in rows) + "\n" for stamp, *rows in stamped
    )


def process(pid, name, parent, ticks, start, state="S", pages=10):
    return f"{pid} ({name}) {state} {parent} {'0 ' * 9}{ticks} 0 7 7 20 0 1 0 {start} 9 {pages} 0 0"


def cpu(user, idle, iowait=0):
    return (f"cpu  {user} 0 0 {idle} {iowait} 0 0", "cpu0 0 0 0 0", "cpu1 0 0 0 0", "btime 17")


def disk(name, read, written):
    return f"   8  0 {name} 1 0 {read} 0 1 0 {written} 0 0 50 0"


CAPTURE = {
    "header": "version = 0.8\ntitle = Boot chart for box (today)\nsystem.kernel.options = a=b\n",
    "proc_stat.log": blocks((100, *cpu(0, 0)), (120, *cpu(40, 0)), (200, *cpu(80, 100, 20))),
    "proc_diskstats.log": blocks(
        (100, disk("sda", 10, 0), "   8 1 sda1 1 2 3 4"),
        (200, disk("sda", 30, 4), disk("nvme0n1", 6, 0))
        + tuple(
            disk(x, 9, 9)
            for x in ["sda2", "nvme0n1p1", "dm-0", "loop0", "zram0", "sr0", "mmcblk0boot0"]
        ),
    ),
    "proc_ps.log": blocks(
        (100, process(1, "init", 0, 5, 0), process(9, "sh", 1, 0, 90)),
        (120, process(8, "a) (b ", 9, 0, 500), process(1, "init", 0, 6, 0), "17 0 0 0")
        + (process(9, "make", 1, 30, 90, "R", pages=256),),
        (200, process(1, "init", 0, 7, 0), process(8, "a) (b ", 1, 90, 500))
        + (process(9, "again", 1, 1, 150),),
    ),
}


def write(files, folder="boot"):
    Path(folder).mkdir(parents=True)
    for name, content in files.items():
        Path(folder, name).write_bytes(content if isinstance(content, bytes) else content.encode())
    return folder


def test_cpu_time_means_the_same_cropped_or_whole():
    old = [process(1, "init", 0, ticks, 700) for ticks in (5000, 5010, 5030)]
    folder = write({**CAPTURE, "proc_ps.log": blocks(*zip((100, 120, 200), old, strict=True))})
    whole = summary(folder)
    assert (whole["cpu_s"], whole["attributed_cpu_s"]) == (0.8, 0.3)
    assert whole["tasks"][0]["cpu_s"] == 50.3
    parts = [summary(folder, "--to=0.1"), summary(folder, "--from=0.1")]
    assert [part["cpu_s"] for part in parts] == pytest.approx([0.2, 0.6])
    assert sum(part["attributed_cpu_s"] for part in parts) == pytest.approx(0.3)


def by_name(result):
    return {task["name"]: task for task in result["tasks"]}


def test_host():
    result = summary(write(CAPTURE))
    assert (result["format"], result["duration_s"], result["hosts"]) == ("bootchart", 1, ["box"])
    host = result["host"]
    assert (host["cpus"], host["cpu_busy_pct"]) == (2, pytest.approx(40))
    assert (host["disk_read_bytes"], host["disk_write_bytes"]) == (26 * 512, 4 * 512)


def test_processes():
    result = summary(write(CAPTURE))
    tasks = by_name(result)
    assert sorted(tasks) == ["a) (b ", "again", "init", "make"]
    make, orphan = tasks["make"], tasks["a) (b "]
    assert (make["cpu_s"], make["peak_rss_bytes"], make["finished"]) == (0.3, 2**20, True)
    assert (orphan["parent_id"], orphan["start_s"], orphan["finished"]) == (make["id"], 0.2, False)
    assert tasks["again"]["start_s"] == 0.5
    assert "Skipped 1 line" in result["warnings"][0]


def test_an_archive_and_loose_files_give_the_same():
    expected = summary(write(CAPTURE))
    with tarfile.open("boot.tgz", "w:gz") as archive:
        for name in reversed(CAPTURE):
            archive.add(f"boot/{name}", f"./some/where/{name}")
    for number, name in enumerate(CAPTURE):
        Path("boot", name).rename(f"file{number}")
    for result in summary("boot.tgz"), summary("file3", "file2", "file1", "file0"):
        assert (result["tasks"], result["host"]) == (expected["tasks"], expected["host"])


@pytest.mark.parametrize("missing", CAPTURE)
def test_a_capture_that_lacks_a_log_gives_the_rest(missing):
    result = summary(write({name: text for name, text in CAPTURE.items() if name != missing}))
    assert result["duration_s"] == 1
    assert result["task_count"] == (0 if missing == "proc_ps.log" else 4)
    assert (result["host"]["cpu_busy_pct"] is None) == (missing == "proc_stat.log")
    assert (result["host"]["disk_read_bytes"] is None) == (missing == "proc_diskstats.log")


def test_a_header_alone_is_an_error():
    assert "proc_stat.log" in run("summary", write({"header": "version = 1\n"}), status=2).stderr


def test_a_cut_block_ends_no_process():
    log = CAPTURE["proc_ps.log"]
    result = summary(write({"proc_ps.log": log[: log.rindex("(a) (b") + 30]}))
    assert (result["complete"], result["task_count"], result["unfinished_count"]) == (False, 3, 3)


def test_idle_disk_counters_are_unknown():
    log = blocks((100, disk("vda", 0, 0)), (200, disk("vda", 0, 0)))
    assert summary(write({**CAPTURE, "proc_diskstats.log": log}))["host"]["disk_read_bytes"] is None


@pytest.mark.parametrize(("order", "version"), [("<", 3), (">", 0x83)])
def test_accounting_gives_parents_and_statuses(order, version):
    def record(pid, parent, status):
        return struct.pack(f"{order}BBH5I40x", 0, version, 0, status, 0, 0, pid, parent)

    init = process(1, "init", 0, 0, 0)
    log = blocks((100, init, process(7, "late", 6, 0, 50)), (120, init))
    accounting = record(7, 6, 3 << 8) + record(6, 5, 0) + record(5, 1, 9)
    result = summary(write({"proc_ps.log": log, "kernel_pacct": accounting}))
    tasks = by_name(result)
    assert (tasks["late"]["parent_id"], tasks["late"]["exit_code"]) == (tasks["init"]["id"], 3)
    assert any("2 more processes" in warning for warning in result["warnings"])


def test_bootchart2():
    memory = "MemTotal: 900 kB\nMemFree: 500 kB\nBuffers: 40 kB\nCached: 60 kB\nSwapCached: 1 kB"
    files = {
        "taskstats.log": blocks(
            (100, "1 0 init 1000000 0 0", "4 1 udevd 0 0 0"),
            (102,),
            (104, "6 1 web server 2 30000000 0 0"),
            (106, "6 1 web server 2 10000000 0 0"),  # a thread has ended
            (108, "6 1 web server 2 25000000 5 0"),
        ),
        "paternity.log": "5 4\n6 5\n",
        "cmdline2.log": "6\n:/bin/sh\n:sh\0\n\n6\n:/bin/web\n:web\0-p\0a b\0\n\n",
        "proc_meminfo.log": blocks((100, memory), (108, "MemTotal: 900 kB")),
        "dmesg": "[    0.100000] calling  pci_init+0x0/0x9 @ 1\n"
        "[    0.2] noise[    0.350000] initcall pci_init+0x0/0x9 returned 0 after 9 usecs\n",
    }
    tasks = by_name(summary(write(files)))
    web = tasks["web server 2"]
    assert (web["cpu_s"], web["argv"]) == (0.045, ["web", "-p", "a b"])
    assert web["parent_id"] == tasks["udevd"]["id"]
    assert tasks["pci_init"]["duration_s"] == 0.25
    metrics = {x["label"]: x["values"] for x in json.loads(run("metrics", "--json", "boot").stdout)}
    assert metrics["HostMemoryMax"] == [300 * 1024]


def test_a_cycle_of_parents_is_broken():
    log = blocks((100, process(2, "a", 3, 0, 0), process(3, "b", 2, 0, 0)))
    parents = [task["parent_id"] for task in summary(write({"proc_ps.log": log}))["tasks"]]
    assert parents.count(None) == 1


def test_the_files_of_two_captures_are_not_mixed():
    write({name: CAPTURE[name] for name in ("header", "proc_ps.log")}, "boot2")
    paths = [*Path(write(CAPTURE, "boot1")).iterdir(), *Path("boot2").iterdir()]
    last = summary(*paths)
    assert last["host"] == summary("boot2")["host"]
    assert any("2 runs" in warning for warning in last["warnings"])
    assert summary(*paths, "--run", 1)["host"] == summary("boot1")["host"]


def steady(stamps, ticks=None, rss=None):
    """Half of two CPUs, by one process. Counters stand still unless a block is 0.2 s on."""
    ticks, rss = ticks or {}, rss or {}
    stat = [(stamp, *cpu(ticks.get(n, 20 * n), 20 * n)) for n, stamp in enumerate(stamps)]
    ps = [
        (stamp, process(1, "init", 0, ticks.get(n, 20 * n), 0, pages=rss.get(n, 256)))
        for n, stamp in enumerate(stamps)
    ]
    disks = [(stamp, disk("sda", ticks.get(n, 2 * n) + 2, 0)) for n, stamp in enumerate(stamps)]
    logs = {"proc_stat.log": stat, "proc_ps.log": ps, "proc_diskstats.log": disks}
    return summary(write({name: blocks(*log) for name, log in logs.items()}))


STAMPS = list(range(1000, 1220, 20))


@pytest.mark.parametrize(
    ("at", "stamp"), [(0, 2**32 - 1), (4, 0), (4, 9000), (4, 2**32 - 1), (10, 0), (10, 2**62)]
)
def test_an_impossible_stamp_costs_its_sample(at, stamp):
    result = steady([*STAMPS[:at], stamp, *STAMPS[at + 1 :]])
    assert result["duration_s"] == (2 if at == 4 else 1.8)
    assert result["host"]["cpu_busy_pct"] == pytest.approx(50)
    assert "Left out 1 of the samples" in result["warnings"][0]


def test_a_clock_that_is_set_adds_no_time():
    result = steady([stamp + 170_000_000_000 * (stamp > 1100) for stamp in STAMPS])
    assert result["duration_s"] == 2
    assert "jumps" in result["warnings"][0]


def test_a_pause_has_no_weight_in_the_mean():
    result = steady(
        [stamp + 360_000 * (stamp > 1100) for stamp in STAMPS], ticks=dict.fromkeys(range(6), 0)
    )
    assert result["duration_s"] == 3602
    assert result["host"]["cpu_busy_pct"] == pytest.approx(100 * 4 * 0.5 / 9)
    assert "pauses for 1h" in result["warnings"][0]


def test_impossible_counters_set_no_total_or_peak():
    result = steady(STAMPS, ticks={4: 2**32 - 1}, rss={6: 2**32 - 1})
    assert (result["cpu_s"], result["tasks"][0]["cpu_s"]) == (2, 2)
    assert (result["tasks"][0]["peak_rss_bytes"], result["host"]["disk_read_bytes"]) == (
        2**20,
        10240,
    )
    assert len(result["warnings"]) == 3
