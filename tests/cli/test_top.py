"""`runchart top`, as one frame and in a real pseudo-terminal."""

import os
import re
import resource
import shutil
import signal
import subprocess
import sys
from pathlib import Path
from types import SimpleNamespace

import pytest
from gpu_stand_ins import has_ended, list_processes, nvml, recording
from harness import BUILD, DATA, MIB, RUNCHART, program, run, summary
from recording import read_line, recorder, so_far, started, wait_until
from terminal import DOWN, END, ESCAPE, HOME, LEFT, terminal

# A name that would clear the screen and set the window's title.
HOSTILE = "\x1b[2J\x1b]0;owned\x07"

HOLDER = """\
import fcntl, sys
lock = open("db.lock", "w")
fcntl.flock(lock, fcntl.LOCK_EX)
table = bytearray(b"x") * (40 << 20)
print("held", flush=True)
def await_operator():
    sys.stdin.readline()
await_operator()
"""

STUCK = """\
exec 3<&0
"$1" mark --phase "migrate$3"
"$2" holder.py <&3 | {
    read -r held
    "./$3" 600 &
    flock db.lock true &
    echo $!
    wait
}
"""


def frame(*args, **options):
    return run("top", "--once", *args, **options).stdout


def frame_with(text, path):
    """Asks again until the recording has come so far."""
    return wait_until(lambda: text in (shown := frame(path, status=None)) and shown)


def row_of(text, pid):
    return next(line for line in text.splitlines() if line.split()[:1] == [str(pid)])


def listed_pids(view):
    return [int(found[1]) for line in view.lines if (found := re.match(r" *(\d+) +\d+% ", line))]


@pytest.fixture(scope="module")
def stuck(tmp_path_factory):
    """A job that is being recorded, in which flock waits for a lock that Python holds."""
    folder = tmp_path_factory.mktemp("stuck")
    (folder / "holder.py").write_text(HOLDER)
    (folder / "job.sh").write_text(STUCK)
    shutil.copy(shutil.which("sleep"), folder / HOSTILE)
    with recorder("--", "sh", "job.sh", RUNCHART, sys.executable, HOSTILE, cwd=folder) as process:
        waiter, path = int(read_line(process.stdout)), folder / "run.runchart"
        frame_with("for the lock on", path)
        tasks = so_far(path)["tasks"]
        holder = next(task["pid"] for task in tasks if task["argv"][1:] == ["holder.py"])
        yield SimpleNamespace(path=path, root=tasks[0]["pid"], holder=holder, waiter=waiter)


@pytest.fixture
def view(stuck):
    with terminal(RUNCHART, "top", stuck.path) as opened:
        opened.wait_for("q quit", "held by")
        yield opened


@pytest.fixture
def build():
    """A made-up build of a minute, which has ended."""
    flags = ["--processes=400", "--jobs=20", "--span=60s"]
    subprocess.run([program("generate_run"), *flags, "build.runchart"], check=True)
    return "build.runchart"


def test_a_frame_says_who_waits_for_what_and_on_whom(stuck):
    text = frame(stuck.path, env={"COLUMNS": "120"})
    assert re.search(r"live, \d", text.splitlines()[0])
    assert re.search(rf"lock, held by \S+ {stuck.holder}$", row_of(text, stuck.waiter))
    assert re.search(
        rf"lock on \S+/db.lock, held by `[^`]+` \({stuck.holder}\)", " ".join(text.split())
    )
    assert 40 <= float(re.search(r"([\d.]+) MiB", row_of(text, stuck.holder))[1]) < 80
    assert re.search(r"^Phase +migrate", text, re.M)
    assert re.search(r"^Time +\d+% ", text, re.M)
    assert max(map(len, text.splitlines())) <= 120


def test_a_frame_has_the_python_line(stuck):
    lines = frame_with("holder.py:7", stuck.path).splitlines()
    below = lines[lines.index(row_of("\n".join(lines), stuck.holder)) + 1]
    assert below.strip() == "holder.py:7 in await_operator: sys.stdin.readline()"


