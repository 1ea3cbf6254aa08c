"""The page of `cargo build --timings`."""

import shutil
import subprocess
from pathlib import Path

import pytest
from harness import DATA, run, summary

PAGE = (DATA / "builds" / "cargo-timing.html").read_text()
CHAIN = ["dep v1.0.0 build script", "dep v1.0.0 build script (run)", "dep v1.0.0", "app v0.1.0"]


def path_of(result):
    tasks = {task["id"]: task["name"] for task in result["tasks"]}
    names = [tasks[step["task_id"]] for step in result["critical_path"] if step["task_id"] in tasks]
    return list(dict.fromkeys(names))


@pytest.mark.parametrize("spelling", ["unblocked", "unlocked"])
def test_units_are_tasks_and_their_edges_give_the_path(spelling):
    result = summary("-", input=PAGE.replace("unblocked", spelling))
    assert (result["format"], result["duration_s"]) == ("cargo-timings", 4)
    assert (result["task_count"], result["warnings"]) == (5, [])
    assert (result["host"]["cpus"], result["host"]["cpu_busy_pct"]) == (2, 75)
    assert path_of(result) == CHAIN


@pytest.mark.parametrize("duration", ["-1", "1e9", "null"])
def test_a_unit_of_impossible_length_is_left_out(duration):
    result = summary("-", input=PAGE.replace("1.49", duration))
    assert (result["duration_s"], result["task_count"]) == (4, 4)
    assert "Left out 1" in result["warnings"][0]


def test_a_cut_page_gives_its_whole_units():
    result = summary("-", input=PAGE[: PAGE.index("run-custom-build")])
    assert (result["complete"], result["task_count"]) == (False, 2)
    assert "cut off" in run("summary", "-", input=PAGE[:150], status=2).stderr


@pytest.mark.skipif(not shutil.which("cargo"), reason="cargo is not installed")
def test_real_cargo():
    for name, version, needs in ("app", "0.1.0", 'dep = {path = "../dep"}'), ("dep", "1.0.0", ""):
        Path(name, "src").mkdir(parents=True)
        Path(name, "src", "lib.rs").write_text("pub fn f() {}")
        manifest = f'[package]\nname = "{name}"\nversion = "{version}"\n[dependencies]\n{needs}\n'
        Path(name, "Cargo.toml").write_text(manifest)
    Path("dep/build.rs").write_text("fn main() {}")
    subprocess.run(["cargo", "build", "-q", "--offline", "--timings"], cwd="app", check=True)
    result = summary("app/target/cargo-timings/cargo-timing.html")
    assert {task["name"] for task in result["tasks"]} == set(CHAIN)
    assert path_of(result)[0] == CHAIN[0]
