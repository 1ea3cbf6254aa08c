import json
import os
import re
import sys
import time
from pathlib import Path

from gpu_stand_ins import has_ended, no_nvidia, nvml, rows, write_files
from harness import MIB, ROOT, record, run

TORCH = """
from types import SimpleNamespace as N
print("an import that talks")
__version__ = "2.9.1+cu128"
version = N(cuda="12.8", hip=None)
backends = N(cudnn=N(version=lambda: 91002))
cuda = N(is_available=lambda: True, get_allocator_backend=lambda: "native")
"""


def survey(*flags, env=None):
    return json.loads(run("env", "--json", "--python", sys.executable, *flags, env=env).stdout)


def with_torch(source):
    write_files(Path("site"), {"torch.py": source})
    return {**no_nvidia(), "PYTHONPATH": str(Path("site").absolute())}


def test_it_describes_the_machine_and_its_gpus():
    result = survey(env={**with_torch(""), **nvml("count 3", "1.handle E4", "2.mig 1")})
    assert os.uname().release in result["kernel"] and result["cpus"] == os.cpu_count()
    assert result["memory_bytes"] == os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE")
    assert 0 < result["cpu_limit"] <= len(os.sched_getaffinity(0))
    first, closed, divided, instance = result["gpus"]
    assert (first["driver"], first["memory_bytes"]) == ("590.48.01", 81559 * MIB)
    assert (closed["index"], closed["name"]) == (1, None) and "permission" in closed["problem"]
    assert (divided["mig_instance"], instance["index"], instance["mig_instance"]) == (None, 2, 0)


def test_each_capture_method_is_available_or_says_why_not():
    tiers = survey(env=with_torch(""))["capture"]
    assert tiers[-1] == {"name": "poll", "available": True, "reason": None}
    for tier in tiers:
        done = run("record", "--capture", tier["name"], "-q", "--", "true", status=None)
        assert tier["available"] == (done.returncode == 0) == (not tier["reason"])


def test_pytorch_is_asked_in_a_child():
    Path("torch.py").write_text("raise SystemExit('not this one')")
    env = {**with_torch(TORCH), "PYTORCH_ALLOC_CONF": "b", "PYTORCH_CUDA_ALLOC_CONF": "a:\x1b1"}
    result = survey(env=env)
    assert result["python"] == {
        "executable": sys.executable,
        "python_version": sys.version.split()[0],
        "torch_version": "2.9.1+cu128",
        "torch_error": None,
        "cuda_version": "12.8",
        "hip_version": None,
        "cudnn_version": "91002",
        "cuda_available": True,
        "allocator_backend": "native",
        "alloc_conf": "a:\x1b1",
        "problem": None,
    }
    assert result["settings"]["PYTORCH_ALLOC_CONF"] == "b" and result["gpus"] == []
    text = run("env", "--python", sys.executable, env=env).stdout
    assert re.search(r"cuDNN +91002\n", text) and r"a:\x1b1" in text and "not loaded" in text


def test_a_broken_torch_is_named():
    python = survey(env=with_torch("raise OSError('no libcudnn')"))["python"]
    assert (python["torch_version"], python["torch_error"]) == (None, "OSError: no libcudnn")


def test_a_hung_import_and_a_hung_driver_cost_only_their_own_answers():
    env = with_torch("import os, time\nos.mkdir(f'pid-{os.getpid()}')\ntime.sleep(100)")
    started = time.monotonic()
    result = survey("--timeout", "0.8", env={**env, **nvml("init S100")})
    assert time.monotonic() - started < 50 and result["kernel"]
    assert "no answer" in result["python"]["problem"] and "not answer" in result["gpu_problem"]
    assert all(has_ended(marker.name[len("pid-") :]) for marker in Path().glob("pid-*"))


def test_only_a_python_that_was_named_has_to_exist():
    assert "./absent" in run("env", "--python", "./absent", status=2).stderr
    assert "neither python3 nor python" in run("env", env={"PATH": "/absent"}).stdout


def test_a_recording_has_the_cheap_part_and_no_other_variables():
    record("true", env={"OMP_NUM_THREADS": "3", "HF_TOKEN": "hunter2"})
    facts = dict(rows("SELECT name, value FROM facts"))
    assert facts["env.OMP_NUM_THREADS"] == "3" and "hunter2" not in facts.values()
    assert os.uname().release in facts["kernel"] and facts["os"]


def test_the_documented_settings_are_those_that_are_stored():
    source = (ROOT / "src/record/environment/environment.c").read_text()
    listed = re.findall(r'"([A-Z][A-Z0-9_]+)"', source.split("NULL,\n}")[0])
    page = (ROOT / "docs/environment.md").read_text().split("## Settings")[1]
    assert {*listed, "MAKEFLAGS"} == set(re.findall(r"`([A-Z]\w+)`", page))
