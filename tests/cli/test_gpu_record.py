import ctypes.util
import json
import os
import resource
import time

import pytest
from gpu_stand_ins import (
    NO_SUCH_PID,
    ROOT,
    UNAVAILABLE,
    calls,
    descriptor,
    drm_card,
    has_ended,
    is_readable,
    list_processes,
    no_nvidia,
    nvml,
    of_process,
    recording,
    rows,
    values,
    wait_for_calls,
    wait_until,
    write_files,
)
from harness import MIB, SANITIZED, run, summary

TREE = "kind = 'tree'"


def record_rounds(env, count=8, gpu=0):
    with recording(env) as recorder:
        wait_for_calls(count, gpu=gpu)
    return recorder


def gpu_facts():
    return dict(rows("SELECT f.name, value FROM facts f JOIN gpus g USING (track_id)"))


def gaps():
    return rows("SELECT gpu, reason FROM gaps JOIN gpus USING (track_id) ORDER BY start_s")


def test_without_a_gpu_it_is_silent():
    done = run("record", "-q", "-o", "run.runchart", "--", "true", env=no_nvidia())
    result = summary("run.runchart")
    assert (done.stdout, done.stderr, result["gpus"], result["warnings"]) == ("", "", [], [])


def test_a_broken_driver_is_named_and_the_command_still_runs():
    with recording(nvml("init E18")) as recorder:
        wait_until(lambda: is_readable() and "differ" in str(summary("run.runchart")["warnings"]))
    assert "differ in version" in recorder.messages


@pytest.mark.parametrize("generation", ["current", "old"])
def test_every_reading_is_recorded(generation):
    script = ["utilization 10 10 90", "energy 7000 +2000", "reasons 0x4", "pstate 2"]
    recorder = record_rounds(nvml(*script, generation=generation))
    reserved = 480 * MIB if generation == "old" else 0
    last = dict(rows("SELECT metric, value FROM readings WHERE gpu = 0 ORDER BY time_s"))
    assert last.pop("gpu_energy") in range(8, 2 * len(calls()), 2)
    assert last == {
        "gpu_utilization": 90,
        "gpu_memory_activity": 45,
        "gpu_memory": 1024 * MIB + reserved,
        "gpu_power": 100,
        "gpu_temperature": 59,
        "gpu_clock": 1980,
        "gpu_memory_clock": 2619,
        "gpu_fan": 30,
        "gpu_pstate": 2,
        "gpu_throttle": 4,
    }
    facts = gpu_facts()
    assert (facts["uuid"], facts["memory_bytes"]) == ("GPU-00000000-feed", str(81559 * MIB))
    assert ("reserves" in facts.get("note", "")) == (generation == "old")
    assert recorder.messages == ""
    assert {task["pid"] for task in summary("run.runchart")["tasks"]} == set(recorder.pids)
    assert has_ended(calls()[0])


def test_energy_without_a_counter_is_an_estimate_and_without_power_is_unknown():
    record_rounds(nvml("count 2", "energy E3", "1.power E3"), count=15)
    ((span_s,),) = rows("SELECT max(time_s) - min(time_s) FROM readings WHERE gpu = 0")
    estimated, unknown = rows("SELECT energy_j, energy_estimated FROM gpus")
    assert estimated == (pytest.approx(100 * span_s, rel=0.3), 1)
    assert unknown[0] is None
    assert values("gpu_power", "kind = 'gpu' AND number = 1") == []


def test_a_step_back_of_the_energy_counter_is_dropped_and_flagged():
    record_rounds(nvml("energy 3999990000 3999990000 4000000000 10000 15000"), count=10)
    result = summary("run.runchart")
    assert result["gpus"][0]["energy_j"] == pytest.approx(10 + 5)
    assert any("energy counter of GPU 0 went backwards" in text for text in result["warnings"])


def test_one_broken_gpu_does_not_hide_the_others():
    recorder = record_rounds(nvml("count 3", "1.handle E999", "2.utilization 70"), gpu=2)
    found = [(gpu["index"], gpu["max_utilization_pct"]) for gpu in summary("run.runchart")["gpus"]]
    assert found == [(0, 50), (2, 70)]
    assert recorder.messages.count("GPU 1 could not be read") == 1


