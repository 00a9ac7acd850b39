import jax
import numpy as np
import pytest

from regrad import ops
from regrad.graph import Graph, argument, constant
from regrad.runtime import Program
from regrad.xla.settings import numerics
from regrad.xla.trace import trace

RANDOM = np.random.default_rng(0)


def unrolled(step, state, sequences, reverse=False):
    outputs = {}
    for at in range(sequences[0].shape[0])[:: -1 if reverse else 1]:
        state, (outputs[at],) = step(state, [ops.take(x, constant(at)) for x in sequences])
    stacked = [ops.expand_dims(outputs[at], axes=(0,)) for at in sorted(outputs)]
    return state, [ops.concatenate(*stacked, axis=0)]


def gated(loop, x, w, v, reverse):
    """`w` serves two products and a sum. The product with `v` does not depend on the state."""

    def step(state, slices):
        both = ops.add(ops.contract(state[0], w, count=1), ops.contract(slices[0], v, count=1))
        gate, new = (ops.slice_axis(both, axis=1, start=i, stop=i + 2) for i in (0, 2))
        h = ops.add(ops.multiply(ops.tanh(gate), new), ops.reduce_sum(w, axes=(1,)))
        return [h], [ops.contract(h, w, count=1)]

    (last,), (every,) = loop(step, [constant(np.full((3, 2), 0.5))], [x], reverse=reverse)
    return ops.add(*(ops.reduce_sum(ops.sin(y), axes=tuple(range(y.ndim))) for y in (last, every)))


def in_numpy(arguments, outputs, arrays):
    return Program(arguments, outputs).directly((), arrays)


@pytest.mark.parametrize(("wrt", "reverse"), [([0, 1, 2], False), ([1], True), ([0], False)])
def test_first_and_second_derivatives_of_products_in_a_loop_equal_the_unrolled_ones(wrt, reverse):
    arrays = [RANDOM.normal(size=shape) / 2 for shape in [(2, 3, 1), (2, 4), (1, 4)]]
    inputs, found = [argument(x.shape, x.dtype) for x in arrays], []
    for loop in (ops.scan, unrolled):
        first = ops.grad([gated(loop, *inputs, reverse)], [inputs[i] for i in wrt])
        second = ops.grad([ops.sin(x) for x in first], inputs)
        found.append(in_numpy(inputs, first + second, arrays))
        if loop is ops.scan:
            found.append(Program(inputs, first + second).compiled(arrays))
    for direct, compiled, expected in zip(*found, strict=True):
        np.testing.assert_allclose(direct, expected, rtol=1e-9)
        np.testing.assert_allclose(compiled, expected, rtol=1e-9)


def test_a_loop_with_products_has_forward_derivatives_for_many_directions():
    arrays = [RANDOM.normal(size=shape) / 2 for shape in [(2, 3, 1), (2, 4), (1, 4)]]
    inputs = [argument(x.shape, x.dtype) for x in arrays]
    loss = gated(ops.scan, *inputs, False)
    graph = Graph(inputs, [loss])
    with numerics():
        forward = jax.jit(jax.jacfwd(lambda w: trace(graph, arrays[0], w, arrays[2])[0]))(arrays[1])
    np.testing.assert_allclose(forward, in_numpy(inputs, ops.grad([loss], inputs[1:2]), arrays)[0])


def test_convolutions_in_a_loop_have_the_gradients_of_unrolled_ones():
    arrays = [RANDOM.normal(size=shape) for shape in [(2, 2, 3, 5, 4), (3, 3, 2, 3)]]
    x, kernel = inputs = [argument(a.shape, a.dtype) for a in arrays]
    settings = {"strides": (2, 1), "padding": ((1, 0), (1, 1)), "dilation": (1, 1)}

    def step(state, slices):
        small = ops.tanh(ops.convolve(ops.add(state[0], slices[0]), kernel, **settings))
        return [ops.convolve_transposed(small, kernel, **settings)], [small]

    first = [constant(np.zeros(x.shape[1:]))]
    slopes = [ops.grad(loop(step, first, [x])[1], inputs) for loop in (ops.scan, unrolled)]
    found = Program(inputs, slopes[0] + slopes[1]).compiled(arrays)
    direct = in_numpy(inputs, slopes[0], arrays)
    for looped, expected in zip(found[:2] + direct, found[2:] * 2):
        np.testing.assert_allclose(looped, expected, 1e-9, 1e-12)


@pytest.mark.parametrize(
    "spans", [[(0, 2), (2, 5)], [(3, 4), (1, 2)], [(0, 3), (2, 5)], [(0, 2), (0, 2), (2, 2)]]
)
def test_slices_of_one_value_keep_their_values_and_gradients(spans):
    x, data = argument((2, 5), float), RANDOM.normal(size=(2, 5))
    parts = [ops.slice_axis(x, axis=1, start=start, stop=stop) for start, stop in spans]
    *values, slope = Program([x], parts + ops.grad(parts, [x]))(data)
    for value, span in zip(values, spans):
        np.testing.assert_array_equal(value, data[:, slice(*span)])
    assert slope[0].tolist() == [sum(a <= i < b for a, b in spans) for i in range(5)]
