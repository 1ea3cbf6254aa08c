"""Where a recording goes, what it keeps private, and that nothing is lost."""

import itertools
import json
import os
import random
import resource
import signal
import socket
import stat
import subprocess
import time
from pathlib import Path

import pytest
from harness import DATA, RUNCHART, record, run, summary
from recording import (
    TIERS,
    WORKLOAD,
    capture,
    facts,
    read_line,
    recorder,
    so_far,
    started,
    tasks_named,
    wait_until,
)

TOUCH = ["--", "touch", "ran"]


def test_a_default_name_is_never_replaced():
    Path("true.runchart").write_text("mine")
    done = run("--", "/bin/true")
    run("record", "true")
    assert sorted(os.listdir()) == ["true-1.runchart", "true-2.runchart", "true.runchart"]
    assert Path("true.runchart").read_text() == "mine"
    assert done.stdout == "" and "true-1.runchart" in done.stderr


def test_a_named_file_is_replaced_and_private():
    Path("run.runchart").write_text("old" * 10000)
    os.chmod("run.runchart", 0o666)
    assert record("true", umask=0)["complete"]
    assert stat.S_IMODE(os.stat("run.runchart").st_mode) == 0o600
    assert os.listdir() == ["run.runchart"]


def test_a_name_takes_the_host_rank_and_pid():
    ranks = {"OMPI_COMM_WORLD_RANK": "3", "OMPI_COMM_WORLD_SIZE": "4"}
    done = run("-q", "-o", "%h-%r-%p-100%%", "--", "sh", "-c", "echo $PPID", env=ranks)
    assert os.listdir() == [f"{socket.gethostname()}-3-{int(done.stdout)}-100%"]


def test_two_recorders_never_share_a_file():
    with recorder("--", "sh", "-c", "echo ready; read line") as first:
        read_line(first.stdout)
        wait_until(so_far)
        assert "another runchart" in run("-o", "run.runchart", *TOUCH, status=125).stderr
    assert not os.path.exists("ran")


@pytest.mark.parametrize("output", ["missing/run.runchart", ".", "/dev/full", "-", ""])
def test_an_unwritable_output_is_refused_before_the_command_starts(output):
    done = run("record", "-o", output, *TOUCH, status=125)
    assert done.stderr.startswith("runchart: ")
    assert os.listdir() == []


@pytest.mark.parametrize(("command", "status"), [("no-such-program", 127), ("/etc/passwd", 126)])
def test_a_command_that_cannot_run_changes_no_file(command, status):
    Path("run.runchart").write_text("mine")
    # A folder in PATH that may not be searched would make it 126, as it does for env.
    options = {"status": status, "env": {"PATH": os.defpath}}
    assert command in run("-o", "run.runchart", "--", command, **options).stderr
    run("--", command, **options)
    assert os.listdir() == ["run.runchart"]
    assert Path("run.runchart").read_text() == "mine"


@pytest.mark.parametrize(
    "flags",
    [
        ["-i", "0"],
        ["-i", "soon"],
        ["--capture", "magic"],
        ["--pid", "1"],
        ["--duration", "1s"],
        ["--phase-pattern", "("],
        ["--report", "run.doc"],
        ["--no-such-option"],
    ],
)
def test_bad_usage_starts_nothing(flags):
    assert run("record", *flags, *TOUCH, status=125).stderr.startswith("runchart: ")
    assert os.listdir() == []


@pytest.mark.parametrize("tier", TIERS)
def test_the_command_and_the_file_survive_a_killed_recorder(tier):
    script = "sh -c 'exit 3'; echo ready; read line; sh -c 'echo alive'"
    with recorder(*capture(tier), "--", "sh", "-c", script) as process:
        read_line(process.stdout)
        seen = wait_until(lambda: (result := so_far()) and result["duration_s"] > 0.2 and result)
        process.kill()
        process.wait()
        process.stdin.close()
        assert read_line(process.stdout) == "alive"
    result = summary("run.runchart")
    assert (result["complete"], result["exit_code"]) == (False, None)
    assert result["duration_s"] >= seen["duration_s"]
    assert not result["tasks"][0]["finished"]
    if tier in ("bpf", "ptrace"):
        assert result["tasks"][1]["exit_code"] == 3


@pytest.mark.alone
@pytest.mark.once
def test_a_killed_recorder_loses_at_most_a_second():
    with recorder("--", "sh", "-c", "echo ready; read line") as process:
        read_line(process.stdout)
        time.sleep(2.1)
        process.kill()
    assert summary("run.runchart")["duration_s"] >= 1.1


