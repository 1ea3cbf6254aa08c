"""The host, the cgroup and the identity of processes, read from folders that stand in for /proc."""

import os
import shutil
import signal
import sys
import time
from pathlib import Path

import pytest
from harness import MIB, SANITIZED, program, record, run, summary
from recording import (
    WORKLOAD,
    facts,
    finished_summary,
    read_line,
    recorder,
    series,
    so_far,
    started,
    wait_until,
)

FAKE = {"RUNCHART_PROC_ROOT": "proc", "RUNCHART_SYS_ROOT": "sys"}


def put(path, text):
    """Overwrites in place with one write, since the recorder keeps some files open."""
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    descriptor = os.open(path, os.O_WRONLY | os.O_CREAT)
    os.write(descriptor, text.encode().ljust(os.fstat(descriptor).st_size))
    os.close(descriptor)


def put_process(pid, name, start_ticks, cpu_ticks=0):
    fields = ["S", 0, *[0] * 9, cpu_ticks, *[0] * 5, 1, 0, start_ticks, 4096, 1, *[0] * 28]
    put(f"proc/{pid}/cmdline", f"{name}\0")
    put(f"proc/{pid}/comm", f"{name}\n")
    put(f"proc/{pid}/stat", f"{pid} ({name}) {' '.join(map(str, fields))}\n")


def record_fake(change, *target, until=lambda result: True):
    """Records the folders, changes them once the recording has begun, and gives the summary."""
    flags = [*(target or ["--system"]), "--capture", "poll", "-i", "50ms"]
    with recorder(*flags, env={**os.environ, **FAKE}) as process:
        wait_until(so_far)
        change()
        wait_until(lambda: until(so_far()))
        process.send_signal(signal.SIGINT)
        return finished_summary(process)


def test_a_reused_pid_is_another_process():
    put_process(42, "old", start_ticks=100, cpu_ticks=500)
    result = record_fake(lambda: put_process(42, "new", start_ticks=200, cpu_ticks=30))
    seen = [(task["name"], task["finished"], task["cpu_s"]) for task in result["tasks"]]
    assert seen == [("old", True, 0), ("new", False, 0.3)]


def test_a_whole_machine_lists_the_busiest_and_blames_no_sleeper():
    put_process(41, "getty", start_ticks=100)
    put_process(42, "worker", start_ticks=100, cpu_ticks=1)
    result = record_fake(
        lambda: put_process(42, "worker", start_ticks=100, cpu_ticks=2),
        until=lambda result: result["duration_s"] > 2,
    )
    (idle,) = (finding for finding in result["findings"] if finding["kind"] == "idle")
    assert idle["task_ids"] == []
    assert "Busiest" in run("summary", "run.runchart").stdout


def test_a_new_boot_time_changes_no_identity():
    put_process(42, "steady", start_ticks=100)
    put("proc/stat", "cpu  1 0 1 1\nbtime 1700000000\n")
    result = record_fake(lambda: put("proc/stat", "cpu  2 0 1 1\nbtime 1700003600\n"))
    assert [task["name"] for task in result["tasks"]] == ["steady"]


@pytest.mark.once
@pytest.mark.skipif(SANITIZED, reason="ASan must be the first library that is loaded")
def test_a_step_of_the_wall_clock_changes_no_duration():
    shim = {"LD_PRELOAD": program("libclock_step.so"), "CLOCK_STEP_FILE": os.path.abspath("step")}
    script = "date +%s; touch step; date +%s; sleep 0.2"
    before, after = run(
        "-q", "-o", "run.runchart", "--", "sh", "-c", script, env=shim
    ).stdout.split()
    assert int(after) - int(before) >= 3600
    result = summary("run.runchart")
    assert 0.2 <= result["duration_s"] < 60
    assert all(task["duration_s"] < 60 for task in result["tasks"])


def diskstats(sectors, columns):
    names = ["nvme0n1", "nvme0n1p1", "dm-0", "md0", "loop0", "nvme0c0n1", "cciss/c0d0"]
    numbers = [1, 0, sectors, 0, 1, 0, 2 * sectors, 0, 0, 5, 0] + [99] * (columns - 14)
    return "".join(
        f" 259  {i} {name} {' '.join(map(str, numbers))}\n" for i, name in enumerate(names)
    )


@pytest.mark.parametrize("columns", [14, 18, 20, 22])
def test_each_disk_byte_is_counted_once(columns):
    for entry in ["nvme0n1/nvme0n1p1/partition", "dm-0/slaves/nvme0n1p1", "md0/dev", "loop0/dev"]:
        put(f"sys/block/{entry}", "1\n")
    put("sys/block/nvme0c0n1/hidden", "1\n")
    put("sys/block/cciss!c0d0/dev", "104:0\n")
    put("proc/diskstats", diskstats(1000, columns))
    host = record_fake(lambda: put("proc/diskstats", diskstats(3048, columns)))["host"]
    assert (host["disk_read_bytes"], host["disk_write_bytes"]) == (2 * MIB, 4 * MIB)


