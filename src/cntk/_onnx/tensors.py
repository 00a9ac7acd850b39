"""NumPy-like steps on CNTK variables whose sizes may be free.

An ONNX tensor becomes a variable with static axes only. Integers and flags become floats, and
sizes and indices float64.
"""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from functools import cached_property
from typing import Any

import numpy as np

from cntk import ops
from cntk._base.types import InferredDimension
from cntk._onnx.arithmetic import Tensor, proxy, quotient, require, typed
from cntk.variables import Constant


class Unsupported(Exception):
    """A rule's refusal. The file and the node are added to it."""


class Dim:
    """A size that is known only when the model runs: that of an axis, or a computed one."""

    def __init__(self, source: Tensor, axis: int | None = None, symbol: str = "") -> None:
        self._source, self._axis = source, axis
        self.key = symbol or (id(getattr(source, "output", source)), axis)

    @cached_property
    def zeros(self) -> Tensor:
        """A vector of this size. CNTK has no other way to hand a size on."""
        if self._axis is None:
            problem = "A size that the model computes is under 1, and CNTK has no empty tensors"
            size = require(self.count, ops.greater(self.count, 0), problem)
            steps = ops.sequence.where(as_sequence(ops.reshape(size, (1,))))
            return typed(ops.zeros_like(from_sequence(steps)), np.float32)
        line = ops.zeros_like(self._source)
        for axis, size in enumerate(line.shape):
            line = line if axis == self._axis or size == 1 else ops.slice(line, axis, 0, 1)
        return typed(ops.reshape(line, InferredDimension), np.float32)

    @cached_property
    def count(self) -> Tensor:
        if self._axis is None:
            return typed(self._source, np.float64)
        return ops.reduce_sum(typed(self.zeros, np.float64) + 1)

    def __add__(self, other: Size) -> Dim:
        return self if other == 0 else Dim(self.count + count(other))

    def __sub__(self, other: Size) -> Dim:
        return self if other == 0 else Dim(self.count - count(other))

    def __rsub__(self, other: Size) -> Dim:
        return Dim(count(other) - self.count)

    def __mul__(self, other: Size) -> Dim:
        return self if other == 1 else Dim(self.count * count(other))

    def __floordiv__(self, other: Size) -> Dim:
        return self if other == 1 else Dim(quotient(self.count, count(other)))

    def __rfloordiv__(self, other: Size) -> Dim:
        return Dim(quotient(scalar(other), self.count))

    __radd__, __rmul__ = __add__, __mul__


Size = int | Dim


def count(size: Size) -> Any:
    return size.count if isinstance(size, Dim) else size


def scalar(size: Size) -> Tensor:
    return size.count if isinstance(size, Dim) else Constant(size, dtype=np.float64)


def same(first: Size, second: Size) -> bool:
    return getattr(first, "key", first) == getattr(second, "key", second)


def sizes_of(x: Tensor) -> list[Size]:
    return [n if n >= 0 else Dim(x, axis) for axis, n in enumerate(x.shape)]


def expanded(x: Tensor, axes: Sequence[int]) -> Tensor:
    rank = len(x.shape) + len(axes)
    for axis in sorted(axis % rank for axis in axes):
        x = ops.reshape(x, (1,), axis, axis)
    return x


def transposed(x: Tensor, order: Sequence[int]) -> Tensor:
    return x if list(order) == sorted(order) else ops.transpose(x, list(order))


def moved(x: Tensor, source: int, target: int) -> Tensor:
    rank = len(x.shape)
    order = [axis for axis in range(rank) if axis != source % rank]
    order.insert(target % rank, source % rank)
    return transposed(x, order)


def flipped(x: Tensor, axis: int = 0) -> Tensor:
    return ops.slice(x, axis, 0, 0, -1)


def broadcast(x: Tensor, sizes: Sequence[Size]) -> Tensor:
    """Zeros are subtracted, because adding them would turn -0 into 0."""
    x = expanded(x, range(len(sizes) - len(x.shape)))
    for after, size in enumerate(reversed(sizes)):
        if isinstance(size, Dim):
            x = x - expanded(typed(size.zeros, x.dtype), range(1, after + 1))
        elif size not in (1, x.shape[-1 - after]):
            x = x - Constant(0, (size,) + (1,) * after, x.dtype)
    return x


def as_sequence(x: Tensor, like: Tensor | None = None) -> Tensor:
    """The first axis as the steps of a single sequence."""
    if x.dynamic_axes:
        raise Unsupported("it needs a loop, and is inside another")
    batch = ops.to_batch(expanded(x, [0]))
    return ops.to_sequence(batch) if like is None else ops.to_sequence_like(batch, like)


