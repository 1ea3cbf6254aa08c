"""GPU logs, and the forms in which people save them."""

import datetime
import json
from pathlib import Path

import pytest
from harness import MIB, run, summary

HEADER = ["timestamp", "index", "utilization.gpu [%]", "memory.used [MiB]", "power.draw [W]"]
START = datetime.datetime(2025, 3, 14, 23, 59, 58)
READINGS = [(0, 10, 1500, 100.5), (1, 50, 12250, 200.5), (4, 90, 300, 50.25)]
# Weighted by 1 s and 3 s.
EXPECTED = (4, 40, 12250 * MIB, 702)


def table(when="%Y/%m/%d %H:%M:%S.000", separator=", ", cell=str, header=HEADER, units=False):
    rows = [header]
    for second, *values in READINGS:
        time = START + datetime.timedelta(seconds=second)
        suffixes = [" %", " MiB", " W"] if units else [""] * 3
        cells = [cell(value) + suffix for value, suffix in zip(values, suffixes)]
        rows.append([when(time) if callable(when) else time.strftime(when), "0", *cells])
    return "".join(separator.join(row) + "\n" for row in rows)


def read(text, *flags):
    Path("log").write_text(text)
    return summary("log", *flags)


def refusal(text, *flags):
    Path("log").write_text(text)
    return run("summary", "log", *flags, status=2).stderr


def figures(result):
    (gpu,) = result["gpus"]
    keys = "mean_utilization_pct", "peak_memory_bytes", "energy_j"
    return (result["duration_s"], *(gpu[key] for key in keys))


def german(value):
    return f"{value:,}".translate(str.maketrans(",.", ".,"))


def unix(time):
    return (time - datetime.datetime(1970, 1, 1)).total_seconds()


FORMS = {
    "units": table(units=True),
    "no units": table(),
    "tabs": table(separator="\t"),
    "semicolons and decimal commas": table("%d.%m.%Y %H:%M:%S", ";", german),
    "bare decimal commas": table(cell=lambda x: str(x).replace(".", ","), units=True),
    "quoted thousands": table(separator=",", cell=lambda x: f'"{x:,}"'),
    "spaced thousands": table(separator=";", cell=lambda x: f"{x:,}".replace(",", "\xa0")),
    "upper case": table(units=True).upper(),
    "made-up names": table(header=["Time", "GPU_ID", "gpu_util_pct", "Mem Used (MB)", "power_w"]),
    "title and empty rows": "GPU usage\nsep=,\n,,,,\n" + table().replace("\n", "\n\n,,,,\n"),
    "units row": table().replace("\n", "\n,,%,MiB,W\n", 1),
    "trailing separators": table().replace("\n", ",\n"),
    "rules and NULs": table().replace("\n", "\n----\n\0\0\0"),
    "repeated header": table().replace("\n2025", f"\n{', '.join(HEADER)}\n2025"),
    "no last ending": table(units=True)[:-1],
    "colours": table(cell=lambda x: f"\033[1;32m{x}\033[0m"),
    "iso": table("%Y-%m-%dT%H:%M:%S+05:30"),
    "american": table("%m/%d/%y %I:%M:%S %p"),
    "day first": table("%d/%m/%Y %H:%M:%S"),
    "month name": table('"%b %d, %Y %H:%M:%S"', ","),
    "date command": table("%a %b %d %H:%M:%S CET %Y"),
    "time of day": table("%H:%M:%S"),
    "minutes and seconds": table("%M:%S.0"),
    "unix": table(lambda time: f"{unix(time):.0f}"),
    "unix milliseconds": table(lambda time: f"{unix(time) * 1000:.0f}"),
    "serial days": table(lambda time: f"{unix(time) / 86400 + 25569:.10f}"),
}


@pytest.mark.parametrize("form", FORMS)
def test_every_form_gives_the_clean_result(form):
    result = read(FORMS[form])
    assert (result["format"], result["complete"], result["warnings"]) == ("nvidia-smi", True, [])
    assert figures(result) == EXPECTED


@pytest.mark.parametrize(
    ("text", "flags"),
    [
        (table(units=True).split("\n", 1)[1], ["--columns", ",".join(HEADER)]),
        (
            table("%d/%m/%Y %H:%M:%S").replace("\n14", "\n04").replace("\n15", "\n05"),
            ["--dates", "dmy"],
        ),
        (
            table(
                separator=";",
                cell=lambda x: german(x) if x > 999 else str(int(x)),
                header=[*HEADER[:3], "mem_used_mb", "other"],
            ),
            ["--decimal", "comma"],
        ),
    ],
    ids=["columns", "dates", "decimal"],
)
def test_what_is_ambiguous_names_the_flag_that_settles_it(text, flags):
    message = refusal(text)
    assert "log: line " in message
    assert flags[0] in message
    assert figures(read(text, *flags))[:3] == EXPECTED[:3]


