"""`export` as a Chrome trace, CSV and SQLite; `sql`; and `runchart.load`."""

import csv
import importlib
import io
import json
import re
import sqlite3
from collections import defaultdict
from contextlib import closing
from decimal import Decimal
from pathlib import Path

import pytest
from harness import BUILD, ROOT, run, summary
from made_runs import generated_run, ninja_log, odd_run, with_full_disk

FIELDS = [
    "id",
    "parent_id",
    "pid",
    "name",
    "argv",
    "start_s",
    "duration_s",
    "cpu_s",
    "peak_rss_bytes",
    "read_bytes",
    "write_bytes",
    "exit_code",
    "signal",
    "finished",
]
MANUAL = ROOT / "docs" / "export.md"


@pytest.fixture
def build():
    return generated_run(processes=61, gpus=2, stacks=20, span="20s", interval="1s")


@pytest.fixture
def package(monkeypatch):
    monkeypatch.syspath_prepend(BUILD / "python")
    return importlib.import_module("runchart")


def export(source, format, *flags):
    return run("export", source, "--as", format, "-o", "-", *flags).stdout


def query(source, sql):
    return json.loads(run("sql", source, sql, "--json").stdout)


def promised(tasks):
    return [{field: task[field] for field in FIELDS} for task in tasks]


def events(source, phase):
    trace = json.loads(export(source, "chrome"), parse_float=Decimal)
    return [event for event in trace["traceEvents"] if event["ph"] == phase]


def test_slices_nest_on_every_thread(build):
    threads = defaultdict(list)
    for event in events(build, "X"):
        threads[event["pid"], event["tid"]].append((event["ts"], event["ts"] + event["dur"]))
    assert sum(map(len, threads.values())) == 61
    assert 1 < len(threads) <= 17

    for slices in threads.values():
        open_ends = []
        for start, end in sorted(slices, key=lambda slice: (slice[0], -slice[1])):
            open_ends = [each for each in open_ends if each > start]
            assert all(end <= each for each in open_ends)
            open_ends.append(end)


@pytest.mark.parametrize("kind", ["build", "boot", "hostile", "ninja"])
def test_a_trace_imports_back_with_the_same_tasks(kind, build):
    if kind == "ninja":
        source = ninja_log([("a.o", 0, 50), ("b.o", 10, 20), ("c.o", 10, 70), ("d.o", 70, 70)])
    else:
        source = build if kind == "build" else odd_run(kind)
    run("export", source, "--as", "chrome", "-o", "trace.json")
    before, after = summary(source), summary("trace.json")
    assert promised(after["tasks"]) == promised(before["tasks"])
    assert after["duration_s"] == before["duration_s"]
    assert [(phase["name"], phase["duration_s"]) for phase in after["phases"]] == [
        (phase["name"], phase["duration_s"]) for phase in before["phases"]
    ]


def test_a_trace_has_counters_phases_and_no_negative_time():
    boot = odd_run("boot")
    assert min(event["ts"] for event in events(boot, "X")) == 0
    busy = [event for event in events(boot, "C") if event["name"] == "Host CPU"]
    assert [(event["ts"], event["args"]["percent"]) for event in busy] == [
        (2_000_000, 90),
        (12_000_000, 5),
        (62_000_000, 5),
    ]
    hostile = odd_run("hostile")
    assert [events(hostile, phase)[0]["ts"] for phase in "bie"] == [0, 1_000_000, 10_000_000]


def test_csv_has_the_tasks_of_the_summary(build):
    rows = list(csv.DictReader(io.StringIO(export(build, "csv"))))
    assert list(rows[0])[: len(FIELDS)] == FIELDS
    for row in rows:
        row.update({key: json.loads(row[key] or "null") for key in FIELDS if key != "name"})
    assert promised(rows) == promised(summary(build)["tasks"])


def test_no_csv_cell_is_a_formula():
    source = odd_run("hostile")
    asked = run("sql", source, "SELECT name AS '=title', -1 AS number FROM tasks", "--csv").stdout
    for text in export(source, "csv"), asked:
        assert "\x1b" not in text
        assert '"a;=1"' in text
        rows = list(csv.reader(io.StringIO(text)))
        assert len(rows) == 9
        cells = {cell for row in rows for cell in row}
        assert {"'=1+1", "'+1", "'-1", "'@SUM(A1)", "'  =1", "\\t=1"} <= cells
        assert {cell for cell in cells if re.match(r"\s*[=+@-]", cell)} <= {"-1"}


