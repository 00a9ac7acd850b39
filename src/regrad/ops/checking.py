"""Checks on data, for graphs that run where no `Program` can raise an error."""

import jax.numpy as jnp
from jax import Array

from regrad.graph import Example, op

Failures = tuple[tuple[type[Exception], str], ...]


@op(Example((2, 3), [True, True], failures=((ValueError, "It does not hold."),)))
def checked(x: Array, *holds: Array, failures: Failures) -> Array:
    """`x` if all the flags hold. Otherwise NaN, in the gradient too, or the type's lowest value.

    `failures` has an error and a message for each of `holds`, for an exporter that can raise them.
    """
    passed = jnp.stack([jnp.all(flags) for flags in holds]).all()
    if jnp.issubdtype(x.dtype, jnp.floating):
        return x * jnp.where(passed, 1, jnp.nan).astype(x.dtype)
    return x & passed if x.dtype == bool else jnp.where(passed, x, jnp.iinfo(x.dtype).min)
