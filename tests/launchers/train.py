"""A small data-parallel training loop in which one rank, the first argument, has more to do."""

import sys
import time

import runchart
import torch
import torch.distributed as dist

dist.init_process_group("gloo")
model = torch.nn.parallel.DistributedDataParallel(torch.nn.Linear(64, 1))
optimizer = torch.optim.SGD(model.parameters(), lr=0.01)
for _ in range(5):
    with runchart.phase("load"):
        time.sleep(1.0 if dist.get_rank() == int(sys.argv[1]) else 0.05)
    with runchart.phase("step"):
        model(torch.randn(32, 64)).square().mean().backward()
        optimizer.step()
dist.destroy_process_group()
