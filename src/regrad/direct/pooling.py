"""Pooling. Windows, strides and padding are given for every axis; negative padding crops.

Results have their axes in the same order in memory as the operand, so convolution's layout lasts.
"""

import itertools
import math

import numpy as np

from regrad.direct.windows import (
    ALL,
    Padding,
    Sizes,
    add_to_windows,
    blocks,
    extent,
    placed,
    window_counts,
    windows,
)

_CACHED = 2**15  # windows in a block
_MOST_TAPS = 32  # beyond this, NumPy's own reduction over a window can beat a call for each tap


class _Grid:
    """The windows over an array, with all axes sorted as they lie in the memory of `like`."""

    def __init__(
        self, like: np.ndarray, shape: Sizes, window: Sizes, strides: Sizes, padding: Padding
    ) -> None:
        axes = range(like.ndim)
        self.order = sorted(axes, key=lambda axis: -abs(like.strides[axis]) or -math.inf)
        self.back = sorted(axes, key=self.order.__getitem__)
        self.shape, self.window, self.strides = (
            tuple(sizes[axis] for axis in self.order) for sizes in (shape, window, strides)
        )
        padding, self.ones = tuple(padding[axis] for axis in self.order), (1,) * like.ndim
        self.corner = [low for low, _ in padding]
        self.counts = window_counts(self.shape, self.window, self.strides, padding, self.ones)
        self.extent = extent(self.counts, self.window, self.strides, self.ones)
        # Keeping what no window reaches saves a copy when the array is cropped again.
        self.room = tuple(
            max(far, n + low) for far, n, low in zip(self.extent, self.shape, self.corner)
        )
        if not all(self.counts):
            self.extent = self.room = self.counts
        self.whole = tuple(axis for axis in axes if self.counts[axis] == 1 < self.window[axis])

    def padded(self, x: np.ndarray, fill: float) -> np.ndarray:
        return placed(x.transpose(self.order), self.room, self.corner, fill)

    def cropped(self, y: np.ndarray, dtype: np.dtype) -> np.ndarray:
        y = placed(y, self.shape, [-at for at in self.corner])
        return np.asarray(y, dtype, order="C").transpose(self.back)

    def windows(self, padded: np.ndarray) -> np.ndarray:
        return windows(padded, self.counts, self.window, self.strides, self.ones)


def max_pool(x: np.ndarray, *, window: Sizes, strides: Sizes, padding: Padding) -> np.ndarray:
    """Padding never wins."""
    return _pool(np.maximum, -np.inf, x, _Grid(x, x.shape, window, strides, padding))


def sum_pool(x: np.ndarray, *, window: Sizes, strides: Sizes, padding: Padding) -> np.ndarray:
    return _pool(np.add, 0, x, _Grid(x, x.shape, window, strides, padding))


def spread_windows(
    g: np.ndarray, *, shape: Sizes, window: Sizes, strides: Sizes, padding: Padding
) -> np.ndarray:
    """The transpose of `sum_pool` on an array of `shape`: add each value to its whole window."""
    grid = _Grid(g, shape, window, strides, padding)
    if not g.size:
        return np.zeros(shape, g.dtype)
    y = _wide(g).transpose(grid.order)
    for axis in reversed(range(g.ndim)):
        if grid.counts[axis] > 1 and grid.window[axis] * grid.strides[axis] > 1:
            sizes, steps = _along(axis, grid.window), _along(axis, grid.strides)
            wider = np.zeros((*y.shape[:axis], grid.room[axis], *y.shape[axis + 1 :]), y.dtype)
            view = windows(wider, y.shape, sizes, steps, grid.ones)
            add_to_windows(view, np.broadcast_to(y, view.shape), steps, grid.ones)
            y = wider
    if grid.whole or np.may_share_memory(y, g):
        full = [grid.window[axis] if axis in grid.whole else n for axis, n in enumerate(y.shape)]
        y = np.broadcast_to(y, full).copy()
    return grid.cropped(y, g.dtype)


def to_maxima(
    g: np.ndarray, x: np.ndarray, *, window: Sizes, strides: Sizes, padding: Padding
) -> np.ndarray:
    """The gradient of `max_pool`: add each window's value at the first maximum of `x` in it."""
    grid = _Grid(x, x.shape, window, strides, padding)
    values = _wide(g).transpose(grid.order).ravel()
    y = np.zeros(grid.room, values.dtype)
    np.add.at(y.ravel(), _maxima(x, grid).ravel(), values)
    return grid.cropped(y, g.dtype)


