"""What it costs to watch 8 stand-in GPUs at 10 Hz, beside a shell loop with a process a sample.

The stand-in answers at once, so this is runchart's own share: a real driver's time comes on top.
The loop starts `runchart gpu-log` for one tick where a script would start nvidia-smi.
"""

from __future__ import annotations

import argparse
import os
import subprocess
import time
from pathlib import Path

from harness import BUILD, RUNCHART, machine, measure, paired, print_table, scratch, spread

LOOP = """
end=$((SECONDS + $1))
while ((SECONDS < end)); do
    now=$(date -u +%Y-%m-%dT%H:%M:%SZ)
    "$0" gpu-log - 1 --duration 1ms 2>/dev/null | tr -d ' ' | while read -r row; do
        echo "$now,$row"
    done
    sleep 0.1
done >loop.csv
"""


def cpu_s(pid: int) -> float:
    """The CPU time of a process and its live children, over all their threads."""
    tasks = Path(f"/proc/{pid}/task")
    own_ns = sum(int(path.read_text().split()[0]) for path in tasks.glob("*/schedstat"))
    children = (tasks / f"{pid}/children").read_text().split()
    return own_ns / 1e9 + sum(cpu_s(int(child)) for child in children)


def steady_share(args: list[str], seconds: int, env: dict[str, str], folder: Path) -> float:
    """The percentage of a core that a command and its helpers take once they have started."""
    with subprocess.Popen([RUNCHART, *args], env=env, cwd=folder, stdout=subprocess.PIPE) as child:
        try:
            time.sleep(1)
            started, before_s = time.perf_counter(), cpu_s(child.pid)
            time.sleep(seconds)
            return 100 * (cpu_s(child.pid) - before_s) / (time.perf_counter() - started)
        finally:
            child.terminate()
            child.communicate()


def loop_share(seconds: int, env: dict[str, str], folder: Path) -> float:
    cost = measure("bash", "-c", LOOP, RUNCHART, seconds, env=env, cwd=folder)
    return 100 * cost.cpu_s / cost.wall_s


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seconds", type=int, default=3)
    parser.add_argument("--rounds", type=int, default=3)
    options = parser.parse_args()

    with scratch() as folder:
        (folder / "script").write_text("count 8\nenergy +10000\nutilization 97\n")
        listed = "".join(f"{gpu} {os.getpid()} 1048576 50\n" for gpu in range(8))
        (folder / "processes").write_text(listed)
        bare = {**os.environ, "STAND_IN_NVML": str(folder), "RUNCHART_GPU_ROOT": str(folder)}
        gpus = {**bare, "LD_LIBRARY_PATH": str(BUILD / "tests" / "nvml" / "current")}
        record = ["record", "-q", "-o", "run.runchart", "--", "sleep", "600"]
        log = ["gpu-log", "log.csv", "0.1"]
        cases = {
            "gpu-log": lambda: steady_share(log, options.seconds, gpus, folder),
            "record, with the GPUs": lambda: steady_share(record, options.seconds, gpus, folder),
            "record, without them": lambda: steady_share(record, options.seconds, bare, folder),
            "shell loop": lambda: loop_share(options.seconds, gpus, folder),
        }
        shares = paired(cases, options.rounds, warm_up=False)

    print_table(
        ["Case", "% of a core"],
        [[name, f"{spread(values):.2f}"] for name, values in shares.items()],
        f"8 stand-in GPUs at 10 Hz ({machine()})",
    )


if __name__ == "__main__":
    main()
