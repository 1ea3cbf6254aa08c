"""Marks, phases and the relay of the command's output."""

import os
import resource
import signal
import socket
import subprocess
import sys
from pathlib import Path

import pytest
from harness import BUILD, MIB, RUNCHART, record, run, summary
from pytest import approx
from recording import (
    NOBODY,
    WORKLOAD,
    capture,
    finished_summary,
    read_line,
    recorder,
    so_far,
    wait_until,
)


def names(result):
    return [phase["name"] for phase in result["phases"]]


def test_each_phase_has_its_own_totals():
    script = f"""
        {RUNCHART} mark --phase compute; {WORKLOAD} burn 300; sleep 0.1
        env -u PWD sh -c '{RUNCHART} mark --phase "hold on"'; {RUNCHART} mark here
        {WORKLOAD} hold 100 200; sleep 0.1
        {RUNCHART} mark --end; sleep 0.1"""
    result = record("sh", "-c", script, flags=["-i", "20ms"])
    compute, hold = result["phases"]
    assert names(result) == ["compute", "hold on"]
    assert compute["start_s"] + compute["duration_s"] == approx(hold["start_s"])
    assert hold["start_s"] + hold["duration_s"] < result["duration_s"] - 0.09
    assert 0.29 < compute["cpu_s"] < result["cpu_s"]
    assert compute["peak_memory_bytes"] < 60 * MIB < 100 * MIB < hold["peak_memory_bytes"]


@pytest.mark.once
def test_mark_is_traced_like_any_program():
    result = record("sh", "-c", f"{RUNCHART} mark here; true", flags=capture("ptrace"))
    assert (result["warnings"], result["tasks"][1]["exit_code"]) == ([], 0)


def test_mark_does_nothing_outside_a_recording():
    for environment in ({}, {"RUNCHART_SOCKET": "gone"}):
        done = run("mark", "--phase", "x", env=environment)
        assert done.stdout + done.stderr == ""
    run("mark", status=2)


def test_the_socket_is_private_and_removed():
    done = run("-q", "--", "sh", "-c", 'cd "${RUNCHART_SOCKET%/*}" && pwd && stat -c %a .')
    folder, mode = done.stdout.split()
    assert mode == "700" and not os.path.exists(folder)


def test_a_pattern_begins_phases_and_changes_no_byte():
    out = b"Epoch 1\r\n\xff\0 no Epoch 9\n\x1b[1mEpoch 2\x1b[0m \n" + b"x" * 200000 + b"\nEpoch 3"
    Path("out").write_bytes(out)
    flags = ["-q", "-o", "run.runchart", "--phase-pattern", r"^Epoch \d+"]
    done = run(*flags, "--", "sh", "-c", "echo Epoch 0 >&2; sleep 0.2; cat out", text=False)
    assert (done.stdout, done.stderr) == (out, b"Epoch 0\n")
    assert names(summary("run.runchart")) == ["Epoch 0", "Epoch 1", "Epoch 2", "Epoch 3"]


def test_a_group_names_the_phase():
    result = record("echo", "== link app ==", flags=["--phase-pattern", "== ([[:alpha:]]+)"])
    assert names(result) == ["link"]


def test_two_streams_to_one_place_keep_their_order():
    script = "for i in $(seq 200); do echo $i; echo $i >&2; done"
    command = [RUNCHART, "-q", "--phase-pattern", "x", "--", "sh", "-c", script]
    lines = subprocess.check_output(command, stderr=subprocess.STDOUT).split()
    assert [int(line) for line in lines] == [i for i in range(1, 201) for _ in range(2)]


def test_output_is_prompt_and_survives_the_recorder():
    script = "printf 'no newline'; read line; echo; read line; echo phase; echo alive"
    with recorder("--phase-pattern", "phase", "--", "sh", "-c", script) as process:
        assert os.read(process.stdout.fileno(), 100) == b"no newline"
        process.kill()
        process.wait()
        process.stdin.close()
        assert [read_line(process.stdout) for _ in range(3)] == ["", "phase", "alive"]


def test_a_broken_pipe_reaches_the_command():
    with recorder("--phase-pattern", "x", "--", "yes") as process:
        read_line(process.stdout)
        process.stdout.close()
        assert process.wait(30) == -signal.SIGPIPE


def pattern_with_output(output, *command, **options):
    flags = ["-q", "-o", "run.runchart", "--phase-pattern", "^Epoch"]
    argv = [RUNCHART, *flags, "--", *command]
    return subprocess.run(argv, stdout=output, stderr=subprocess.PIPE, check=False, **options)


@pytest.mark.parametrize(("path", "mode"), [("/dev/full", "w"), ("/dev/null", "r")])
def test_an_output_that_takes_nothing_gives_the_command_its_own_error(path, mode):
    with open(path, mode) as output:
        assert pattern_with_output(output, "sh", "-c", "echo Epoch || exit 7").returncode == 7