@pytest.mark.parametrize("disk_counts", [False, True], ids=["linux-6.1", "later"])
def test_a_multipath_disk_is_counted_once_whether_or_not_it_repeats_its_paths(disk_counts):
    def put_disks(step):
        shares = {"nvme2c0n1": 1, "nvme2n1": 3 * disk_counts, "nvme2c5n1": 2}
        lines = (
            f"259 0 {name} 1 0 {2048 * step * share} 0 1 0 {4096 * step * share} 0 0 {step} 0\n"
            for name, share in shares.items()
        )
        put("proc/diskstats", "".join(lines))

    for name in ("nvme2c0n1", "nvme2n1", "nvme2c5n1"):
        put(f"sys/block/{name}/hidden", f"{int('c' in name)}\n")
    put_disks(1)
    host = record_fake(lambda: put_disks(2))["host"]
    assert (host["disk_read_bytes"], host["disk_write_bytes"]) == (3 * MIB, 6 * MIB)


def put_interfaces(**sizes):
    lines = (f"{name}: {size} 1 0 0 0 0 0 0 {2 * size} 1\n" for name, size in sizes.items())
    put("proc/net/dev", "".join(lines))


@pytest.mark.parametrize("master", ["eth0", "bond0"])
def test_an_interface_is_left_out_only_if_its_master_is_a_device(master):
    def change():
        os.symlink(f"../{master}", "sys/class/net/enP1s1/master")
        put_interfaces(eth0=1300, enP1s1=1200, bond0=1200)

    for entry in ("eth0/device", "enP1s1/device", "bond0/mtu"):
        put(f"sys/class/net/{entry}", "")
    put_interfaces(eth0=1000, enP1s1=1000, bond0=1000)
    record_fake(change)
    received = 300 if master == "eth0" else 500
    assert series("net_received", "host")[-1][1] == received
    assert series("net_sent", "host")[-1][1] == 2 * received


def test_an_interface_that_comes_or_goes_changes_no_other_s_bytes():
    for name in ("eth0", "eth1", "eth2"):
        put(f"sys/class/net/{name}/device", "")
    put_interfaces(eth0=1000, eth1=10**6)
    record_fake(lambda: put_interfaces(eth2=10**9, eth0=1300))
    assert series("net_received", "host")[-1][1] == 300


def put_host(step):
    ticks = " ".join(str(step * share) for share in (20, 5, 10, 40, 15, 0, 5, 5, 9, 0))
    put("proc/stat", f"cpu  {ticks}\ncpu0 1\ncpu1 1\ncpu2 1\n")
    put(
        "proc/meminfo",
        "MemTotal: 4096 kB\nMemAvailable: 1024 kB\nSwapTotal: 9 kB\nSwapFree: 7 kB\n",
    )
    put("proc/pressure/io", f"some avg10=0.00 avg60=0.00 avg300=0.00 total={step * 10**9}\n")
    lines = [
        f"{name}:{step * 1000} 1 0 0 0 0 0 0 {step * 300} 1\n" for name in ("lo", "eth0", "br0")
    ]
    put("proc/net/dev", "Inter-|   Receive\n face |bytes\n" + "".join(lines))


def test_the_host_s_readings():
    put("sys/class/net/eth0/device", "")
    put_host(1)
    result = record_fake(lambda: put_host(2))
    last = {
        name: series(name, "host")[-1][1]
        for name in [
            "host_cpu_busy",
            "host_cpu_iowait",
            "host_cpu_steal",
            "host_memory_used",
            "host_swap_used",
            "net_received",
            "net_sent",
        ]
    }
    assert list(last.values()) == [40, 15, 5, 3 * MIB, 2048, 1000, 300]
    assert max(value for _, value in series("pressure_io", "host")) == 100
    assert result["host"]["cpus"] == 3


def test_what_the_host_does_not_say_is_unknown():
    os.mkdir("proc")
    host = record_fake(lambda: None)["host"]
    assert [host[key] for key in ("cpus", "cpu_busy_pct", "disk_read_bytes")] == [None] * 3


V2 = {
    "proc/42/cgroup": "0::/job/step\n",
    "sys/fs/cgroup/job/memory.max": "536870912\n",
    "sys/fs/cgroup/job/cpu.max": "50000 100000\n",
    "sys/fs/cgroup/job/step/memory.max": "max\n",
    "sys/fs/cgroup/job/step/cpu.max": "400000 100000\n",
}
V1_IN_A_CONTAINER = {
    "proc/42/cgroup": "4:memory:/docker/abc\n2:cpu,cpuacct:/docker/abc\n0::/\n",
    "sys/fs/cgroup/memory/memory.limit_in_bytes": "536870912\n",
    "sys/fs/cgroup/cpu/cpu.cfs_quota_us": "50000\n",
    "sys/fs/cgroup/cpu/cpu.cfs_period_us": "100000\n",
}


