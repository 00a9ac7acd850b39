"""Every op's examples: its type, its value in both tiers, and its gradient by differences."""

import jax
import numpy as np
import pytest

from regrad import ops, optim
from regrad.graph import OPS, argument, items, numerics
from regrad.runtime import Program, always_compile

CASES = [
    pytest.param(op, example, id=f"{name}-{index}")
    for name, op in OPS.items()
    for index, example in enumerate(op.examples)
]
# These define a gradient that is not the slope of their value.
SURROGATES = {ops.stop_gradient, ops.lambda_rank, ops.tan_sloped_at_result}


def operands(example):
    random = np.random.default_rng(0)
    arrays = [
        np.asarray(random.uniform(-0.9, 0.9, x) if isinstance(x, tuple) else x)
        for x in example.operands
    ]
    return [x.astype(np.int32) if x.dtype == np.int64 else x for x in arrays]


def test_every_op_but_the_callback_has_an_example():
    assert optim.adam in OPS.values()
    assert [op for op in OPS.values() if not op.examples] == [ops.callback]


@pytest.mark.parametrize(("op", "example"), CASES)
def test_compiled_value_and_gradient_match_the_function(op, example):
    arrays = operands(example)
    inputs = [argument(x.shape, x.dtype) for x in arrays]
    outputs = items(op(*inputs, **example.attributes))
    floats = [i for i, x in enumerate(arrays) if x.dtype.kind == "f"]
    with numerics():
        function = jax.jit(lambda *xs: jax.tree.leaves(op.function(*xs, **example.attributes)))
        expected = [np.asarray(y) for y in function(*arrays)]
    weights = np.random.default_rng(1).normal(size=expected[0].shape)
    differentiable = floats and outputs[0].dtype == np.float64 and op not in SURROGATES
    seed = argument(weights.shape, np.float64)
    slopes = ops.grad(outputs[:1], [inputs[i] for i in floats], [seed]) if differentiable else []
    program = Program([*inputs, seed], outputs + slopes)
    first = program(*arrays, weights)  # in NumPy, if it has the rules
    always_compile(True)
    results = program(*arrays, weights)

    for early, late in zip(first, results, strict=True):
        np.testing.assert_allclose(early, late, rtol=1e-6, atol=1e-12, strict=True)
    for node, got, want in zip(outputs, results, expected):
        assert (node.shape, node.dtype) == (want.shape, want.dtype) == (got.shape, got.dtype)
        np.testing.assert_allclose(got, want, rtol=1e-6)
    for index, slope in zip(floats, results[len(outputs) :]):
        if op in (ops.ndcg_at_1, ops.dropout) and index:
            continue
        direction = np.random.default_rng(2).normal(size=slope.shape)
        with numerics():
            up, down = (
                np.asarray(function(*arrays[:index], arrays[index] + step, *arrays[index + 1 :])[0])
                for step in (1e-6 * direction, -1e-6 * direction)
            )
        numeric = np.sum((up - down) * weights) / 2e-6
        assert np.sum(slope * direction) == pytest.approx(numeric, rel=1e-4, abs=1e-6)


def test_ops_keep_single_precision():
    for op in OPS.values():
        for example in op.examples:
            kinds = [
                (x.shape, np.float32 if x.dtype.kind == "f" else x.dtype) for x in operands(example)
            ]
            outputs = items(op(*(argument(*kind) for kind in kinds), **example.attributes))
            assert op is ops.cast or all(y.dtype != np.float64 for y in outputs), op