def test_sqlite_has_the_run_and_replaces_an_older_file(build):
    Path("file:run.db").write_text("earlier")
    run("export", build, "-o", "file:run.db")
    expected = summary(build)
    with closing(sqlite3.connect("./file:run.db")) as database:
        database.row_factory = sqlite3.Row
        assert database.execute("PRAGMA integrity_check").fetchone()[0] == "ok"
        tasks = [dict(row) for row in database.execute("SELECT * FROM tasks ORDER BY start_s, id")]
        totals = database.execute("SELECT * FROM run").fetchone()
    for task in tasks:
        task["argv"] = json.loads(task["argv"])
    assert promised(tasks) == promised(expected["tasks"])
    for key in "duration_s", "cpu_s", "peak_memory_bytes", "task_count":
        assert totals[key] == expected[key]

    piped = run("export", build, "--as", "sqlite", "-o", "-", text=False).stdout
    assert piped == Path("file:run.db").read_bytes()


def test_every_table_and_column_is_in_csv_and_in_the_manual():
    source, manual = odd_run("hostile"), MANUAL.read_text()
    for table in query(source, "SELECT name FROM sqlite_master"):
        header, *rows = csv.reader(io.StringIO(export(source, "csv", "--table", table["name"])))
        assert all(len(row) == len(header) for row in rows)
        section = manual.split(f"### `{table['name']}`")[1].split("\n##")[0]
        assert [column for column in header if f"`{column}`" not in section] == []


def test_the_queries_of_the_manual_run(build):
    queries = re.findall(r"```sql\n(.*?)```", MANUAL.read_text(), re.DOTALL)
    answers = [run("sql", build, "--json", "--", sql).stdout for sql in queries]
    assert len(queries) >= 5
    assert sum(bool(json.loads(answer)) for answer in answers) >= len(queries) - 2


def test_readings_keep_gaps_and_give_rates(build):
    sql = "SELECT count(*) - count(value) AS unknown, max(value) AS peak FROM readings"
    assert query(odd_run("gap-and-spike"), sql) == [{"unknown": 20_000, "peak": 2**32}]
    sql = """SELECT sum(rate * duration_s) AS area, (max(value) - min(value)) / 1e9 AS rise
             FROM readings WHERE metric = 'cpu_time' AND task_id IS NULL"""
    (cpu,) = query(build, sql)
    assert cpu["area"] == pytest.approx(cpu["rise"])
    assert cpu["rise"] > 0


@pytest.mark.parametrize("format", ["chrome", "csv", "sqlite"])
def test_a_failed_write_leaves_the_file_and_no_input_is_overwritten(format, build):
    Path("out").write_text("earlier")
    done = run("export", build, "--as", format, "-o", "out", status=2, preexec_fn=with_full_disk)
    assert re.search(r"cannot write \S*out: File too large", done.stderr)
    assert Path("out").read_text() == "earlier"
    assert set(Path().iterdir()) == {build, Path("out")}

    before = build.read_bytes()
    Path("link").symlink_to(build)
    run("export", build, "--as", format, "-o", "link", status=2)
    assert build.read_bytes() == before


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        (["--as", "csv"], "-o FILE"),
        (["-o", "out.xyz"], "--as"),
        (["-o", "out.json", "--table", "tasks"], "--table is for"),
        (["-o", "out.csv", "--table", "task"], "the tables are tasks, "),
    ],
)
def test_bad_usage_writes_nothing(flags, message, build):
    assert message in run("export", build, *flags, status=2).stderr
    assert list(Path().iterdir()) == [build]


def test_sql_prints_an_aligned_table():
    source = ninja_log([("long-name.o", 0, 1500), ("b.o", 0, 20)])
    done = run("sql", source, "select name, duration_s, cpu_s from TASKS order by 2;")
    assert done.stdout.splitlines() == [
        "name         duration_s  cpu_s",
        "b.o                0.02   NULL",
        "long-name.o         1.5   NULL",
    ]
    assert query(source, "SELECT * FROM tasks WHERE 0") == []
    assert "\x1b" not in run("sql", odd_run("hostile"), "SELECT * FROM tasks").stdout


