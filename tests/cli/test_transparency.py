"""The command runs as it would without runchart."""

import os
import pty
import resource
import shutil
import signal
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import pytest
from harness import RUNCHART, program, record, run, summary
from recording import (
    NOBODY,
    TIERS,
    WORKLOAD,
    capture,
    finished_summary,
    read_line,
    recorder,
    started,
    tasks_named,
    wait_until,
)

every_tier = pytest.mark.parametrize("tier", TIERS)
traced_or_not = pytest.mark.parametrize("tier", ["ptrace", "poll"])
PASSED_ON = [signal.SIGTERM, signal.SIGHUP, signal.SIGINT, signal.SIGQUIT]
PASSED_ON += [signal.SIGUSR1, signal.SIGUSR2]


def unusual_state():
    signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGUSR2, signal.SIGTERM])
    for ignored in (signal.SIGCHLD, signal.SIGHUP, signal.SIGPIPE):
        signal.signal(ignored, signal.SIG_IGN)
    resource.setrlimit(resource.RLIMIT_NOFILE, (200, 300))
    os.dup2(1, 17)
    os.close(0)
    os.nice(1)


@every_tier
@pytest.mark.parametrize("prepare", [None, unusual_state])
def test_masks_dispositions_limits_and_descriptors_are_inherited(tier, prepare):
    options = {"preexec_fn": prepare, "close_fds": False, "stdin": subprocess.DEVNULL}
    alone = subprocess.run([WORKLOAD, "state"], capture_output=True, text=True, **options)
    recorded = run("record", "-q", *capture(tier), "--", WORKLOAD, "state", **options)
    assert "signal 1:" in alone.stdout
    assert recorded.stdout == alone.stdout


def test_the_environment_gains_only_the_socket():
    alone = subprocess.check_output(["env", "-0"], env=dict(os.environ), text=True)
    added = set(run("-q", "--", "env", "-0").stdout.split("\0")) ^ set(alone.split("\0"))
    assert [entry.split("=")[0] for entry in added] == ["RUNCHART_SOCKET"]


def test_streams_pass_through_untouched():
    data = bytes(range(256)) * 4000
    done = run("-q", "--", "sh", "-c", "cat; echo oops >&2", input=data, text=False)
    assert (done.stdout, done.stderr) == (data, b"oops\n")


def test_a_closed_output_ends_for_its_reader():
    with recorder("--", "sh", "-c", "exec >&-; read line") as process:
        assert read_line(process.stdout) == ""
        process.stdin.write(b"\n")
        process.stdin.close()
        assert process.wait(30) == 0


@every_tier
def test_the_status_is_the_command_s(tier):
    assert record("sh", "-c", "exit 7", flags=capture(tier), status=7)["exit_code"] == 7
    result = record("sh", "-c", "kill -SEGV $$", flags=capture(tier), status=-signal.SIGSEGV)
    assert (result["exit_code"], result["signal"]) == (None, signal.SIGSEGV)


def test_a_shell_sees_139_for_a_segmentation_fault():
    script = f"{RUNCHART} -q -- sh -c 'kill -SEGV $$'; echo $?"
    assert subprocess.check_output(["sh", "-c", script], text=True) == "139\n"


def assert_no_more_signals(process):
    time.sleep(0.1)
    process.stdin.close()
    assert read_line(process.stdout) == ""


@traced_or_not
@pytest.mark.parametrize("send", [os.kill, os.killpg])
def test_a_signal_reaches_the_command_once(tier, send):
    with recorder(*capture(tier), "--", WORKLOAD, "count-signals", 5) as process:
        read_line(process.stdout)
        for number in PASSED_ON:
            send(process.pid, number)
            assert int(read_line(process.stdout)) == number
        assert_no_more_signals(process)
        assert finished_summary(process, 5)["complete"]


@traced_or_not
def test_terminating_the_recorder_ends_the_command_and_the_file(tier):
    with recorder(*capture(tier), "--", "sh", "-c", "echo ready; exec sleep 60") as process:
        read_line(process.stdout)
        process.terminate()
        result = finished_summary(process, -signal.SIGTERM)
    assert (result["complete"], result["signal"]) == (True, signal.SIGTERM)