def test_a_file_size_limit_gives_one_warning_and_the_command_goes_on():
    def limit():
        resource.setrlimit(resource.RLIMIT_FSIZE, (2500, 2500))

    script = f"read go; {WORKLOAD} storm 400; read go; echo done; exit 4"
    with recorder(*capture("ptrace"), "--", "sh", "-c", script, preexec_fn=limit) as process:
        wait_until(so_far)
        os.write(process.stdin.fileno(), b"\n")
        wait_until(lambda: os.path.getsize("run.runchart") == 2500)
        output, messages = process.communicate(timeout=60)
    assert (process.returncode, output) == (4, b"done\n")
    (warning,) = messages.decode().splitlines()
    assert "run.runchart" in warning and "File too large" in warning
    assert summary("run.runchart")["complete"] is False


def test_an_output_that_breaks_gives_one_warning():
    os.mkfifo("run.runchart")
    with recorder("--", "sh", "-c", "read line; exit 4") as process:
        with open("run.runchart", "rb") as pipe:
            pipe.read(12)
        process.stdin.close()
        assert process.wait(30) == 4
        assert process.stderr.read().count(b"\n") == 1


def test_a_cut_or_damaged_recording_never_crashes():
    record(WORKLOAD, "storm", 50, flags=["-i", "10ms"])
    whole = Path("run.runchart").read_bytes()
    chance = random.Random(1)
    for attempt in range(24):
        at = chance.randrange(len(whole))
        rest = bytes([whole[at] ^ 0x10]) + whole[at + 1 :] if attempt % 2 else b""
        Path("bad.runchart").write_bytes(whole[:at] + rest)
        done = run("summary", "--json", "bad.runchart", status=None)
        if done.returncode == 0:
            assert '"complete": false' in done.stdout
        else:
            assert done.returncode == 2 and "bad.runchart" in done.stderr


def test_a_newer_format_says_so():
    Path("new.runchart").write_bytes(b"\x89RCHART\n\x63\0\0\0" + bytes(100))
    assert "newer runchart" in run("summary", "new.runchart", status=2).stderr


def test_a_recording_of_format_version_1_opens_whole():
    result = summary(DATA / "recordings" / "version-1.runchart")
    assert (result["complete"], result["exit_code"], result["task_count"]) == (True, 3, 6)
    assert [phase["name"] for phase in result["phases"]] == ["compute", "rest"]
    assert tasks_named(result, "sleep")[0]["argv"] == ["sleep", "0.3"]
    assert result["profile"]["samples"] > 10
    assert result["peak_memory_bytes"] > 20 << 20


SECRETS = ["--token=hunter2", "PASSWORD=hunter2", "https://me:hunter2@example.org/x"]


@pytest.mark.parametrize("tier", TIERS)
def test_secrets_and_the_environment_stay_out(tier):
    environment = {"MY_KEY": "hunter2", "OMP_NUM_THREADS": "3"}
    command = ["sh", "-c", 'sh -c "sleep 0.1" "$@"; true', "sh", *SECRETS]
    result = record(*command, flags=[*capture(tier), "-i", "10ms"], env=environment)
    assert "hunter2" not in str(result) + str(facts())
    assert result["tasks"][0]["argv"][-3:] == [text.replace("hunter2", "***") for text in SECRETS]
    assert facts()["env.OMP_NUM_THREADS"] == "3"


def test_masking_can_be_turned_off():
    assert record("true", *SECRETS, flags=["--keep-secrets"])["tasks"][0]["argv"][1:] == SECRETS


def test_a_report_is_written_after_a_failed_run():
    run("-q", "--report", "run.html", "--", "sh", "-c", "kill -TERM $$", status=-signal.SIGTERM)
    assert Path("run.html").read_text().lower().startswith("<!doctype html>")


def test_help_has_examples_and_version_a_number():
    for command in ("record", "summary", "mark"):
        assert f"runchart {command}" in run(command, "--help").stdout.split("examples:")[1]
    assert run("--version").stdout.startswith("runchart 0.")
    assert "runchart -- make" in run("make", "-j8", status=2).stderr


def test_a_recording_that_the_command_removes_is_put_back():
    os.mkdir("out")
    script = "until [ -e out/run.runchart ]; do sleep 0.01; done; rm -r out"
    run("-q", "-o", "out/run.runchart", "--", "sh", "-c", script)
    assert summary("out/run.runchart")["complete"]


