"""Pauses, clock jumps and impossible values, in every kind of GPU log."""

import datetime
import itertools
import random
from pathlib import Path

import pytest
from harness import MIB, run, summary

START = 1749546000
DAY = 86400
BUSY, CALM = (100, 300), (20, 50)  # percent and watts
NEW_LOGGER = None


def date(second, form):
    return (datetime.datetime(1970, 1, 1) + datetime.timedelta(seconds=START + second)).strftime(
        form
    )


def csv_row(second, gpu, busy, watts):
    return f"{date(second, '%Y/%m/%d %H:%M:%S.%f')[:-3]}, {gpu}, {busy} %, {watts} W\n"


def table(second, gpu, busy, watts):
    return (
        f"{date(second, '%a %b %d %H:%M:%S %Y')}\n+----+\n| NVIDIA-SMI 570.1 |\n"
        f"|  {gpu}  Card  On | 00000000:01:00.0 Off | 0 |\n"
        f"| N/A 30C P0 {watts}W / 700W | 5MiB / 9MiB | {busy}% Default |\n+----+\n"
    )


KINDS = {
    "csv": ("timestamp, index, utilization.gpu [%], power.draw [W]\n", csv_row),
    "dmon": (
        "#Date Time gpu sm pwr\n#YYYYMMDD HH:MM:SS Idx % W\n",
        lambda second, *rest: f"{date(second, '%Y%m%d %H:%M:%S')} {' '.join(map(str, rest))}\n",
    ),
    "amd-smi": (
        "timestamp,gpu,gfx_activity,socket_power\n",
        lambda second, *rest: ",".join(map(str, [START + second, *rest])) + "\n",
    ),
    "table": ("", table),
}


def polls(seconds, readings=BUSY):
    return [(second, *readings) for second in seconds]


def write(rows, kind="csv", gpus=1, name="log"):
    header, row_text = KINDS[kind]
    text = header
    for row in rows:
        text += "".join(row_text(row[0], gpu, *row[1:]) for gpu in range(gpus)) if row else header
    Path(name).write_text(text)
    return name


def figures(result):
    (each,) = {(gpu["mean_utilization_pct"], gpu["energy_j"]) for gpu in result["gpus"]}
    return (result["duration_s"], *each)


def warned(result, words):
    return any(words in warning for warning in result["warnings"])


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("pause", [60, DAY])
def test_a_pause_has_no_weight_and_no_energy(kind, pause):
    rows = polls(range(11)) + polls(range(10 + pause, 21 + pause), CALM)
    result = summary(write(rows, kind, gpus=2))
    assert figures(result) == (20 + pause, 60, 3500)
    assert len(result["warnings"]) == 1
    assert warned(result, "the log pauses")


@pytest.mark.parametrize(
    ("seconds", "known_s"),
    [
        ([0, 1, DAY], 1),
        ([0, DAY, DAY + 1, DAY + 2], 2),
        ([0, 1, 2, DAY, 2 * DAY, 2 * DAY + 1], 3),
        ([hour * 3600 + n for hour in range(6) for n in range(3)], 12),
        ([0, 60, 120, 180, 3780, 3840], 240),
        ([0, 1, 2, 32, 62, 92, DAY, DAY + 30], 122),
        ([0, 0.1, 0.2, 0.3, 20, 20.1], 0.4),
        ([0, 1, 2, 62, 122, 123, 124], 124),
        ([0, 1, 2, 3602, 7202, 10802], 10802),
        ([0, 1, 3, 7, 15, 31, 63, 127], 127),
        ([0, 1, 2, 3, 9, 10, 11], 11),
        ([0, 0.1, 0.2, 0.3, 3, 3.1], 3.1),
        ([0, 3600], 3600),
    ],
)
def test_what_is_a_pause_and_what_is_a_rate(seconds, known_s):
    assert figures(summary(write(polls(seconds)))) == pytest.approx(
        (seconds[-1], 100, 300 * known_s)
    )


def test_a_new_logger_makes_a_short_break_a_pause():
    assert figures(summary(write([*polls(range(4)), NEW_LOGGER, *polls(range(9, 12))])))[2] == 1500


def test_files_apart_in_time_and_parts_in_the_wrong_order():
    first, second = polls(range(11)), polls(range(DAY, DAY + 11), CALM)
    joined = summary(write(first, name="a"), write(second, name="b"))
    assert figures(joined) == figures(summary(write([*second, NEW_LOGGER, *first])))
    assert figures(joined) == (DAY + 10, 60, 3500)


def test_a_counter_of_energy_does_not_count_a_pause():
    rows = "".join(f"{START + t},0,{t * 1000}\n" for t in [0, 1, 2, 500, 501])
    Path("log").write_text("timestamp,gpu,total_energy_consumption\n" + rows)
    assert summary("log")["gpus"][0]["energy_j"] == 3


