"""A PyTorch training loop with DataLoader workers, inside runchart's tracker.

    PYTHONPATH=build/python python examples/train_tracked.py [FOLDER]

It uses a GPU if there is one, and leaves a recording, a page and a text log in FOLDER.
"""

from __future__ import annotations

import sys
from pathlib import Path
from typing import Any

import runchart
import torch

SIDE = 32
EPOCHS = 3
WORKERS = 2


class NoisyWaves:
    """Pictures of waves that run across or down. Making one takes a worker some time."""

    def __len__(self) -> int:
        return 1024

    def __getitem__(self, index: int) -> tuple[Any, int]:
        large = 8 * SIDE
        wave = torch.sin(torch.linspace(0, 6 + index % 7, large)).expand(large, large)
        label = index % 2
        picture = (wave.T if label else wave) + 4 * torch.randn(large, large)
        return torch.nn.functional.avg_pool2d(picture[None], 8), label


def train(device: str) -> None:
    with runchart.phase("set up"):
        nn = torch.nn
        model = nn.Sequential(
            nn.Conv2d(1, 16, 3, padding=1), nn.ReLU(), nn.Flatten(), nn.Linear(16 * SIDE * SIDE, 2)
        ).to(device)
        optimizer = torch.optim.SGD(model.parameters(), lr=0.002)
        dataset: Any = NoisyWaves()
        loader = torch.utils.data.DataLoader(dataset, 32, shuffle=True, num_workers=WORKERS)

    for epoch in range(1, EPOCHS + 1):
        with runchart.phase(f"epoch {epoch}"):
            for pictures, labels in loader:
                loss = nn.functional.cross_entropy(model(pictures.to(device)), labels.to(device))
                optimizer.zero_grad()
                loss.backward()
                optimizer.step()
                runchart.counter("loss", loss.item())


def main() -> None:
    folder = Path(sys.argv[1] if len(sys.argv) > 1 else "reports")
    print(runchart.SystemEnvironment.generate_system_report())

    with runchart.ResourceTracker(polling_interval=0.1) as tracker:
        train("cuda" if torch.cuda.is_available() else "cpu")

    tracker.save(folder / "train.runchart")
    tracker.report(folder / "train.html")
    tracker.save_tabular_log(folder / "train.log", label="Waves")
    for phase in tracker.summary()["phases"]:
        print(f"{phase['name']}: {phase['duration_s']:.1f} s")
    print(f"The recording, page and log are in {folder}")


if __name__ == "__main__":
    main()
