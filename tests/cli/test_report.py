"""The report command: its formats, its refusals and --open. tests/page drives the page itself."""

import os
import resource
import signal
import subprocess
import time
from pathlib import Path

import pytest
from harness import program, run

MAGIC = {"html": b"<!doctype html>", "svg": b"<?xml", "png": b"\x89PNG", "pdf": b"%PDF"}


def make(case, name="run"):
    done = subprocess.run([program("page_fixture"), case], capture_output=True, check=True)
    Path(name).write_bytes(done.stdout)


@pytest.fixture(autouse=True)
def recording(scratch_folder):
    make("build")


@pytest.mark.parametrize("kind", MAGIC)
def test_the_format_comes_from_the_name_or_a_flag(kind):
    assert f"wrote a.{kind.upper()}" in run("report", "run", "-o", f"a.{kind.upper()}").stderr
    assert Path(f"a.{kind.upper()}").read_bytes().startswith(MAGIC[kind])
    assert run("report", "run", "-o", "-", "-f", kind, text=False).stdout.startswith(MAGIC[kind])
    run("report", "run", "-o", "plain", "--format", kind)
    assert Path("plain").read_bytes().startswith(MAGIC[kind])


@pytest.mark.parametrize(
    ("args", "message"),
    [
        (["run"], "-o run.html"),
        (["-o", "a.html"], "input"),
        (["run", "-o", "a.gif"], "a.gif: end it in .html"),
        (["run", "-o", "a.png", "-f", "svg"], "a.png is not a name for a file in svg format"),
        (["run", "-o", "-", "--open"], "--open needs a file"),
        (["run", "-o", "missing/a.html"], "missing/a.html"),
        (["absent", "-o", "a.html"], "absent"),
        (["run", "-o", "./run", "-f", "html"], "also an input"),
    ],
)
def test_refusals_name_the_cause_and_write_nothing(args, message):
    before = Path("run").read_bytes()
    assert message.lower() in run("report", *args, status=2).stderr.lower()
    assert os.listdir() == ["run"]
    assert Path("run").read_bytes() == before


def test_a_failed_write_leaves_the_old_page():
    def limit_files():
        signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
        resource.setrlimit(resource.RLIMIT_FSIZE, (20000, 20000))

    Path("a.html").write_text("old")
    assert "a.html" in run("report", "run", "-o", "a.html", status=2, preexec_fn=limit_files).stderr
    assert Path("a.html").read_text() == "old"
    assert sorted(os.listdir()) == ["a.html", "run"]


def test_a_page_is_valid_text_and_the_same_each_time():
    make("hostile")
    page = run("report", "run", "-o", "-", text=False).stdout
    assert "<img" not in page.decode()
    assert b"\x1b" not in page
    assert run("report", "run", "-o", "-", text=False).stdout == page


def test_picture_options_on_a_page_give_a_warning():
    assert "only apply to pictures" in run("report", "run", "-o", "a.html", "-s", "2").stderr


def test_open_passes_the_whole_path_as_one_argument():
    browser = Path("browser").resolve()
    browser.write_text('#!/bin/sh\nprintf "%s|" "$@" > part && mv part opened\n')
    browser.chmod(0o755)
    name = "-a $(b); c.html"
    run("report", "run", f"--output={name}", "--open", env={"BROWSER": str(browser)})
    deadline = time.monotonic() + 60
    while not Path("opened").exists() and time.monotonic() < deadline:
        time.sleep(0.01)
    assert Path("opened").read_text() == f"{Path(name).resolve()}|"


def test_without_a_browser_the_page_is_still_written():
    done = run("report", "run", "-o", "a.html", "--open", env={"BROWSER": "", "PATH": os.getcwd()})
    assert "cannot open a.html" in done.stderr
    assert Path("a.html").exists()
