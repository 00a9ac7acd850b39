"""First-order rules: (weights, gradient, *state, *settings) -> (weights, *state).

Settings are arrays, so a schedule changes them without a new compilation. `gain` weighs the
newest gradient in a moving average: `1 - beta` for a unit gain, and 1 for the classic form.
"""

import jax.numpy as jnp
from jax import Array, lax

from regrad.graph import Example, op

_W, _SQUARES = (3,), [0.5, 1.0, 2.0]


@op(Example(_W, _W, 0.1))
def sgd(w: Array, g: Array, rate: Array) -> tuple[Array]:
    return (w - rate * g,)


@op(Example(_W, _W, _W, 0.1, 0.9, 0.1))
def momentum(
    w: Array, g: Array, velocity: Array, rate: Array, beta: Array, gain: Array
) -> tuple[Array, Array]:
    """The rate is inside the velocity, so a new rate takes hold gradually."""
    velocity = beta * velocity + (gain * rate) * g
    return w - velocity, velocity


@op(Example(_W, _W, _W, 0.1, 0.9, 0.1))
def late_rate_momentum(
    w: Array, g: Array, mean: Array, rate: Array, beta: Array, gain: Array
) -> tuple[Array, Array]:
    """The rate is applied to the averaged gradient."""
    mean = beta * mean + gain * g
    return w - rate * mean, mean


@op(Example(_W, _W, _W, 0.1, 0.9, 0.1))
def nesterov(
    w: Array, g: Array, velocity: Array, rate: Array, beta: Array, gain: Array
) -> tuple[Array, Array]:
    push = (gain * rate) * g
    velocity = beta * velocity + push
    return w - (beta * velocity + push), velocity


@op(Example(_W, _W, _W, 0.1, 0.9, 0.1))
def late_rate_nesterov(
    w: Array, g: Array, mean: Array, rate: Array, beta: Array, gain: Array
) -> tuple[Array, Array]:
    mean = beta * mean + gain * g
    return w - rate * (beta * mean + gain * g), mean


@op(Example(_W, _W, _SQUARES, 0.1, True, relative=True))
def adagrad(
    w: Array, g: Array, squares: Array, rate: Array, live: Array, *, relative: bool
) -> tuple[Array, Array]:
    """If `relative`, the step sizes are divided by their mean over the `live` elements."""
    squares = squares + g * g
    sizes = lax.rsqrt(squares + 1e-16)
    if relative:
        rate = rate / jnp.mean(sizes, where=live)
    return w - rate * g * sizes, squares


@op(Example(_W, _W, _SQUARES, _W, 0.1, 0.9, 0.1, 0.99, 2.0))
def fsadagrad(
    w: Array,
    g: Array,
    squares: Array,
    mean: Array,
    rate: Array,
    beta: Array,
    gain: Array,
    beta2: Array,
    target: Array,
) -> tuple[Array, Array, Array]:
    """Each gradient is scaled towards the size `target`, tenfold at most, and then averaged."""
    squares = beta2 * squares + (1 - beta2) * g * g
    scaled = jnp.where(squares == 0, g, g * jnp.minimum(target * lax.rsqrt(squares), 10))
    mean = beta * mean + gain * scaled
    return w - rate * mean, squares, mean


@op(Example(_W, _W, _SQUARES, _W, 0.1, 0.9, 0.1, 0.99, epsilon=1e-8))
def adam(
    w: Array,
    g: Array,
    squares: Array,
    mean: Array,
    rate: Array,
    beta: Array,
    gain: Array,
    beta2: Array,
    *,
    epsilon: float,
) -> tuple[Array, Array, Array]:
    """`rate` includes the bias correction."""
    squares = beta2 * squares + (1 - beta2) * g * g
    mean = beta * mean + gain * g
    return w - rate * mean / (jnp.sqrt(squares) + epsilon), squares, mean


@op(Example(_W, _W, _SQUARES, _W, 0.1, 0.9, 0.1, 0.99, epsilon=1e-8))
def adamax(
    w: Array,
    g: Array,
    peak: Array,
    mean: Array,
    rate: Array,
    beta: Array,
    gain: Array,
    beta2: Array,
    *,
    epsilon: float,
) -> tuple[Array, Array, Array]:
    """`rate` includes the bias correction."""
    peak = jnp.maximum(beta2 * peak, jnp.abs(g))
    mean = beta * mean + gain * g
    return w - rate * mean / (peak + epsilon), peak, mean


@op(Example(_W, _W, _SQUARES, _SQUARES, 0.1, rho=0.9, epsilon=1e-3))
def adadelta(
    w: Array, g: Array, squares: Array, moves: Array, rate: Array, *, rho: float, epsilon: float
) -> tuple[Array, Array, Array]:
    squares = rho * squares + (1 - rho) * g * g
    move = g * jnp.sqrt((moves + epsilon) / (squares + epsilon))
    return w - rate * move, squares, rho * moves + (1 - rho) * move * move


@op(
    Example(
        *(_W, _W, _SQUARES, [1.0, -1.0, 1.0], [0.2, 0.4, 0.6], 0.1, 0.5),
        gamma=0.9,
        factors=(1.2, 0.7),
        limits=(0.1, 10.0),
        relative=True,
    )
)
def rmsprop(
    w: Array,
    g: Array,
    squares: Array,
    signs: Array,
    steps: Array,
    rate: Array,
    started: Array,
    *,
    gamma: float,
    factors: tuple[float, float],
    limits: tuple[float, float],
    relative: bool,
) -> tuple[Array, Array, Array, Array]:
    """RMSProp with a step for each weight that grows while its gradient keeps its sign.

    While `started` is zero the state is taken from the gradient at hand.
    """
    squares = jnp.where(started != 0, gamma * squares + (1 - gamma) * g * g, g * g)
    steps = jnp.where(started != 0, steps, 0.02)
    steps = jnp.where(
        signs * jnp.sign(g) > 0,
        jnp.minimum(steps * factors[0], min(limits[1], 1e30)),  # infinity would give NaN
        jnp.maximum(steps * factors[1], limits[0]),
    )
    sizes = steps * lax.rsqrt(squares + 1e-6)
    if relative:
        rate = rate / jnp.mean(sizes)
    return w - rate * g * sizes, squares, jnp.sign(g), steps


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
