"""Sliding windows as views, for convolution and pooling."""

import itertools
from collections.abc import Iterator, Sequence

import numpy as np
from numpy.lib.stride_tricks import as_strided

Sizes = tuple[int, ...]
Padding = tuple[tuple[int, int], ...]
Block = tuple[slice, ...]

ALL = slice(None)
SHORT = 4  # NumPy loops slowly over an innermost axis up to this long, so Python does instead


def window_counts(
    shape: Sizes, window: Sizes, strides: Sizes, padding: Padding, dilation: Sizes
) -> Sizes:
    return tuple(
        max((n + low + high - (size - 1) * gap - 1) // step + 1, 0)
        for n, size, step, (low, high), gap in zip(shape, window, strides, padding, dilation)
    )


def extent(counts: Sizes, window: Sizes, strides: Sizes, dilation: Sizes) -> Sizes:
    """How far so many windows reach."""
    return tuple(
        (n - 1) * step + (size - 1) * gap + 1
        for n, size, step, gap in zip(counts, window, strides, dilation)
    )


def placed(x: np.ndarray, shape: Sizes, corner: Sequence[int], fill: float = 0) -> np.ndarray:
    """An array of `shape` that has `x` at `corner`. It is a view if `x` covers it."""
    source, target = [], []
    for n, size, at in zip(x.shape, shape, corner):
        start = max(at, 0)
        stop = max(min(at + n, size), start)
        source.append(slice(start - at, stop - at))
        target.append(slice(start, stop))
    part = x[*source]
    if part.shape == shape:
        return part
    result = np.full(shape, fill, x.dtype) if fill else np.zeros(shape, x.dtype)
    result[*target] = part
    return result


def windows(x: np.ndarray, counts: Sizes, window: Sizes, steps: Sizes, gaps: Sizes) -> np.ndarray:
    """A view (*window, *counts) of an `x` that has at least the windows' extent."""
    strides = [byte * n for byte, n in zip(x.strides * 2, gaps + steps)]
    if x.flags.c_contiguous:  # several times quicker
        return np.ndarray(window + counts, x.dtype, x, 0, strides)
    return as_strided(x, window + counts, strides)


def add_to_windows(view: np.ndarray, values: np.ndarray, steps: Sizes, gaps: Sizes) -> None:
    """`view += values` for a view from `windows`, in parts that do not overlap themselves."""
    rank = len(steps)
    parts: list[Sequence[int | slice]] = [[ALL]] * view.ndim
    for axis, (size, n, step, gap) in enumerate(zip(view.shape, view.shape[rank:], steps, gaps)):
        if n > 1 and (size - 1) * gap >= step:
            parts[axis if size <= n else rank + axis] = range(min(size, n))
    if view.shape[-1] <= SHORT and rank > 1 and steps[-2] > 1:
        parts[-1] = range(view.shape[-1])
    for index in itertools.product(*parts, [...]):
        part = view[index]
        part += values[index]


def blocks(shape: Sizes, most: int) -> Iterator[Block]:
    """Cut an array into nearly equal runs of at most `most` consecutive elements, or of one."""
    axis, inner = len(shape), 1
    while axis and inner * shape[axis - 1] <= most:
        axis -= 1
        inner *= shape[axis]
    rest = (ALL,) * (len(shape) - axis)
    if not axis:
        yield rest
        return
    n = shape[axis - 1]
    step = -(-n // -(-n // max(most // inner, 1)))
    for outer in itertools.product(*map(range, shape[: axis - 1])):
        for start in range(0, n, step):
            yield (*[slice(at, at + 1) for at in outer], slice(start, start + step), *rest)
