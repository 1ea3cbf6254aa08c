"""Statuses, signals and the environment are the command's, whatever befalls runchart."""

import contextlib
import fcntl
import os
import shutil
import signal
import subprocess
import sys
import tempfile
from pathlib import Path

import pytest
from harness import RUNCHART, SANITIZED, run, summary
from recording import NOBODY, capture, read_line, recorder, series, started, wait_until
from test_transparency import Terminal, state_of

UNCATCHABLE = {signal.SIGKILL, signal.SIGSTOP}

# Prints the number and the sender's code of each signal.
PRINT_SIGNALS = """if True:
    import signal
    signal.pthread_sigmask(signal.SIG_BLOCK, signal.valid_signals())
    print("ready", flush=True)
    while True:
        info = signal.sigwaitinfo(signal.valid_signals())
        print(info.si_signo, info.si_code, flush=True)"""


@pytest.mark.parametrize("tier", ["ptrace", "poll"])
@pytest.mark.parametrize("send", [os.kill, os.killpg])
def test_every_signal_that_can_be_caught_arrives_once(tier, send):
    numbers = sorted(signal.valid_signals() - UNCATCHABLE)
    with recorder(*capture(tier), "--", sys.executable, "-c", PRINT_SIGNALS) as process:
        read_line(process.stdout)
        for number in numbers:
            send(process.pid, number)
            assert read_line(process.stdout) == f"{number:d} 0"


def test_real_time_signals_are_queued_with_their_values():
    number = int(signal.SIGRTMIN) + 2
    with recorder("--", sys.executable, "-c", PRINT_SIGNALS) as process:
        read_line(process.stdout)
        for _ in range(20):
            os.kill(process.pid, number)
        subprocess.check_call(["env", "kill", "-q", "7", "-s", str(number), str(process.pid)])
        lines = [read_line(process.stdout) for _ in range(21)]
    assert lines == [f"{number} 0"] * 20 + [f"{number} -1"]


@pytest.mark.parametrize("tier", ["ptrace", "poll"])
@pytest.mark.parametrize("stop", ["kill -STOP $$", "kill -TSTP $$", "sleep 1 & kill -STOP $$"])
def test_a_command_that_stops_itself_gives_the_shell_its_prompt(tier, stop):
    with Terminal() as terminal:
        terminal.type(f"{RUNCHART} record -q {' '.join(capture(tier))} sh -c '{stop}; exit 7'\n")
        terminal.expect("Stopped")
        terminal.type("fg; echo status $?\n")
        assert terminal.expect("status")[-1] == "status 7"


def test_a_parent_without_a_terminal_sees_the_stop():
    with recorder("--", "sh", "-c", "kill -STOP $$; exit 7") as process:
        wait_until(lambda: state_of(process.pid) == "T")
        process.send_signal(signal.SIGCONT)
        assert process.wait(30) == 7


@contextlib.contextmanager
def full_pipe():
    """The two ends of a pipe that has no room, and how much is in it."""
    reading, writing = os.pipe()
    size = fcntl.fcntl(writing, fcntl.F_SETPIPE_SZ, 4096)
    os.write(writing, bytes(size))
    with open(reading, "rb") as reader, open(writing, "wb") as writer:
        yield reader, writer, size


@pytest.mark.parametrize("redirection", ["2>&-", "2>/dev/full", "2</dev/null", "2>&1 | true"])
def test_the_status_outlasts_a_broken_stderr(redirection):
    script = f"set -o pipefail; {RUNCHART} -- sh -c 'sleep 0.05; exit 7' {redirection}"
    assert subprocess.run(["bash", "-c", script], check=False).returncode == 7


def test_an_unread_stderr_delays_only_the_summary():
    command = [RUNCHART, "--report", "run.svg", "--", "sh", "-c", "exit 7"]
    with full_pipe() as (reader, writer, size), started(*command, stderr=writer) as process:
        assert process.wait(30) == 7
        assert os.path.exists("run.svg")
        writer.close()
        assert b"sh.runchart" in reader.read()[size:]


@pytest.mark.parametrize(
    ("target", "number"),
    [("summary", signal.SIGKILL), ("group", signal.SIGINT), ("runchart", signal.SIGTERM)],
)
def test_the_status_outlasts_the_end_of_the_summary(target, number):
    os.mkfifo("run.svg")  # writing the report waits for a reader
    command = [RUNCHART, "--report", "run.svg", "--", "sh", "-c", "echo ready; exit 7"]

    def summary_process():
        children = Path(f"/proc/{process.pid}/task/{process.pid}/children").read_text().split()
        with contextlib.suppress(OSError):
            scores = {Path(f"/proc/{pid}/oom_score_adj").read_text(): pid for pid in children}
            return int(scores.get("1000\n", 0))

    def reset():
        signal.signal(signal.SIGINT, signal.SIG_DFL)

    with started(*command, preexec_fn=reset) as process:
        read_line(process.stdout)
        pid = wait_until(summary_process)
        os.kill({"summary": pid, "group": -process.pid, "runchart": process.pid}[target], number)
        assert process.wait(30) == 7
        assert (b"lack of memory" in process.stderr.read()) == (target == "summary")
    assert summary("sh.runchart")["exit_code"] == 7


@pytest.mark.skipif(os.geteuid() != 0, reason="setcap needs root")
@pytest.mark.once
@pytest.mark.skipif(SANITIZED, reason="a sanitizer cannot read /proc/self with capabilities")
def test_file_capabilities_take_no_variable_from_the_command():
    given = {"LD_LIBRARY_PATH": "/nowhere", "TMPDIR": "/tmp", "PATH": os.defpath, "EMPTY": ""}
    with tempfile.TemporaryDirectory() as folder:
        os.chmod(folder, 0o777)
        copy = shutil.copy(RUNCHART, folder)
        setcap = shutil.which("setcap", path="/usr/sbin:/sbin")
        if not setcap or subprocess.call([setcap, "cap_chown+ep", copy]) != 0:
            pytest.skip("file capabilities cannot be set here")
        options = {"cwd": folder, "user": NOBODY, "env": given, "text": True}
        lines = subprocess.check_output([copy, "-q", "--", "env"], **options).splitlines()
    assert lines[:-1] == [f"{name}={value}" for name, value in given.items()]


def test_waiting_for_a_child_of_vfork_is_no_disk_wait():
    Path("spawner.c").write_text(
        "#include <unistd.h>\nint main(void) { if (vfork() == 0) { usleep(300000); _exit(0); } }"
    )
    subprocess.check_call(["cc", "spawner.c", "-o", "spawner"])
    run("-q", "-o", "run.runchart", "-i", "20ms", "--", "./spawner")
    blocked = [value for _, value in series("blocked")]
    assert len(blocked) > 0 and blocked.count(0) > len(blocked) / 2