def test_a_tracker_that_was_suspended():
    rule = "-" * 65 + "\n"
    rows = [(0, 90), (1, 90), (2, 90), (9000, 10), (9001, 10), (9002, 10)]
    Path("log").write_text(
        f"=== Resource Tracking: fit ===\n{rule}Time(s) | GPU Util(%) | Allocated(MB)\n{rule}"
        + "".join(f"{time} | {busy} | 1.0\n" for time, busy in rows)
        + rule
    )
    assert summary("log")["gpus"][0]["mean_utilization_pct"] == 50


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("jump", [-5, -3600, 60 - START, 20 * 365 * DAY])
def test_a_clock_that_is_set_adds_no_time(kind, jump):
    rows = polls(range(11)) + polls(range(11 + jump, 22 + jump), CALM)
    result = summary(write(rows, kind, gpus=2))
    assert figures(result) == (21, 60, 3500)
    assert warned(result, "clock jumps")


@pytest.mark.parametrize(
    "order", [[0, 1, 2, 4, 3, 5, 6], [6, 5, 4, 3, 2, 1, 0], [0, 1, 5, 2, 3, 4, 6]]
)
def test_rows_out_of_order_are_no_jump(order):
    result = summary(write(polls(order)))
    assert (figures(result), result["warnings"]) == ((6, 100, 1800), [])


def test_rows_sorted_by_gpu_are_no_jump():
    rows = "".join(csv_row(second, gpu, *BUSY) for gpu in range(2) for second in range(9))
    Path("log").write_text(KINDS["csv"][0] + rows)
    assert (figures(summary("log")), summary("log")["warnings"]) == ((8, 100, 2400), [])


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize(
    ("place", "second"), [(0, -START), (3, -START), (6, -START), (0, 5e8), (6, 5e8), (3, DAY)]
)
def test_a_row_with_an_impossible_time_is_left_out(kind, place, second):
    rows = polls(range(6), CALM)
    rows.insert(place, (int(second), *BUSY))
    result = summary(write(rows, kind))
    assert (figures(result), result["gpus"][0]["max_utilization_pct"]) == ((5, 20, 250), 20)
    assert warned(result, "Left out 1 ")


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("code", [65535, 4294967295, -1])
def test_an_error_code_is_no_reading(kind, code):
    result = summary(write([(0, 20, 50), (1, code, 50), (2, 20, code), (3, 20, 50)], kind))
    assert (figures(result), result["gpus"][0]["max_utilization_pct"]) == ((3, 20, 100), 20)
    assert warned(result, "Left out 2 ")


def test_readings_beyond_the_device_are_left_out():
    rows = [(100, 50), (17592186044415, 50), (65535, 752.67), (200, 50)]
    Path("log").write_text(
        "timestamp,gpu,memory.used,power.draw,memory.total,power.limit\n"
        + "".join(f"{START + n},0,{mib},{watts},8192,80\n" for n, (mib, watts) in enumerate(rows))
    )
    (gpu,) = summary("log")["gpus"]
    assert (gpu["peak_memory_bytes"], gpu["energy_j"]) == (200 * MIB, 100)


def test_columns_in_the_wrong_order_are_refused():
    Path("log").write_text("900, 5\n950, 7\n")
    args = "summary", "log", "--columns", "utilization.gpu,memory.used"
    assert "order of --columns" in run(*args, status=2).stderr


@pytest.mark.parametrize("seed", range(10))
def test_energy_is_that_of_the_stretches_whatever_lies_between(seed):
    choose = random.Random(seed)
    rows, now, energy = [], 0, 0
    for _ in range(choose.randint(2, 5)):
        step, watts = choose.choice([0.5, 1, 5, 20]), choose.randint(50, 400)
        steps = [round(step * choose.uniform(0.9, 1.2), 3) for _ in range(choose.randint(5, 30))]
        rows += polls(itertools.accumulate([now, *steps]), (50, watts))
        energy += watts * sum(steps)
        now = rows[-1][0] + choose.choice([300, 7200, DAY, -900, 400 * DAY])
    result = summary(write(rows, gpus=choose.randint(1, 3)))
    assert [gpu["energy_j"] for gpu in result["gpus"]] == pytest.approx(
        [energy] * len(result["gpus"]), rel=1e-3
    )


@pytest.mark.parametrize(
    ("stretches", "idle"),
    [
        ([(0, 0), (95, 900), (0, 0)], []),
        ([(0, 900), (95, 900), (95, 900)], []),
        ([(0, 0), (95, 900), (0, 900), (95, 900), (0, 0)], [(40, 60)]),
        ([(95, 900), (0, 900)], [(20, 39)]),
    ],
)
def test_a_gpu_is_not_idle_before_its_job_or_after_it(stretches, idle):
    rows = [each for each in stretches for _ in range(20)]
    Path("log.csv").write_text(
        "timestamp, utilization.gpu [%], memory.used [MiB]\n"
        + "".join(f"{START + n}, {busy}, {memory}\n" for n, (busy, memory) in enumerate(rows))
    )
    assert [(x["start_s"], x["end_s"]) for x in summary("log.csv")["findings"]] == idle
