"""Python programs with one line that was slowed on purpose, and the faults of that field.

Those that need PyTorch are listed if TORCH_PYTHON names an interpreter that has it, with pytest.
"""

from __future__ import annotations

import os
import shutil
import subprocess
from collections.abc import Callable
from urllib.parse import urlsplit

from causes.case import CORES, PYTHON, Setup, Stage, healthy, slow
from causes.servers import web_server

TORCH_PYTHON = os.environ.get("TORCH_PYTHON", "")

TRAINING = """
    import time
    import torch
    from torch.utils.data import DataLoader, Dataset

    class Images(Dataset):
        def __len__(self):
            return {images}

        def __getitem__(self, index):
            image = torch.rand(3, 32, 32)
            {augment}
            return image, index % 10

    def train():
        layers = [torch.nn.Conv2d(3, {width}, 3), torch.nn.Flatten(), torch.nn.LazyLinear(10)]
        model = torch.nn.Sequential(*layers)
        optimizer = torch.optim.SGD(model.parameters(), lr=0.01)
        loader = DataLoader(Images(), batch_size=32, {loader})
        for epoch in range({epochs}):
            for images, labels in loader:
                optimizer.zero_grad()
                torch.nn.functional.cross_entropy(model(images), labels).backward()
                optimizer.step()
            {after_epoch}

    if __name__ == "__main__":
        train()
"""


def training(stage: Stage, **changes: object) -> list[str]:
    settings: dict[str, object] = {"images": 512, "epochs": 2, "loader": "num_workers=2"}
    settings |= {"augment": "pass", "after_epoch": "pass", "width": 16}
    settings |= changes
    return [TORCH_PYTHON, stage.write("train.py", TRAINING.format(**settings))]


def with_torch(*topics: str, names: str) -> Callable[[Setup], Setup]:
    return slow(*topics, names=names) if TORCH_PYTHON else lambda setup: setup


@with_torch("data-loader", names=r"train\.py:20.*computing at `train\.py:11`")
def slow_augmentation(stage: Stage) -> list[str]:
    return training(stage, augment="image += sum(x * x for x in range(200_000)) % 2")


@with_torch("data-loader", names=r"no workers.*sleeping at `train\.py:11`")
def loader_without_workers(stage: Stage) -> list[str]:
    return training(stage, augment="time.sleep(0.005)", loader="num_workers=0")


@with_torch("worker-starts", names="persistent_workers")
def workers_spawned_each_epoch(stage: Stage) -> list[str]:
    spawned = "num_workers=2, multiprocessing_context='spawn'"
    return training(stage, images=64, epochs=4, loader=spawned)


@with_torch("checkpoints", names=r"train\.py:24")
def checkpoint_each_epoch(stage: Stage) -> list[str]:
    save = "torch.save([torch.zeros(50_000_000)], 'model.pt')"
    return training(stage, images=32, epochs=20, loader="num_workers=0", after_epoch=save)


@with_torch("imports", names="`torch`")
def import_for_nothing(stage: Stage) -> list[str]:
    return [TORCH_PYTHON, stage.write("tool.py", "import torch\nprint('usage: tool FILE')\n")]


@with_torch("native-threads", names="OMP_NUM_THREADS")
def too_many_blas_threads(stage: Stage) -> list[str]:
    script = f"""
        import multiprocessing, time
        import numpy

        def multiply(size):
            matrix, end = numpy.ones((size, size)), time.time() + 4
            while time.time() < end:
                matrix @ matrix

        with multiprocessing.get_context("fork").Pool({2 * CORES}) as pool:
            pool.map(multiply, [400] * {2 * CORES})
    """
    return [TORCH_PYTHON, stage.write("solve.py", script)]


@with_torch("sleep", names=r"mst\.py:\d+` in `minimum_spanning_tree`")
def suite_of_a_real_project(stage: Stage) -> list[str]:
    """NetworkX, which comes with PyTorch and has its tests inside, as a checkout would."""
    where = "import networkx; print(networkx.__path__[0])"
    package = subprocess.check_output([TORCH_PYTHON, "-c", where], text=True).strip()
    shutil.copytree(package, stage.folder / "networkx")
    module = stage.folder / "networkx/algorithms/tree/mst.py"
    call = "    edges = minimum_spanning_edges("
    module.write_text(
        module.read_text().replace(call, f"    __import__('time').sleep(0.1)\n{call}")
    )
    return [TORCH_PYTHON, "-m", "pytest", "-q", "networkx/algorithms/tree/tests/test_mst.py"]