@pytest.mark.parametrize(
    ("files", "cpu_stat", "throttled", "events"),
    [
        (V2, "job/cpu.stat", "throttled_usec 7000", "job/step/memory.events"),
        (V1_IN_A_CONTAINER, "cpu/cpu.stat", "throttled_time 7000000", "memory/memory.oom_control"),
    ],
)
def test_the_effective_limits_are_recorded(files, cpu_stat, throttled, events):
    def change():
        put(f"sys/fs/cgroup/{cpu_stat}", f"nr_periods 9\nnr_throttled 5\n{throttled}\n")
        put(f"sys/fs/cgroup/{events}", "oom_kill_disable 0\noom_kill 4\n")
        shutil.rmtree("proc/42")

    put_process(42, "job", start_ticks=100)
    for path, text in files.items():
        put(path, text)
    put(f"sys/fs/cgroup/{cpu_stat}", f"nr_periods 1\nnr_throttled 1\n{throttled.split()[0]} 0\n")
    put(f"sys/fs/cgroup/{events}", "oom_kill_disable 0\noom_kill 3\n")
    with recorder("--pid", 42, "--capture", "poll", env={**os.environ, **FAKE}) as process:
        wait_until(so_far)
        change()
        finished_summary(process)
    known = facts()
    assert (known["cpu_limit"], known["memory_limit_bytes"]) == ("0.5", str(512 * MIB))
    assert series("cgroup_throttled_periods")[-1][1] == 4
    assert series("cgroup_throttled_time")[-1][1] == 7e6
    assert series("oom_kills")[-1][1] == 1


def test_ticks_do_not_drift():
    record("sleep", "1", flags=["-i", "50ms"])
    offsets_us = sorted(round(at * 1e6) % 50_000 for at, _ in series("processes")[-11:-1])
    # Lateness is never carried over, so the later ticks are still on the grid.
    assert offsets_us[2] < 4000


@pytest.mark.once
def test_detailed_memory_readings_keep_to_a_budget():
    record(WORKLOAD, "share", 400, 1500, flags=["-i", "10ms", "--capture", "poll"])
    result = summary("run.runchart")
    # Unbudgeted, 2 GB of page tables a tick would take a whole core.
    assert result["recorder_cpu_s"] < 0.25 * result["duration_s"]
    assert len(series("memory")) > 50


def test_a_running_tree_counts_only_from_then_on():
    script = f"{WORKLOAD} burn 300; {WORKLOAD} spike 80 0; echo ready; read line; "
    script += f"{WORKLOAD} burn 200; read line; exit 6"
    with started("sh", "-c", script) as target:
        read_line(target.stdout)
        with recorder("--pid", target.pid, "-i", "10ms") as process:
            wait_until(so_far)
            assert "TracerPid:\t0" in Path(f"/proc/{target.pid}/status").read_text()
            target.stdin.write(b"\n")
            target.stdin.flush()
            wait_until(lambda: any(task["finished"] for task in so_far()["tasks"]))
            target.stdin.close()
            result = finished_summary(process)
        assert target.wait(30) == 6
    assert result["cpu_s"] == pytest.approx(0.2, abs=0.035)
    assert result["peak_memory_bytes"] < 20 * MIB
    assert result["tasks"][0]["start_s"] < -0.25
    assert result["tasks"][0]["finished"]


def test_a_duration_ends_the_recording_and_not_the_process():
    with started("sleep", "60") as target:
        run("record", "-q", "-o", "run.runchart", "--pid", target.pid, "--duration", "200ms")
        assert target.poll() is None
    result = summary("run.runchart")
    assert result["complete"] and result["duration_s"] >= 0.2
    assert result["unfinished_count"] == 1


def test_attaching_refuses_what_it_cannot_do():
    assert "no running process" in run("record", "--pid", 2**30, status=125).stderr
    done = run("record", "--pid", os.getpid(), "--capture", "ptrace", status=125)
    assert "stops processes" in done.stderr
    assert os.listdir() == []


def test_a_zombie_from_before_is_not_counted():
    script = f"""import os, sys
pid = os.spawnl(os.P_NOWAIT, "{WORKLOAD}", "workload", "burn", "300")
os.waitid(os.P_PID, pid, os.WEXITED | os.WNOWAIT)
print("ready", flush=True); input(); os.wait(); print("reaped", flush=True); input()"""
    with started(sys.executable, "-c", script) as target:
        read_line(target.stdout)
        with recorder("--pid", target.pid) as process:
            wait_until(so_far)
            os.write(target.stdin.fileno(), b"\n")
            read_line(target.stdout)
            process.terminate()
            assert finished_summary(process)["cpu_s"] < 0.05


@pytest.mark.once
def test_a_recorder_that_was_held_up_says_so():
    with recorder("--capture", "poll", "--", "sh", "-c", "read line; true") as process:
        wait_until(so_far)
        process.send_signal(signal.SIGSTOP)
        time.sleep(1.8)
        process.send_signal(signal.SIGCONT)
        process.stdin.close()
        result = finished_summary(process)
    assert any("took no samples" in warning for warning in result["warnings"])
    assert result["tasks"][0]["duration_s"] <= result["duration_s"]
