"""Each op has its value and its gradient in PyTorch, or is refused by name."""

import numpy as np
import pytest

from regrad import ops
from regrad.export import Blueprint, Port
from regrad.export import torch as porting
from regrad.graph import OPS, Cell, constant, items

# Only gradients, optimizers and random streams are made of these, but for the first line.
REFUSED = """edit_distance ndcg_at_1 lambda_rank
kernel_slope to_maxima at_maxima sum_pool spread_windows unique merge_rows search_sorted xor
shift_right substream fresh_stream""".split()
SKIPPED = (*ops.RANDOM, ops.count_up, ops.either, ops.recurrent)  # tested in models
CASES = [
    pytest.param(op, example, id=f"{name}-{index}")
    for name, op in OPS.items()
    for index, example in enumerate(op.examples)
    if op not in SKIPPED and op.function.__module__.startswith("regrad.ops")
]


def blueprint(op, example):
    """Floats are weights, so that their gradients are compared."""
    random = np.random.default_rng(0)
    given = [random.uniform(-0.9, 0.9, x) if isinstance(x, tuple) else x for x in example.operands]
    if op is ops.region_max_pool:
        given[1] = np.array(given[1], float)
    arrays = map(np.asarray, given)
    operands = [Cell(x.astype("f4")) if x.dtype.kind == "f" else x for x in arrays]

    def build(inputs):
        zero = ops.floor(inputs["x"])
        nodes = (x.read() + zero if isinstance(x, Cell) else constant(x) for x in operands)
        return {f"y{i}": y for i, y in enumerate(items(op(*nodes, **example.attributes)))}

    return Blueprint([Port("x", (), np.dtype("f4"))], build)


@pytest.mark.parametrize(("op", "example"), CASES)
def test_an_ops_example(op, example, request):
    if op.name in REFUSED:
        with pytest.raises(NotImplementedError, match=f"{op.name} cannot be written for PyTorch"):
            porting.translate(blueprint(op, example))
    else:
        request.getfixturevalue("assert_agrees")(blueprint(op, example))
