"""Display and the cell magic, in a real Jupyter kernel."""

import html
import os
import re

import pytest
from harness import BUILD, summary

manager = pytest.importorskip("jupyter_client.manager", reason="jupyter_client is not installed")


@pytest.fixture
def execute():
    """Runs a cell, and returns its status and what it displayed."""
    here = os.getcwd()
    env = {**os.environ, "PYTHONPATH": str(BUILD / "python"), "IPYTHONDIR": here}
    kernel = manager.KernelManager(
        transport="ipc", ip=f"{here}/k", connection_file=f"{here}/k.json"
    )
    kernel.start_kernel(env=env)
    client = kernel.client()
    client.start_channels()

    def run_cell(code):
        messages = []
        reply = client.execute_interactive(code, output_hook=messages.append, timeout=120)
        shown = [message["content"]["data"] for message in messages if "data" in message["content"]]
        return reply["content"].get("ename", "ok"), shown

    try:
        client.wait_for_ready(120)
        yield run_cell
    finally:
        client.stop_channels()
        kernel.shutdown_kernel(now=True)


def assert_shows_run(shown, text):
    (page,) = re.findall(r'^<iframe [^>]*srcdoc="([^"<>]*)"></iframe>$', shown["text/html"])
    assert html.unescape(page).lower().startswith("<!doctype html>")
    assert text in shown["text/plain"]


@pytest.mark.once
def test_a_cell_a_tracker_and_a_loaded_run_are_shown(execute):
    assert execute("import runchart, time") == ("ok", [])
    cell = "with runchart.phase('fit'):\n    time.sleep(0.1)\nanswer = 6\nanswer * 7"
    status, (run, value) = execute(f"%%runchart -o cell.runchart tracker\n{cell}")
    assert (status, value["text/plain"]) == ("ok", "42")
    assert_shows_run(run, "fit")
    assert [phase["name"] for phase in summary("cell.runchart")["phases"]] == ["fit"]
    assert execute("answer, tracker.is_running")[1] == [{"text/plain": "(6, False)"}]

    for expression in ("tracker", "runchart.load('cell.runchart')"):
        assert_shows_run(execute(expression)[1][0], "fit")
    assert list(execute("runchart.ResourceTracker()")[1][0]) == ["text/plain"]

    status, (run,) = execute("%%runchart\n1 / 0")
    assert status == "ZeroDivisionError"
    assert_shows_run(run, "Wall")
    assert execute("%%runchart --no-such-option\npass")[0] == "UsageError"
