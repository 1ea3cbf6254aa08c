"""Nsight Systems' SQLite export, which anyone may have made."""

import gzip
import random
from pathlib import Path

import pytest
from harness import run, summary
from made_traces import Loop, write_nsight

KERNELS = "CUPTI_ACTIVITY_KIND_KERNEL"


def export(script="", count=3):
    loop = Loop()
    loop.now = 60_000_000
    for _ in range(count):
        loop.launch("aten::mm", "gemm", 1000)
    loop.synchronize()
    return Path(write_nsight("export", loop, script=script))


def refusal(*args):
    return run("summary", *args, status=2).stderr


def test_a_file_a_pipe_and_an_archive_agree_and_nothing_is_written():
    path = export("PRAGMA journal_mode = WAL")
    before = path.read_bytes()
    result = summary(path)
    assert (result["format"], result["warnings"]) == ("nsight", [])
    assert (result["gpus"][0]["busy_s"], result["gpus"][0]["kernel_count"]) == (0.003, 3)
    assert (list(Path().iterdir()), path.read_bytes()) == ([path], before)
    for content in before, gzip.compress(before):
        assert summary("-", input=content, text=False)["tasks"] == result["tasks"]


def test_columns_are_found_by_name_and_tables_may_be_missing():
    result = summary(
        export(f"""
        CREATE TABLE moved AS SELECT shortName, 0 AS other, end, deviceId, start FROM {KERNELS};
        DROP TABLE {KERNELS}; DROP TABLE NVTX_EVENTS; DROP TABLE CUPTI_ACTIVITY_KIND_MEMCPY;
        ALTER TABLE moved RENAME TO {KERNELS};""")
    )
    assert result["gpus"][0]["top_kernels"][0]["name"] == "gemm"
    assert result["gpus"][0]["busy_s"] == 0.003


def test_only_gpus_with_kernels_are_listed_and_the_host_stays_private():
    path = export("""
        CREATE TABLE TARGET_INFO_GPU (id, cuDevice, name, uuid);
        INSERT INTO TARGET_INFO_GPU VALUES (0, 1, 'Idle', 'private'), (1, 0, 'Used', 'private');
        CREATE TABLE PROCESSES (globalPid, name);
        INSERT INTO PROCESSES VALUES (5 << 24, 'private');
        INSERT INTO StringIds VALUES (999, 'private output');""")
    assert [(gpu["index"], gpu["name"]) for gpu in summary(path)["gpus"]] == [(0, "Used")]
    run("export", path, "--as", "sqlite", "-o", "tables.db")
    assert b"private" not in Path("tables.db").read_bytes()


def test_cpu_samples():
    result = summary(
        export("""
        INSERT INTO StringIds VALUES (90, 'main'), (91, 'hot');
        CREATE TABLE COMPOSITE_EVENTS (id, start, globalTid, cpuCycles);
        CREATE TABLE SAMPLING_CALLCHAINS (id, symbol, stackDepth);
        INSERT INTO COMPOSITE_EVENTS VALUES (1, 6e10, 1, 1), (2, 7e10, 1, 1), (3, 6e10, 1, 0);
        INSERT INTO SAMPLING_CALLCHAINS VALUES (1, 90, 1), (1, 91, 0), (2, 91, 0), (3, 90, 0);""")
    )
    top = result["profile"]["top_self"][0]
    assert (result["profile"]["samples"], top["name"], top["samples"]) == (2, "hot", 2)


@pytest.mark.parametrize(
    "change",
    [
        "start = 0, end = 0",
        "start = 0",
        "end = 0",
        "end = NULL",
        "end = 9223372036854775807",
        "end = end + 3600e9",
        "start = -9223372036854775807",
        "start = 'soon'",
        "start = x'00'",
    ],
)
@pytest.mark.parametrize("row", [1, 3])
def test_an_impossible_kernel_is_left_out_and_counted(change, row):
    result = summary(export(f"UPDATE {KERNELS} SET {change} WHERE rowid = {row}"))
    assert (result["gpus"][0]["busy_s"], len(result["warnings"])) == (0.002, 1)
    assert result["duration_s"] == pytest.approx(0.003, rel=0.01)


@pytest.mark.parametrize(
    "definition",
    [
        f"""CREATE VIEW {KERNELS} AS WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i FROM n)
            SELECT i AS start, i AS end FROM n""",
        f"""CREATE TABLE {KERNELS} (end, start AS (length(hex(zeroblob(end)))));
            INSERT INTO {KERNELS} VALUES (1)""",
        f"CREATE VIRTUAL TABLE {KERNELS} USING fts5(start, end)",
    ],
    ids=["view", "computed", "virtual"],
)
def test_nothing_that_the_database_defines_is_run(definition):
    message = refusal(export(f"DROP TABLE {KERNELS}; {definition}"))
    assert KERNELS in message or "no such module" in message


def test_limits():
    path = export(f"UPDATE StringIds SET value = hex(zeroblob({2**17})) WHERE id = 0", count=100)
    for option, value in ("--max-items", 50), ("--max-size", 4096), ("--max-line", 2**16):
        assert option in refusal(path, option, value)


def test_a_cut_or_foreign_database_is_refused_with_the_cause():
    content = export().read_bytes()
    Path("cut").write_bytes(content[:-5000])
    assert "cut off" in refusal("cut")
    Path("export").unlink()
    assert "no export of Nsight Systems" in refusal(export("DROP TABLE StringIds; VACUUM"))


def test_a_damaged_database_gives_a_result_or_a_message():
    chance, content = random.Random(0), export(count=200).read_bytes()
    for _ in range(15):
        damaged = bytearray(content)
        for page in chance.sample(range(0, len(content), 4096), 2):
            damaged[page + chance.randrange(16 if page else 100, 4096)] = chance.randrange(256)
            damaged[page + (0 if page else 100) + chance.randrange(12)] = chance.randrange(256)
        Path("damaged").write_bytes(damaged)
        done = run("summary", "damaged", status=None)
        assert done.returncode == 0 or (done.returncode == 2 and "damaged: " in done.stderr)


@pytest.mark.parametrize("name", ["my run.nsys-rep", "renamed"])
def test_a_report_gets_the_command_that_exports_it(name):
    Path(name).write_bytes(b"NVIDIA Tegra Profiler Report 2024@4@1@61\n" + bytes(range(256)))
    word = f"'{name}'" if " " in name else name
    assert f"nsys export --type sqlite {word}" in refusal(name)