def test_times_without_seconds_need_an_interval():
    text = table("%m/%d/%Y %H:%M")
    assert "--interval" in refusal(text)
    assert figures(read(text, "--interval", "2s"))[:2] == (4, 30)


def test_without_times_the_mean_is_plain():
    text = "utilization.gpu [%], power.draw [W]\n10 %, 5 W\n50 %, 5 W\n90 %, 5 W\n20 %, 5 W\n"
    assert figures(read(text)) == (None, 42.5, None, None)
    assert figures(read(text, "--interval", "500ms")) == (1.5, 50, None, 7.5)
    assert [gpu["max_utilization_pct"] for gpu in read(text, "--gpus", "2")["gpus"]] == [90, 50]


def test_a_missing_value_is_not_zero():
    text = table().replace(" 50,", " [Not Supported],").replace("100.5", "[N/A]")
    assert figures(read(text)) == (4, 10, 12250 * MIB, 601.5)


@pytest.mark.parametrize("lost", [2, 4, 9, 40])
def test_a_cut_row_is_left_out(lost):
    result = read(table(units=True)[:-lost])
    assert (result["complete"], result["duration_s"]) == (False, 1)


def test_bursts_are_gpus_and_a_steady_rate_is_not():
    def log(times):
        rows = (f"2025/01/01 10:00:{time:06.3f}, {n % 3}\n" for n, time in enumerate(times))
        return read("timestamp, utilization.gpu [%]\n" + "".join(rows))["gpus"]

    bursts = log(second + gpu / 1000 for second in range(9) for gpu in range(3))
    assert [gpu["mean_utilization_pct"] for gpu in bursts] == [0, 1, 2]
    assert len(log(n / 100 for n in range(27))) == 1
    assert len(log([0, 1, 2, 30, 31, 32])) == 1


@pytest.mark.parametrize(
    "times", ["10/26 02:59:59,10/26 02:00:01", "03/30 01:59:59,03/30 03:00:01"]
)
def test_daylight_saving_is_undone(times):
    rows = "".join(f"2025/{time}.000, 5\n" for time in times.split(","))
    assert read("timestamp, utilization.gpu [%]\n" + rows)["duration_s"] == 2


def test_a_rotated_log_is_of_the_same_gpus():
    Path("log.1").write_text(table(lambda time: str(time + datetime.timedelta(seconds=4))))
    assert figures(read(table(), "log.1"))[:3] == (8, 40, 12250 * MIB)


def test_prose_about_gpus_is_not_a_log():
    assert "known format" in refusal("Notes\ngpu, memory, power\n" + "are all of interest\n" * 20)


def test_words_between_a_date_and_the_header():
    assert figures(read("Fri Mar 14 23:59:57 2025\nstarting\n" + table())) == EXPECTED


def test_dmon():
    names = "# gpu   pwr  temp    sm   mem    fb\n# Idx     W     C     %     %    MB\n"
    result = read(
        names + "0 10 40 20 99 5\n1 - 40 - - -\n" + names + "0 30 40 60 99 7\n1 - 4 - - -\n"
    )
    assert [gpu["mean_utilization_pct"] for gpu in result["gpus"]] == [20, None]
    assert result["duration_s"] == 1
    assert "--interval" in result["warnings"][0]
    rows = "20250101 23:59:59 0 10 20\n20250102 00:00:04 0 10 60\n"
    result = read("#Date Time gpu pwr sm\n#YYYYMMDD HH:MM:SS Idx W %\n" + rows)
    assert (figures(result), result["warnings"]) == ((5, 20, None, 50), [])


AMD_METRIC = (
    "timestamp,gpu,gfx_activity,umc_activity,vcn_activity,socket_power,usage,edge,"
    "hotspot,mem,used_vram"
)
AMD_MONITOR = (
    "timestamp,gpu,gfx,mem,xcp,power_usage,encoder,gfx_clk,hotspot_temperature,"
    "memory_temperature,vram_used"
)


