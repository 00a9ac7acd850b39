"""Each form of a convolution agrees with its definition, in its values and in both gradients."""

import re
from itertools import product

import jax
import numpy as np
import pytest

from regrad import ops
from regrad.graph import Graph, argument
from regrad.runtime import Program
from regrad.xla.trace import trace

# The image, the kernel, and the strides, padding, dilation and groups.
PLAIN = {
    "grouped": ((2, 4, 5, 6), (6, 2, 2, 3), (1, 2), ((1, 0), (1, 1)), (2, 1), 2),
    "depthwise": ((2, 3, 5, 6), (6, 1, 3, 2), (2, 1), ((1, 1), (-1, 2)), (1, 2), 3),
    "one_channel": (
        (2, 1, 6, 3, 2),
        (1, 1, 5, 1, 1),
        (1, 1, 1),
        ((2, 2), (0, 0), (0, 0)),
        (1, 1, 1),
        1,
    ),
    "volume": ((2, 2, 5, 4, 3), (3, 2, 2, 3, 2), (2, 1, 2), ((1, 0), (1, 1), (0, 1)), (2, 1, 1), 1),
    "larger_than_the_image": ((2, 3, 2, 2), (4, 3, 3, 5), (1, 2), ((1, 1), (2, 2)), (1, 1), 1),
    "full_width": ((2, 1, 5, 4), (3, 1, 2, 4), (1, 1), ((0, 0), (0, 0)), (1, 1), 1),
    "double": ((2, 2, 5, 4), (3, 2, 2, 3), (2, 1), ((1, 0), (1, 1)), (1, 2), 1),
    "stride_past_the_kernel": ((2, 3, 8), (4, 3, 2), (3,), ((0, 0),), (1,), 1),
    "padded_past_the_kernel": ((2, 2, 3, 4), (2, 2, 2, 1), (1, 1), ((0, 2), (2, 2)), (1, 2), 1),
    "cropped": ((2, 2, 5, 4), (3, 2, 2, 2), (1, 1), ((1, -1), (0, -1)), (1, 1), 1),
    "only_padding_is_left": ((2, 2, 2, 4), (3, 2, 2, 2), (1, 1), ((-2, 3), (0, 0)), (1, 1), 1),
}
TRANSPOSED = {
    "doubling": ((2, 3, 4, 4), (3, 2, 4, 5), (2, 2), ((1, 1), (2, 1)), (1, 1), 1),
    "dilated": ((2, 3, 3, 2), (3, 2, 3, 2), (3, 1), ((4, -2), (-1, 1)), (2, 3), 1),
    "from_one_pixel": ((2, 3, 1, 1), (3, 2, 4, 4), (1, 1), ((0, 0), (0, 0)), (1, 1), 1),
    "extended": ((2, 2, 3, 5), (2, 2, 2, 3), (1, 3), ((1, -1), (1, -1)), (1, 1), 1),
    "extended_and_dilated": ((2, 1, 5, 3), (1, 2, 2, 2), (2, 3), ((-1, 2), (0, -1)), (2, 2), 1),
}


def by_definition(op, x, kernel, seed, strides, padding, dilation, groups=1):
    """The value, and the gradients of its product with `seed`."""
    y, dx, dk = map(np.zeros_like, (seed, x, kernel))
    # `near` has one place for each window. `far` is what the windows slide over.
    near, far, to_near, to_far = (seed, x, y, dx) if op is ops.convolve else (x, seed, dx, y)
    lows, (count, depth) = np.array(padding)[:, 0], kernel.shape[:2]
    for at, tap in product(np.ndindex(near.shape[2:]), np.ndindex(kernel.shape[2:])):
        place = np.multiply(at, strides) + np.multiply(tap, dilation) - lows
        for out in range(count) if ((place >= 0) & (place < far.shape[2:])).all() else ():
            first = out * groups // count * depth
            here, there = np.s_[:, out, *at], np.s_[:, first : first + depth, *place]
            to_near[here] += far[there] @ kernel[out, :, *tap]
            to_far[there] += np.outer(near[here], kernel[out, :, *tap])
            dk[out, :, *tap] += near[here] @ far[there]
    return y, dx, dk


def check(op, dtype, image, window, strides, padding, dilation, groups):
    settings = {"strides": strides, "padding": padding, "dilation": dilation}
    settings |= {"groups": groups} if groups > 1 else {}
    inputs = [argument(shape, dtype) for shape in (image, window)]
    y = op(*inputs, **settings)
    inputs.append(argument(y.shape, dtype))
    outputs = [y, *ops.grad([ops.multiply(y, inputs[2])], inputs[:2])]
    random = np.random.default_rng(0)
    arrays = [random.integers(-4, 5, x.shape).astype(dtype) for x in inputs]
    wanted = by_definition(op, *arrays, **settings)
    program = Program(inputs, outputs)
    for results in (program.directly((), arrays), program.compiled(arrays)):
        for found, right in zip(results, wanted, strict=True):
            np.testing.assert_array_equal(found, right, strict=True)
    return program.start()._program.as_text()


@pytest.mark.parametrize("name", [*PLAIN, *TRANSPOSED])
def test_a_convolution_is_right_and_stays_off_the_naive_loop(name):
    op = ops.convolve if name in PLAIN else ops.convolve_transposed
    code = check(op, np.float64 if name == "double" else np.float32, *(PLAIN | TRANSPOSED)[name])
    assert "rhs_reversal" not in code and "group_count" not in code
    assert name != "double" or " convolution(" not in code
    assert not re.search(r"window=\{[^}]*-\d", code), "negative padding reached XLA"


@pytest.mark.parametrize("name", ["extended", "extended_and_dilated"])
def test_gradients_are_right_when_a_caller_compiles_them(name):
    image, window, strides, padding, dilation, _ = TRANSPOSED[name]
    settings = {"strides": strides, "padding": padding, "dilation": dilation}
    inputs = [argument(shape, np.float32) for shape in (image, window)]
    y = ops.convolve_transposed(*inputs, **settings)
    random = np.random.default_rng(0)
    arrays = [random.integers(-4, 5, x.shape).astype(np.float32) for x in (*inputs, y)]

    @jax.jit
    def differentiated(x, kernel, seed):
        value, pull = jax.vjp(lambda *pair: trace(Graph(inputs, [y]), *pair)[0], x, kernel)
        return value, *pull(seed)

    wanted = by_definition(ops.convolve_transposed, *arrays, **settings)
    for found, right in zip(differentiated(*arrays), wanted, strict=True):
        np.testing.assert_array_equal(found, right)
