"""Ops driven by indices. ONNX refuses an index past the end, where the engine reads zero."""

import numpy as np

from regrad import ops
from regrad.export.onnx.builder import INT64, Builder, Value
from regrad.export.onnx.rules.elementwise import where
from regrad.export.onnx.rules.shape import broadcast
from regrad.export.onnx.walk import rule
from regrad.export.sizes import Dim
from regrad.ops.checking import Failures
from regrad.ops.indexing import add_along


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


def _scattered(b: Builder, table: Value, indices: Value, rows: Value, **how: str) -> Value:
    """Rows past the end land in a spare row, which is then cut off."""
    count, rest = table.shape[0], table.shape[1:]
    spare = b.Concat(table, broadcast(b, b.value(0, table.dtype), shape=(1, *rest)), axis=0)
    places = _trailing(b, b.cast(b.Min(indices, count), INT64), 1)
    rows = broadcast(b, rows, shape=indices.shape + rest)
    return b.Slice(b.ScatterND(spare, places, rows, **how), [0], [-1], [0])


@rule(ops.add_rows)
def _add_rows(b: Builder, table: Value, indices: Value, rows: Value) -> Value:
    return _scattered(b, table, indices, rows, reduction="add")


@rule(ops.set_rows)
def _set_rows(b: Builder, table: Value, indices: Value, rows: Value) -> Value:
    return _scattered(b, table, indices, rows)


@rule(add_along)
def _add_along(b: Builder, values: Value, indices: Value, *, axis: int, size: Dim) -> Value:
    wider = list(values.shape)
    wider[axis] = size + 1
    empty = broadcast(b, b.value(0, values.dtype), shape=wider)
    full = b.ScatterElements(empty, b.Min(indices, size), values, axis=axis, reduction="add")
    return b.Slice(full, [0], [-1], [axis])


@rule(ops.top_k)
def _top_k(b: Builder, x: Value, *, k: Dim) -> list[Value]:
    return b.node("TopK", [x, b.value([k])], [x.dtype, INT64], axis=-1)


@rule(ops.true_positions)
def _true_positions(b: Builder, flags: Value) -> Value:
    # TopK lists equal values in the order of their indices.
    operands = [b.cast(flags, np.float32), b.value([flags.shape[0]])]
    return b.node("TopK", operands, [np.float32, INT64], axis=0)[1]
