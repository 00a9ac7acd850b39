"""Compiled expressions give what they give when each operation is done as written."""

import random

import jax
import numpy as np
import pytest

import regrad
from regrad import ops
from regrad.export import Blueprint, Port
from regrad.graph import argument, constant
from regrad.runtime import Program, always_compile

NUMBERS = [0, 1, -1, 1e-8, 41, 49, 0.1, 3, 100, 1e8, 1e-20, 1e20, 3e38, np.inf]
# IEEE 754 fixes each bit of these.
EXACT = {
    ops.add: np.add,
    ops.subtract: np.subtract,
    ops.multiply: np.multiply,
    ops.divide: np.divide,
    ops.floor: np.floor,
    ops.sqrt: np.sqrt,
    ops.absolute: np.abs,
    ops.negative: np.negative,
}


def both_tiers(inputs, outputs, *arrays):
    program = Program(inputs, outputs)
    first = program(*arrays)
    assert program.tier == "NumPy"
    always_compile(True)
    second = program(*arrays)
    assert program.tier == "XLA"
    return first, second


def expression(choice, leaves, depth):
    """A node, its value, and whether that stayed clear of subnormal numbers, which XLA flushes."""
    dtype = leaves[0][1].dtype
    if not depth or choice.random() < 0.2:
        if choice.random() < 0.5:
            return *choice.choice(leaves), True
        number = dtype.type(choice.choice(NUMBERS))
        return constant(number), number, True
    op = choice.choice([*EXACT, *list(EXACT)[:4] * 2])
    nodes, values, clear = zip(
        *(expression(choice, leaves, depth - 1) for _ in range(EXACT[op].nin))
    )
    value = EXACT[op](*values)
    normal = ~((value != 0) & (abs(value) < np.finfo(dtype).tiny))
    return op(*nodes), value, normal & clear[0] & clear[-1]


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_random_expressions_are_exact_in_both_tiers(dtype):
    choice, values = random.Random(0), np.array([*NUMBERS, 82, 41 * 49, 10, -np.inf], dtype)
    arrays = [*np.meshgrid(values, values), values[:, None], values[4]]
    inputs = [argument(x.shape, dtype) for x in arrays]
    terms, leaves = np.stack(arrays[:2]), list(zip(inputs, arrays))
    summed = argument(terms.shape, dtype)
    with np.errstate(all="ignore"):
        leaves.append((ops.reduce_sum(summed, axes=(0,)), terms.sum(0)))
        cases = [expression(choice, leaves, 4) for _ in range(40)]
    for results in both_tiers([*inputs, summed], [node for node, _, _ in cases], *arrays, terms):
        for found, (_, wanted, clear) in zip(results, cases):
            np.testing.assert_array_equal(np.where(clear, found, 0), np.where(clear, wanted, 0))


def guarded(one):
    """Expressions of an array of ones, and their values in float32."""
    exp, log, times, over = ops.exp, ops.log, ops.multiply, ops.divide
    large, tenth = times(one, 100), times(one, 0.1)
    mean = ops.reduce_mean(ops.broadcast(one, shape=(41, *one.shape)), axes=(0,))
    return [
        (log(ops.add(ops.subtract(1, ops.sigmoid(large)), 1e-8)), np.log(1e-8)),
        (log(ops.add(ops.subtract(1, times(tenth, 10)), 1e-8)), np.log(1e-8)),
        (log(exp(large)), np.inf),
        (log(exp(times(one, -200))), -np.inf),
        (times(exp(large), exp(ops.negative(times(large, 2)))), np.nan),
        (over(exp(large), exp(large)), np.nan),
        (log(ops.power(ops.negative(large), 2)), np.log(1e4)),
        (ops.sqrt(times(*[times(one, 1e30)] * 2)), np.inf),
        (over(over(times(one, 1e30), times(one, 1e30)), times(one, 1e30)), 1e-30),
        (ops.floor(over(times(one, 41), 41)), 1),
        (ops.floor(mean), 1),
        (times(exp(large), ops.cast(ops.less(one, 0), dtype=one.dtype)), np.nan),
        (ops.cast(ops.cast(times(one, 1e6), dtype=np.dtype("f2")), dtype=one.dtype), np.inf),
    ]


@pytest.mark.parametrize("shape", [(), (64,)])
def test_guards_overflow_and_whole_quotients_survive(shape):
    one = argument(shape, np.float32)
    nodes, wanted = zip(*guarded(one))
    for results in both_tiers([one], nodes, np.ones(shape, np.float32)):
        np.testing.assert_allclose([x.flat[-1] for x in results], wanted, 1e-6)


def test_they_survive_the_callers_own_jit():
    def build(inputs):
        return {f"y{i:02}": node for i, (node, _) in enumerate(guarded(inputs["x"]))}

    apply, weights = regrad.to_jax(Blueprint([Port("x", (8,), np.dtype("f4"))], build))
    results = jax.jit(apply)(weights, np.ones(8, "f4"))
    wanted = [value for _, value in guarded(argument((8,), "f4"))]
    np.testing.assert_allclose([x[0] for x in results.values()], wanted, 1e-6)


def test_the_gradient_of_a_guarded_loss_is_finite():
    w = argument((8,), np.float32)
    loss = ops.log(ops.add(ops.subtract(1, ops.sigmoid(w)), 1e-8))
    for (slope,) in both_tiers([w], ops.grad([loss], [w]), np.full(8, 20, np.float32)):
        assert not slope.any()
