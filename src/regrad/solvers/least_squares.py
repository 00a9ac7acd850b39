"""Levenberg-Marquardt.

With residuals r, their Jacobian J and weights w, a step minimises

    |r + J s|² + decay |w + s|² + damping |D s|²

where D is one, or the largest norm that each column of J has had.
"""

from collections.abc import Callable
from typing import NamedTuple

import jax
import jax.numpy as jnp
from jax import Array, lax

from regrad.graph import Node, Type
from regrad.solvers.matrices import factor, join, product, solve_factored, split
from regrad.solvers.memory import require_memory
from regrad.solvers.rows import Residuals, Rows

_MOST_TRIES = 16


class _System(NamedTuple):
    """The linearised problem, as the smaller of JᵀJ and JJᵀ."""

    gram: Array
    slope: Array  # Jᵀr
    squares: Array  # rᵀr
    step: Callable[[Array, Array], Array]  # (damping + decay, decay * w) -> s


def _linearize(rows: Rows, weights: list[Array], dual: bool) -> _System:
    if not dual:
        gram, slope, squares = rows.normal_equations(weights)
        return _System(
            gram, slope, squares, lambda c, pull: -solve_factored(factor(gram, c), slope + pull)
        )
    r, j = rows.jacobian(weights)
    gram = product(j, j.T)

    def step(c: Array, pull: Array) -> Array:
        shrink = jnp.where(pull == 0, 0, pull / c)
        return -shrink - product(solve_factored(factor(gram, c), r - product(j, shrink)), j)

    return _System(gram, product(r, j), jnp.sum(r * r), step)


def _choose_dual(residuals: Residuals, allowed: bool = True) -> bool:
    count, size = residuals.count, residuals.size
    dual = allowed and count < size
    side, held = (count, count) if dual else (size, residuals.chunk * residuals.per_row)
    require_memory(
        (4 * side * side + 2 * held * size) * residuals.vector.dtype.itemsize,
        f"Levenberg-Marquardt on {size:,} weights and {count:,} residuals "
        f"({side:,} x {side:,} matrices)",
        "Use fewer weights or fewer rows, or a method without a matrix: "
        "conjugate gradient or Adam.",
    )
    return dual


def _damped(
    rows: Rows, weights: list[Array], damping: Array, *, dual: bool, squared: bool
) -> list[Array]:
    start = join(weights)
    system = _linearize(rows.squared() if squared else rows, weights, dual)
    moved = start + system.step(damping, jnp.zeros_like(start))
    return split(jnp.where(jnp.isfinite(moved).all(), moved, start), weights)


def damped_gauss_newton(residuals: Residuals, damping: Node, *, squared: bool) -> list[Node]:
    """The weights after one step, good or bad. With `squared` it is a step for r², not for r."""
    types = [x.single for x in residuals.weights]
    return residuals.apply(_damped, [damping], types, dual=_choose_dual(residuals), squared=squared)


class Iteration(NamedTuple):
    """The outcome of a Levenberg-Marquardt iteration. The next takes the first four fields."""

    weights: list[Node]
    damping: Node
    decay: Node
    scales: Node
    before: Node  # the sum of squares
    after: Node
    moved: Node  # false if no step helps: a minimum, to the precision of the type


class _Trial(NamedTuple):
    tries: Array
    damping: Array
    growth: Array
    weights: Array
    squares: Array
    accepted: Array
    visible: Array  # whether the step changed any weight


def _reestimate(system: _System, w: Array, squares: Array, decay: Array, count: int) -> Array:
    """MacKay's evidence update: the ratio of the noise's variance to that of the weights."""
    size = len(system.gram)
    decay = jnp.maximum(decay, jnp.finfo(w.dtype).eps * jnp.max(jnp.diagonal(system.gram)))
    inverse = jax.scipy.linalg.solve_triangular(
        factor(system.gram, decay), jnp.eye(size, dtype=w.dtype), lower=True
    )
    determined = jnp.clip(size - decay * jnp.sum(inverse * inverse), 1e-3, max(count - 1, 0.5))
    ratio = (squares / (count - determined)) / (jnp.sum(w * w) / determined)
    # Early errors are misfit rather than noise, and would shrink the weights to nothing at once.
    return jnp.where(jnp.isfinite(ratio), jnp.minimum(ratio, 2 * decay), decay)


def _iterate(
    rows: Rows,
    weights: list[Array],
    damping: Array,
    decay: Array,
    scales: Array,
    growth: Array,
    *,
    dual: bool,
    scaled: bool,
    bayesian: bool,
    count: int,
) -> list[Array]:
    w = join(weights)
    limits = jnp.finfo(w.dtype)
    system = _linearize(rows, weights, dual)
    if scaled:
        scales = jnp.maximum(scales, jnp.diagonal(system.gram))
    metric = jnp.where(scales > 0, scales, 1) if scaled else 1

    def attempt(last: _Trial) -> _Trial:
        step = system.step(last.damping * metric + decay, decay * w)
        moved = w + step
        squares = rows.squares(split(moved, weights))
        gain = system.squares - squares - decay * jnp.sum(step * (w + moved))
        promised = jnp.sum(step * (last.damping * metric * step - system.slope - decay * w))
        # Nielsen's rule: the better the linear model foretold the gain, the less damping.
        eased = jnp.clip(1 - (2 * gain / jnp.maximum(promised, limits.tiny) - 1) ** 3, 1 / 3, 2)
        visible = jnp.any(moved != w)
        accepted = (gain > 0) & visible
        damping = last.damping * jnp.where(accepted, eased, last.growth)
        damping = jnp.clip(damping, limits.tiny / limits.eps, limits.max * limits.eps)
        return _Trial(last.tries + 1, damping, 2 * last.growth, moved, squares, accepted, visible)

    first = _Trial(
        jnp.int32(0), damping, growth, w, system.squares, jnp.array(False), jnp.array(True)
    )
    end = lax.while_loop(
        lambda t: ~t.accepted & t.visible & (t.tries < _MOST_TRIES), attempt, first
    )
    w, squares, damping = (
        jnp.where(end.accepted, new, old)
        for new, old in ((end.weights, w), (end.squares, system.squares), (end.damping, damping))
    )
    if bayesian:
        decay = _reestimate(system, w, squares, decay, count)
    return [damping, decay, scales, system.squares, squares, end.accepted, *split(w, weights)]


def levenberg_marquardt(
    residuals: Residuals,
    damping: Node,
    decay: Node,
    scales: Node,
    growth: Node,
    *,
    scaled: bool = False,
    bayesian: bool = False,
) -> Iteration:
    """One iteration, which raises the damping until a step lowers the objective.

    The first rejection multiplies the damping by `growth`, and each further one by twice as much.
    `scales` is a vector that starts at zero; with `scaled` it makes the steps independent of each
    weight's unit. With `bayesian` the weight decay is estimated anew after the step.
    """
    scalar = Type((), residuals.vector.dtype)
    types = [scalar, scalar, residuals.vector, scalar, scalar, Type((), jnp.dtype(bool))]
    results = residuals.apply(
        _iterate,
        [damping, decay, scales, growth],
        types + [x.single for x in residuals.weights],
        dual=_choose_dual(residuals, not scaled),
        scaled=scaled,
        bayesian=bayesian,
        count=residuals.count,
    )
    return Iteration(results[len(types) :], *results[: len(types)])
