"""Linear systems."""

import jax.numpy as jnp
from jax import Array

from regrad.graph import Example, op


@op(Example([[2.0, 0.5], [-1.0, 3.0]], (2, 3)))
def solve(matrix: Array, right: Array) -> Array:
    """`x` with `matrix @ x == right`, by LU factors. A singular matrix gives non-finite values."""
    return jnp.linalg.solve(matrix, right)
