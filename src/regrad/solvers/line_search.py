"""Searches along a line, each compiled as one loop.

The Wolfe search is Algorithms 3.5 and 3.6 of Nocedal and Wright's Numerical Optimization.
"""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
from jax import Array, lax

from regrad.graph import Example, Node, Type
from regrad.ops.control import transform
from regrad.solvers.matrices import Function, join, split
from regrad.xla.kernels import KERNELS, compiled_op

_REFINEMENTS, _MOST_REFINEMENTS = 10, 100  # the second, until the weak conditions are met
_GOLDEN = (1 + 5**0.5) / 2


def _inside(x: Array, a: Array, b: Array, margin: float) -> Array:
    return (x >= a + margin * (b - a)) & (x <= b - margin * (b - a))


@compiled_op(Example(0.0, 1.0, -1.0, 1.0, 2.0, margin=0.1))
def quadratic_minimum(
    a: Array, f_a: Array, slope: Array, b: Array, f_b: Array, *, margin: float
) -> Array:
    """The lowest point of the parabola with `slope` at `a`, or else the middle of the interval.

    It must keep the share `margin` of the interval away from both ends, and needs `a < b`.
    """
    width = b - a
    bend = (f_b - f_a - slope * width) / (width * width)
    x = a - slope / (2 * bend)
    return jnp.where((bend > 0) & _inside(x, a, b, margin), x, a + width / 2)


@compiled_op(Example(0.0, 1.0, -1.0, 5.0, 10.0, 10.0, 60.0, margin=0.2))
def cubic_minimum(
    a: Array, f_a: Array, slope: Array, b: Array, f_b: Array, c: Array, f_c: Array, *, margin: float
) -> Array:
    """The same for the cubic that also passes through a third point, or else the parabola's."""
    u, v = b - a, c - a
    rest_u, rest_v = f_b - f_a - slope * u, f_c - f_a - slope * v
    scale = (u * v) ** 2 * (u - v)
    third = (v * v * rest_u - u * u * rest_v) / scale
    second = (u**3 * rest_v - v**3 * rest_u) / scale
    x = a + (jnp.sqrt(second * second - 3 * third * slope) - second) / (3 * third)
    fallback = KERNELS[quadratic_minimum](a, f_a, slope, b, f_b, margin=0.1)
    return jnp.where(_inside(x, a, b, margin), x, fallback)


class Wolfe(NamedTuple):
    """A search's settings.

    `crossed` gives the cubic its third point with position and value exchanged, which repeats
    NeuPy's trials. It changes where the search looks, and not what it accepts.
    """

    c1: float = 1e-4
    c2: float = 0.9
    doublings: int = 20
    crossed: bool = False


class _Point(NamedTuple):
    x: Array
    value: Array
    slope: Array


class _Search(NamedTuple):
    low: _Point
    high: _Point
    third: _Point
    past: Array  # the last trial that fell enough and lies beyond a minimum, or 0
    x: Array  # the next trial, or the answer
    doublings: Array
    refinements: Array  # 0 until a minimum is bracketed
    done: Array


def _either(condition: Array, left: Any, right: Any) -> Any:
    return jax.tree.map(lambda a, b: jnp.where(condition, a, b), left, right)


