"""Holds our own declarations of NVML against NVIDIA's header and link-time stub.

NVML_PREFIX names an installation of conda-forge's cuda-nvml-dev, or a CUDA toolkit.
"""

import os
import re
import subprocess
from pathlib import Path

import pytest
from harness import ROOT, run

pytestmark = pytest.mark.once

OURS = (ROOT / "src/record/gpu/nvidia/nvml_api.h").read_text()
LISTS = [
    f"nvmlDeviceGet{kind}RunningProcesses{suffix}"
    for kind in ("Compute", "Graphics", "MPSCompute")
    for suffix in ("", "_v2", "_v3")
]
# Our struct, theirs, and our members with their names for them.
STRUCTS = {
    "nv_utilization": ("nvmlUtilization_t", "gpu:gpu memory:memory"),
    "nv_memory": ("nvmlMemory_t", "total:total free:free used:used"),
    "nv_memory_v2": (
        "nvmlMemory_v2_t",
        "version:version total:total reserved:reserved free:free used:used",
    ),
    "nv_pci": ("nvmlPciInfo_t", "legacy_bus_id:busIdLegacy bus_id:busId"),
    "nv_temperature": (
        "nvmlTemperature_v1_t",
        "version:version sensor:sensorType celsius:temperature",
    ),
    "nv_process": ("nvmlProcessInfo_v1_t", "pid:pid memory:usedGpuMemory"),
    "nv_process_sample": (
        "nvmlProcessUtilizationSample_t",
        "pid:pid time_us:timeStamp sm:smUtil memory:memUtil encoder:encUtil decoder:decUtil",
    ),
}


def find(name):
    prefix = Path(os.environ.get("NVML_PREFIX", "/usr/local/cuda"))
    found = next(prefix.glob(f"targets/*/{name}"), None)
    return found or pytest.skip("no nvml.h: set NVML_PREFIX to an installation of cuda-nvml-dev")


def functions():
    return re.findall(r"^ +X\(\w+, (\w+), \((.*)\)\)", OURS, re.MULTILINE)


def equalities():
    assert set(re.findall(r"^struct (\w+) \{", OURS, re.MULTILINE)) - set(STRUCTS) == {
        "nv_process_list",
        "nv_api",
        "nv_text",
    }
    for ours, (theirs, members) in STRUCTS.items():
        yield f"sizeof(struct {ours})", f"sizeof({theirs})"
        for mine, other in (pair.split(":") for pair in members.split()):
            yield f"offsetof(struct {ours}, {mine})", f"offsetof({theirs}, {other})"
            yield f"sizeof(((struct {ours} *)0)->{mine})", f"sizeof((({theirs} *)0)->{other})"
    for name in re.findall(r"^ +NV_((?!STRIDE)\w+) = ", OURS, re.MULTILINE):
        yield f"NV_{name}", f"NVML_{name}"
    yield "NV_STRIDE_V1", "sizeof(nvmlProcessInfo_v1_t)"
    yield "NV_STRIDE_V2", "sizeof(nvmlProcessInfo_v2_t)"
    yield "NV_STRIDE_V2", "sizeof(nvmlProcessInfo_t)"
    yield "offsetof(struct nv_process, memory)", "offsetof(nvmlProcessInfo_t, usedGpuMemory)"
    yield "NV_VERSION_WORD(struct nv_memory_v2, 2)", "nvmlMemory_v2"
    yield "NV_VERSION_WORD(struct nv_temperature, 1)", "nvmlTemperature_v1"


def call_with_our_types(symbol, parameters):
    parameters = re.sub(r"struct (\w+)", lambda match: STRUCTS[match[1]][0], parameters)
    types = [] if parameters == "void" else parameters.split(", ")
    arguments = ", ".join(f"({name.replace('nv_handle', 'nvmlDevice_t')})0" for name in types)
    return f"(void){symbol}({arguments});"


def test_layouts_constants_and_prototypes_match_the_header():
    lines = ["#define NVML_NO_UNVERSIONED_FUNC_DEFS", "#include <stddef.h>", "#include <nvml.h>"]
    lines += ['#include "record/gpu/nvidia/nvml_api.h"']
    lines += [f'_Static_assert((long)({a}) == (long)({b}), "{b}");' for a, b in equalities()]
    lines += ["void calls(void) {", *(call_with_our_types(*row) for row in functions()), "}"]
    assert len(functions()) > 20
    Path("check.c").write_text("\n".join(lines) + "\n")
    flags = ["-fsyntax-only", "-Wall", "-Werror", "-Wno-deprecated-declarations"]
    folders = ["-I", ROOT / "src", "-I", find("include/nvml.h").parent]
    subprocess.run(["cc", *flags, *folders, "check.c"], check=True)


def test_every_symbol_is_exported():
    listing = subprocess.check_output(["nm", "-D", find("lib/stubs/libnvidia-ml.so")], text=True)
    probes = re.findall(r'"(nvml\w+)"', (ROOT / "src/record/gpu/nvidia/nvml_api.c").read_text())
    wanted = {symbol for symbol, _ in functions()} | set(LISTS) | set(probes)
    assert wanted - set(listing.split()) == set()


def test_the_stubs_banner_reaches_nobody():
    Path("libnvidia-ml.so.1").symlink_to(find("lib/stubs/libnvidia-ml.so"))
    env = {"LD_LIBRARY_PATH": str(Path.cwd()), "RUNCHART_GPU_ROOT": str(Path.cwd())}
    done = run("gpu-log", "log.csv", env=env, status=2)
    assert done.stdout == "" and done.stderr.count("\n") == 1 and "not loaded" in done.stderr
    done = run("record", "-q", "-o", "run.runchart", "--", "sleep", "0.1", env=env)
    assert (done.stdout, done.stderr) == ("", "")