def test_a_lost_gpu_and_a_failed_reading_are_gaps_and_not_zeros():
    record_rounds(nvml("count 2", "0.utilization 5 5 E15 E15 6", "1.utilization 7 7 E999 8"))
    assert values("gpu_utilization") == [5, None, 6, 7, None, 8]
    assert values("gpu_power", "kind = 'gpu' AND number = 1") == [100]
    assert gaps() == [(0, "the GPU is lost (NVML code 15)")]


def test_a_hung_call_costs_only_its_own_gpu():
    with recording(nvml("count 3", "0.utilization 5 5 S60", "1.power S60")) as recorder:
        wait_until(is_readable)
        wait_until(lambda: str(summary("run.runchart")["warnings"]).count("not answer") == 2)
        wait_for_calls(5, gpu=2)
        leaving = time.monotonic()
    assert time.monotonic() - leaving < 15, "it waited for the driver"
    assert sorted(gaps()) == [(0, "the driver did not answer"), (1, "the driver did not answer")]
    assert values("gpu_utilization", "kind = 'gpu' AND number = 0") == [5, None]
    ((cpu_readings,),) = rows(
        "SELECT count(*) FROM readings WHERE metric = 'host_memory_used'"
        " AND time_s > (SELECT max(start_s) FROM gaps)"
    )
    assert cpu_readings > 0 and "did not answer" in recorder.messages
    assert has_ended(calls()[0])


def test_a_driver_that_wakes_up_ends_the_gap():
    record_rounds(nvml("utilization 5 5 S2.3 9"), count=7)
    assert values("gpu_utilization") == [5, None, 9]
    ((length_s,),) = rows("SELECT end_s - start_s FROM gaps")
    assert length_s > 2.2


def test_a_driver_that_hangs_at_the_start_does_not_hide_other_cards():
    drm_card(0, "amdgpu", "0000:03:00.0", {"gpu_busy_percent": 37})
    done = run("record", "-q", "-o", "run.runchart", "--", "sleep", "0.6", env=nvml("init S60"))
    assert "NVIDIA driver had yet to answer when the run ended" in done.stderr
    assert values("gpu_utilization") == [37]


def test_a_crash_in_the_driver_is_a_gap():
    with recording(nvml("utilization 5 5 5 K")):
        wait_until(lambda: calls() and has_ended(calls()[0]))
    assert values("gpu_utilization") == [5, None]
    assert gaps() == [(0, "the process that reads the driver has died")]


@pytest.mark.parametrize("generation", ["current", "early535", "old"])
def test_processes_get_their_share_whatever_the_size_of_the_entries(generation):
    with recording(nvml("count 3", generation=generation)) as recorder:
        shell, child = recorder.pids
        others = [(0, NO_SUCH_PID + i, MIB, 0) for i in range(300)]
        list_processes(*others, (0, shell, 3 * MIB, 20), (0, child, 5 * MIB, 0), (2, child, MIB, 7))
    assert values("gpu_memory", of_process(shell))[-1] == 3 * MIB
    assert values("gpu_memory", of_process(child))[-1] == 6 * MIB
    assert max(values("gpu_memory", TREE)) == 9 * MIB
    assert values("gpu_utilization", of_process(child))[-1:] == ([] if generation == "old" else [7])
    used = rows("SELECT gpu FROM facts f JOIN gpus USING (track_id) WHERE f.name = 'in_use'")
    assert sorted(used) == [(0,), (2,)]


def test_a_process_that_leaves_the_gpu_drops_to_zero_and_a_withheld_size_is_unknown():
    with recording(nvml()) as recorder:
        for size in (MIB, UNAVAILABLE):
            list_processes((0, recorder.pids[0], size, 0))
        list_processes()
    assert values("gpu_memory", TREE) == [MIB, None, 0]


def test_pids_of_another_namespace_leave_the_share_unknown():
    with recording(nvml()):
        list_processes((0, NO_SUCH_PID, MIB, 50))
    result = summary("run.runchart")
    assert result["gpus"][0]["peak_memory_bytes"] == 1024 * MIB
    assert values("gpu_memory", "kind != 'gpu'") == []
    assert any("not attributable" in text for text in result["warnings"])


def test_in_a_container_an_equal_pid_counts_only_with_the_device_open():
    write_files(ROOT, {"dev/nvidiactl": ""})
    (ROOT / "proc/self/ns").mkdir(parents=True)
    (ROOT / "proc/self/ns/pid").symlink_to("pid:[4026532999]")
    with recording(nvml()) as recorder:
        shell, child = recorder.pids
        descriptor(child, 9, "/dev/nvidia0")
        list_processes((0, shell, 3 * MIB, 0), (0, child, 5 * MIB, 0))
    assert max(values("gpu_memory", TREE)) == 5 * MIB