def test_sql_prints_every_byte_of_a_value(build):
    sql = "SELECT x'6100ff62' AS blob, 'a' || char(0) || 'b' AS text, x'' AS empty"
    blob, text = r"a\x00\xffb", r"a\x00b"
    assert query(build, sql) == [{"blob": blob, "text": text, "empty": ""}]
    assert run("sql", build, sql, "--csv").stdout.splitlines()[1] == f'{blob},{text},""'
    assert run("sql", build, sql).stdout.splitlines()[1].split() == [blob, text]


def test_a_query_may_begin_with_a_comment(build):
    assert query(build, "-- from a file\nSELECT 1 AS n;\n") == [{"n": 1}]


def test_columns_of_one_name_are_all_kept(build, package):
    sql = "SELECT 1 AS n, 2 AS n, 3 AS n"
    assert query(build, sql) == package.load(build).query(sql) == [{"n": 1, "n:1": 2, "n:2": 3}]


def test_sql_makes_texts_whenever_a_query_can_see_them(build):
    assert query(build, "SELECT * FROM tasks LIMIT 1")[0]["command"] == "make -j"
    assert query(build, "SELECT count(LABEL) AS n FROM tasks") == [{"n": 61}]
    for join in "JOIN other USING (command)", "NATURAL JOIN other":
        sql = f"WITH other(command) AS (SELECT 'make -j') SELECT id FROM tasks {join}"
        assert query(build, sql) == [{"id": 0}]


def test_sql_joins_and_unpacks_arguments(build):
    sql = "SELECT count(*) AS n FROM tasks, json_each(argv)"
    assert query(build, sql) == [{"n": sum(len(task["argv"]) for task in summary(build)["tasks"])}]
    assert query(build, "SELECT count(*) AS n FROM gpus JOIN series USING (gpu)")[0]["n"] > 0


@pytest.mark.parametrize(
    ("sql", "message"),
    [
        ("DELETE FROM tasks", "only read"),
        ("UPDATE tasks SET name = 1 RETURNING id", "only read"),
        ("CREATE TEMP TABLE t (a)", "only read"),
        ("ATTACH 'made.db' AS other", "only read"),
        ("VACUUM INTO 'made.db'", "only read"),
        ("PRAGMA writable_schema = 1", "only read"),
        ("SELECT load_extension('./made')", "only read"),
        ("SELECT 1; DELETE FROM tasks", "one query"),
        (" ", "empty"),
        ("SELEC 1", "syntax error"),
        ("SELECT * FROM task", "the tables are tasks, "),
        ("SELECT cpu FROM tasks", "tasks has id, parent_id"),
        ("SELECT json('{')", "malformed JSON"),
    ],
)
def test_sql_refuses(sql, message):
    source = ninja_log([("a.o", 0, 1)])
    done = run("sql", source, sql, status=2)
    assert message in done.stderr
    assert done.stdout == ""
    assert list(Path().iterdir()) == [source]


def test_load_gives_the_tables(build, package):
    tables = package.load(build.rename("-odd name"))
    expected = summary("./-odd name")
    by_start = sorted(tables.tasks, key=lambda task: (task["start_s"], task["id"]))
    assert promised(by_start) == promised(expected["tasks"])
    assert tables["run"][0]["complete"] is True
    assert tables.query("SELECT count(*) AS n FROM gpus WHERE gpu < ?", 1) == [{"n": 1}]
    assert "readings" in tables
    assert not hasattr(tables, "task")
    assert package.load("-odd name", options=["--to", "5"]).run[0]["duration_s"] == 5
    assert "\\xff" in package.load(odd_run("hostile")).tasks[0]["name"]
    with pytest.raises(package.RunchartError, match="absent"):
        package.load("absent")


@pytest.mark.once
def test_tables_go_straight_into_pandas(build, package):
    pandas = pytest.importorskip("pandas", reason="pandas is not installed")
    tables = package.load(build)
    frame = pandas.DataFrame(tables.tasks)
    assert frame.cpu_s.sum() == pytest.approx(summary(build)["attributed_cpu_s"])
    assert list(tables.gaps.to_pandas().columns) == tables.gaps.columns != []
