import csv
import os
import re
import signal
import subprocess
from pathlib import Path

import pytest
from gpu_stand_ins import (
    ROOT,
    calls,
    descriptor,
    drm_card,
    has_ended,
    no_nvidia,
    nvml,
    started,
    wait_until,
    write_files,
)
from harness import BUILD, MIB, RUNCHART, run, summary

HEADER = (
    "timestamp,elapsed_s,gpu_index,gpu_name,pci_bus,driver_version,pstate,temperature_gpu,"
    "utilization_gpu,utilization_memory,memory_total_mib,memory_used_mib,memory_free_mib,"
    "power_draw_w,power_limit_w,clocks_sm_mhz,clocks_memory_mhz,fan_speed_pct,performance_state"
)
MISSING = "[N/A]"
AMD_FILES = {
    "gpu_busy_percent": 37,
    "mem_busy_percent": 9,
    "mem_info_vram_total": 4096 * MIB,
    "mem_info_vram_used": 1000 * MIB,
    "mem_info_gtt_total": 8192 * MIB,
    "mem_info_gtt_used": 24 * MIB,
    "hwmon/hwmon7/temp1_input": 61000,
    "hwmon/hwmon7/power1_input": 45120000,
    "hwmon/hwmon7/power1_cap": 290000000,
    "hwmon/hwmon7/freq1_input": 2100000000,
    "hwmon/hwmon7/pwm1": 102,
    "pp_dpm_mclk": "S: 19Mhz \n0: 96Mhz *\n1: 456Mhz *",
}


def read_log(path="log.csv"):
    with open(path, newline="") as log:
        return list(csv.DictReader(log))


def first_tick(env):
    run("gpu-log", "log.csv", "5", "--duration", "1", env=env)
    return read_log()


def cells(row):
    return ",".join(list(row.values())[2:])


def row_where(logger, **wanted):
    """Reads a log from a pipe until a row has these cells."""
    for _, line in zip(range(3000), logger.stdout):
        row = dict(zip(HEADER.split(","), line.strip().split(",")))
        if wanted.items() <= row.items():
            return row
    pytest.fail(f"no row has {wanted}")


def test_one_row_a_gpu_with_the_scripts_columns():
    log = first_tick(nvml("count 2", f"memory {MIB + 1}", "1.fan E3", "1.pstate 32", "power 71239"))
    assert Path("log.csv").read_text().splitlines()[0] == HEADER
    assert [cells(row) for row in log] == [
        "0,NVIDIA Stand-in 80GB,00000000:0C:00.0,590.48.01,"
        "P0,59,50,25,81559,2,81078,71.24,700.00,1980,2619,30,P0",
        "1,NVIDIA Stand-in 80GB,00000000:0D:00.0,590.48.01,"
        "[N/A],59,50,25,81559,2,81078,71.24,700.00,1980,2619,[N/A],[N/A]",
    ]
    assert re.fullmatch(r"\d{4}-\d\d-\d\dT\d\d:\d\d:\d\dZ", log[0]["timestamp"])
    assert log[0]["elapsed_s"] == "0"
    assert [gpu["index"] for gpu in summary("log.csv")["gpus"]] == [0, 1]


def test_an_old_driver_gives_the_same_through_older_calls():
    (row,) = first_tick(nvml(generation="old"))
    assert (row["temperature_gpu"], row["memory_used_mib"]) == ("59", str(1024 + 480))


def test_a_name_cannot_break_the_row_or_run_as_a_formula():
    (row,) = first_tick(nvml('name =Evil, "GPU"\x1b\udcff'))
    assert row["gpu_name"] == r"Evil   GPU \x1b\xff"
    assert row["performance_state"] == "P0"


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_a_signal_ends_it_well_when_a_script_started_it_in_the_background(number):
    script = '"$0" gpu-log & wait $!'
    env = {**os.environ, **nvml()}
    with subprocess.Popen(["sh", "-c", script, RUNCHART], env=env, stdout=subprocess.PIPE) as shell:
        said = dict(shell.stdout.readline().decode().strip().split(": ") for _ in range(3))
        try:
            wait_until(lambda: read_log(said["Output"]))
        finally:
            os.kill(int(said["PID"]), number)
        assert said["Output"] in shell.stdout.read().decode()
    assert shell.returncode == 0
    assert re.fullmatch(r"reports/gpu_stats_\d{8}_\d{6}\.csv", said["Output"])
    assert said["Interval"] == "1s"
    assert has_ended(calls()[0])


def test_slow_readings_do_not_make_it_drift():
    run("gpu-log", "a/b/log.csv", "0.1", "--duration", "1", env=nvml("power S0.04"))
    log = read_log("a/b/log.csv")
    assert all(re.fullmatch(r"\d\.\d{3}", row["elapsed_s"]) for row in log)
    assert "." not in log[-1]["timestamp"]
    # A busy machine makes some ticks late, but only drift makes all of the later ones so.
    assert min(float(row["elapsed_s"]) * 1000 % 100 for row in log[len(log) // 2 :]) < 30


@pytest.mark.parametrize("interval", ["0", "-1", "fast", "1e400", "nan", "0.0001", "1,5"])
def test_a_bad_interval_leaves_the_file_alone(interval):
    Path("log.csv").write_text("precious")
    assert "interval" in run("gpu-log", "--", "log.csv", interval, env=nvml(), status=2).stderr
    assert Path("log.csv").read_text() == "precious"


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("init E9", "not loaded"),
        ("init E18", "differ in version"),
        ("init K", "crashed"),
        ("count 0", "finds no GPU"),
        ("handle E4", "permission"),
    ],
)
def test_no_gpu_is_an_error_that_leaves_the_file_alone(line, cause):
    Path("log.csv").write_text("precious")
    done = run("gpu-log", "log.csv", env=nvml(line), status=2)
    assert "no GPU" in done.stderr and cause in done.stderr and done.stdout == ""
    assert Path("log.csv").read_text() == "precious"


