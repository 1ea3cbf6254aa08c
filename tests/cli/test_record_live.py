"""The status line of `record --live`, in a real pseudo-terminal."""

import re
import subprocess

from harness import RUNCHART, run, summary
from terminal import terminal


def live(script, **options):
    command = ["record", "-q", "--live", "-o", "run.runchart", "--", "sh", "-c", script, RUNCHART]
    return terminal(RUNCHART, *command, **options)


def has_line(view, pattern=r"(runchart \| )?[\d.]+ m?s \| "):
    return re.match(pattern, view.lines[-1])


def scrolls_whole(view):
    return view.screen.margins in (None, (0, view.screen.lines - 1))


def test_the_line_stays_below_the_output_and_goes_in_the_end():
    script = """
        "$0" mark --phase "a$(printf '\\033[2J')"
        read -r x; seq 40; printf "more? "; read -r x; echo done
    """
    with live(script) as view:
        view.wait_until(lambda: has_line(view, r".* cores \| .*iB \| a\\x1b\[2J"))
        view.press("\n")
        view.wait_for("more?")
        shown = view.lines[-1]
        view.wait_until(lambda: view.lines[-1] != shown and has_line(view))
        assert view.lines[:-1] == [*map(str, range(19, 41)), "more?"]
        view.press("no\n")
        assert view.wait_for_exit() == 0
        assert view.lines[-5:] == ["40", "more? no", "done", "", ""]
        assert scrolls_whole(view) and view.is_restored()
    assert {task["name"] for task in summary("run.runchart")["tasks"]} == {"sh", "runchart", "seq"}


def test_the_line_names_what_holds_the_run_up():
    with live("flock db flock db true", stdout=subprocess.PIPE) as view:
        view.wait_until(lambda: has_line(view, r".*flock waits .*: lock, held by flock \d+$"))


def test_the_line_follows_a_resized_window_and_outlasts_no_recorder():
    with live("read -r x") as view:
        view.wait_until(lambda: has_line(view))
        view.resize(40, 30)
        view.wait_until(lambda: has_line(view) and view.screen.margins == (0, 28))
        assert sum(map(bool, view.lines)) == 1
        view.process.kill()
        view.wait_until(lambda: not any(view.lines) and scrolls_whole(view))


def test_the_line_gives_way_to_a_program_that_takes_the_whole_screen():
    with live("read -r x; stty -icanon; read -r x") as view:
        view.wait_until(lambda: has_line(view))
        view.press("\n")
        view.wait_until(lambda: not has_line(view) and scrolls_whole(view))


def test_without_a_terminal_nothing_is_added():
    done = run(
        "record", "-q", "--live", "--", "sh", "-c", "echo out; echo err >&2; exit 4", status=4
    )
    assert (done.stdout, done.stderr) == ("out\n", "err\n")