def test_mig_instances_lie_under_their_card():
    with recording(nvml("mig 0x5")) as recorder:
        list_processes(
            *((device, recorder.pids[0], 7 * MIB, 0) for device in (0, 102)), then="list"
        )
    instances = "parent_id IN (SELECT id FROM tracks WHERE kind = 'gpu')"
    assert values("gpu_memory", instances) == [100 * MIB, 300 * MIB]
    assert (values("gpu_utilization"), values("gpu_power")) == ([], [100])
    assert max(values("gpu_memory", TREE)) == 7 * MIB
    assert (values("gpu_utilization", TREE), calls("samples")) == ([], [])


@pytest.mark.parametrize(("on_instance", "count"), [(True, 1), (False, 0)])
def test_a_capped_mig_card_is_a_finding_only_for_a_run_that_is_on_it(on_instance, count):
    with recording(nvml("mig 0x1", "reasons 0x4")) as recorder:
        list_processes((100, recorder.pids[0] if on_instance else os.getpid(), MIB, 0))
        wait_for_calls(60)
    findings = summary("run.runchart")["findings"]
    assert sum(finding["kind"] == "throttled" for finding in findings) == count


@pytest.mark.parametrize(("card_pct", "expected"), [(0, [0]), (90, [])])
def test_no_new_samples_mean_an_idle_process_only_on_an_idle_card(card_pct, expected):
    with recording(nvml(f"utilization {card_pct}", "samples E6")) as recorder:
        list_processes((0, recorder.pids[0], MIB, 90))
    assert values("gpu_utilization", of_process(recorder.pids[0])) == expected
    assert values("gpu_utilization", TREE) == expected


@pytest.mark.parametrize(("enforced", "watts"), [("350000", 350), ("E3", 700)])
def test_the_power_limit_is_the_enforced_one_except_in_the_csv_column(enforced, watts):
    env = nvml(f"enforced {enforced}")
    record_rounds(env, count=3)
    assert gpu_facts()["power_limit_w"] == str(watts)
    survey = run("env", "--json", env={**env, "PATH": "/absent"}).stdout
    assert json.loads(survey)["gpus"][0]["power_limit_w"] == watts
    assert ",100.00,700.00," in run("gpu-log", "-", "5", "--duration", "0.1", env=env).stdout


@pytest.mark.once
@pytest.mark.skipif(SANITIZED, reason="ASan cannot start with so large a stack limit")
@pytest.mark.parametrize(
    ("has_driver", "cause"), [(True, "cannot start a thread"), (False, "cannot be loaded")]
)
def test_a_helper_without_a_thread_does_not_blame_the_driver(has_driver, cause):
    def refuse_threads():
        """A thread's stack is as large as this limit, which no address space has room for."""
        resource.setrlimit(resource.RLIMIT_STACK, (2**57, resource.RLIM_INFINITY))

    if resource.getrlimit(resource.RLIMIT_STACK)[1] != resource.RLIM_INFINITY:
        pytest.skip("the stack limit cannot be raised")
    if not has_driver and ctypes.util.find_library("nvidia-ml"):
        pytest.skip("this machine has NVIDIA's library")
    env = nvml() if has_driver else {"RUNCHART_GPU_ROOT": str(ROOT)}
    done = run("gpu-log", "-", status=2, env=env, preexec_fn=refuse_threads)
    assert cause in done.stderr and "crashed" not in done.stderr


def test_a_mig_slot_that_is_given_to_another_instance_is_a_new_track():
    with recording(nvml("mig 1", "layout 1 1 2")):
        wait_for_calls(65)
    uuids = rows("SELECT value FROM facts WHERE value LIKE 'MIG-%' ORDER BY track_id")
    assert uuids == [("MIG-00000000-0-1",), ("MIG-00000000-0-2",)]


def test_unified_memory_is_labelled_and_not_made_up():
    with recording(nvml("memory E3")) as recorder:
        list_processes((0, recorder.pids[0], 3 * MIB, 0))
    assert gpu_facts()["shared_memory"] == "1"
    assert (values("gpu_memory"), max(values("gpu_memory", TREE))) == ([], 3 * MIB)


