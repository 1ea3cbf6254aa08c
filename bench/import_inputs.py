"""Writes made-up inputs of each format, with `count` events, rows or tasks."""

from __future__ import annotations

import random
import sqlite3
import struct
from collections.abc import Callable, Iterator
from pathlib import Path

OPERATORS = ["aten::conv2d", "aten::batch_norm", "aten::relu_", "aten::addmm", "aten::copy_"]
KERNEL = (
    "void at::native::vectorized_elementwise_kernel<4, at::native::BinaryFunctor<float, float, "
    "float, at::native::Op{}<float> >, at::detail::Array<char*, 3> >(int, "
    "at::detail::Array<char*, 3>)"
)


def _event(head: str, time_us: float, duration_us: float, args: str) -> str:
    return (
        f'  {{\n    "ph": "X", {head},\n    "ts": {time_us:.3f}, "dur": {duration_us:.3f},\n'
        f'    "args": {{\n      {args}\n    }}\n  }},\n'
    )


def _flow(phase: str, number: int, place: str, time_us: float) -> str:
    return (
        f'  {{\n    "ph": "{phase}", "id": {number}, {place}, "ts": {time_us:.3f},\n'
        '    "cat": "ac2g", "name": "ac2g"\n  },\n'
    )


def pytorch_trace(count: int) -> Iterator[str]:
    """As Kineto lays it out: the operators first, then each kernel with its launch and flows."""
    chance = random.Random(count)
    cpu, gpu, start_us = '"pid": 4021, "tid": 4021', '"pid": 0, "tid": 7', 3605057436108.0
    yield '{\n  "schemaVersion": 1,\n  "deviceProperties": [{"id": 0, "name": "GPU"}],\n'
    yield '  "traceEvents": [\n'
    for step in range(count // 5):
        for depth in range(3):
            head = f'"cat": "cpu_op", "name": "{chance.choice(OPERATORS)}", {cpu}'
            args = (
                f'"External id": {3 * step + depth},"Record function id": 0, "Sequence number": '
                f'{step}, "Fwd thread id": 1, "Input Dims": [[32, 64, 56, 56], []], '
                f'"Ev Idx": {step}'
            )
            yield _event(head, start_us + 100 * step + depth, 90 - 2 * depth, args)
    for step in range(count // 5):
        time_us = start_us + 100 * step + 10
        args = (
            f'"External id": {step}, "queued": 0, "device": 0, "context": 1,\n      "stream": 7, '
            f'"correlation": {step},\n      "registers per thread": 24,\n'
            '      "shared memory": 0,\n'
            '      "blocks per SM": 58.074074,\n      "warps per SM": 232.296295,\n      "grid": '
            '[6272, 1, 1],\n      "block": [128, 1, 1],\n      "est. achieved occupancy %": 100'
        )
        head = f'"cat": "kernel", "name": "{KERNEL.format(step % 40)}", {gpu}'
        yield _event(head, time_us + 20, chance.uniform(5, 70), args)
        yield _flow("f", step, gpu, time_us + 20)
        head = f'"cat": "cuda_runtime", "name": "cudaLaunchKernel", {cpu}'
        yield _event(head, time_us, 8, f'"External id": {step}, "cbid": 211, "correlation": {step}')
        yield _flow("s", step, cpu, time_us)
    yield '  {"name": "Record Window End", "ph": "i", "pid": "", "tid": "", "ts": 3605057436108}\n'
    yield "]}\n"


def kernel_trace(count: int) -> Iterator[str]:
    """Nothing but kernels with short `args`, one a line: about 220 bytes each."""
    chance = random.Random(count)
    yield '{"deviceProperties": [{"id": 0, "name": "GPU"}], "traceEvents": [\n'
    for n in range(count):
        yield (
            f'{"," if n else ""}{{"ph": "X", "cat": "kernel", "name": "ampere_sgemm_128x64_nn_'
            f'{n % 200}", "pid": 0, "tid": {7 + n % 2}, "ts": {1700000000000 + 25 * n}.125, "dur": '
            f'{chance.uniform(5, 40):.3f}, "args": {{"External id": {n}, "device": 0, "stream": '
            f'{7 + n % 2}, "correlation": {n}, "grid": [64, 1, 1]}}}}\n'
        )
    yield "]}\n"


def rank_trace(rank: int, steps: int = 20, kernels: int = 20) -> Iterator[str]:
    """One rank of a job with eight GPUs a host: each step launches its kernels one by one."""
    chance = random.Random(rank)
    pid, device, start_us = 4000 + rank, rank % 8, 1700000000000000.0
    cpu, gpu = f'"pid": {pid}, "tid": {pid}', f'"pid": {device}, "tid": 7'
    devices = ", ".join(f'{{"id": {n}, "name": "H100"}}' for n in range(8))
    yield f'{{"schemaVersion": 1, "deviceProperties": [{devices}], "host_name": "n{rank // 8}",\n'
    yield f'"distributedInfo": {{"backend": "nccl", "rank": {rank}}},\n"traceEvents": [\n'
    for step in range(steps):
        step_us = start_us + step * (kernels + 5) * 1000
        head = f'"cat": "user_annotation", "name": "ProfilerStep#{step}", {cpu}'
        yield _event(head, step_us, (kernels + 4) * 1000, f'"External id": {step}')
        for n in range(kernels):
            time_us, args = step_us + 1000 * n + 10, f'"correlation": {step * kernels + n}'
            yield _event(
                f'"cat": "cuda_runtime", "name": "cudaLaunchKernel", {cpu}', time_us, 8, args
            )
            name = "ncclDevKernel_AllReduce_Sum_f32" if n % 10 == 9 else KERNEL.format(n)
            head = f'"cat": "kernel", "name": "{name}", {gpu}'
            args += f', "device": {device}, "stream": 7'
            yield _event(head, time_us + 20, chance.uniform(300, 900), args)
    yield "{}]}\n"


def ninja_log(count: int) -> Iterator[str]:
    yield "# ninja log v5\n"
    for n in range(count):
        yield f"{n * 5}\t{n * 5 + 40}\t{1700000000 + n // 200}\tobj/d{n % 50}/f{n}.o\t{n:x}\n"


def gpu_csv(count: int) -> Iterator[str]:
    yield "timestamp, index, name, utilization.gpu [%], memory.used [MiB], power.draw [W]\n"
    for n in range(count):
        day, second = divmod(n // 4, 86400)
        time = f"2025/06/{10 + day} {second // 3600:02}:{second // 60 % 60:02}:{second % 60:02}"
        yield f"{time}.{n % 4:03}, {n % 4}, GPU, {n % 101} %, {n % 9000} MiB, {n % 300}.25 W\n"


def dmon(count: int) -> Iterator[str]:
    yield "# gpu   pwr gtemp    sm   mem\n# Idx     W     C     %     %\n"
    for n in range(count):
        yield f"{n % 4:5} {n % 300:5} {n % 80:5} {n % 101:5} {n % 50:5}\n"


def pmon(count: int) -> Iterator[str]:
    """Four processes a poll, which are replaced every hundred polls."""
    yield "# gpu    pid  type    sm   mem    fb  command\n"
    yield "# Idx      #   C/G     %     %    MB  name\n"
    for n in range(count):
        yield f"{n // 2 % 2:5} {n // 400 * 4 + n % 4 + 1:6} C {n % 50:5} 9 {n % 9000:5} python\n"


def compute_apps(count: int) -> Iterator[str]:
    yield "timestamp, gpu_uuid, pid, process_name, used_gpu_memory [MiB]\n"
    for n in range(count):
        day, second = divmod(n // 4, 86400)
        time = f"2025/06/{10 + day} {second // 3600:02}:{second // 60 % 60:02}:{second % 60:02}"
        yield f"{time}.000, GPU-{n % 2}, {n // 400 * 4 + n % 4 + 1}, /bin/fit, {n % 9000} MiB\n"


def amd_csv(count: int) -> Iterator[str]:
    yield "timestamp,gpu,gfx_activity,vcn_activity,socket_power,hotspot,mem,used_vram\n"
    for n in range(count):
        yield f'{1749546000 + n // 4},{n % 4},{n % 101},"[0, 0]",{n % 700},71,58,{n % 9000}\n'


def cargo_timings(count: int) -> Iterator[str]:
    """Eight chains of crates side by side."""
    yield "<html>\n<title>Cargo Build Timings</title>\n<script>\nconst UNIT_DATA = [\n"
    for n in range(count):
        yield (
            f'{"," * (n > 0)}{{"i": {n}, "name": "crate{n}", "version": "1.0.0", "target": "",\n'
            f'"start": {1 + n // 8}, "duration": 0.9{n % 8}, "unblocked_units": [{n + 8}]}}\n'
        )
    yield "];\n</script>\n"


def status_table(count: int) -> Iterator[str]:
    for n in range(count):
        day, second = divmod(n, 86400)
        yield (
            f"Wed Jun {10 + day} {second // 3600:02}:{second // 60 % 60:02}:{second % 60:02} 2023\n"
            "| NVIDIA-SMI 550.54 |\n|   0  GPU   On   | 00000000:01:00.0 Off |   Off |\n"
            f"| 30%  32C  P2  58W / 230W |  900MiB / 24564MiB |  {n % 101}%  Default |\n+---+\n"
        )


def tracker_log(count: int) -> Iterator[str]:
    yield "=== Resource Tracking: x ===\nTime(s) | GPU Util(%) | Allocated(MB) | Reserved(MB)\n"
    for n in range(count):
        yield f"{n / 2:10.2f} | {n % 101:15.1f} | {n % 900:15.1f} | {1000:15.1f}\n"
    yield "-" * 65 + "\n"


def process_log(count: int) -> Iterator[str]:
    """A hundred processes a block, of which ten are new."""
    for block in range(count // 100):
        yield f"{100 + 20 * block}\n"
        for pid in range(10 * block + 1, 10 * block + 101):
            fields = f"{pid // 2} {'0 ' * 9}{block} 1 0 0 20 0 1 0 {pid // 10} 4096 {block % 99}"
            yield f"{pid} (daemon{pid % 70}) S {fields}{' 0' * 20}\n"
        yield "\n"


def write_fxt(path: Path, count: int) -> None:
    def event(n: int) -> bytes:
        header = 4 | 6 << 4 | 4 << 16 | 0x8004 << 48
        return struct.pack("<4Q8sQ", header, 100 * n, 1, n % 8, b"w%03d" % (n % 999), 100 * n + 90)

    path.write_bytes(struct.pack("<Q", 0x16547846040010) + b"".join(map(event, range(count))))


def write_nsight(path: Path, count: int) -> None:
    """Each kernel has its call within a range, and a hundred make a step."""
    db = sqlite3.connect(path)
    db.executescript(f"""
        CREATE TABLE StringIds (id INTEGER PRIMARY KEY, value TEXT);
        CREATE TEMP TABLE n AS WITH RECURSIVE n(i) AS
            (SELECT 0 UNION ALL SELECT i + 1 FROM n WHERE i + 1 < {count // 3})
            SELECT i, 50000 * i AS t, 7 << 24 AS pid FROM n;
        INSERT INTO StringIds SELECT i, 'kernel_' || i FROM n LIMIT 200;
        INSERT INTO StringIds VALUES (200, 'cudaLaunchKernel_v7000');
        CREATE TABLE CUPTI_ACTIVITY_KIND_KERNEL AS SELECT t + 9000 AS start, t + 30000 AS end,
            0 AS deviceId, 7 AS streamId, i AS correlationId, pid AS globalPid,
            i % 200 AS demangledName FROM n;
        CREATE TABLE CUPTI_ACTIVITY_KIND_RUNTIME AS SELECT t + 2000 AS start, t + 8000 AS end,
            pid + 7 AS globalTid, i AS correlationId, 200 AS nameId FROM n;
        CREATE TABLE NVTX_EVENTS AS SELECT t + 1000 AS start, t + 9000 AS end, 59 AS eventType,
            'aten::op' || (i % 50) || ', seq = ' || i AS text, pid + 7 AS globalTid FROM n;
        INSERT INTO NVTX_EVENTS SELECT t, t + 5000000, 59, 'step ' || (i / 100), pid + 7
            FROM n WHERE i % 100 = 0;""")
    db.close()


def write_buildstats(path: Path, count: int) -> None:
    for n in range(count):
        recipe = path / f"recipe{n // 10}-1.0-r0"
        recipe.mkdir(parents=True, exist_ok=True)
        (recipe / f"do_step{n % 10}").write_text(
            f"Event: TaskStarted\nStarted: {1700000000 + n}.00\nrusage ru_utime: 1.5\n"
            f"IO write_bytes: 4096\nStatus: PASSED\nEnded: {1700000004 + n}.00\n"
        )


def write_ranks(folder: Path, count: int) -> None:
    folder.mkdir()
    for rank in range(count):
        (folder / f"rank{rank}.pt.trace.json").write_text("".join(rank_trace(rank)))


def text_writer(lines: Callable[[int], Iterator[str]]) -> Callable[[Path, int], None]:
    def write(path: Path, count: int) -> None:
        with path.open("w") as file:
            file.writelines(lines(count))

    return write
