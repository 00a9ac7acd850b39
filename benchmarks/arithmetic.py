"""The arithmetic in a step of each workload, and the rate of large matrix products on this machine.

    python benchmarks/arithmetic.py [NAME ...]

PyTorch counts the operations in the products and convolutions of its own version of the workload.
The rate is for square matrices of 2,048 rows: the best that NumPy, PyTorch or regrad reaches.
"""

import json
import sys
import timeit

import numpy as np
import torch
import torch_workloads
import workloads
from torch.utils.flop_counter import FlopCounterMode

from regrad import ops
from regrad.graph import Cell
from regrad.runtime import Program, always_compile

SIZE = 2048


def operations(name):
    step = torch_workloads.build(name)
    # oneDNN's fused LSTM would go uncounted.
    with torch.backends.mkldnn.flags(enabled=False), FlopCounterMode(display=False) as counter:
        step(*workloads.DATA[name]()[0])
    return counter.get_total_flops()


def products(x):
    """A call of each library that multiplies into memory that it already has."""
    result, tensor = x * 0, torch.from_numpy(x)
    yield lambda: np.matmul(x, x, out=result)
    yield lambda: torch.matmul(tensor, tensor, out=torch.from_numpy(result))
    always_compile(True)
    operand, target = Cell(x).read(), Cell(result)
    yield Program([], [], {target: ops.contract(operand, operand, count=1)})


def rate(product):
    return 2 * SIZE**3 / min(timeit.repeat(product, number=5, repeat=6)) * 5


if __name__ == "__main__":
    x = np.random.default_rng(0).standard_normal((SIZE, SIZE), np.float32)
    best = max(map(rate, products(x)))
    print(json.dumps({"rate": best, "operations": {x: operations(x) for x in sys.argv[1:]}}))