def _wolfe(at: Callable[[Array], Sequence[Array]], dtype: Any, settings: Wolfe) -> Array:
    """Both phases share one loop, so that the function is compiled once for them."""
    zero = jnp.zeros((), dtype)
    origin = _Point(zero, *at(zero))

    def advance(s: _Search) -> _Search:
        new = _Point(s.x, *at(s.x))
        refining = s.refinements > 0
        # A first trial too short to change the value says nothing against a longer one.
        level = ~refining & (new.value == s.low.value) & (new.slope < 0)
        fell = (new.value <= origin.value + settings.c1 * new.x * origin.slope) & (origin.slope < 0)
        too_high = ~fell | ((new.value >= s.low.value) & ~level)
        # At a kink no slope is flat. Ending beyond it shows the next direction its other side,
        # where ending at it would stall (Lewis and Overton, 2013).
        past = jnp.where(fell & (new.slope > 0), new.x, s.past)
        found = ~too_high & (jnp.abs(new.slope) <= -settings.c2 * origin.slope)
        passed = new.slope * jnp.where(refining, s.high.x - s.low.x, 1) >= 0

        third = _either(too_high | passed, s.high, s.low)
        if settings.crossed:
            third = third._replace(x=third.value, value=third.x)
        third = _either(refining, third, origin)
        low = _either(too_high, s.low, new)
        high = _either(too_high, new, _either(passed, s.low, s.high))
        bracketed = refining | too_high | passed
        guess = KERNELS[cubic_minimum](*low, *high[:2], *third[:2], margin=0.2)
        x = jnp.where(bracketed, guess, 2 * new.x)

        visible = -jnp.abs(high.x - low.x) * origin.slope > jnp.finfo(dtype).eps * jnp.abs(
            origin.value
        )
        spent = s.refinements >= jnp.where((past == 0) & visible, _MOST_REFINEMENTS, _REFINEMENTS)
        exhausted = ~bracketed & (s.doublings + 1 >= settings.doublings)
        x = jnp.where(spent | exhausted, jnp.where(past > 0, past, low.x), x)
        return _Search(
            low,
            high,
            third,
            past,
            jnp.where(found, new.x, x),
            s.doublings + 1,
            s.refinements + bracketed,
            found | spent | exhausted,
        )

    none = jnp.int32(0)
    first = _Search(origin, origin, origin, zero, zero + 1, none, none, jnp.array(False))
    return lax.while_loop(lambda s: ~s.done, advance, first).x


def _scalar_search(f: Function, *, dtype: Any, settings: Wolfe) -> list[Array]:
    return [_wolfe(lambda x: [y.reshape(()).astype(dtype) for y in f(x)], dtype, settings)]


def wolfe_search(step: Node, value: Node, slope: Node, settings: Wolfe) -> Node:
    """A `step` that meets the strong Wolfe conditions, or else the weak ones, or the lowest."""
    return transform(
        _scalar_search,
        [step],
        [value, slope],
        [],
        [step.single],
        dtype=step.dtype,
        settings=settings,
    )[0]


def _directed_search(
    f: Function, start: Array, direction: Array, *weights: Array, settings: Wolfe
) -> list[Array]:
    def at(x: Array) -> tuple[Array, Array]:
        moved = split(start + x * direction, weights)
        value, slopes = jax.value_and_grad(lambda w: f(*w)[0].sum())(moved)
        return value.astype(x.dtype), jnp.sum(join(slopes) * direction)

    return [_wolfe(at, start.dtype, settings)]


def search_along(
    loss: Node, weights: Sequence[Node], start: Node, direction: Node, settings: Wolfe
) -> Node:
    """The Wolfe step for `loss` with the vector `start + step * direction` as its weights."""
    operands, kind = [start, direction, *weights], Type((), start.dtype)
    return transform(_directed_search, weights, [loss], operands, [kind], settings=settings)[0]


def _golden(
    f: Function, *, dtype: Any, smallest: float, largest: float, tries: int, tolerance: float
) -> list[Array]:
    def value(x: Array) -> Array:
        return f(x)[0].reshape(())

    def falling(s: tuple[Array, Array]) -> Array:
        return (s[0] < tries) & (s[1] < largest) & (value(2 * s[1]) <= value(s[1]))

    start = (jnp.int32(0), jnp.asarray(smallest, dtype))
    end = 2 * lax.while_loop(falling, lambda s: (s[0] + 1, 2 * s[1]), start)[1]

    def narrow(s: tuple[Array, Array, Array]) -> tuple[Array, Array, Array]:
        count, a, b = s
        left, right = b - (b - a) / _GOLDEN, a + (b - a) / _GOLDEN
        a, b = _either(value(left) < value(right), (a, right), (left, b))
        return count + 1, a, b

    bounds = (jnp.int32(0), jnp.zeros((), dtype), jnp.minimum(end, largest))
    _, a, b = lax.while_loop(lambda s: (s[0] < tries) & (s[2] - s[1] > tolerance), narrow, bounds)
    return [(a + b) / 2]


def golden_search(
    step: Node, value: Node, *, smallest: float, largest: float, tries: int, tolerance: float
) -> Node:
    """The first minimum of `value` over `step`: doubling from `smallest`, then golden sections."""
    limits = {"smallest": smallest, "largest": largest, "tries": tries, "tolerance": tolerance}
    return transform(_golden, [step], [value], [], [step.single], dtype=step.dtype, **limits)[0]