class Terminal:
    """An interactive shell on a pseudo-terminal."""

    def __enter__(self):
        self.pid, self.fd = pty.fork()
        if self.pid == 0:
            environment = {**os.environ, "PS1": "", "TERM": "dumb", "HISTFILE": ""}
            os.execvpe("bash", ["bash", "--norc", "--noediting", "-i"], environment)
        self.type("stty -echo; echo be''gun\n")
        self.expect("begun")
        return self

    def __exit__(self, *exception):
        os.close(self.fd)
        os.waitpid(self.pid, 0)

    def type(self, text):
        os.write(self.fd, text.encode())

    def expect(self, text):
        """Returns the lines up to the first that has the text."""
        lines = [read_line(self.fd)]
        while text not in lines[-1]:
            lines.append(read_line(self.fd))
        return lines


@traced_or_not
@pytest.mark.parametrize("extra", ["", "--phase-pattern x"])
def test_ctrl_c_ctrl_z_and_fg_work_as_without_runchart(tier, extra):
    flags = " ".join([*capture(tier), extra])
    with Terminal() as terminal:
        terminal.type(f"{RUNCHART} record -q -o run.runchart {flags} {WORKLOAD} count-signals 4\n")
        terminal.expect("ready")
        terminal.type("\x03")
        terminal.expect("02")
        terminal.type("\x1a")
        assert "02" not in terminal.expect("Stopped")
        terminal.type("fg; echo status $?\n")
        terminal.expect("18")
        time.sleep(0.1)
        terminal.type("\n")
        assert terminal.expect("status") == ["status 4"]
    assert summary("run.runchart")["complete"]


def test_a_stop_that_a_continue_has_overtaken_is_not_passed_on():
    script = """if True:
        import os, signal
        signal.signal(signal.SIGTSTP, lambda *_: os.write(1, b"stop\\n"))
        os.write(1, b"ready\\n")
        os.read(0, 1)"""
    with recorder(*capture("poll"), "--", sys.executable, "-c", script) as process:
        assert read_line(process.stdout) == "ready"
        witness = ["pgrep", "-P", str(process.pid), "-x", "signal-witness"]
        wait_until(lambda: subprocess.run(witness, capture_output=True, check=False).stdout)
        # While its witness is held, the recorder cannot settle whom the stop has reached.
        os.kill(int(subprocess.check_output(witness)), signal.SIGSTOP)
        os.killpg(process.pid, signal.SIGTSTP)
        time.sleep(0.1)
        os.killpg(process.pid, signal.SIGCONT)
        time.sleep(0.2)
        assert process.communicate(timeout=60)[0].count(b"stop") <= 1
        assert process.returncode == 0


@traced_or_not
def test_a_command_with_a_group_of_its_own_keeps_the_terminal(tier):
    with Terminal() as terminal:
        command = "timeout 60 sh -c 'echo ready; read line; echo got $line'"
        terminal.type(f"{RUNCHART} record -q {' '.join(capture(tier))} {command}; echo status $?\n")
        terminal.expect("ready")
        terminal.type("it\n")
        assert terminal.expect("status") == ["got it", "status 0"]


def test_a_signal_to_the_group_reaches_a_command_that_left_it():
    command = f"{RUNCHART} record -q setsid {WORKLOAD} count-signals; echo over"
    with started("sh", "-c", f"trap : USR1; {command}") as process:
        read_line(process.stdout)
        os.killpg(process.pid, signal.SIGUSR1)
        assert int(read_line(process.stdout)) == signal.SIGUSR1
        process.stdin.close()
        assert read_line(process.stdout) == "over"


@traced_or_not
def test_a_shell_can_suspend_itself(tier):
    with Terminal() as terminal:
        terminal.type(
            f"{RUNCHART} record -q {' '.join(capture(tier))} bash --norc --noediting -i\n"
        )
        terminal.type("suspend\n")
        terminal.expect("Stopped")
        terminal.type("fg; echo status $?\nexit 5\n")
        assert terminal.expect("status")[-1] == "status 5"


def state_of(pid):
    return Path(f"/proc/{pid}/stat").read_text().rsplit(")", 1)[1].split()[0]


@traced_or_not
@pytest.mark.parametrize("stop", ["STOP", "TSTP"])
def test_the_command_alone_can_be_stopped_and_continued(tier, stop):
    with Terminal() as terminal:
        script = "'echo ready $$ $PPID; read line < gate'"
        os.mkfifo("gate")
        terminal.type(f"{RUNCHART} record -q {' '.join(capture(tier))} sh -c {script} &\n")
        pid, recorder_pid = map(int, terminal.expect("ready")[-1].split()[-2:])
        os.kill(pid, getattr(signal, "SIG" + stop))
        wait_until(lambda: state_of(pid) in "Tt")
        if stop == "TSTP":
            wait_until(lambda: state_of(recorder_pid) == "T")
        time.sleep(0.1)
        assert state_of(pid) in "Tt"
        os.kill(pid, signal.SIGCONT)
        Path("gate").write_text("\n")
        wait_until(lambda: not os.path.exists(f"/proc/{pid}"))