def from_batch(x: Tensor) -> Tensor:
    """The only sample of a batch."""
    return ops.squeeze(ops.unpack_batch(x), [0])


def from_sequence(x: Tensor, length: int = -1) -> Tensor:
    steps = from_batch(ops.sequence.unpack(x, 0, no_mask_output=True))
    return steps if length < 0 else ops.reshape(steps, length, 0, 1)


Step = Callable[[list[Tensor], list[Tensor]], tuple[Sequence[Tensor], Sequence[Tensor]]]


def scan(
    step: Step, initial: Sequence[Tensor], inputs: Sequence[Tensor]
) -> tuple[list[Tensor], list[Tensor]]:
    """Run `step(state, slices) -> (state, outputs)` along the first axis, as a recurrence."""
    first = as_sequence(inputs[0])
    slices = [first, *(as_sequence(x, first) for x in inputs[1:])]
    later = [ops.placeholder(x.shape, first.dynamic_axes) for x in initial]
    state, outputs = step(list(map(ops.sequence.past_value, later, initial)), slices)
    results = [ops.reconcile_dynamic_axes(x, typed(first, x.dtype)) for x in (*state, *outputs)]
    # The second operand gives each step its shape, which inference could not find in a cycle.
    closing = [y + ops.zeros_like(x) for x, y in zip(initial, results)]
    together = ops.combine(closing + results)
    together.replace_placeholders(
        {x: y for x, y in zip(later, closing) if x in together.placeholders}
    )
    last = [from_batch(ops.sequence.last(x)) for x in results[: len(state)]]
    return last, [from_sequence(x, inputs[0].shape[0]) for x in results[len(state) :]]


def positions(size: Size) -> Tensor:
    """0, 1, ..."""
    if isinstance(size, Dim):
        return proxy("CumSum", typed(size.zeros, np.float64) + 1) - 1
    return Constant(np.arange(size), dtype=np.float64)


def index_type(dtype: Any, length: int) -> Any:
    """CNTK gives indices the type of the data. This one holds both, for an axis of this length."""
    return np.promote_types(dtype, np.float32 if 0 <= length <= 2**24 else np.float64).type


def take(x: Tensor, indices: Tensor, axis: int = 0) -> Tensor:
    axis %= len(x.shape)
    wide = index_type(x.dtype, x.shape[axis])
    picked = ops.gather(typed(moved(x, axis, 0), wide), typed(indices, wide))
    rank, added = len(picked.shape), len(indices.shape)
    order = [*range(added, added + axis), *range(added), *range(added + axis, rank)]
    return typed(transposed(picked, order), x.dtype)


def flat_places(sizes: Sequence[Size]) -> Tensor:
    """The index of each element of this shape, counted row by row."""
    places = positions(sizes[0])
    for size in sizes[1:]:
        places = expanded(places, [-1]) * count(size) + positions(size)
    return places


def reshaped(x: Tensor, have: Sequence[Size], want: Sequence[Size]) -> Tensor:
    """One size may be -1. Leading axes that stay are left alone, so they may change later."""
    kept = next((i for i, pair in enumerate(zip(have, want)) if not same(*pair)), None)
    kept = min(len(have), len(want)) if kept is None else kept
    rest = list(want[kept:])
    if kept == len(have):
        return expanded(x, range(kept, len(want)))
    unknown = [i for i, n in enumerate(rest) if isinstance(n, Dim) or n < 0]
    if len(unknown) <= 1:
        fixed = [n for n in have[kept:] if isinstance(n, int)]
        known = math.prod(n for i, n in enumerate(rest) if i not in unknown)
        missing = math.prod(fixed) // known if len(fixed) == len(have) - kept else -1
        return ops.reshape(x, [missing if i in unknown else n for i, n in enumerate(rest)], kept)
    # A CNTK reshape can infer only one size, so rows are gathered into the others.
    given = math.prod(n for n in rest if n != -1)
    rest = [math.prod(have[kept:]) // given if n == -1 else n for n in rest]
    rows = ops.reshape(x, [InferredDimension, *rest[unknown[-1] + 1 :]], kept)
    return take(rows, flat_places(rest[: unknown[-1] + 1]), kept)


def per_image(x: Tensor, function: Callable[[Tensor], Tensor]) -> Tensor:
    """Apply an operator that takes one sample to each entry of the first axis."""
    if not x.dynamic_axes:
        return ops.unpack_batch(function(ops.to_batch(x)))
    if x.shape[0] != 1:
        raise Unsupported("it is inside a loop, and its batch size is not 1")
    return expanded(function(ops.squeeze(x, [0])), [0])
