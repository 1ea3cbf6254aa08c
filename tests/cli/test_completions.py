"""The completions, in the real shells, and the manual page."""

import os
import re
import select
import shutil
import subprocess
from pathlib import Path

import pytest
from harness import run


def needs(program):
    return pytest.mark.skipif(not shutil.which(program), reason=f"{program} is not installed")


def output_of(*command):
    done = subprocess.run(command, capture_output=True, text=True, check=True, timeout=60)
    assert done.stderr == ""
    return done.stdout


def bash(line):
    words = " ".join(f"'{word}'" for word in line.split(" "))
    script = f"""source ./script; COMP_WORDS=({words}); COMP_CWORD={line.count(" ")}
                 _runchart; echo "${{COMPREPLY[@]}}" """
    return output_of("bash", "--norc", "-c", script)


def fish(line):
    return output_of("fish", "--no-config", "-c", f"source ./script; complete -C '{line}'")


def zsh(line):
    """Types the line and a tab into an interactive zsh, and returns what it shows."""
    setup = "autoload compinit; compinit -C -d ../zcompdump; source ./script; PS1='ready> '"
    Path(".zshrc").write_text(setup)
    ours, theirs = os.openpty()
    environment = {"PATH": os.environ["PATH"], "ZDOTDIR": os.getcwd(), "TERM": "dumb"}
    terminal = {"stdin": theirs, "stdout": theirs, "stderr": theirs}
    shell = subprocess.Popen(
        ["zsh", "-d", "-i"], env=environment, start_new_session=True, **terminal
    )

    def read_until(end):
        seen = b""
        while end not in seen:
            assert select.select([ours], [], [], 60)[0], seen
            seen += os.read(ours, 4096)
        return seen.decode()

    try:
        read_until(b"ready> ")
        os.write(ours, f"{line}\t\x15echo $((6*7))done\n".encode())
        return read_until(b"42done")
    finally:
        shell.kill()
        shell.wait()
        os.close(ours)
        os.close(theirs)


@pytest.mark.once
@pytest.mark.parametrize(
    "shell", [pytest.param(shell, marks=needs(shell.__name__)) for shell in (bash, zsh, fish)]
)
@pytest.mark.parametrize(
    ("line", "expected"),
    [
        ("runchart mer", "merge"),
        ("runchart compare --fail-", "--fail-if"),
        ("runchart record --capture pt", "ptrace"),
        ("runchart -- sha256s", "sha256sum"),
    ],
)
def test_a_shell_completes(shell, line, expected):
    Path("script").write_text(run("completions", shell.__name__).stdout)
    assert expected in shell(line)


@needs("mandoc")
def test_the_manual_page_is_valid_and_has_every_option():
    Path("runchart.1").write_text(run("completions", "man").stdout)
    assert output_of("mandoc", "-T", "lint", "-W", "error", "runchart.1") == ""
    page = re.sub(".\b", "", output_of("mandoc", "-T", "ascii", "runchart.1"))
    commands = re.findall(r"^  ([a-z-]+) ", run("--help").stdout.split("examples")[0], re.M)
    assert "compare" in commands
    for command in commands:
        assert f"runchart {command}" in page
        for option in re.findall(r"^ +(?:-\w, )?(--[\w-]+)", run(command, "--help").stdout, re.M):
            assert option in page or option == "--help"
