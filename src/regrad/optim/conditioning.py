"""What happens to a gradient before an update rule, and to the weights after it."""

import jax.numpy as jnp
from jax import Array

from regrad.graph import Example, op


@op(Example((2, 3), 0.5))
def clip_elements(g: Array, limit: Array) -> Array:
    return jnp.clip(g, -limit, limit)


@op(Example((2, 3), 0.5))
def clip_norm(g: Array, limit: Array) -> Array:
    norm = jnp.sqrt(jnp.sum(g * g))
    return g * jnp.where(norm > limit, limit / norm, 1)


@op(Example((2, 3), (2, 3), 0.5))
def add_decay(g: Array, w: Array, strength: Array) -> Array:
    """Add the gradient of an L2 penalty."""
    return g + strength * w


@op(Example((2, 3), 0.2))
def shrink(w: Array, amount: Array) -> Array:
    """Move towards zero and stop there: the proximal step of an L1 penalty."""
    return w - jnp.clip(w, -amount, amount)
