"""Pooling, in the forms that XLA runs fast."""

import functools
import math
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array, lax

from regrad import ops
from regrad.xla.kernels.plain import divide
from regrad.xla.kernels.table import kernel

Sizes = tuple[int, ...]
Padding = tuple[tuple[int, int], ...]

# Strided slices beat XLA's own pooling several times over, until there are too many to compile.
_MOST_SLICES = 32


def _padded(x: Array, padding: Padding, value: float) -> Array:
    return lax.pad(x, jnp.asarray(value, x.dtype), [(low, high, 0) for low, high in padding])


def _along(axis: int, sizes: Sizes) -> Sizes:
    return tuple(size if place == axis else 1 for place, size in enumerate(sizes))


def _taps(x: Array, window: Sizes, strides: Sizes) -> list[Array]:
    """For each place in the window, the element at that place in every window."""
    spans = [(n - size) // step * step + 1 for n, size, step in zip(x.shape, window, strides)]
    return [
        lax.slice(x, place, [at + span for at, span in zip(place, spans)], strides)
        for place in np.ndindex(*window)
    ]


def _first_maximum(x: Array, window: Sizes, strides: Sizes) -> tuple[Array, Array]:
    best, *others = _taps(x, window, strides)
    winner = jnp.zeros(best.shape, jnp.int32)
    for index, tap in enumerate(others, 1):
        best, winner = jnp.maximum(best, tap), jnp.where(tap > best, index, winner)
    return best, winner


def _to_winners(g: Array, winner: Array, window: Sizes, strides: Sizes, shape: Sizes) -> Array:
    """Send each window's value to its winner.

    Inputs that are equal modulo the stride form a phase, which is a sum of shifted copies of `g`.
    Interleaving the phases then needs no scatter.
    """
    winner, g = lax.optimization_barrier((winner, g))
    extra = [(size - 1) // step for size, step in zip(window, strides)]
    grid = [n + more for n, more in zip(g.shape, extra)]
    phases = {phase: jnp.zeros(grid, g.dtype) for phase in np.ndindex(*strides)}
    for index, place in enumerate(np.ndindex(*window)):
        shifts, phase = zip(*map(divmod, place, strides))
        widths = tuple((shift, more - shift) for shift, more in zip(shifts, extra))
        phases[phase] += _padded(jnp.where(winner == index, g, 0), widths, 0)
    parts = list(phases.values())
    for axis in reversed(range(g.ndim)):
        step = strides[axis]
        parts = [jnp.stack(parts[i : i + step], axis + 1) for i in range(0, len(parts), step)]
    whole = parts[0].reshape([n * step for n, step in zip(grid, strides)])
    return _padded(whole, tuple((0, want - have) for want, have in zip(shape, whole.shape)), 0)


@functools.partial(jax.custom_vjp, nondiff_argnums=(1, 2, 3))
def _sliced_maximum(x: Array, window: Sizes, strides: Sizes, shape: Sizes) -> Array:
    return functools.reduce(jnp.maximum, _taps(x, window, strides))


def _sliced_forward(x: Array, window: Sizes, strides: Sizes, shape: Sizes) -> tuple[Array, Array]:
    # The value comes from the function itself, so that higher derivatives break ties alike.
    return _sliced_maximum(x, window, strides, shape), _first_maximum(x, window, strides)[1]


_sliced_maximum.defvjp(
    _sliced_forward,
    lambda window, strides, shape, winner, g: (_to_winners(g, winner, window, strides, shape),),
)


@kernel(ops.max_pool)
def max_pool(x: Array, *, window: Sizes, strides: Sizes, padding: Padding) -> Array:
    x = _padded(x, padding, -np.inf)
    strides = tuple(1 if n == size else step for n, size, step in zip(x.shape, window, strides))
    if max(math.prod(window), math.prod(strides)) <= _MOST_SLICES:
        return _sliced_maximum(x, window, strides, x.shape)
    # One axis at a time. Taking the last first keeps the order among equal elements.
    for axis in reversed(range(x.ndim)):
        sizes, steps = _along(axis, window), _along(axis, strides)
        if max(window[axis], strides[axis]) <= _MOST_SLICES:
            x = _sliced_maximum(x, sizes, steps, x.shape)
        elif window[axis] == x.shape[axis]:
            x = jnp.take_along_axis(x, jnp.argmax(x, axis, keepdims=True), axis)
        else:
            x = lax.reduce_window(x, -np.inf, lax.max, sizes, steps, "VALID")
    return x


@kernel(ops.max_unpool)
def max_unpool(
    pooled: Array, x: Array, *, window: Sizes, strides: Sizes, padding: Padding
) -> Array:
    padded = _padded(lax.stop_gradient(x), padding, -np.inf)
    winner = _first_maximum(padded, window, strides)[1]
    if window == strides and math.prod(window) <= _MOST_SLICES:
        # Each window is a block of the result.
        places = np.arange(math.prod(window)).reshape(np.ravel([[1] * x.ndim, window], "F"))
        between = range(1, 2 * x.ndim, 2)
        blocks = jnp.where(
            jnp.expand_dims(winner, between) == places, jnp.expand_dims(pooled, between), 0
        ).reshape(np.multiply(pooled.shape, window))
        rest = [(-low, n + low - m) for (low, _), n, m in zip(padding, x.shape, blocks.shape)]
        return _padded(blocks, tuple(rest), 0)
    numbers = _padded(jnp.arange(x.size, dtype=jnp.int32).reshape(x.shape), padding, x.size)
    chosen = lax.select_n(winner, *_taps(numbers, window, strides)).ravel()
    windows = jnp.arange(chosen.size, dtype=jnp.int32)
    owner = jnp.full(x.size, -1, jnp.int32).at[chosen].max(windows, mode="drop")
    values, fixed = pooled.ravel(), lax.stop_gradient(pooled).ravel()
    last = jnp.where(owner < 0, 0, fixed[owner])
    return last.at[chosen].add(values - fixed, mode="drop").reshape(x.shape)


@kernel(ops.pooling.sum_pool)
def sum_pool(x: Array, *, window: Sizes, strides: Sizes, padding: Padding) -> Array:
    padded = _padded(x, padding, 0)
    if all(size in (1, n) for n, size in zip(padded.shape, window)):
        total = padded.sum([axis for axis, size in enumerate(window) if size > 1], keepdims=True)
        total = lax.slice(total, (0,) * x.ndim, total.shape, strides)
    else:
        total = padded
        for axis in range(x.ndim):
            sizes, steps = _along(axis, window), _along(axis, strides)
            if max(*sizes, *steps) > 1:
                total = lax.reduce_window(total, 0.0, lax.add, sizes, steps, "VALID")
    return total


@kernel(ops.pooling.spread_windows)
def _spread_windows(values: Array, *, shape: Sizes, **geometry: Any) -> Array:
    pool = functools.partial(sum_pool, **geometry)
    return jax.vjp(pool, jnp.zeros(shape, values.dtype))[1](values)[0]


@kernel(ops.pooling.to_maxima)
def _to_maxima(values: Array, x: Array, **geometry: Any) -> Array:
    return jax.vjp(functools.partial(max_pool, **geometry), lax.stop_gradient(x))[1](values)[0]


@kernel(ops.pooling.at_maxima)
def _at_maxima(values: Array, x: Array, **geometry: Any) -> Array:
    pooled = jnp.zeros_like(max_pool(x, **geometry))
    return jax.vjp(lambda g: _to_maxima(g, x, **geometry), pooled)[1](values)[0]


@kernel(ops.region_max_pool)
def region_max_pool(images: Array, boxes: Array, *, grid: Sizes, scale: float) -> Array:
    batch, channels, height, width = images.shape
    pixels = jnp.moveaxis(images, 1, -1).reshape(-1, channels)
    fixed, nowhere = lax.stop_gradient(pixels), len(pixels)

    def cells(low: Array, high: Array, count: int, size: int) -> tuple[Array, Array]:
        step = divide(jnp.maximum(high - low + 1, 1), jnp.asarray(count, low.dtype))
        edges = jnp.arange(count + 1, dtype=jnp.float32) * step
        starts, ends = jnp.floor(edges[:-1]) + low, jnp.ceil(edges[1:]) + low
        return jnp.clip(starts, 0, size).astype(jnp.int32), jnp.clip(ends, 0, size).astype(
            jnp.int32
        )

    def winners(region: tuple[Array, Array]) -> Array:
        """Visit the pixels of all cells in step, so the work is the area of the box."""
        image, box = region[0], region[1].astype(jnp.float32) * scale
        x1, y1, x2, y2 = jnp.trunc(box + jnp.sign(box) / 2)
        (top, bottom), (left, right) = cells(y1, y2, grid[0], height), cells(x1, x2, grid[1], width)
        across = (right - left).max()

        def visit(index: Array, state: tuple[Array, Array]) -> tuple[Array, Array]:
            (best, winner), y, x = state, top + index // across, left + index % across
            place = (image * height + y[:, None]) * width + x
            inside, value = (y < bottom)[:, None] & (x < right), fixed.at[place].get(mode="clip")
            better = inside[..., None] & ((value > best) | (winner == nowhere))
            return jnp.where(better, value, best), jnp.where(better, place[..., None], winner)

        shape = (*grid, channels)
        first = jnp.zeros(shape, images.dtype), jnp.full(shape, nowhere, jnp.int32)
        return lax.fori_loop(jnp.int32(0), (bottom - top).max() * across, visit, first)[1]

    owners = jnp.arange(batch, dtype=jnp.int32).repeat(boxes.shape[1])
    found = lax.map(winners, (owners, lax.stop_gradient(boxes).reshape(-1, 4)))
    pooled = pixels.at[found, jnp.arange(channels)].get(mode="fill", fill_value=0)
    return jnp.moveaxis(pooled, -1, 1).reshape(*boxes.shape[:2], channels, *grid)
