"""Each form of a convolution agrees with XLA's own, in its values and in both gradients."""

import jax
import numpy as np
import pytest
from jax import lax

from regrad import ops
from regrad.graph import Graph, argument, numerics
from regrad.runtime import Program
from regrad.runtime.compiler import stage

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
    "stride_past_the_kernel": ((2, 3, 8), (4, 3, 2), (3,), ((0, 0),), (1,), 1),
}
TRANSPOSED = {
    "doubling": ((2, 3, 4, 4), (3, 2, 4, 5), (2, 2), ((1, 1), (2, 1)), (1, 1), 1),
    "dilated": ((2, 3, 3, 2), (3, 2, 3, 2), (3, 1), ((4, -2), (-1, 1)), (2, 3), 1),
    "from_one_pixel": ((2, 3, 1, 1), (3, 2, 4, 4), (1, 1), ((0, 0), (0, 0)), (1, 1), 1),
}


def reference(op, x, kernel, strides, padding, dilation, groups=1):
    if op is ops.convolve:
        return lax.conv_general_dilated(x, kernel, strides, padding, None, dilation, None, groups)
    reach = (np.array(kernel.shape[2:]) - 1) * dilation
    mirrored = lax.rev(kernel, range(2, x.ndim)).swapaxes(0, 1)
    margins = (reach[:, None] - padding).tolist()
    return lax.conv_general_dilated(x, mirrored, [1] * len(reach), margins, strides, dilation)


def check(op, image, window, strides, padding, dilation, groups):
    settings = {"strides": strides, "padding": padding, "dilation": dilation}
    settings |= {"groups": groups} if groups > 1 else {}
    inputs = [argument(shape, float) for shape in (image, window)]
    y = op(*inputs, **settings)
    inputs.append(argument(y.shape, float))
    outputs = [y, *ops.grad([ops.multiply(y, inputs[2])], inputs[:2])]
    random = np.random.default_rng(0)
    arrays = [random.normal(size=x.shape) for x in inputs]

    @jax.jit
    def expected(x, kernel, seed):
        value, pull = jax.vjp(lambda *pair: reference(op, *pair, **settings), x, kernel)
        return value, *pull(seed)

    with numerics():
        wanted = expected(*arrays)
    for found, right in zip(Program(inputs, outputs)(*arrays, compiled=True), wanted, strict=True):
        np.testing.assert_allclose(found, right, atol=1e-11, strict=True)
    return Graph(inputs, outputs)


@pytest.mark.parametrize("name", [*PLAIN, *TRANSPOSED])
def test_a_convolution_is_right_and_stays_off_the_naive_loop(name):
    op = ops.convolve if name in PLAIN else ops.convolve_transposed
    graph = check(op, *(PLAIN | TRANSPOSED)[name])
    code = stage(graph, 0, jax.devices("cpu")[0]).executable.as_text()
    assert "rhs_reversal" not in code and "group_count" not in code
