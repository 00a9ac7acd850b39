"""More first-order rules, in the form of those in `rules`."""

import jax.numpy as jnp
from jax import Array, lax

from regrad.graph import Example, op

_W = (3,)


@op(Example(_W, _W, [1.0, 2.0, 3.0], _W, _W, 0.1, 0.9, 0.5, centered=True, epsilon=1e-3))
def momentum_rmsprop(
    w: Array,
    g: Array,
    squares: Array,
    mean: Array,
    velocity: Array,
    rate: Array,
    decay: Array,
    beta: Array,
    *,
    centered: bool,
    epsilon: float,
) -> tuple[Array, Array, Array, Array]:
    """If `centered`, the gradient is divided by its running deviation instead of its size."""
    squares = squares + (1 - decay) * (g * g - squares)
    spread = squares
    if centered:
        mean = mean + (1 - decay) * (g - mean)
        spread = jnp.maximum(squares - mean * mean, 0)
    velocity = beta * velocity + rate * g * lax.rsqrt(spread + epsilon)
    return w - velocity, squares, mean, velocity


@op(Example(_W, _W, [1.0, -1.0, 1.0], [0.2, 0.4, 0.6], _W, 1.2, 0.5, 0.01, 10.0))
def rprop(
    w: Array,
    g: Array,
    signs: Array,
    steps: Array,
    undo: Array,
    growth: Array,
    shrinkage: Array,
    smallest: Array,
    largest: Array,
) -> tuple[Array, Array, Array, Array]:
    """Where the gradient changes sign, `undo` is subtracted. Also returns the move made."""
    agreement = signs * jnp.sign(g)
    steps = steps * jnp.where(agreement > 0, growth, jnp.where(agreement < 0, shrinkage, 1))
    steps = jnp.clip(steps, smallest, largest)
    move = -jnp.where(agreement < 0, undo, steps * jnp.sign(g))
    return w + move, jnp.where(agreement < 0, 0, jnp.sign(g)), steps, move


@op(Example(_W, _W, _W, 0.1, 0.9, 0.1))
def late_rate_nesterov(
    w: Array, g: Array, mean: Array, rate: Array, beta: Array, gain: Array
) -> tuple[Array, Array]:
    mean = beta * mean + gain * g
    return w - rate * (beta * mean + gain * g), mean
