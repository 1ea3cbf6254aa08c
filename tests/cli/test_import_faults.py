"""Small inputs of the kinds that readers get wrong. Each case says what is right, and why."""

import json

import pytest
from harness import DATA, run, summary

FAULTS = DATA / "faults"
CASES = json.loads((FAULTS / "cases.json").read_text())


def look_up(value, key):
    """A dot steps into an object or a list, and # is a list's length."""
    for step in key.split("."):
        value = len(value) if step == "#" else value[int(step) if step.isdigit() else step]
    return value


@pytest.mark.parametrize("case", CASES, ids=[case["input"] for case in CASES])
def test_known_fault(case):
    args = [FAULTS / case["input"], *case.get("args", [])]
    if "error" in case:
        assert case["error"] in run("summary", *args, status=2).stderr, case["why"]
        return
    result = summary(*args)
    for key, wanted in case["expect"].items():
        got = look_up(result, key)
        if not isinstance(wanted, dict):
            assert got == wanted, case["why"]
        elif "at_least" in wanted:
            assert got >= wanted["at_least"], case["why"]
        else:
            assert got == pytest.approx(wanted["near"], abs=wanted["within"]), case["why"]
