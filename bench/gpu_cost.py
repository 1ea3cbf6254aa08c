"""What it costs to watch 8 stand-in GPUs at 10 Hz, beside a shell loop with a process a sample.

The stand-in answers at once, so this is runchart's own share: a real driver's time comes on top.
The loop starts `runchart gpu-log` for one tick where a script would start nvidia-smi.
"""

from __future__ import annotations

import argparse
import os

from harness import BUILD, RUNCHART, command, machine, paired, print_table, scratch, spread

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


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seconds", type=int, default=4)
    parser.add_argument("--rounds", type=int, default=3)
    options = parser.parse_args()

    with scratch() as folder:
        (folder / "script").write_text("count 8\nenergy +10000\nutilization 97\n")
        listed = "".join(f"{gpu} {os.getpid()} 1048576 50\n" for gpu in range(8))
        (folder / "processes").write_text(listed)
        bare = {**os.environ, "STAND_IN_NVML": str(folder), "RUNCHART_GPU_ROOT": str(folder)}
        gpus = {**bare, "LD_LIBRARY_PATH": str(BUILD / "tests" / "nvml" / "current")}
        record = [RUNCHART, "record", "-q", "-o", "run.runchart", "--", "sleep", options.seconds]
        log = [RUNCHART, "gpu-log", "log.csv", "0.1", "--duration", options.seconds]
        loop = ["bash", "-c", LOOP, RUNCHART, options.seconds]
        cases = {
            "gpu-log": command(*log, env=gpus, cwd=folder),
            "record, with the GPUs": command(*record, env=gpus, cwd=folder),
            "record, without them": command(*record, env=bare, cwd=folder),
            "shell loop": command(*loop, env=gpus, cwd=folder),
        }
        runs = paired(cases, options.rounds, warm_up=False)

    print_table(
        ["Case", "% of a core, start included"],
        [
            [name, f"{spread(100 * run.cpu_s / run.wall_s for run in costs):.2f}"]
            for name, costs in runs.items()
        ],
        f"8 stand-in GPUs at 10 Hz for {options.seconds} s ({machine()})",
    )


if __name__ == "__main__":
    main()