@pytest.mark.parametrize(
    "script",
    [
        "cp run.runchart stash; rm run.runchart; sleep 0.1; cp stash run.runchart",
        "cp run.runchart stash; sleep 0.1; cp stash run.runchart",
        "sleep 0.1; : > run.runchart",
        "sleep 0.1; echo more >> run.runchart",
        "mv run.runchart moved",
        "chmod 0 run.runchart",
        "rm run.runchart; mkfifo run.runchart",
        "ln -sf ../mine run.runchart",
        'rm -r "$PWD"',
        'rm -r "$PWD"; mkdir "$PWD"',
    ],
)
def test_the_recording_survives_whatever_the_job_does_to_its_folder(script):
    os.mkdir("job")
    Path("mine").write_text("mine")
    flags = ["-q", "-o", "run.runchart", "--report", "run.svg"]
    assert run(*flags, "--", "sh", "-ec", script, cwd="job").stderr == ""
    result = summary("job/run.runchart")
    assert (result["complete"], result["exit_code"], result["warnings"]) == (True, 0, [])
    assert stat.S_IMODE(os.lstat("job/run.runchart").st_mode) == 0o600
    assert os.path.exists("job/run.svg") and Path("mine").read_text() == "mine"


def test_a_recording_whose_name_is_taken_goes_beside_it():
    done = run("-q", "-o", "run", "--", "sh", "-c", "rm run; mkdir run; echo $PPID")
    assert f"the recording is in run.{int(done.stdout)} instead" in done.stderr
    assert summary(f"run.{int(done.stdout)}")["complete"]


def test_the_command_finds_the_recording_in_its_place():
    assert run("-q", "-o", "run.runchart", "--", "ls", "-A").stdout == "run.runchart\n"


def test_a_script_without_its_interpreter_changes_no_file():
    Path("script").write_text("#!/no/such/interpreter\n")
    os.chmod("script", 0o755)
    Path("old").write_text("mine")
    os.chmod("old", 0o640)
    for flags in (["-o", "old"], ["-o", "new"], []):
        run(*flags, "--", "./script", status=127)
    assert sorted(os.listdir()) == ["old", "script"]
    assert (Path("old").read_text(), stat.S_IMODE(os.stat("old").st_mode)) == ("mine", 0o640)


def test_time_and_cpu_reach_the_file_between_samples():
    with recorder("-i", "1h", "--", WORKLOAD, "burn", 60000):
        wait_until(
            lambda: (result := so_far()) and min(result["duration_s"], result["cpu_s"]) > 0.1
        )


@pytest.mark.parametrize(
    ("command", "name", "number"),
    [
        ("report", "run.html", signal.SIGINT),
        ("export", "run.sqlite", signal.SIGTERM),
        ("merge", "run.runchart", signal.SIGHUP),
    ],
)
def test_a_signal_leaves_no_temporary_file(command, name, number):
    spans = [{"ph": "X", "name": f"step {i}", "ts": i * 10, "dur": 5} for i in range(60000)]
    Path("trace.json").write_text(json.dumps(spans))
    os.mkdir("out")
    options = {"preexec_fn": lambda: signal.signal(number, signal.SIG_DFL)}
    with started(RUNCHART, command, "trace.json", "-o", f"out/{name}", **options) as process:
        while not os.listdir("out") and process.poll() is None:
            os.sched_yield()
        process.send_signal(number)
        assert process.wait(60) in (0, -number)
    assert os.listdir("out") in ([], [name])


OPEN_MPI = "OMPI_COMM_WORLD_RANK=3 OMPI_COMM_WORLD_SIZE=4"
MPICH = "PMI_RANK=2 PMI_SIZE=6"
SLURM = "SLURM_PROCID=1 SLURM_STEP_NUM_TASKS=2"
TORCHRUN = "RANK=7 WORLD_SIZE=8 LOCAL_RANK=1 TORCHELASTIC_RUN_ID=none"
RANKS = {OPEN_MPI: "3", MPICH: "2", SLURM: "1", TORCHRUN: "7"}


def rank_under(*levels):
    """Each level of variables is set by a process of its own, as a launcher's is."""
    command = [RUNCHART, "-q", "-o", "%r", "--", "true"]
    for variables in reversed(levels):
        command = ["sh", "-c", f'{variables} "$@"; :', "sh", *command]
    subprocess.check_call(command)
    (name,) = os.listdir()
    os.remove(name)
    return name


def test_the_rank_is_the_innermost_launcher_s():
    for outer, inner in itertools.permutations(RANKS, 2):
        assert rank_under(outer, "", inner, "") == RANKS[inner], (outer, inner)


@pytest.mark.parametrize(
    ("variables", "rank"),
    [
        (f"RANK=0 WORLD_SIZE=1 {OPEN_MPI}", "3"),
        (f"RANK=0 WORLD_SIZE=1 LOCAL_RANK=0 {SLURM}", "1"),
        (f"RANK=0 WORLD_SIZE=6 {MPICH}", "2"),
        (f"RANK=5 WORLD_SIZE=8 {SLURM}", "5"),
        (f"{TORCHRUN} {OPEN_MPI} {SLURM}", "7"),
        (f"{OPEN_MPI} {SLURM}", "3"),
    ],
)
def test_the_rank_where_the_ancestors_do_not_tell(variables, rank):
    assert rank_under(variables) == rank
