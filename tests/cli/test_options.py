"""How a command line is split into options and operands."""

from pathlib import Path

import pytest
from harness import run


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("summary --js x", "unknown option --js"),
        ("summary --fro", "unknown option --fro"),
        ("summary --max=1 x", "unknown option --max\n"),
        ("merge -qz", "unknown option -z"),
        ("summary --json=1 x", "--json takes no value"),
        ("merge x -qo", "--output needs a value: FILE"),
        ("summary x --from --json", "not '--json'"),
        ("summary -- --json", "--json: cannot open it"),
        ("merge -qofile -5", "-5: cannot open it"),
    ],
)
def test_a_mistake_is_named(words, message):
    assert message in run(*words.split(), status=2).stderr


def test_options_may_follow_operands_whatever_the_environment_says():
    Path("stacks").write_text("main;work 3\n")
    assert run("summary", "stacks", "--json", env={"POSIXLY_CORRECT": "1"}).stdout[0] == "{"


def test_a_recorded_command_keeps_its_options():
    assert run("record", "-qorun", "printf", "%s.", "-h", "--", "--x").stdout == "-h.--.--x."