@slow("sleep", names=r"report\.py:6` in `rate`")
def pandas_with_a_slow_lookup(stage: Stage) -> list[str]:
    script = """
        import time
        import pandas

        def rate(currency):
            for attempt in range(2):
                time.sleep(0.001)
            return 1.1

        sales = pandas.DataFrame({"price": range(1500), "currency": ["EUR", "GBP", "JPY"] * 500})
        sales["dollars"] = sales.apply(lambda row: row.price * rate(row.currency), axis=1)
        print(sales.groupby("currency").dollars.sum())
    """
    return [PYTHON, stage.write("report.py", script)]


@slow("network", names=r"127\.0\.0\.1:\d+.*client\.py:6` in `fetch`")
def asyncio_client(stage: Stage) -> list[str]:
    script = f"""
        import asyncio

        async def fetch(page):
            reader, writer = await asyncio.open_connection("127.0.0.1", PORT)
            writer.write(b"GET /%d HTTP/1.0\\r\\n\\r\\n" % page)
            return await reader.read()

        async def main():
            for batch in range(5):
                await asyncio.gather(*map(fetch, range(4)))

        PORT = {urlsplit(web_server(stage, 0.4)).port}
        asyncio.run(main())
    """
    return [PYTHON, stage.write("client.py", script)]


@slow("gil", names=r"count\.py:4` in `count`")
def threads_that_compute(stage: Stage) -> list[str]:
    script = """
        from concurrent.futures import ThreadPoolExecutor

        def count(limit):
            return sum(number % 7 for number in range(limit))

        with ThreadPoolExecutor(4) as pool:
            print(sum(pool.map(count, [10_000_000] * 4)))
    """
    return [PYTHON, stage.write("count.py", script)]


@slow("copied-pages", names=r"scan\.py:6` in `scan`")
def workers_that_touch_their_parents_objects(stage: Stage) -> list[str]:
    script = """
        import multiprocessing, time

        NAMES = [str(number) for number in range(2_500_000)]

        def scan(_):
            total = sum(len(name) for name in NAMES)
            time.sleep(0.5)
            return total

        with multiprocessing.get_context("fork").Pool(2) as pool:
            pool.map(scan, range(2))
    """
    return [PYTHON, stage.write("scan.py", script)]


@healthy
def threads_that_release_the_gil(stage: Stage) -> list[str]:
    script = f"""
        import hashlib
        from concurrent.futures import ThreadPoolExecutor

        def digest(_):
            return hashlib.pbkdf2_hmac("sha256", b"", b"", 500_000)

        with ThreadPoolExecutor({CORES}) as pool:
            list(pool.map(digest, range({8 * CORES})))
    """
    return [PYTHON, stage.write("digests.py", script)]


@with_torch(names="")
def training_that_keeps_its_cores_busy(stage: Stage) -> list[str]:
    return training(stage, images=2048, width=192, loader="num_workers=1, persistent_workers=True")


@healthy
def pandas_on_whole_columns(stage: Stage) -> list[str]:
    script = """
        import numpy, pandas

        random = numpy.random.default_rng(1)
        sales = pandas.DataFrame({"shop": random.integers(0, 1000, 3_000_000)})
        sales["price"] = random.random(len(sales))
        print(sales.sort_values("price").groupby("shop").price.describe())
    """
    return [PYTHON, stage.write("report.py", script)]


@healthy
def pool_with_even_work(stage: Stage) -> list[str]:
    script = """
        import multiprocessing

        def count(limit):
            return sum(number % 7 for number in range(limit))

        with multiprocessing.get_context("fork").Pool() as pool:
            print(sum(pool.map(count, [1_000_000] * 40 * multiprocessing.cpu_count(), 1)))
    """
    return [PYTHON, stage.write("count.py", script)]


@healthy
def brief_python_command(stage: Stage) -> list[str]:
    return [PYTHON, "-m", "json.tool", stage.write("settings.json", '{"debug": true}')]
