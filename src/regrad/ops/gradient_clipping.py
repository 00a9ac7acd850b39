"""Limiting a gradient on its way back."""

import functools

import jax
import jax.numpy as jnp
from jax import Array

from regrad.graph import Example, op


@functools.partial(jax.custom_vjp, nondiff_argnums=(1,))
def _clipped(x: Array, limit: float) -> Array:
    return x


_clipped.defvjp(lambda x, limit: (x, None), lambda limit, _, g: (jnp.clip(g, -limit, limit),))


@op(Example((2, 3), limit=100.0), elementwise=True)
def clip_gradient(x: Array, *, limit: float) -> Array:
    """The operand itself. Each element of its gradient is kept within `limit` of zero."""
    return _clipped(x, limit)
