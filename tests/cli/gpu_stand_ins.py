"""Stand-ins for GPUs: the scripted NVML of tests/gpu, and made-up /sys and /proc trees."""

import json
import os
import signal
import subprocess
import time
from contextlib import contextmanager
from pathlib import Path

from harness import BUILD, RUNCHART, run

ROOT = Path("root")
UNAVAILABLE = 2**64 - 1  # NVML's size for a process whose memory it does not know
NO_SUCH_PID = 2**22 + 7  # above the kernel's limit


def wait_until(condition, limit_s=60):
    deadline = time.monotonic() + limit_s
    while not (result := condition()):
        assert time.monotonic() < deadline, "the condition never held"
        time.sleep(0.01)
    return result


def has_ended(pid):
    try:
        return Path(f"/proc/{pid}/stat").read_text().rpartition(") ")[2].startswith("Z")
    except (FileNotFoundError, ProcessLookupError):
        return True


def write_files(folder, files):
    """Each file appears whole, since a reader may be running."""
    for name, text in files.items():
        path = folder / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.with_name(".new").write_text(f"{text}\n")
        path.with_name(".new").rename(path)


def nvml(*script, generation="current"):
    """The environment for a machine whose only GPUs are scripted; see stand_in_nvml.c."""
    Path("script").write_bytes(os.fsencode("\n".join(script) + "\n"))
    Path("calls").write_text("")
    return {
        "LD_LIBRARY_PATH": str(BUILD / "tests" / "nvml" / generation),
        "STAND_IN_NVML": str(Path.cwd()),
        "RUNCHART_GPU_ROOT": str(ROOT.absolute()),
    }


def no_nvidia():
    return nvml("init E9")


def calls(what="read", gpu=0):
    """The pids that made each such call."""
    lines = (line.split() for line in Path("calls").read_text().splitlines())
    return [int(line[2]) for line in lines if line[:2] == [what, str(gpu)]]


def wait_for_calls(count, what="read", gpu=0):
    wanted = len(calls(what, gpu)) + count
    wait_until(lambda: len(calls(what, gpu)) >= wanted)


def list_processes(*rows, then="read"):
    """Has the stand-in list (device, pid, bytes, utilization), and waits until that was read."""
    write_files(Path(), {"processes": "\n".join(" ".join(map(str, row)) for row in rows)})
    wait_for_calls(3, "list")
    wait_for_calls(4, then)


def drm_card(number, driver, bus, files):
    """Makes a card's folder, and returns its `device`."""
    device = ROOT / f"sys/class/drm/card{number}/device"
    pci_id = "1002:744C" if driver == "amdgpu" else "8086:E20B"
    uevent = f"DRIVER={driver}\nPCI_ID={pci_id}\nPCI_SLOT_NAME={bus}"
    write_files(device, {"uevent": uevent, **files})
    (ROOT / f"sys/class/drm/card{number}-DP-1").mkdir()
    return device


def descriptor(pid, fd, target, info=""):
    write_files(ROOT / f"proc/{pid}/fdinfo", {str(fd): info})
    (ROOT / f"proc/{pid}/fd").mkdir(exist_ok=True)
    (ROOT / f"proc/{pid}/fd/{fd}").symlink_to(target)


@contextmanager
def started(*args, env, **options):
    with subprocess.Popen(
        [RUNCHART, *args],
        env={**os.environ, **env},
        text=True,
        **{"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.PIPE},
        **options,
    ) as process:
        try:
            yield process
        finally:
            process.send_signal(signal.SIGKILL)


@contextmanager
def recording(env):
    """Records a shell and its child into run.runchart for the length of the block.

    Gives the recorder, with `pids` added, and afterwards `messages`.
    """
    script = "exec 3<&0; cat <&3 & echo $$ $!; wait"
    command = ["record", "-q", "-i", "20ms", "-o", "run.runchart", "--", "sh", "-c", script]
    with started(*command, env=env) as recorder:
        recorder.pids = [int(word) for word in recorder.stdout.readline().split()]
        yield recorder
        output, recorder.messages = recorder.communicate(timeout=30)
        assert (recorder.returncode, output) == (0, ""), recorder.messages


def is_readable(path="run.runchart"):
    """A live recording is not, until its first data is written."""
    return run("summary", path, status=None).returncode == 0


def rows(query, path="run.runchart"):
    return [tuple(row.values()) for row in json.loads(run("sql", "--json", path, query).stdout)]


def values(metric, where="kind = 'gpu'", path="run.runchart"):
    """The readings on the tracks that `where` picks, without repeats. Unknown is None."""
    found = rows(
        f"""SELECT value FROM readings r JOIN series s ON s.id = r.series_id
            WHERE r.metric = '{metric}' AND s.track_id IN (SELECT id FROM tracks WHERE {where})
            ORDER BY s.id, time_s""",
        path,
    )
    return [row[0] for i, row in enumerate(found) if i == 0 or row != found[i - 1]]


def of_process(pid):
    return f"task_id IN (SELECT id FROM tasks WHERE pid = {pid})"