def test_a_file_that_reaches_its_limit_gives_the_command_its_own_error():
    def limit():
        resource.setrlimit(resource.RLIMIT_FSIZE, (100000, 100000))

    script = "trap '' XFSZ; echo Epoch 1; head -c 110000 /dev/zero || exit 7"
    with open("log", "a") as output:
        print("Epoch 0", file=output, flush=True)
        assert pattern_with_output(output, "sh", "-c", script, preexec_fn=limit).returncode == 7
    assert names(summary("run.runchart")) == ["Epoch 1"]


def test_output_that_the_relay_cannot_write_is_no_success():
    with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as unconnected:
        done = pattern_with_output(unconnected, "echo", "result")
    assert done.returncode == 1 and b"standard output could not be written" in done.stderr


def test_a_killed_relay_is_replaced():
    script = "echo ready; read line; echo Epoch 1; exit 7"
    with recorder("--phase-pattern", "^Epoch", "--", "sh", "-c", script) as process:
        read_line(process.stdout)
        relay = subprocess.check_output(["pgrep", "-P", str(process.pid), "-x", "output-relay"])
        os.kill(int(relay), signal.SIGKILL)
        assert "started again" in read_line(process.stderr)
        process.stdin.close()
        assert read_line(process.stdout) == "Epoch 1"
        assert names(finished_summary(process, 7)) == ["Epoch 1"]


def test_a_phase_begins_before_its_line_ends():
    script = "printf 'test_one '; read line; echo PASSED; printf 'test_two '"
    with recorder("--phase-pattern", "^(test_[a-z]+) ", "--", "sh", "-c", script) as process:
        wait_until(lambda: (result := so_far()) and names(result) == ["test_one"])
        process.stdin.close()
        assert names(finished_summary(process)) == ["test_one", "test_two"]


def test_a_name_that_comes_in_pieces_is_whole_and_on_time():
    script = "printf 'Epoch 1'; sleep 0.4; echo 0"
    (phase,) = record("sh", "-c", script, flags=["--phase-pattern", r"^Epoch \d+$"])["phases"]
    assert phase["name"] == "Epoch 10" and phase["duration_s"] > 0.2


@pytest.mark.parametrize(
    ("pattern", "name"),
    [
        ("(.*) started", "a) job"),
        ("([a-z]+) started|^never", "job"),
        ("a*) ([]a-z[:digit:]]+)", "job"),
        (r"(t)a.*\1ed", "t"),
    ],
)
def test_a_pattern_that_may_begin_anywhere_keeps_its_meaning(pattern, name):
    Path("out").write_text(("x" * 4000 + "\n") * 50 + "a) job started\n")
    assert names(record("cat", "out", flags=["--phase-pattern", pattern])) == [name]


MARKERS = {
    "command": f"{RUNCHART} mark --phase served",
    "python": f"{sys.executable} -c 'import runchart; runchart.phase(\"served\")'",
}


@pytest.mark.parametrize("marker", MARKERS)
def test_a_mark_arrives_though_the_job_removed_the_socket(marker):
    script = f'rm -r "${{RUNCHART_SOCKET%/*}}"; {MARKERS[marker]}'
    result = record("sh", "-c", script, env={"PYTHONPATH": str(BUILD / "python")})
    assert names(result) == ["served"]


def test_a_mark_arrives_from_an_emptied_environment():
    assert names(record("env", "-i", RUNCHART, "mark", "--phase", "served")) == ["served"]


@pytest.mark.skipif(os.geteuid() != 0, reason="changing user needs root")
def test_a_mark_arrives_from_another_user():
    script = f"import os, runchart; os.setuid({NOBODY}); runchart.phase('served')"
    result = record(sys.executable, "-c", script, env={"PYTHONPATH": str(BUILD / "python")})
    assert names(result) == ["served"]


def test_a_mark_needs_the_socket_s_key():
    wrong = 'RUNCHART_SOCKET="${RUNCHART_SOCKET%/*}/marks-0"'
    assert names(record("sh", "-c", f"{wrong} {MARKERS['command']}")) == []


def test_a_mark_that_is_lost_says_so():
    script = f"echo ready; read line; {MARKERS['command']}; echo $?"
    with recorder("--", "sh", "-c", script) as process:
        read_line(process.stdout)
        process.kill()
        process.wait()
        process.stdin.close()
        assert "the mark was lost" in read_line(process.stderr)
        assert read_line(process.stdout) == "0"


def test_the_names_of_phases_and_marks_are_masked():
    script = f'{RUNCHART} mark "get --token=$V"; echo "deploy --token $V now"'
    result = record("sh", "-c", script, flags=["--phase-pattern", "^deploy"], env={"V": "hunter2"})
    assert names(result) == ["deploy --token *** now"]
    assert "get --token=***" in run("sql", "run.runchart", "select name from marks").stdout