@pytest.mark.parametrize("extra", ["", "--phase-pattern x"])
def test_a_terminal_stays_a_terminal(extra):
    with Terminal() as terminal:
        test = "sh -c 'test -t 0 -a -t 1 -a -t 2 && stty size <&1'"
        terminal.type(
            f"stty rows 31 cols 77; {RUNCHART} record -q {extra} {test}; echo status $?\n"
        )
        assert terminal.expect("status") == ["31 77", "status 0"]


def stepped_aside(result, name):
    return any(f"Stepped aside from {name}" in warning for warning in result["warnings"])


@pytest.mark.parametrize(
    ("tracer", "output"),
    [
        (["strace", "-f", "-o", "/dev/stdout", "-e", "trace=exit_group"], "exit_group(0)"),
        (["gdb", "-nx", "-batch", "-ex", "run", "--args"], "exited normally"),
        ([RUNCHART, "record", "-q", "-o", "inner.runchart", "--capture", "ptrace", "--"], ""),
    ],
    ids=["strace", "gdb", "runchart"],
)
def test_tracers_work_inside_a_recording(tracer, output):
    if not shutil.which(tracer[0]):
        pytest.skip(f"{tracer[0]} is not installed")
    command = ["sh", "-c", '"$@" && true', "sh", *tracer, WORKLOAD, "burn", 200]
    done = run("record", "-q", "-o", "run.runchart", *capture("ptrace"), "--", *command)
    result = summary("run.runchart")
    assert output in done.stdout
    assert stepped_aside(result, os.path.basename(tracer[0]))
    assert result["cpu_s"] > 0.2
    if tracer[0] == RUNCHART:
        assert summary("inner.runchart")["capture"] == "ptrace"
        assert result["cpu_s"] < 0.4


def test_a_sanitized_program_works():
    command = ["sh", "-c", f"{program('workload_sanitized')} burn 100; exit $?"]
    result = record(*command, flags=capture("ptrace"))
    assert stepped_aside(result, "workload_sanitized")
    assert result["cpu_s"] > 0.1


def test_a_compiler_is_not_taken_for_a_sanitized_program():
    Path("empty.c").write_text("int x;\n")
    result = record("cc", "-c", "empty.c", flags=capture("ptrace"))
    assert result["warnings"] == []
    assert result["task_count"] >= 1 and result["unfinished_count"] == 0


@pytest.mark.once
def test_a_setuid_program_has_its_privileges():
    if os.geteuid() != 0:
        pytest.skip("making a setuid program for another user needs root")
    with tempfile.TemporaryDirectory() as folder:
        os.chmod(folder, 0o777)
        shutil.copy(RUNCHART, folder)
        privileged = shutil.copy(WORKLOAD, f"{folder}/privileged")
        os.chown(privileged, NOBODY - 1, NOBODY - 1)
        os.chmod(privileged, 0o4755)
        command = ["sh", "-c", "./privileged state 'a b' && ./privileged burn 100"]
        options = {"cwd": folder, "user": NOBODY, "stdin": subprocess.DEVNULL, "text": True}
        alone = subprocess.check_output(command, **options)
        if f"user {NOBODY - 1}" not in alone:
            pytest.skip("setuid has no effect here")
        flags = ["-q", "-o", "run.runchart", *capture("ptrace")]
        recorded = subprocess.check_output(["./runchart", *flags, "--", *command], **options)
        result = summary(f"{folder}/run.runchart")
    assert recorded == alone
    assert stepped_aside(result, "privileged")
    assert len(tasks_named(result, "privileged")) == 2
    assert result["cpu_s"] > 0.1


def test_a_signal_storm_is_left_alone():
    flags = ["-q", "-o", "run.runchart", *capture("ptrace")]
    done = run("record", *flags, "--", WORKLOAD, "signal-storm", 50000)
    assert done.stdout.split() == ["50000", "TracerPid:", "0"]
    result = summary("run.runchart")
    assert stepped_aside(result, "workload")
    assert result["attributed_cpu_s"] == pytest.approx(result["cpu_s"], rel=0.01)


@pytest.mark.skipif(os.uname().machine != "x86_64", reason="waits are resumed on x86-64 only")
def test_an_ignored_signal_interrupts_no_wait():
    assert record(WORKLOAD, "quiet-wait", 300, flags=capture("ptrace"))["exit_code"] == 0
