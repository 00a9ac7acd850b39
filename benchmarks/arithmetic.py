"""The arithmetic in a step of each workload, and the rate of large matrix products on this machine.

    python benchmarks/arithmetic.py [NAME ...]

PyTorch counts the operations in the products and convolutions of its own version of the workload.
The rate is the median for square matrices of 2,048 rows, under NumPy or PyTorch if that is faster.
"""

import json
import statistics
import sys
import timeit

import numpy as np
import torch
import torch_workloads
import workloads
from torch.utils.flop_counter import FlopCounterMode

SIZE = 2048


def operations(name):
    step = torch_workloads.build(name)
    # oneDNN's fused LSTM would go uncounted.
    with torch.backends.mkldnn.flags(enabled=False), FlopCounterMode(display=False) as counter:
        step(*workloads.DATA[name]()[0])
    return counter.get_total_flops()


def rate(library, x):
    result = x * 0
    times = timeit.repeat(lambda: library.matmul(x, x, out=result), number=1, repeat=15)
    return 2 * SIZE**3 / statistics.median(times)


if __name__ == "__main__":
    x = np.random.default_rng(0).standard_normal((SIZE, SIZE), np.float32)
    best = max(rate(torch, torch.from_numpy(x)), rate(np, x))
    print(json.dumps({"rate": best, "operations": {x: operations(x) for x in sys.argv[1:]}}))
