"""NumPy for the primitives that take more than one call. No operand is written to."""

import functools
import itertools
import math
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from regrad.graph import Shape, Type
from regrad.ops.callback import Host

Array = NDArray[Any]
Axes = tuple[int, ...]

SMALL = 2048  # elements, under which a call costs more than its work
_LONG_ROW, MOST_TERMS, _CACHED = 512, 4096, 2**16
_WORDS = {n: np.dtype(f"i{n}") for n in (2, 4, 8)}


def repeated(x: Array, shape: Shape) -> Array:
    if math.prod(shape) > SMALL:
        if x.ndim:
            return np.broadcast_to(x, shape)
        return np.ndarray(
            shape, x.dtype, x.tobytes(), 0, (0,) * len(shape)
        )  # in a tenth of the time
    result = np.empty(shape, x.dtype)
    result[...] = x
    return result


def end_to_end(*parts: Array) -> Array:
    """The elements of arrays of one type. Joining bytes takes a third of NumPy's time."""
    try:
        return np.frombuffer(bytearray().join(parts), parts[0].dtype)  # type: ignore[arg-type]
    except TypeError:  # one of them does not lie in rows
        return np.concatenate(parts, None)


def kept(flag: Array, x: Array, zero: Array) -> Array:
    """`where(flag, x, 0)`. A product of the bits has no branch to mispredict."""
    if x.size < SMALL or x.itemsize == 1:
        return np.where(flag, x, zero)
    words = _WORDS[x.itemsize]
    # NumPy would convert the flag in pieces, and anew for each element that it is repeated for.
    factor = flag if flag.size == x.size > _CACHED else flag.astype(words)
    return np.multiply(x.view(words), factor).view(x.dtype)


def chosen(flag: Array, x: Array, y: Array) -> Array:
    """`where(flag, x, y)` in the same way, where the flag may change from element to element."""
    if flag.size < max(x.size, y.size, SMALL) or x.itemsize == 1:
        return np.where(flag, x, y)
    first, second = x.view(_WORDS[x.itemsize]), y.view(_WORDS[x.itemsize])
    bits = (first ^ second) * flag
    bits ^= second
    return bits.view(x.dtype)


def whole_numbers(x: Array, dtype: Any, low: Array, high: Array) -> Array:
    return np.where(x == x, np.minimum(np.maximum(x, low), high), 0).astype(dtype)


def erf(x: Array) -> Array:
    from scipy import special

    return special.erf(x)


def padded(x: Array, widths: Sequence[tuple[int, int]], value: Any) -> Array:
    shape = [n + low + high for n, (low, high) in zip(x.shape, widths)]
    result = np.full(shape, value, x.dtype) if value else np.zeros(shape, x.dtype)
    inside, source = [], []
    for n, size, (low, _) in zip(x.shape, shape, widths):
        start = min(max(low, 0), size)
        stop = max(min(low + n, size), start)
        inside.append(slice(start, stop))
        source.append(slice(start - low, stop - low))
    result[tuple(inside)] = x[tuple(source)]
    return result


def total(x: Array, axes: Axes, shape: Shape) -> Array:
    """A sum of floats. NumPy's own is slow on short rows, and drifts down long columns."""
    if x.size < SMALL:
        return np.add.reduce(x, axes).reshape(shape)
    order, passes, left, back = _summing(x.shape, x.strides, axes)
    y = np.ascontiguousarray(x.transpose(order))
    for size, after in passes:
        if after > 1:
            y = _down_columns(y.reshape(-1, size, after))
        else:
            y = y.reshape(-1, size)
            y = np.add.reduce(y, 1) if size >= _LONG_ROW else y.dot(ones(y.dtype)[:size])
    return y.reshape(left).transpose(back).reshape(shape)


@functools.lru_cache(maxsize=1024)
def _summing(shape: Shape, strides: Shape, axes: Axes) -> tuple[list[Any], ...]:
    """The axes as they lie in memory, each run to sum with the size behind it, and the way back."""
    order = sorted(range(len(shape)), key=lambda axis: -strides[axis])
    passes, after = [], 1
    long = (axis for axis in reversed(order) if shape[axis] > 1)
    for summed, run in itertools.groupby(long, axes.__contains__):
        size = math.prod(shape[axis] for axis in run)
        if summed:
            passes.append((size, after))
        else:
            after *= size
    rest = [axis for axis in order if axis not in axes]
    return order, passes, [shape[x] for x in rest], sorted(range(len(rest)), key=rest.__getitem__)