def test_a_frame_has_no_control_characters(stuck):
    text = frame(stuck.path)
    assert r"migrate\x1b[2J" in text
    assert not re.search(r"[\x00-\x09\x0b-\x1f\x7f-\x9f]", text)


def test_without_a_terminal_one_frame_is_printed(stuck):
    assert "held by" in row_of(run("top", stuck.path).stdout, stuck.waiter)


def test_a_pid_is_watched_without_leaving_anything(stuck, tmp_path):
    text = frame("--pid", stuck.root, env={"TMPDIR": str(tmp_path)})
    assert str(stuck.holder) in row_of(text, stuck.waiter).partition("held by")[2]
    assert not has_ended(stuck.root)
    assert os.listdir() == []


def test_a_past_moment_has_the_tasks_of_that_moment(build):
    tasks = summary(build)["tasks"]
    alive = {t["pid"] for t in tasks if t["start_s"] < 30 < t["start_s"] + t["duration_s"]}
    listed = re.findall(r"^ *(\d+) +(?:\d+%|-) ", frame(build, "--to", "30"), re.M)
    assert sorted(map(int, listed)) == sorted(alive)
    assert "ended after 60.0 s" in frame(build)


NESTED = """\
import runchart, threading
def load():
    runchart.phase("load")
    threading.Event().wait()
with runchart.phase("train"), runchart.phase("epoch 2"):
    threading.Thread(target=load, daemon=True).start()
    with runchart.phase("step"):
        pass
    input()
"""


def test_nested_phases_and_those_of_threads_are_shown():
    env = {**os.environ, "PYTHONPATH": str(BUILD / "python")}
    with recorder("--", sys.executable, "-c", NESTED, env=env):
        pattern = r"^Phase +train > epoch 2 \(.*\), load \(.*\)$"
        wait_until(lambda: re.search(pattern, frame("run.runchart", status=None), re.M))


def test_an_import_is_shown_too():
    Path("log").write_text("# ninja log v5\n0\t900\t1\ta.o\t1\n100\t4000\t2\tb.o\t2\n")
    text = frame("log", "--to", "2")
    assert "b.o" in text.partition("TASK")[2].splitlines()[1] and "1 TASK " in text


def test_gpu_use_is_shown_by_process():
    with recording(nvml()) as job:
        list_processes((0, job.pids[1], 5 * MIB, 40))
        text = frame_with("5.00 MiB", "run.runchart")
    assert re.search(r" 40% +5.00 MiB +cat", row_of(text, job.pids[1]))
    assert re.search(r"^GPU +\d+%", text, re.M)


@pytest.mark.parametrize(
    ("args", "cause"),
    [
        ([], "give one thing to watch"),
        (["a", "--pid", "1"], "give one thing to watch"),
        (["missing"], "missing"),
        (["empty"], "empty"),
        (["--pid", "4194311"], "4194311"),
        (["--pid", "many"], "many"),
        (["-o", ".", "--", "true"], ". is not a plain file"),
        (["-o", "missing/run", "--", "true"], "cannot write missing/run:"),
        ([DATA / "profiles" / "stacks.folded"], "has no times"),
    ],
)
def test_what_cannot_be_watched_is_refused(args, cause):
    Path("empty").touch()
    assert cause in run("top", "--once", *args, status=2).stderr


def test_80_by_24_is_enough(view, stuck):
    view.wait_for("Phase migrate", "Waiting", "CPU", "Memory", "holder.py:7")
    assert len(listed_pids(view)) == 5
    assert view.lines[-1].startswith("q quit")
    assert view.screen.title == "" and b"\x1b]" not in view.bytes


def test_the_view_follows_the_recording(view):
    heading = view.lines[0]
    view.wait_until(lambda: view.lines[0] != heading and "live" in view.lines[0])


