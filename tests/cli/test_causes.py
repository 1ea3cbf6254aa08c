"""The critical path, its causes and the opening lines, on real programs."""

import http.server
import json
import random
import re
import shutil
import sys
import threading
import time

import pytest
from harness import DATA, record, run, summary

needs_make = pytest.mark.skipif(not shutil.which("make"), reason="make is not installed")


def text_of(*args):
    return " ".join(run(*args).stdout.split())


def finding(result, topic):
    (found,) = [f for f in result["findings"] if f["topic"] == topic]
    return found


def label_of(result, task_id):
    return next(task["label"] for task in result["tasks"] if task["id"] == task_id)


def assert_path_is_whole(result):
    path = result["critical_path"]
    assert sum(result["wall_by_cause"].values()) == pytest.approx(result["duration_s"], abs=1e-6)
    assert sum(step["duration_s"] for step in path) == pytest.approx(result["duration_s"], abs=1e-6)
    for step, following in zip(path, path[1:], strict=False):
        assert step["start_s"] + step["duration_s"] == pytest.approx(following["start_s"], abs=1e-6)


@pytest.fixture
def slow_server():
    class Handler(http.server.BaseHTTPRequestHandler):
        def do_GET(self):
            time.sleep(1.5)
            self.send_response(200)
            self.end_headers()

    with http.server.HTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.handle_request, daemon=True).start()
        yield f"127.0.0.1:{server.server_port}"


def test_a_slow_server_is_in_every_view(slow_server):
    client = "import socket, sys; s = socket.create_connection(sys.argv[1].split(':'));"
    client += "s.sendall(b'GET / HTTP/1.0\\r\\n\\r\\n'); s.recv(1)"
    result = record(sys.executable, "-S", "-c", client, slow_server)
    assert_path_is_whole(result)
    assert result["wall_by_cause"]["network"] > 1
    (part,) = [part for part in result["waited_for"] if part["cause"] == "network"]
    assert part["on"] == slow_server
    network = finding(result, "network")
    assert slow_server in network["text"]
    assert "one after another" not in network["text"]
    assert 1 < network["saving_s"] <= result["duration_s"]

    assert network["advice"] in text_of("summary", "run.runchart")
    assert slow_server in text_of("summary", "--markdown", "run.runchart")
    query = "select sum(duration_s) s from critical_path where object = '" + slow_server + "'"
    (row,) = json.loads(run("sql", "--json", "run.runchart", query).stdout)
    assert row["s"] == pytest.approx(result["wall_by_cause"]["network"], abs=1e-6)

    run("export", "--as", "chrome", "-o", "trace.json", "run.runchart")
    with open("trace.json") as trace:
        path = [e for e in json.load(trace)["traceEvents"] if e.get("cat") == "runchart.path"]
    assert len(path) == 2 * len(result["critical_path"])
    assert any(event["args"].get("object") == slow_server for event in path)
    assert summary("trace.json")["task_count"] == result["task_count"]


def test_like_steps_are_one_part():
    result = record("sh", "-c", "for i in 1 2 3 4 5 6; do sleep 0.2; done")
    assert_path_is_whole(result)
    assert (result["waited_for"][0]["name"], result["waited_for"][0]["cause"]) == (
        "6 runs of sleep",
        "sleep",
    )


@pytest.mark.once
@pytest.mark.alone
def test_a_sleep_beside_a_busy_process_is_not_counted():
    spin = "import time\nwhile time.process_time() < 1.5: pass"
    result = record("sh", "-c", '"$0" -S -c "$1" & sleep 1; wait', sys.executable, spin)
    assert result["wall_by_cause"]["sleep"] < 0.2
    assert "sleep" not in [f["topic"] for f in result["findings"]]


@needs_make
def test_a_failed_build_opens_with_the_step_that_failed_it(tmp_path):
    (tmp_path / "good.c").write_text("int good;")
    (tmp_path / "bad.c").write_text("int bad = ;")
    (tmp_path / "Makefile").write_text("all: good.o bad.o\n")
    result = record("sh", "-c", "cc -c absent.c; ls absent; make", status=2)
    assert "bad.c" in label_of(result, result["failure"]["task_id"])
    assert "bad.c" in run("summary", "run.runchart").stdout.splitlines()[1]
    (row,) = json.loads(run("sql", "--json", "run.runchart", "select * from run").stdout)
    assert row["failure_task_id"] == result["failure"]["task_id"]


