"""Lists of the processes on GPUs: pmon, --query-compute-apps and amd-smi's."""

from pathlib import Path

import pytest
from harness import MIB, run, summary

PMON_HEADER = "# gpu pid type sm mem enc fb command\n# Idx # C/G % % % MB name\n"
IDLE = "1 - - - - - - -"
PMON_POLLS = [
    ["0 77 C 50 9 - 1000 python", "0 78 G 10 1 - 200 Web Content", IDLE],
    ["0 77 C 90 9 - 3000 python", "0 78 G - - - 200 Web Content", "1 77 C 30 2 - 500 python"],
    ["0 77 C 30 9 - 1000 python", IDLE],
    ["0 77 C 30 9 - 1000 python", IDLE],
]
APPS_HEADER = "timestamp, gpu_name, gpu_uuid, pid, process_name, used_gpu_memory [MiB]\n"


def read(text, *flags):
    Path("log").write_text(text)
    return summary("log", "--tasks", *flags)


def tasks(result):
    keys = "pid", "name", "start_s", "duration_s", "finished"
    return sorted(tuple(task[key] for key in keys) for task in result["tasks"])


def gpus(result):
    return [(gpu["mean_utilization_pct"], gpu["peak_memory_bytes"]) for gpu in result["gpus"]]


def apps(*rows):
    return APPS_HEADER + "".join(
        f"2025/06/10 09:{ms // 60000:02}:{ms % 60000 / 1000:06.3f}, "
        f"A10, GPU-{gpu}, {pid}, {name}, {mib} MiB\n"
        for ms, gpu, pid, name, mib in rows
    )


@pytest.mark.parametrize("is_timed", [False, True])
def test_pmon(is_timed):
    header = "#Date Time " + PMON_HEADER[1:] if is_timed else PMON_HEADER
    result = read(
        header
        + "".join(
            f"20250610 09:00:0{second} " * is_timed + row + "\n"
            for second, poll in enumerate(PMON_POLLS)
            for row in poll
        )
    )
    assert (result["format"], result["duration_s"]) == ("nvidia-smi", 3)
    assert gpus(result) == [(60, 3200 * MIB), (10, 500 * MIB)]
    assert tasks(result) == [(77, "python", 0, 3, False), (78, "Web Content", 0, 2, True)]
    assert result["waited_for"] == []
    assert any("1 s apart" in warning for warning in result["warnings"]) != is_timed


def test_pmon_without_any_number_does_not_call_the_gpu_idle():
    assert gpus(read(PMON_HEADER + "0 77 C - - - 10 python\n" * 3)) == [(None, 10 * MIB)]


def test_compute_apps():
    result = read(
        apps(
            (0, "a", 5, "/usr/bin/python3", 100),
            (1, "a", 6, "/opt/chrome --type=gpu --features=A,B,C", 20),
            (2, "b", 5, "/usr/bin/python3", 70),
            (1000, "a", 5, "/usr/bin/python3", 110),
            (2000, "a", 7, "C:\\Program Files\\fit.exe", 90),
        )
    )
    assert gpus(result) == [(None, 120 * MIB), (None, 70 * MIB)]
    assert [gpu["name"] for gpu in result["gpus"]] == ["A10", "A10"]
    assert tasks(result) == [
        (5, "python3", 0, 2, True),
        (6, "chrome", 0, 1, True),
        (7, "fit.exe", 2, 0, False),
    ]
    assert [(x["pid"], x["peak_memory_bytes"] // MIB) for x in result["gpu_processes"]] == [
        (5, 170),
        (7, 90),
        (6, 20),
    ]
    assert "170 MiB" in run("summary", "log").stdout


def test_a_process_does_not_last_through_a_pause():
    rows = [(ms, "a", 5 + ms // 600000, "fit", 1) for ms in [0, 1000, 2000, 600000, 601000]]
    assert tasks(read(apps(*rows))) == [(5, "fit", 0, 2, True), (6, "fit", 600, 1, False)]


def test_a_shell_loop_has_a_poll_for_each_header():
    header = "pid, used_gpu_memory [MiB]\n"
    text = header + header + "5, 10 MiB\n6, 20 MiB\n" + header + "7, 25 MiB\n" + header
    assert (read(text)["duration_s"], gpus(read(text))) == (None, [(None, 30 * MIB)])
    assert {task["duration_s"] for task in read(text)["tasks"]} == {None}
    assert [task[2:4] for task in tasks(read(text, "--interval", "2s"))] == [(2, 2), (2, 2), (4, 2)]


def test_memory_that_windows_hides_is_unknown():
    assert gpus(read("pid, name, used_gpu_memory [MiB]\n5, dwm.exe, [N/A]\n")) == [(None, None)]


def test_amd_smi_lists_bytes():
    result = read("gpu,name,pid,vram_mem,mem_usage,gfx,enc\n0,fit,5,2097152,999,123456789,0\n")
    assert (gpus(result), tasks(result)[0][:2]) == ([(None, 2 * MIB)], (5, "fit"))


def test_among_the_rows_of_gpus_the_lists_are_left_out():
    poll = "pid, used_gpu_memory [MiB]\n5, 10 MiB\nindex, memory.used [MiB]\n0, 700 MiB\n"
    result = read(poll * 2)
    assert gpus(result) == [(None, 700 * MIB)]
    assert any("lists of processes" in warning for warning in result["warnings"])