def test_a_full_disk_is_an_error():
    assert "/dev/full" in run("gpu-log", "/dev/full", env=nvml(), status=2).stderr


def test_a_hung_gpu_costs_only_its_own_cells():
    with started("gpu-log", "-", "0.05", env=nvml("count 2", "0.utilization 5 S60")) as logger:
        row_where(logger, gpu_index="0", utilization_gpu=MISSING, gpu_name="NVIDIA Stand-in 80GB")
        for _ in range(3):
            row_where(logger, gpu_index="1", utilization_gpu="50")
        logger.terminate()
        assert logger.wait(timeout=20) == 0
    assert has_ended(calls()[0])


def test_no_helper_outlives_a_killed_logger():
    with started("gpu-log", "-", "0.05", env=nvml("utilization S60")):
        helper = wait_until(calls)[0]
    wait_until(lambda: has_ended(helper), limit_s=20)


def test_amd_cards_follow_nvidias_in_bus_order():
    own_memory = {**AMD_FILES, "hwmon/hwmon7/freq2_input": 1249000000, "product_name": "Radeon X"}
    drm_card(1, "amdgpu", "0000:64:00.0", AMD_FILES)
    drm_card(2, "amdgpu", "0000:0a:00.0", own_memory)
    drm_card(3, "ast", "0000:01:00.0", {})
    pci_ids = "1001  Other\n\t744c  Wrong\n1002  AMD\n# note\n\t744c  Navi 31\n"
    write_files(ROOT, {"usr/share/hwdata/pci.ids": pci_ids})
    driver = f"amdgpu {os.uname().release}"
    assert [cells(row) for row in first_tick(nvml())[1:]] == [
        f"1,Radeon X,00000000:0A:00.0,{driver},"
        "[N/A],61,37,9,4096,1000,3096,45.12,290.00,2100,1249,40,[N/A]",
        f"2,AMD Navi 31,00000000:64:00.0,{driver},"
        "[N/A],61,37,9,12288,1024,11264,45.12,290.00,2100,96,40,[N/A]",
    ]


def test_a_busy_sensor_is_missing_for_those_ticks_only():
    device = drm_card(0, "amdgpu", "0000:03:00.0", AMD_FILES)
    env = {
        **no_nvidia(),
        "LD_PRELOAD": str(BUILD / "tests" / "libbusy_sensor.so"),
        "ASAN_OPTIONS": "exitcode=99:verify_asan_link_order=0",
    }
    with started("gpu-log", "-", "0.02", env=env) as logger:
        row_where(logger, utilization_gpu="37")
        write_files(device, {"gpu_busy_percent": "EBUSY"})
        row_where(logger, utilization_gpu=MISSING, temperature_gpu="61")
        write_files(device, {"gpu_busy_percent": 80})
        row_where(logger, utilization_gpu="80")


def test_a_sleeping_card_is_not_woken():
    device = drm_card(0, "amdgpu", "0000:03:00.0", {"power/runtime_status": "suspended"})
    os.mkfifo(device / "gpu_busy_percent")  # opening it would hang
    done = run("gpu-log", "log.csv", "5", "--duration", "1", env=no_nvidia())
    assert (read_log()[0]["utilization_gpu"], done.stderr) == (MISSING, "")


def test_an_intel_card_is_the_sum_of_its_clients():
    hwmon = {"energy1_label": "card", "energy1_input": 0, "energy2_label": "pkg"}
    hwmon |= {"energy2_input": 10**9, "temp2_label": "pkg", "temp2_input": 46000}
    files = {f"hwmon/hwmon4/{name}": text for name, text in hwmon.items()}
    device = drm_card(1, "xe", "0000:0b:00.0", {**files, "tile0/gt0/freq0/act_freq": 400})

    def client(number, busy, total):
        return (
            f"drm-driver:\txe\ndrm-pdev:\t0000:0b:00.0\ndrm-client-id:\t{number}\n"
            f"drm-resident-vram0:\t{number} MiB\ndrm-resident-gtt:\t64 MiB\n"
            f"drm-cycles-ccs:\t{busy}\ndrm-total-cycles-ccs:\t{total}\ndrm-engine-capacity-ccs:\t2"
        )

    descriptor(10, 4, "/dev/dri/renderD128", client(5, 0, 1000))
    descriptor(11, 4, "/dev/dri/renderD128", client(7, 0, 1000))
    with started("gpu-log", "-", "0.05", env=no_nvidia()) as logger:
        row_where(logger, memory_used_mib="12", temperature_gpu="46", clocks_sm_mhz="400")
        write_files(ROOT, {"proc/10/fdinfo/4": client(5, 600, 2000)})
        row_where(logger, utilization_gpu="30", power_draw_w="0.00")
        write_files(device, {"hwmon/hwmon4/energy2_input": 2 * 10**9})
        lines = (line.split(",")[13] for _, line in zip(range(1000), logger.stdout))
        assert any(watts != MISSING and float(watts) > 1 for watts in lines)


def test_a_jetson_is_read_from_sysfs():
    zone = "sys/class/thermal/thermal_zone"
    files = {f"{zone}0/type": "cpu-thermal", f"{zone}0/temp": 70000}
    files |= {f"{zone}1/type": "gpu-thermal", f"{zone}1/temp": 48000}
    write_files(ROOT, {**files, "sys/devices/platform/gpu.0/load": 730})
    (row,) = first_tick(nvml("name Orin (nvgpu)"))
    found = (row["utilization_gpu"], row["temperature_gpu"], row["memory_used_mib"])
    assert found == ("73", "48", MISSING)