@functools.cache
def ones(dtype: np.dtype[Any]) -> Array:
    return np.ones(MOST_TERMS, dtype)


def _down_columns(x: Array) -> Array:
    rows = x.shape[1]
    if rows <= MOST_TERMS:
        return np.matmul(ones(x.dtype)[:rows], x)
    return _down_columns(x[:, : rows // 2]) + _down_columns(x[:, rows // 2 :])


def _outside(indices: Array, size: int) -> Array:
    return (indices >= size) | (indices < -size)


def take(table: Array, indices: Array) -> Array:
    try:
        return table.take(indices, 0)
    except IndexError:
        if not len(table):
            return np.zeros(indices.shape + table.shape[1:], table.dtype)
        outside = _outside(indices, len(table))
        rows = np.asarray(table.take(indices * ~outside, 0))
        rows[outside] = 0
        return rows


def write_rows(table: Array, indices: Array, rows: Array, add: bool) -> Array:
    """The exception: it changes the table."""
    shape = indices.shape + table.shape[1:]
    rows = rows if rows.shape == shape else repeated(rows, shape)
    indices, size = indices.ravel(), len(table)
    if not rows.size:
        return table
    rows = rows.reshape(len(indices), *table.shape[1:])
    order = indices.argsort(kind="stable") if add and table.ndim > 1 else None
    low, high = (indices.argmin(), indices.argmax()) if order is None else (order[0], order[-1])
    if indices[high] >= size or indices[low] < 0:
        (inside,) = (~_outside(indices, size)).nonzero()
        return write_rows(table, indices.take(inside) % max(size, 1), rows.take(inside, 0), add)
    if not add:
        table[indices] = rows
    elif order is None or rows.size < 64:
        np.add.at(table, indices, rows)
    else:  # Of equal indices, the last is assigned. `add.at`, which is slow, adds the others.
        rising, sums = indices.take(order), table.take(indices, 0)
        sums += rows
        table[indices] = sums
        (lost,) = (rising[1:] == rising[:-1]).nonzero()
        if len(lost):
            width = rows.size // len(rows)
            places = np.add.outer(rising.take(lost) * np.intp(width), np.arange(width))
            np.add.at(table.reshape(-1), places.ravel(), rows.take(order.take(lost), 0).ravel())
    return table


def take_along(x: Array, indices: Array, axis: int) -> Array:
    outside = _outside(indices, x.shape[axis])
    found = np.take_along_axis(x, np.where(outside, 0, indices), axis)
    return np.where(outside, x.dtype.type(0), found)


def add_along(values: Array, indices: Array, axis: int, shape: Shape) -> Array:
    result, outside = np.zeros(shape, values.dtype), _outside(indices, shape[axis])
    places: list[Array] = list(np.indices(indices.shape, sparse=True))
    places[axis] = np.where(outside, 0, indices)
    np.add.at(result, tuple(places), np.where(outside, values.dtype.type(0), values))
    return result


def unique(indices: Array, size: int) -> tuple[Array, Array]:
    rising, different = np.sort(indices), np.full_like(indices, size)
    found = np.concatenate((rising[:1], rising[1:][rising[1:] != rising[:-1]]))
    different[: len(found)] = found
    return different, found.searchsorted(indices).astype(np.int32)


def top_k(x: Array, k: int) -> tuple[Array, Array]:
    """The first of equal values comes first, and NaN counts as the largest."""
    places = x.shape[-1] - 1 - x[..., ::-1].argsort(-1, kind="stable")[..., : -k - 1 : -1]
    return np.take_along_axis(x, places, -1), places.astype(np.int32)


def _typed(values: Sequence[Any], types: Sequence[Type]) -> list[Array]:
    pairs = zip(values, types, strict=True)
    return [np.array(np.broadcast_to(x, kind.shape), kind.dtype) for x, kind in pairs]


def callback(host: Host, types: Sequence[Type], *inputs: Array) -> list[Array]:
    return _typed(host.forward([np.array(x) for x in inputs]), types)


def callback_slopes(host: Host, count: int, *both: Array) -> list[Array]:
    given = [np.array(x) for x in both]
    types = [Type(x.shape, x.dtype) for x in given[:count] if x.dtype.kind == "f"]
    return _typed(host.backward(given[:count], given[count:]), types)
