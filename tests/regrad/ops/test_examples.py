"""Every op's examples: its type, its value in both executors, and its gradient by differences."""

import numpy as np
import pytest

from regrad import ops, optim
from regrad.graph import OPS, argument, items
from regrad.runtime import Program

CASES = [
    pytest.param(op, example, id=f"{name}-{index}")
    for name, op in OPS.items()
    for index, example in enumerate(op.examples)
]
# These define a gradient that is not the slope of their value.
SURROGATES = {ops.stop_gradient, ops.lambda_rank, ops.expected_picks}
COMPILED_ONLY = {ops.ctc_loss, ops.edit_distance, ops.lambda_rank, ops.ndcg_at_1, ops.solve}
COMPILED_ONLY |= {ops.region_max_pool, ops.placement.shard}


def operands(example):
    random = np.random.default_rng(0)
    arrays = [
        np.asarray(random.uniform(-0.9, 0.9, x) if isinstance(x, tuple) else x)
        for x in example.operands
    ]
    return [x.astype(np.int32) if x.dtype == np.int64 else x for x in arrays]


def test_every_op_but_the_callbacks_has_an_example():
    assert optim.adam in OPS.values()
    assert [op.name for op in OPS.values() if not op.examples] == ["callback", "callback_slopes"]


@pytest.mark.parametrize(("op", "example"), CASES)
def test_the_executors_agree_and_the_gradient_is_the_slope(op, example):
    arrays = operands(example)
    inputs = [argument(x.shape, x.dtype) for x in arrays]
    outputs = items(op(*inputs, **example.attributes))
    floats = [i for i, x in enumerate(arrays) if x.dtype.kind == "f"]
    weights = np.asarray(np.random.default_rng(1).normal(size=outputs[0].shape))
    differentiable = floats and outputs[0].dtype == np.float64
    seed = argument(weights.shape, np.float64)
    slopes = ops.grad(outputs[:1], [inputs[i] for i in floats], [seed]) if differentiable else []
    program = Program([*inputs, seed], outputs + slopes)
    assert bool(program.direct) != (op in COMPILED_ONLY)
    results = program.compiled([*arrays, weights])

    for node, got, direct in zip(outputs + slopes, results, program(*arrays, weights), strict=True):
        assert (node.shape, node.dtype) == (got.shape, got.dtype)
        np.testing.assert_allclose(direct, got, rtol=1e-5, atol=1e-12, strict=True)
    for index, slope in zip(floats, results[len(outputs) :]):
        if op in SURROGATES or (op in (ops.ndcg_at_1, ops.dropout) and index):
            continue
        direction = np.random.default_rng(2).normal(size=slope.shape)
        up, down = (
            program(
                *(np.asarray(x + step) if i == index else x for i, x in enumerate(arrays)), weights
            )
            for step in (1e-6 * direction, -1e-6 * direction)
        )
        numeric = np.sum((up[0] - down[0]) * weights) / 2e-6
        assert np.sum(slope * direction) == pytest.approx(numeric, rel=1e-4, abs=1e-6)


def test_ops_keep_single_precision():
    for op in OPS.values():
        for example in op.examples:
            kinds = [
                (x.shape, np.float32 if x.dtype.kind == "f" else x.dtype) for x in operands(example)
            ]
            outputs = items(op(*(argument(*kind) for kind in kinds), **example.attributes))
            assert op is ops.cast or all(y.dtype != np.float64 for y in outputs), op


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_the_executors_agree_on_arrays_that_fill_the_widest_vectors(dtype):
    """XLA has other code for long arrays than for the examples."""
    inputs, arrays, outputs, names = [], [], [], []
    for op in OPS.values():
        for example in op.examples[: op.elementwise]:
            given = [np.resize(x, 1003) for x in operands(example)]
            given = [x.astype(dtype) if x.dtype.kind == "f" else x for x in given]
            nodes = [argument(x.shape, x.dtype) for x in given]
            found = items(op(*nodes, **example.attributes))
            inputs, arrays, outputs = inputs + nodes, arrays + given, outputs + found
            names += [op.name] * len(found)
    program = Program(inputs, outputs)
    assert "atan" in names
    for name, got, direct in zip(names, program.compiled(arrays), program.directly((), arrays)):
        np.testing.assert_allclose(got, direct, rtol=1e-5, atol=1e-6, err_msg=name)
