"""The default tier of an ordinary user has none of the side effects of a tracer."""

import fcntl
import json
import os
import re
import shlex
import shutil
import struct
import subprocess
import sys
import termios
from pathlib import Path

import pytest
from harness import RUNCHART, program, summary
from recording import started, wait_until

RECORD = [RUNCHART, "record", "-q", "-o", "run.runchart"]
DEFAULT = [program("deny"), "bpf", "perf_event_open", "--", *RECORD, "--"]
WRITE = "import sys; sys.stdout.write('x' * 1_000_000)"


def finished(*argv):
    return subprocess.run(argv, capture_output=True, text=True, timeout=120)


def expect_success(*command):
    alone = finished(*command)
    if alone.returncode != 0:
        pytest.skip(f"it does not work here without runchart either: {alone.stderr}")
    done = finished(*DEFAULT, *command)
    assert (done.returncode, done.stdout) == (0, alone.stdout), done.stderr
    assert summary("run.runchart")["capture"] in ("passive", "poll")


def build(compiler, source, *flags):
    language = "c++" if compiler == "c++" else "c"
    argv = [compiler, *flags, "-o", "built", "-x", language, "-"]
    done = subprocess.run(argv, input=source, capture_output=True, text=True)
    if done.returncode != 0:
        pytest.skip(f"cannot build the program: {done.stderr[:200]}")
    return "./built"


def wait_until_full(pipe):
    def unread():
        return struct.unpack("i", fcntl.ioctl(pipe, termios.FIONREAD, bytes(4)))[0]

    wait_until(lambda: unread() >= fcntl.fcntl(pipe, fcntl.F_GETPIPE_SZ))


def test_a_write_is_whole_when_a_child_exits_meanwhile():
    code = f"import subprocess; open('pid', 'w').write(str(subprocess.Popen('cat').pid)); {WRITE}"
    with started(*DEFAULT, sys.executable, "-u", "-c", code) as child:
        wait_until_full(child.stdout)
        child.stdin.close()
        stat = Path(f"/proc/{Path('pid').read_text()}/stat")
        wait_until(lambda: stat.read_text().split()[2] == "Z")
        assert (len(child.stdout.read()), child.wait(60)) == (1_000_000, 0)


def test_a_write_is_whole_when_the_recording_ends_meanwhile():
    writer = shlex.join([sys.executable, "-u", "-c", WRITE])
    with started(*DEFAULT, "sh", "-c", f"{writer} & read line; true") as child:
        wait_until_full(child.stdout)
        child.stdin.close()
        assert child.wait(60) == 0
        assert len(child.stdout.read()) == 1_000_000


def test_a_child_may_ask_to_be_traced():
    code = """
import ctypes, os
if os.fork() == 0:
    os._exit(ctypes.CDLL(None).ptrace(0, 0, None, None) != 0)
os._exit(os.wait()[1] != 0)"""
    expect_success(sys.executable, "-c", code)


def test_strace_may_attach_to_a_sibling():
    script = """
        sleep 60 & target=$!
        strace -q -o /dev/null -p $target & tracer=$!
        while kill -0 $tracer && ! grep -q "TracerPid:.$tracer" /proc/$target/status; do :; done
        kill $target; wait $tracer"""
    expect_success("sh", "-c", script)


@pytest.mark.once
def test_doctest_sees_no_debugger():
    source = """
        #define DOCTEST_CONFIG_IMPLEMENT_WITH_MAIN
        #include <doctest/doctest.h>
        TEST_CASE("known to fail" * doctest::may_fail()) { CHECK(1 == 2); }"""
    expect_success(build("c++", source))


def test_the_leak_sanitizer_works_in_a_program_that_the_loader_starts():
    built = build("cc", "int main(void) { return 0; }", "-fsanitize=address")
    expect_success(re.search(rb"/lib[\w/]*/ld-[\w.-]+", Path(built).read_bytes())[0], built)


def under_gvisor(*argv):
    """The output and status. runsc has statuses of its own, so a shell inside prints that."""
    if not shutil.which("runsc"):
        pytest.skip("runsc is not installed")
    runsc = ["runsc", f"--root={Path.cwd()}/state", "--network=none"]
    runsc += ["--ignore-cgroups" if os.geteuid() == 0 else "--rootless", "do"]
    shell = ["sh", "-c", 'timeout -s KILL 30 "$@"; echo status $?', "sh"]
    done = finished(*runsc, *shell, *argv)
    if "status" not in done.stdout:
        pytest.skip(f"runsc does not work here: {done.stderr}")
    output, _, status = done.stdout.rpartition("status")
    return output, int(status)


@pytest.mark.once
@pytest.mark.parametrize(("tier", "statuses"), [("auto", [3]), ("ptrace", [3, 125])])
def test_the_status_is_right_under_gvisor(tier, statuses):
    command = ["sh", "-c", "/bin/true; exit 3"]
    assert under_gvisor(*RECORD, "--capture", tier, "--", *command)[1] in statuses


@pytest.mark.once
def test_under_gvisor_the_peak_has_bounds_and_env_says_why_waits_are_unknown():
    forks = "import os, time; x = b'1' * 2**26; os.fork(); time.sleep(1)"
    script = f"""{shlex.join(RECORD)} -- {sys.executable} -S -c "{forks}"
        {RUNCHART} summary --json run.runchart >out; {RUNCHART} env --json --python true >env
        printf '[%s, %s]' "$(cat out)" "$(cat env)" """
    result, machine = json.loads(under_gvisor("sh", "-c", script)[0])
    assert result["peak_memory_estimated"]
    assert 2**26 < result["peak_memory_min_bytes"] < 2**27 < result["peak_memory_max_bytes"]
    assert not machine["waits"]["available"] and "syscall" in machine["waits"]["reason"]
