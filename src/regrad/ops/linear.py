"""Matrix products."""

import math

from jax import Array, lax

from regrad.graph import Example, op, require
from regrad.ops.precision import product_precision


@op(Example((2, 3, 4), (4, 5), count=1), Example((2, 3, 4), (2, 4), count=1, batch=1))
def contract(left: Array, right: Array, *, count: int, batch: int = 0) -> Array:
    """Sum the last `count` axes of `left` against the first of `right`, after `batch` axes."""
    split = left.ndim - count
    inner, other = left.shape[split:], right.shape[batch : batch + count]
    require(
        inner == other,
        f"cannot contract axes of shape {inner} with axes of shape {other}",
        fix="The last axes of the left operand must match the first axes of the right one.",
    )
    lead, rows, columns = left.shape[:batch], left.shape[batch:split], right.shape[batch + count :]
    size, shared = math.prod(inner), tuple(range(batch))
    # Plain matrices are what the fast kernels take, in the gradient too.
    product = lax.dot_general(
        left.reshape(*lead, math.prod(rows), size),
        right.reshape(*lead, size, math.prod(columns)),
        (((batch + 1,), (batch,)), (shared, shared)),
        precision=product_precision(),
    )
    return product.reshape(lead + rows + columns)