def at_maxima(
    values: np.ndarray, x: np.ndarray, *, window: Sizes, strides: Sizes, padding: Padding
) -> np.ndarray:
    """The transpose of `to_maxima`: pick from `values` where `x` has each first maximum."""
    grid = _Grid(x, x.shape, window, strides, padding)
    return grid.padded(values, 0).take(_maxima(x, grid)).transpose(grid.back)


def max_unpool(
    pooled: np.ndarray, x: np.ndarray, *, window: Sizes, strides: Sizes, padding: Padding
) -> np.ndarray:
    """Put each value at the first maximum of `x` in its window. The last window to do so counts."""
    grid = _Grid(x, x.shape, window, strides, padding)
    y = np.zeros(grid.room, pooled.dtype)
    y.put(_maxima(x, grid).transpose(grid.back), pooled)
    return grid.cropped(y, pooled.dtype)


def _wide(x: np.ndarray) -> np.ndarray:
    return x.astype(np.float32) if x.dtype == np.float16 else x


def _along(axis: int, sizes: Sizes) -> Sizes:
    return (1,) * axis + (sizes[axis],) + (1,) * (len(sizes) - axis - 1)


def _pool(combine: np.ufunc, fill: float, x: np.ndarray, grid: _Grid) -> np.ndarray:
    """One axis at a time. The outermost has the longest runs, so it goes first."""
    y = placed(_wide(x).transpose(grid.order), grid.extent, grid.corner, fill)
    if grid.whole and y.size:  # axes with a single window
        y = combine.reduce(y, grid.whole, keepdims=True)
    for axis, (n, size, step) in enumerate(zip(grid.counts, grid.window, grid.strides)):
        if not y.size or n == y.shape[axis]:
            continue
        if size > _MOST_TAPS:
            counts = (*y.shape[:axis], n, *y.shape[axis + 1 :])
            view = windows(
                y, counts, _along(axis, grid.window), _along(axis, grid.strides), grid.ones
            )
            y = combine.reduce(view, tuple(range(x.ndim)))
        else:
            before = (ALL,) * axis
            first, *rest = (y[*before, at : at + (n - 1) * step + 1 : step] for at in range(size))
            y = combine(first, rest[0]) if rest else first
            for tap in rest[1:]:
                combine(y, tap, out=y)
    return y.astype(x.dtype, copy=not y.size or np.may_share_memory(x, y)).transpose(grid.back)


def _maxima(x: np.ndarray, grid: _Grid) -> np.ndarray:
    """For each window, the flat index of its first maximum in the padded array.

    Nothing is greater than a NaN, nor is it greater than anything, so the search ends at one.
    """
    if not all(grid.counts):
        return np.zeros(grid.counts, np.intp)
    rank, padded = x.ndim, grid.padded(_wide(x), -np.inf)
    pitch = [math.prod(grid.room[axis + 1 :]) for axis in range(rank)]
    # Among equals, the order of the caller's axes decides.
    view = grid.windows(padded).transpose(*grid.back, *range(rank, 2 * rank))
    offsets = _offsets(view.shape[:rank], [pitch[axis] for axis in grid.back]).ravel()
    found = _offsets(grid.counts, [far * step for far, step in zip(pitch, grid.strides)])
    if len(offsets) > _MOST_TAPS and view.size <= 2 * padded.size and not np.isnan(padded.max()):
        rows = view.transpose(*range(rank, 2 * rank), *range(rank)).reshape(*grid.counts, -1)
        return found + offsets.take(rows.argmax(-1))
    taps = list(itertools.product(*map(range, view.shape[:rank])))
    numbers = np.arange(len(taps), dtype=np.min_scalar_type(len(taps)))
    for block in blocks(grid.counts, _CACHED):
        part = view[(ALL,) * rank + block]
        best = part[taps[0]].copy()
        winner = np.zeros(best.shape, numbers.dtype)
        for number, tap in zip(numbers[1:], taps[1:]):
            value = part[tap].copy()
            np.maximum(winner, (value > best).view(np.uint8) * number, out=winner)
            np.maximum(best, value, out=best)
        found[block] += offsets.take(winner)
    return found


def _offsets(shape: Sizes, steps: list[int]) -> np.ndarray:
    """For each element of an array, the sum of its indices times `steps`."""
    total = np.zeros(1, np.intp)
    for n, step in zip(shape[::-1], steps[::-1]):
        if n > 1:
            total = np.add.outer(np.arange(0, n * step, step), total).ravel()
    return total.reshape(shape)
