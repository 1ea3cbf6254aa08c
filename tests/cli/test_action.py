"""action.yml, whose step is run as a runner would, in clones like those of a pull request."""

import json
import os
import re
import shutil
import subprocess
from pathlib import Path

import pytest
import yaml
from harness import ROOT, RUNCHART, summary

pytestmark = pytest.mark.once

ACTION = yaml.safe_load((ROOT / "action.yml").read_text())
STEP = ACTION["runs"]["steps"][0]


def git(*args, cwd="origin"):
    command = ["git", "-c", "user.name=Test", "-c", "user.email=test@example.com", *args]
    return subprocess.check_output(command, cwd=cwd, text=True).strip()


def commit(script, name="job.sh"):
    Path("origin", name).write_text(script)
    git("add", name)
    git("commit", "-qm", "Change")
    return git("rev-parse", "HEAD")


def pull_request(base_script, new_script):
    """Checks out its merge at depth 1, and returns the base, which has moved on meanwhile."""
    git("init", "-q", "-b", "main", "origin", cwd=".")
    commit(base_script)
    git("checkout", "-qb", "topic")
    commit(new_script + "\n# changed")
    git("checkout", "-q", "main")
    base = commit("", "other")
    git("checkout", "-qb", "merge")
    git("merge", "-q", "--no-ff", "-m", "Merge", "topic")
    git("clone", "-q", "--depth=1", Path("origin").absolute().as_uri(), "workspace", cwd=".")
    return base


def act(inputs, status, **variables):
    """Returns the job's page, and the folder that would be uploaded."""
    values = {name: about.get("default", "") for name, about in ACTION["inputs"].items()}
    values |= {"program": RUNCHART, **inputs}
    workspace, page, output = (Path(name).absolute() for name in ("workspace", "page", "output"))
    workspace.mkdir(exist_ok=True)
    page.write_text("")
    output.write_text("")
    env = {
        name: values[re.fullmatch(r"\$\{\{ inputs\.(\S+) }}", expression)[1]]
        for name, expression in STEP["env"].items()
    }
    env |= {
        "GITHUB_ACTION_PATH": str(ROOT),
        "GITHUB_EVENT_NAME": "pull_request",
        "GITHUB_SHA": git("rev-parse", "HEAD") if Path("origin").exists() else "",
        "GITHUB_STEP_SUMMARY": str(page),
        "GITHUB_OUTPUT": str(output),
        "RUNNER_TEMP": os.getcwd(),
    }
    done = subprocess.run(
        ["bash", "--noprofile", "--norc", "-eo", "pipefail", "-c", STEP["run"]],
        cwd=workspace,
        env=os.environ | env | variables,
        capture_output=True,
        text=True,
    )
    assert done.returncode == status, done.stdout + done.stderr
    return page.read_text(), Path(output.read_text().strip().removeprefix("folder="))


@pytest.mark.parametrize("status", [0, 7])
def test_a_step_is_recorded_and_keeps_its_status(status):
    page, folder = act({"run": f'echo "it\'s" > made\nsleep 0.1\nexit {status}'}, status)
    assert Path("workspace/made").read_text() == "it's\n"
    assert f"exit {status}" in page
    assert json.loads((folder / "summary.json").read_text())["exit_code"] == status
    assert (folder / "report.html").read_text().lower().startswith("<!doctype html>")


@pytest.mark.parametrize(("script", "status"), [("sleep 0.01", 0), ("sleep 1.5", 1)])
def test_the_gate_compares_with_the_first_parent(script, status):
    base = pull_request("sleep 0.01", script)
    inputs = {"run": "sh job.sh", "setup": "echo >> set-up", "fail-if": "wall>1s\n\nmemory>1GiB\n"}
    runs = 2 - status
    page, folder = act({**inputs, "runs": str(runs)}, status)
    assert f"comparison: {'failed' if status else 'passed'}" in page
    assert [summary(path)["commit"] for path in folder.glob("base/*")] == [base] * runs
    assert summary(folder / "new/1.runchart")["commit"] == git("rev-parse", "HEAD")
    assert Path("workspace/set-up").read_text() == "\n" * runs
    assert len(git("worktree", "list", cwd="workspace").splitlines()) == 1


def test_a_gate_that_cannot_be_judged_does_not_pass():
    pull_request("exit 3", "true")
    inputs = {"run": "sh job.sh", "fail-if": "cpu>10%", "runs": "1"}
    assert "failed on the base commit" in act(inputs, 2)[0]
    assert "not the pull request's merge" in act(inputs, 2, GITHUB_SHA="0" * 40)[0]
    assert "could not be judged" in act({**inputs, "run": "true", "fail-if": "speed>1"}, 2)[0]
    assert "comparison: passed" in act({**inputs, "fail-if": "wall>9s", "base": "topic"}, 0)[0]


def test_inputs_stay_text():
    pull_request("true", "true")
    assert all("${{" not in step.get("run", "") for step in ACTION["runs"]["steps"])
    odd = f'x[$(touch {Path("ran").absolute()})]"; `touch {Path("ran").absolute()}`'
    for name in ("working-directory", "fail-if", "runs", "base", "program"):
        act({"run": "true", "fail-if": "wall>9s", "runs": "1", name: odd}, 2)
    assert not Path("ran").exists()


@pytest.mark.skipif(not shutil.which("actionlint"), reason="actionlint is not installed")
def test_actionlint_accepts_the_action_and_the_manuals_example():
    git("init", "-q", cwd=".")
    workflows, action = Path(".github/workflows"), Path("tools/runchart")
    workflows.mkdir(parents=True)
    action.mkdir(parents=True)
    shutil.copy(ROOT / "action.yml", action)
    example = re.search(r"```yaml\n(.*?)```", (ROOT / "docs/action.md").read_text(), re.DOTALL)[1]
    (workflows / "example.yml").write_text(example)
    # actionlint reads steps only in a workflow.
    inputs = {name: {"type": "string"} for name in ACTION["inputs"]}
    job = {"runs-on": "ubuntu-latest", "steps": ACTION["runs"]["steps"]}
    steps = {"on": {"workflow_call": {"inputs": inputs}}, "jobs": {"action": job}}
    (workflows / "steps.yml").write_text(yaml.safe_dump(steps))
    done = subprocess.run(["actionlint"], capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