def test_keys_sort_search_and_fold(view, stuck):
    view.press("m")
    view.wait_until(lambda: listed_pids(view)[:1] == [stuck.holder])
    view.press("/FLOCK db\n")
    view.wait_until(lambda: listed_pids(view) == [stuck.waiter])
    view.press("t")
    view.wait_until(lambda: listed_pids(view)[::2] == [stuck.root, stuck.waiter])
    view.press(ESCAPE)
    view.wait_until(lambda: len(listed_pids(view)) == 5)
    view.press(" ")
    view.wait_until(lambda: listed_pids(view) == [stuck.root] and view.shows("+4 sh"))
    view.press(" " + DOWN + "\n")
    view.wait_for(f"Command {sys.executable} holder.py", "from holder.py:8")
    view.press("?")
    view.wait_for("the job goes on")


def test_keys_step_through_time(build):
    tasks = summary(build)["tasks"]
    first = {t["pid"] for t in tasks if t["start_s"] <= 1 < t["start_s"] + t["duration_s"]}
    with terminal(RUNCHART, "top", build, lines=70) as view:
        view.wait_for("at 59.8 s")
        view.press(LEFT * 2 + "\x1b[D")  # the last as a terminal sends it that ignores keypad mode
        view.wait_for("at 56.8 s")
        view.press(HOME)
        view.wait_for("at 1.00 s", f"{len(first)} PROCESSES")
        assert set(listed_pids(view)) <= first and len(listed_pids(view)) > 10
        view.press(END)
        view.wait_for("at 59.8 s")


def test_rows_out_of_sight_are_counted_and_reached(build):
    with terminal(RUNCHART, "top", build) as view:
        view.wait_until(lambda: view.shows("↓") and not view.shows("↑"))
        view.press("G")
        view.wait_until(lambda: view.shows("↑") and not view.shows("↓"))


def test_the_view_fills_a_resized_window(stuck):
    def is_filled():
        return view.lines[-1].startswith("q q") and len(view.lines[0]) == view.screen.columns

    with terminal(RUNCHART, "top", stuck.path, env={"COLUMNS": "50", "LINES": "10"}) as view:
        for columns, lines in [(132, 40), (12, 3), (60, 12)]:
            view.wait_until(is_filled)
            view.resize(columns, lines)
        view.wait_until(is_filled)


@pytest.mark.parametrize(("no_color", "is_coloured"), [("", True), ("1", False)])
def test_no_color_is_honoured(stuck, no_color, is_coloured):
    with terminal(RUNCHART, "top", stuck.path, env={"NO_COLOR": no_color}) as view:
        view.wait_for("held by")
        assert (
            bool(re.search(rb"\x1b\[([\d;]*;)?[34]\d[;m]", view.bytes.replace(b"\x1b[39;49m", b"")))
            == is_coloured
        )


@pytest.mark.parametrize(("keys", "status"), [("q", 0), ("\x03", -signal.SIGINT)])
def test_quitting_restores_the_terminal(view, keys, status):
    assert not view.is_restored()
    view.press(keys)
    assert view.wait_for_exit() == status
    assert view.is_restored()


@pytest.mark.parametrize("name", ["SIGTERM", "SIGHUP", "SIGQUIT", "SIGABRT"])
def test_a_signal_restores_the_terminal(view, name):
    resource.prlimit(view.process.pid, resource.RLIMIT_CORE, (0, 0))
    view.process.send_signal(signal.Signals[name])
    assert view.wait_for_exit() == -signal.Signals[name]
    assert view.is_restored()


def test_suspending_gives_the_terminal_back(stuck):
    script = '"$0" top "$1"; echo suspended; read -r line; fg'
    with terminal("sh", "-mc", script, RUNCHART, stuck.path) as view:
        view.wait_for("q quit")
        view.press("\x1a")
        view.wait_for("suspended")
        assert view.is_restored()
        view.press("\n")
        view.wait_until(lambda: not view.is_restored())
        view.press("q")
        assert view.wait_for_exit() == 0 and view.is_restored()


