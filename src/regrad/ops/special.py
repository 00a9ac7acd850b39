"""Special functions."""

from jax import Array, lax

from regrad.graph import Example, op


@op(Example((2, 3)), elementwise=True)
def erf(x: Array) -> Array:
    return lax.erf(x)
