"""Marks, phases and the relay of the command's output."""

import os
import signal
import subprocess
from pathlib import Path

import pytest
from harness import MIB, RUNCHART, record, run, summary
from pytest import approx
from recording import WORKLOAD, capture, read_line, recorder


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