def test_an_error_restores_the_terminal(stuck):
    shutil.copy(stuck.path, "copy.runchart")
    with terminal(RUNCHART, "top", "copy.runchart") as view:
        view.wait_for("incomplete after")
        os.truncate("copy.runchart", 20)
        assert view.wait_for_exit() == 2 and view.is_restored()
        assert b"copy.runchart: it has become shorter" in view.bytes


def test_a_file_that_grows_without_a_lock_is_live(stuck):
    """As from another machine, whose lock the file system may not pass on."""
    whole = stuck.path.read_bytes()
    with open("copy.runchart", "wb", buffering=0) as copy:
        copy.write(whole[:-1])
        with terminal(RUNCHART, "top", "copy.runchart") as view:
            view.wait_for("incomplete after")
            copy.write(whole[-1:])
            view.wait_for("live,", "held by")


@pytest.mark.parametrize("kind", ["dumb", "no-such-terminal"])
def test_a_terminal_that_cannot_draw_is_refused_before_the_command_runs(kind):
    with terminal(RUNCHART, "top", "--", "touch", "ran", env={"TERM": kind}) as view:
        assert view.wait_for_exit() == 2 and view.shows(f"TERM={kind}")
    assert os.listdir() == []


@pytest.fixture
def gate():
    """A FIFO that a command waits at. It is opened in the end, also if the test fails."""
    os.mkfifo("gate")
    with open("gate", "r+b", buffering=0) as held:
        yield held


GATED = [
    "-o",
    "run.runchart",
    "--",
    "sh",
    "-c",
    "echo before; read -r line < gate; echo after; exit 3",
]


@pytest.mark.parametrize("leave", ["q", "\x03", "hang up", "kill"])
def test_leaving_never_ends_the_job(gate, leave):
    with terminal(RUNCHART, "top", *GATED) as view:
        view.wait_for("Output before")
        {"hang up": view.hang_up, "kill": view.process.kill}.get(leave, lambda: view.press(leave))()
        view.process.wait(30)
    gate.write(b"\n")
    assert wait_until(lambda: (result := so_far())["complete"] and result)["exit_code"] == 3
    assert Path("run.runchart.log").read_text() == "before\nafter\n"


def test_a_command_that_ends_leaves_its_output_summary_and_status(gate):
    with terminal(RUNCHART, "top", *GATED) as view:
        view.wait_for("Output before")
        gate.write(b"\n")
        assert view.wait_for_exit() == 3 and view.is_restored()
    assert re.search(rb"before\r\nafter\r\n.*runchart report", view.bytes, re.S)
    assert sorted(os.listdir()) == ["gate", "run.runchart"]


def test_a_command_keeps_the_streams_that_were_redirected():
    Path("in").write_text("b\na\n")
    with (
        open("in") as source,
        open("out", "w") as target,
        terminal(RUNCHART, "top", "--", "sort", stdin=source, stdout=target) as view,
    ):
        assert view.wait_for_exit() == 0
    assert Path("out").read_text() == "a\nb\n"


def test_one_frame_of_a_command_does_not_wait_for_it(gate):
    done = run("top", "--once", *GATED)
    assert "PROCESS" in done.stdout and "the command goes on" in done.stderr
    gate.write(b"\n")
    wait_until(lambda: so_far()["complete"])


def test_a_command_that_cannot_run_gives_the_shells_status():
    assert "no-such-program" in run("top", "--once", "--", "no-such-program", status=127).stderr
    assert os.listdir() == []


def test_a_killed_recorder_is_told_from_a_live_one():
    with started(RUNCHART, "record", "-o", "run.runchart", "--", "cat") as process:
        wait_until(so_far)
        process.kill()
        process.wait()
        assert "incomplete after" in frame_with("incomplete", "run.runchart").splitlines()[0]


def test_memory_before_the_first_sample_is_not_zero():
    run("record", "-q", "-i", "10s", "-o", "run.runchart", "true")
    assert not re.search(r"^Memory +0 B", frame("run.runchart"), re.M)