@pytest.mark.once
def test_a_sleeping_stage_is_named_with_the_one_that_waits_for_it():
    result = record(
        "sh",
        "-c",
        'seq 1000000 | (sleep 0.1; exec "$0" -S -c "$1")',
        sys.executable,
        "import time; time.sleep(1.5)",
    )
    assert "while `seq 1000000` waited for it at a pipe" in finding(result, "sleep")["text"]


@pytest.mark.once
def test_a_holder_like_the_waiter_is_told_apart_by_its_pid():
    script = "flock l sh -c 'touch held; sleep 1.5' & until [ -e held ]; do sleep 0.01; done;"
    result = record("sh", "-c", script + "flock l sleep 0.5")
    assert re.search(r"held by `flock [^`]*` \(pid \d+\)", finding(result, "lock")["text"])


@pytest.mark.once
@pytest.mark.skipif(not shutil.which("npm"), reason="npm is not installed")
def test_an_installer_is_told_to_keep_its_cache(slow_server):
    flags = f"--registry=http://{slow_server}", "--cache=cache", "--no-update-notifier"
    result = record("npm", "ping", *flags)
    network = finding(result, "network")
    assert network["text"].startswith("`npm ping` waited")
    assert "--prefer-offline" in network["advice"]


def test_the_probes_of_a_configure_script_are_not_listed_as_failed(tmp_path):
    for name in "configure", "build.sh":
        (tmp_path / name).write_text("sh -c 'sleep 0.1; exit 3'\nsleep 0.1\n")
        assert record("sh", name)["failed_count"] == 1
        assert ("Failed" in text_of("summary", "run.runchart")) == (name != "configure")


def test_a_brief_command_has_no_finding_and_no_failure():
    result = record("sh", "-c", "ls absent; true")
    assert (result["findings"], result["failure"]) == ([], None)


def ninja_log(path, steps):
    lines = (f"{start}\t{end}\t0\t{name}.o\t{name}\n" for name, start, end in steps)
    path.write_text("# ninja log v5\n" + "".join(sorted(lines, key=lambda x: int(x.split()[1]))))
    return path


@pytest.mark.parametrize("seed", range(8))
def test_the_path_of_any_schedule_is_whole_and_scaling_holds_the_run(tmp_path, seed):
    chance = random.Random(seed)
    slots, steps = [0] * chance.randint(1, 6), []
    for number in range(chance.randint(10, 200)):
        slot = slots.index(min(slots))
        steps.append((f"s{number}", slots[slot], slots[slot] + chance.randint(10, 3000)))
        slots[slot] = steps[-1][2]
    result = summary(ninja_log(tmp_path / ".ninja_log", steps))
    assert_path_is_whole(result)
    (own,) = [row for row in result["scaling"] if row["cores"] == len(slots)]
    assert own["min_s"] <= result["duration_s"] <= own["max_s"]
    lows = [row["min_s"] for row in result["scaling"]]
    assert lows == sorted(lows, reverse=True)


@needs_make
def test_compare_shows_the_flag_that_differs(tmp_path):
    (tmp_path / "Makefile").write_text("all: a b c d\na b c d:\n\tsleep 0.3\n")
    for jobs in "-j4", "-j1":
        run("record", "-q", "-o", f"{jobs[1:]}.runchart", "--", "make", jobs)
    assert "`-j4` in BASE and `-j1` in NEW" in text_of("compare", "j4.runchart", "j1.runchart")


def test_compare_says_that_less_ran_at_once(tmp_path):
    wide = [(f"s{i}", i // 2 * 1000, i // 2 * 1000 + 1000) for i in range(8)]
    narrow = [(f"s{i}", i * 1000, i * 1000 + 1000) for i in range(8)]
    logs = ninja_log(tmp_path / "wide", wide), ninja_log(tmp_path / "narrow", narrow)
    assert "+4.00 s because less ran at once" in text_of("compare", *logs)


def test_a_recording_of_format_1_gets_a_path_without_waits():
    for recording in DATA.rglob("*.runchart"):
        assert_path_is_whole(summary(recording))