def amd_client(bus, number, mib):
    return (
        f"drm-driver:\tamdgpu\ndrm-pdev:\t{bus}\ndrm-client-id:\t{number}\n"
        f"drm-resident-vram:\t{mib} MiB\ndrm-memory-vram:\t{mib * 1024} KiB\ndrm-engine-gfx:\t5 ns"
    )


def wait_for_tree_memory(size):
    wait_until(is_readable)
    wait_until(lambda: max(values("gpu_memory", TREE), default=0) >= size)


def test_a_drm_client_counts_once_for_each_device():
    first, second = "0000:03:00.0", "0000:04:00.0"
    for number, bus in enumerate((first, second)):
        drm_card(number, "amdgpu", bus, {"gpu_busy_percent": 1})
    with recording(no_nvidia()) as recorder:
        for pid in (recorder.pid, *recorder.pids):
            descriptor(pid, 8, "/dev/dri/card0", amd_client(first, 2, 1000))
        for pid in recorder.pids:
            descriptor(pid, 5, "/dev/dri/renderD128", amd_client(first, 17, 40))
            descriptor(pid, 6, "/dev/dri/renderD128", amd_client(first, 17, 40))
        descriptor(recorder.pids[1], 7, "/dev/dri/renderD129", amd_client(second, 17, 3))
        wait_for_tree_memory(43 * MIB)
    assert max(values("gpu_memory", TREE)) == 43 * MIB


def test_a_rocm_process_has_its_memory_and_does_not_read_as_idle():
    drm_card(0, "amdgpu", "0001:03:00.0", {"gpu_busy_percent": 99})
    for domain, gpu_id in enumerate((111, 222)):
        files = {"properties": f"location_id {3 << 8}\ndomain {domain}", "gpu_id": gpu_id}
        write_files(ROOT / f"sys/class/kfd/kfd/topology/nodes/{domain + 1}", files)
    with recording(no_nvidia()) as recorder:
        pid = recorder.pids[1]
        write_files(ROOT / f"sys/class/kfd/kfd/proc/{pid}", {"vram_111": 1, "vram_222": 900 * MIB})
        descriptor(pid, 4, "/dev/kfd")
        descriptor(pid, 5, "/dev/dri/renderD128", amd_client("0001:03:00.0", 1, 2))
        wait_for_tree_memory(MIB)
    assert values("gpu_memory", of_process(pid)) == [900 * MIB]
    assert values("gpu_utilization", of_process(pid)) == []


def test_a_partitioned_card_sums_its_nodes_and_leaves_out_a_card_at_another_function():
    drm_card(0, "amdgpu", "0000:03:00.0", {"gpu_busy_percent": 99})
    drm_card(1, "amdgpu", "0000:03:00.5", {"gpu_busy_percent": 0})
    for node, location in enumerate((0x300, 0x301, 0x303, 0x305, 0x308)):
        files = {"properties": f"location_id {location}\ndomain 0", "gpu_id": 100 + node}
        write_files(ROOT / f"sys/class/kfd/kfd/topology/nodes/{node}", files)
    with recording(no_nvidia()) as recorder:
        pid = recorder.pids[1]
        sizes = {f"vram_{100 + node}": 10 * MIB << node for node in range(5)}
        write_files(ROOT / f"sys/class/kfd/kfd/proc/{pid}", sizes)
        descriptor(pid, 4, "/dev/kfd")
        descriptor(pid, 5, "/dev/dri/renderD129", amd_client("0000:03:00.0", 1, 2))
        wait_for_tree_memory(MIB)
    assert values("gpu_memory", of_process(pid)) == [70 * MIB]


def test_an_amd_gpu_without_vram_shares_the_host_s_memory_despite_its_memory_clock():
    sizes = {"vram_total": 0, "vram_used": 0, "gtt_total": 4096 * MIB, "gtt_used": 300 * MIB}
    files = {f"mem_info_{name}": size for name, size in sizes.items()}
    clocks = {f"hwmon/hwmon2/freq{number}_input": 10**9 for number in (1, 2)}
    drm_card(0, "amdgpu", "0000:01:00.0", {**files, **clocks})
    with recording(no_nvidia()):
        wait_until(is_readable)
        wait_until(lambda: values("gpu_memory"))
    facts = gpu_facts()
    assert (facts["shared_memory"], facts["memory_bytes"]) == ("1", str(4096 * MIB))
    assert values("gpu_memory") == [300 * MIB]
