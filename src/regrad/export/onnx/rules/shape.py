"""Ops that move elements."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from regrad import ops
from regrad.export.onnx.builder import INT64, Builder, Unsupported, Value
from regrad.export.onnx.walk import rule
from regrad.export.sizes import Dim, Size

_END = int(np.iinfo(np.int64).max)


@rule(ops.reshape)
def _reshape(b: Builder, x: Value, **_: Any) -> Value:
    return b.reshape(x, b.shape)


@rule(ops.expand_dims)
def _expand_dims(b: Builder, x: Value, *, axes: tuple[int, ...]) -> Value:
    return b.Unsqueeze(x, axes) if axes else x


@rule(ops.transpose)
def _transpose(b: Builder, x: Value, *, order: tuple[int, ...]) -> Value:
    return b.transpose(x, [axis % x.ndim for axis in order])


@rule(ops.broadcast)
def broadcast(b: Builder, x: Value, *, shape: Sequence[Dim]) -> Value:
    if x.shape == tuple(shape):
        return x
    have = (1,) * (len(shape) - x.ndim) + x.shape
    wanted = [1 if n == old else n for n, old in zip(shape, have)]
    return b.Expand(x, wanted)._replace(shape=tuple(shape))


@rule(ops.full)
def _full(b: Builder, *, shape: tuple[Dim, ...], value: Any, dtype: np.dtype[Any]) -> Value:
    return broadcast(b, b.value(value, dtype), shape=shape)


@rule(ops.iota)
def _iota(b: Builder, *, size: Dim) -> Value:
    return b.positions(size)


@rule(ops.count_up)
def _count_up(b: Builder, count: Value, *, size: Dim) -> Value:
    return b.Range(0, b.cast(count, INT64), 1)


def _bound(at: Any, length: Dim) -> Any:
    """A place on an axis of dynamic size, counted from the end if that makes it a constant."""
    if isinstance(at, Size) and isinstance(back := at - length, int):
        return back if back < 0 else _END
    return at


@rule(ops.slice_axis)
def slice_axis(b: Builder, x: Value, *, axis: int, start: Dim, stop: Dim, step: int = 1) -> Value:
    length = x.shape[axis]
    if isinstance(start, Size) and step > 1 and isinstance(_bound(start, length), Size):
        fix = "Reverse the axis first, and take the stride in a second slice."
        raise Unsupported("its first element depends on a dynamic size", fix)
    return b.Slice(x, [_bound(start, length)], [_bound(stop, length)], [axis], [step])


@rule(ops.step_range)
def _step_range(b: Builder, x: Value, *, start: int, stop: int | None) -> Value:
    return b.Slice(x, [start], [_END if stop is None else stop], [0])


@rule(ops.flip)
def flip(b: Builder, x: Value, *, axis: int) -> Value:
    return b.Slice(x, [-1], [-_END], [axis], [-1])._replace(shape=x.shape)


@rule(ops.concatenate)
def _concatenate(b: Builder, *parts: Value, axis: int) -> Value:
    return b.Concat(*(b.cast(x, b.results[0].dtype) for x in parts), axis=axis)


@rule(ops.unstack)
def _unstack(b: Builder, x: Value) -> list[Value]:
    return [b.Gather(x, np.array(index)) for index in range(x.shape[0])]


def padded(b: Builder, x: Value, widths: Sequence[Sequence[Dim]], value: float = 0) -> Value:
    """Negative widths crop."""
    flat = [*(low for low, _ in widths), *(high for _, high in widths)]
    if all(n == 0 for n in flat):
        return x
    carrier = b.cast(x, np.int32) if x.dtype == bool else x
    return b.cast(b.Pad(carrier, flat, value), x.dtype)


@rule(ops.pad)
def _pad(
    b: Builder, x: Value, *, widths: Sequence[Any], mode: str = "constant", value: float = 0
) -> Value:
    if mode == "constant":
        return padded(b, x, widths, value)
    if mode != "symmetric":
        y = b.Pad(x, [pair[side] for side in (0, 1) for pair in widths], mode=mode)
        b.needs[y.name] = max(b.needs[y.name], 19 if mode == "wrap" else 0)
        return y
    for axis, (low, high) in enumerate(widths):
        head = [b.Slice(x, [low - 1], [-_END], [axis], [-1])] if low else []
        foot = [b.Slice(x, [-1], [-high - 1], [axis], [-1])] if high else []
        x = b.Concat(*head, x, *foot, axis=axis) if low or high else x
    return x


def _first_axis(x: Value, low: Dim, high: Dim) -> list[tuple[Dim, Dim]]:
    return [(low, high), *[(0, 0)] * (x.ndim - 1)]


@rule(ops.shift)
def _shift(b: Builder, x: Value, *, offset: int) -> Value:
    # Padding comes before cutting, because the axis may be shorter than the offset.
    longer = padded(b, x, _first_axis(x, max(offset, 0), max(-offset, 0)))
    return b.Slice(longer, [max(-offset, 0)], [-offset if offset > 0 else _END], [0])


@rule(ops.fit_length)
def _fit_length(b: Builder, x: Value, *, size: Dim) -> Value:
    return b.Slice(padded(b, x, _first_axis(x, 0, size)), [0], [size], [0])
