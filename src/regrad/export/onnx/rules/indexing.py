"""Ops driven by indices. ONNX refuses an index past the end, where the engine reads zero."""

from typing import Any

import numpy as np

from regrad import ops
from regrad.export.onnx.builder import INT64, Builder, Value
from regrad.export.onnx.rules.elementwise import where
from regrad.export.onnx.rules.shape import broadcast, slice_axis
from regrad.export.onnx.walk import rule
from regrad.export.sizes import Dim
from regrad.ops.checking import Failures


def _trailing(b: Builder, x: Value, count: int) -> Value:
    return b.Unsqueeze(x, list(range(-count, 0))) if count else x


def _zeroed(b: Builder, inside: Value, x: Value, trailing: int) -> Value:
    return where(b, _trailing(b, inside, trailing), x, b.value(0, x.dtype))


@rule(ops.checked)
def _checked(b: Builder, x: Value, *holds: Value, failures: Failures) -> Value:
    """ONNX has no assertion, so a failed check gathers from outside a table of one entry."""
    zero = b.value(0)
    for flags, (_, message) in zip(holds, failures):
        broken = b.ReduceMax(b.cast(b.Not(flags), np.int32), keepdims=0)
        zero = b.Gather(b.Unsqueeze(zero, [0]), b.Max(broken, 0))  # an empty maximum is negative
        # The runtime's error shows this name. The later lines have the user's paths.
        b.nodes[-1].name = b.names.new(message.partition("\n")[0])
    return b.Gather(b.Unsqueeze(x, [0]), zero)


@rule(ops.take)
def _take(b: Builder, table: Value, indices: Value) -> Value:
    inside = b.Less(indices, table.shape[0])
    return _zeroed(b, inside, b.Gather(table, b.Where(inside, indices, 0)), table.ndim - 1)


@rule(ops.take_along)
def _take_along(b: Builder, x: Value, indices: Value, *, axis: int) -> Value:
    shape = list(b.shape)
    indices = broadcast(b, indices, shape=shape)
    shape[axis] = x.shape[axis]
    inside = b.Less(indices, x.shape[axis])
    picked = b.GatherElements(broadcast(b, x, shape=shape), b.Where(inside, indices, 0), axis=axis)
    return _zeroed(b, inside, picked, 0)


def _scattered(b: Builder, table: Value, indices: Value, rows: Value, reduction: str) -> Value:
    """Rows past the end land in a spare row, which is then cut off."""
    count, rest = table.shape[0], table.shape[1:]
    spare = b.Concat(table, broadcast(b, b.value(0, table.dtype), shape=(1, *rest)), axis=0)
    places = _trailing(b, b.cast(b.Min(indices, count), INT64), 1)
    rows = broadcast(b, rows, shape=indices.shape + rest)
    return b.Slice(b.ScatterND(spare, places, rows, reduction=reduction), [0], [-1], [0])


@rule(ops.add_rows)
def _add_rows(b: Builder, table: Value, indices: Value, rows: Value) -> Value:
    return _scattered(b, table, indices, rows, "add")


@rule(ops.set_rows)
def _set_rows(b: Builder, table: Value, indices: Value, rows: Value) -> Value:
    return _scattered(b, table, indices, rows, "none")


@rule(ops.one_hot)
def one_hot(b: Builder, indices: Value, *, size: Dim, axis: int, dtype: np.dtype[Any]) -> Value:
    places = b.positions(size, indices.ndim - axis % (indices.ndim + 1), indices.dtype)
    return b.cast(b.Equal(b.Unsqueeze(indices, [axis]), places), dtype)


@rule(ops.densify)
def _densify(b: Builder, indices: Value, values: Value, *, size: Dim) -> Value:
    if indices.shape[-1] == 1:
        return b.Where(b.Equal(indices, b.positions(size, 0, indices.dtype)), values, 0)
    wider = (*indices.shape[:-1], size + 1)
    empty = broadcast(b, b.value(0, values.dtype), shape=wider)
    full = b.ScatterElements(empty, b.Min(indices, size), values, axis=-1, reduction="add")
    return slice_axis(b, full._replace(shape=wider), axis=-1, start=0, stop=size)


@rule(ops.top_k)
def _top_k(b: Builder, x: Value, *, k: Dim) -> list[Value]:
    return b.node("TopK", [x, b.value([k])], [x.dtype, INT64], axis=-1)


@rule(ops.length_mask)
def _length_mask(b: Builder, lengths: Value, *, steps: Dim) -> Value:
    return b.Less(b.positions(steps, 1, lengths.dtype), lengths)


def _flat_places(b: Builder, steps: Value) -> Value:
    """Where a step of each sequence lies, once time and batch are one axis."""
    batch = steps.shape[-1]
    if batch == 1:
        return steps
    return b.Add(b.Mul(steps, batch), b.positions(batch, 0, steps.dtype))._replace(
        shape=steps.shape
    )


@rule(ops.take_steps)
def _take_steps(b: Builder, x: Value, steps: Value) -> Value:
    steps = broadcast(b, steps, shape=b.shape[: steps.ndim])
    inside = b.And(b.GreaterOrEqual(steps, 0), b.Less(steps, x.shape[0]))
    places = _flat_places(b, b.Where(inside, steps, 0)._replace(shape=steps.shape))
    flat = b.reshape(x, (x.shape[0] * x.shape[1], *x.shape[2:]))
    return _zeroed(b, inside, b.Gather(flat, places), x.ndim - 2)


@rule(ops.put_steps)
def _put_steps(b: Builder, x: Value, steps: Value, *, length: Dim) -> Value:
    shape = (length * b.shape[1], *b.shape[2:])
    empty = broadcast(b, b.value(0, x.dtype), shape=shape)
    filled = _scattered(b, empty, _flat_places(b, steps), x, "add")
    return b.reshape(filled._replace(shape=shape), b.shape)


@rule(ops.true_positions)
def _true_positions(b: Builder, flags: Value) -> Value:
    # TopK lists equal values in the order of their indices.
    operands = [b.cast(flags, np.float32), b.value([flags.shape[0]])]
    return b.node("TopK", operands, [np.float32, INT64], axis=0)[1]