@pytest.mark.parametrize("header", [AMD_METRIC, AMD_MONITOR], ids=["metric", "monitor"])
def test_amd_smi(header):
    text = f"'CTRL' + 'C' to stop watching output:\n{header}\n" + "".join(
        f"{1749546000 + second},0,{busy},12,\"[0, 'N/A']\",{watts},33,N/A,71,58,{mib}\n"
        for second, busy, mib, watts in READINGS
    )
    result = read(text)
    assert (figures(result), result["warnings"]) == (EXPECTED, [])
    metrics = {x["label"]: x["values"] for x in json.loads(run("metrics", "--json", "log").stdout)}
    labels = "GpuMemoryActivityMax", "GpuTemperatureMax", "GPUMemoryTemperatureMax"
    assert [metrics[label] for label in labels] == [[12], [71], [58]]


def test_amd_smi_counts_energy_in_joules_and_mem_is_never_memory():
    rows = "".join(f"{1749546000 + n},0,71,58,{9000 + 250 * n}\n" for n in range(3))
    result = read("timestamp,gpu,hotspot,mem,total_energy_consumption\n" + rows)
    assert figures(result) == (2, None, None, 500)


def test_the_status_table():
    text = "".join(
        f"Fri Mar 14 10:00:0{second} 2025\n+------+\n| NVIDIA-SMI 570.1  Driver Version: 570.1 |\n"
        "|   0  Some Card 80GB     On  |   00000000:01:00.0 Off |     0 |\n"
        f"| N/A  30C  P0   {watts}W /  700W | {mib}MiB / 81559MiB |  {busy}%   Default |\n"
        "|          |          |  Disabled |\n+------+\n| Processes: |\n"
        "|    0   N/A  N/A   77   C   python   99999MiB |\n+------+\n"
        for second, busy, mib, watts in READINGS
    )
    result = read(text)
    assert (figures(result), result["gpus"][0]["name"]) == (EXPECTED, "Some Card 80GB")
    assert result["complete"]
    assert not read(text[:-60])["complete"]


def test_the_collector_prefers_elapsed_time():
    text = "timestamp,elapsed_s,gpu_index,gpu_name,utilization_gpu,memory_used_mib,power_draw_w\n"
    for second, busy, mib, watts in READINGS:
        text += f"2025-01-01T00:00:0{second // 10}Z,{second / 10},0,A100,{busy},{mib},{watts}\n"
    assert figures(read(text)) == pytest.approx((0.4, 40, 12250 * MIB, 70.2))


def test_the_trackers_log():
    rule = "-" * 65 + "\n"
    text = f"=== Resource Tracking: fit ===\nPolling Interval: 0.5s\n{rule}"
    text += f"   Time(s) |     GPU Util(%) |   Allocated(MB) |    Reserved(MB)\n{rule}"
    text += "".join(
        f"{t:10.2f} | {busy:15.1f} | {mib:15.1f} | n/a\n" for t, busy, mib, _ in READINGS
    )
    assert not read(text)["complete"]
    result = read(f"{text}{rule}Peak Allocated: 12250.0 MB\nPeak Reserved: n/a MB\n")
    assert (result["format"], result["complete"], result["warnings"]) == ("tracker-log", True, [])
    assert figures(result)[:2] == (4, 40)
    metrics = {x["label"]: x["values"] for x in json.loads(run("metrics", "--json", "log").stdout)}
    assert metrics["GpuAllocatedMax"] == [12250 * MIB]


def tracker_log(rows, peak_mib):
    rule = "-" * 65 + "\n"
    return (
        f"=== Resource Tracking: fit ===\nPolling Interval: 1s\n{rule}"
        f"Time(s) | GPU Util(%) | Allocated(MB) | Reserved(MB)\n{rule}"
        + "".join(f"{time:.2f} | {busy:.1f} | 100.0 | 600.0\n" for time, busy in rows)
        + f"{rule}Peak Allocated: {peak_mib} MB\nPeak Reserved: 600.0 MB (sampled)\n"
    )


def test_the_summary_has_the_trackers_peak_between_rows():
    result = read(tracker_log([(0, 10), (1, 10), (2, 10)], 512.5))
    peaks = result["peak_allocated_bytes"], result["peak_reserved_bytes"]
    assert peaks == (512.5 * MIB, 600 * MIB)
    assert "600 MiB reserved" in run("summary", "log").stdout
    assert summary("log", "--to", 1)["peak_allocated_bytes"] == 100 * MIB


def test_appended_tracker_logs_follow_each_other():
    result = read(tracker_log([(0, 10), (1, 10)], 300) + tracker_log([(0, 90), (3, 90)], 200))
    assert figures(result)[:2] == (4, 70)
    assert result["peak_allocated_bytes"] == 300 * MIB
    assert "appended" in result["warnings"][0]
