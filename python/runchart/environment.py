"""The versions and settings that a benchmark's reader needs."""

from __future__ import annotations

import contextlib
import importlib.util
import json
import os
import shutil
import subprocess
import sys
import time
from collections.abc import Iterator
from typing import Any

# In the order in which the allocator looks at them.
_ALLOCATOR_VARIABLES = ("PYTORCH_CUDA_ALLOC_CONF", "PYTORCH_HIP_ALLOC_CONF", "PYTORCH_ALLOC_CONF")
_NVML_CHECK = "PYTORCH_NVML_BASED_CUDA_CHECK"
_SMI_LIMIT_S = 5
_IMPORT_LIMIT_S = 60
_TAG = "\0runchart:"
_CHILD = f"""
import json, sys
sys.path[:] = sys.argv[1:]
import torch
from {__name__} import _describe
print({_TAG!r} + json.dumps(_describe(torch)), flush=True)
"""


def _without_torch(reason: str) -> dict[str, Any]:
    return {
        "torch_version": reason,
        "cuda_available": False,
        "cuda_version": "N/A",
        "cudnn_version": "N/A",
    }


@contextlib.contextmanager
def _checking_through_nvml() -> Iterator[None]:
    """Otherwise is_available() starts the CUDA driver, which forked workers then cannot use."""
    unset = _NVML_CHECK not in os.environ
    if unset:
        os.environ[_NVML_CHECK] = "1"
    try:
        yield
    finally:
        if unset:
            os.environ.pop(_NVML_CHECK, None)


def _describe(torch: Any) -> dict[str, Any]:
    info = _without_torch(str(getattr(torch, "__version__", "N/A")))
    # A broken CUDA installation raises anything, and is just when the report is wanted.
    with _checking_through_nvml():
        with contextlib.suppress(Exception):
            info["cuda_available"] = bool(torch.cuda.is_available())
        with contextlib.suppress(Exception):
            info["cuda_version"] = torch.version.cuda or "N/A"
        with contextlib.suppress(Exception):
            info["cudnn_version"] = torch.backends.cudnn.version() or "N/A"
    return info


def _output_of(command: list[str], limit_s: float) -> tuple[int, str]:
    """Not subprocess.run, which waits for good for a killed child that is stuck in a driver."""
    child = subprocess.Popen(
        command, stdin=subprocess.DEVNULL, stdout=subprocess.PIPE, stderr=subprocess.STDOUT
    )
    try:
        output, _ = child.communicate(timeout=limit_s)
    except BaseException:
        child.kill()
        with contextlib.suppress(subprocess.TimeoutExpired):
            child.wait(timeout=0.2)
        if child.stdout:
            child.stdout.close()
        raise
    return child.returncode, output.decode(errors="replace")


def _ask_child() -> dict[str, Any]:
    try:
        _, output = _output_of([sys.executable, "-c", _CHILD, *map(str, sys.path)], _IMPORT_LIMIT_S)
    except subprocess.TimeoutExpired:
        return _without_torch(f"Import took over {_IMPORT_LIMIT_S} s")
    except OSError as error:
        output = str(error)
    if _TAG not in output:
        return _without_torch(f"Import failed: {output.strip().rpartition(os.linesep)[2]}")
    info: dict[str, Any] = json.loads(output.partition(_TAG)[2].partition("\n")[0])
    return info


class SystemEnvironment:
    """All of these work without torch and without a GPU."""

    @staticmethod
    def get_pytorch_info() -> dict[str, Any]:
        """Versions and allocator settings. Unless the program has imported torch, a child does."""
        if torch := sys.modules.get("torch"):
            info = _describe(torch)
        elif importlib.util.find_spec("torch"):
            info = _ask_child()
        else:
            info = _without_torch("Not Installed")
        settings = (os.environ[name] for name in _ALLOCATOR_VARIABLES if name in os.environ)
        version = sys.version.split()[0]
        return {"python_version": version, **info, "alloc_conf": next(settings, "Not Set")}

    @staticmethod
    def get_nvidia_smi_info() -> str:
        """What nvidia-smi prints, or a sentence on why there is nothing."""
        program = shutil.which("nvidia-smi")
        if not program:
            return "nvidia-smi was not found, so there is no NVIDIA driver or it is not on PATH."
        try:
            status, output = _output_of([program], _SMI_LIMIT_S)
        except subprocess.TimeoutExpired:
            return f"nvidia-smi did not answer within {_SMI_LIMIT_S} seconds."
        except OSError as error:
            return f"nvidia-smi could not be run: {error.strerror}."
        if status != 0:
            return f"nvidia-smi failed with status {status}: {' '.join(output.split())}"
        return output

    @staticmethod
    def generate_system_report() -> str:
        """The date and platform, then the answers of the other two as sections."""
        now = time.localtime()
        day_and_time, _, year = time.asctime(now).rpartition(" ")
        lines = [f"Date: {day_and_time} {now.tm_zone} {year}", f"Sys Platform: {sys.platform}"]
        lines += ["", "=== PyTorch Info ==="]
        lines += [f"{key}: {value}" for key, value in SystemEnvironment.get_pytorch_info().items()]
        lines += ["", "=== NVIDIA-SMI ===", SystemEnvironment.get_nvidia_smi_info()]
        return "\n".join(lines)
