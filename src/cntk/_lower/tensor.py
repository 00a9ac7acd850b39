"""How a CNTK variable is held in an engine graph."""

from __future__ import annotations

import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from regrad import ops
from regrad.graph import Node, constant, identical

INDEX = np.dtype(np.int32)


@dataclass(eq=False)
class Layout:
    """The leading dimensions that stand for dynamic axes, and which positions in them are live.

    `level` counts the dynamic axes, and `dims` is (), (batch,) or (time, batch). Inside a loop a
    sequence shows one step, so its level is 2 and its dims are (batch,). Dead positions may hold
    anything, NaN included. `group` is set when the sizes come from a feed.
    """

    level: int
    dims: tuple[int, ...]
    mask: Node | None = None
    parent: Layout | None = None
    given_lengths: Node | None = None
    fresh: Node | None = None  # which sequences start in this minibatch, unless all do
    carried: bool = False  # whether the feed says where sequences start
    group: int | None = None
    step: Node | None = None
    longest: Node | None = None  # the steps of the longest sequence, once an export needs them

    @property
    def batch(self) -> Layout:
        return self.parent or self

    @cached_property
    def lengths(self) -> Node:
        if self.given_lengths is not None:
            return self.given_lengths
        return ops.full(shape=self.dims[1:], value=self.dims[0], dtype=INDEX)

    def count(self, dtype: np.dtype) -> Node:
        """The number of live positions."""
        if self.mask is None:
            return constant(math.prod(self.dims), dtype)
        axes = tuple(range(len(self.dims)))
        return ops.cast(ops.reduce_sum(ops.cast(self.mask, dtype=INDEX), axes=axes), dtype=dtype)

    @cached_property
    def gathering(self) -> tuple[Node, Node]:
        """The `sources` and `places` by which `ops.move` brings the live positions to the front.

        They then lie in time-major order, whatever the padding.
        """
        size, mask = math.prod(self.dims), self.mask
        assert mask is not None
        live = ops.reshape(mask, shape=(-1, 1))
        front = ops.less(trailing(ops.iota(size=size), 1), self.count(INDEX))
        sources = ops.where(front, ops.true_positions(live), size)
        places = ops.where(
            live, ops.subtract(ops.cumulative_sum(cast(live, INDEX), axis=0), 1), size
        )
        return ops.reshape(sources, shape=self.dims), ops.reshape(places, shape=self.dims)

    @property
    def has_gaps(self) -> bool:
        """Whether dead positions may lie between live ones."""
        return self.mask is not None and len(self.dims) == 2

    def gathered(self, node: Node) -> Node:
        """With the live positions first."""
        return ops.move(node, *self.gathering) if self.has_gaps else node

    def scattered(self, node: Node) -> Node:
        """The inverse of `gathered`."""
        return ops.move(node, *self.gathering[::-1]) if self.has_gaps else node

    def masked(self, node: Node, fill: float = 0, rank: int | None = None) -> Node:
        """Fill the dead positions. `rank` is the number of static axes."""
        if self.mask is None:
            return node
        rank = node.ndim - len(self.dims) if rank is None else rank
        return ops.where(trailing(self.mask, rank), node, fill)


STATIC = Layout(0, ())


def sequence_layout(batch: Layout, steps: int, lengths: Node | None) -> Layout:
    """Sequences of the given lengths, or all of `steps` steps."""
    if batch.mask is not None:
        full = constant(steps, INDEX) if lengths is None else lengths
        lengths = ops.where(batch.mask, full, 0)
    mask = None if lengths is None else ops.length_mask(lengths, steps=steps)
    return Layout(2, (steps, *batch.dims), mask, batch, lengths)


@dataclass(frozen=True)
class Tensor:
    """A node under a layout. A sparse one holds entries and their `indices` below `size`."""

    node: Node
    layout: Layout = STATIC
    indices: Node | None = None
    size: int = 0
    repeats: Tensor | None = None  # the value of each sequence, if all its steps have that one

    @property
    def lead(self) -> int:
        return len(self.layout.dims)

    @property
    def shape(self) -> tuple[int, ...]:
        shape = self.node.shape[self.lead :]
        return shape if self.indices is None else (*shape[:-1], self.size)

    @property
    def static_axes(self) -> tuple[int, ...]:
        return tuple(range(self.lead, self.node.ndim))

    def like(self, node: Node) -> Tensor:
        return Tensor(node, self.layout)

    def dense(self) -> Tensor:
        if self.indices is None:
            return self
        return self.like(ops.densify(self.indices, self.node, size=self.size))

    def reshaped(self, shape: tuple[int, ...]) -> Tensor:
        if identical(shape, self.shape):
            return self
        if self.indices is None or shape[-1:] != (self.size,):
            return self.like(ops.reshape(self.dense().node, shape=shape, keep=self.lead))
        stored = (*shape[:-1], self.node.shape[-1])
        node, indices = (
            ops.reshape(x, shape=stored, keep=self.lead) for x in (self.node, self.indices)
        )
        return Tensor(node, self.layout, indices, self.size)

    def ranked(self, rank: int) -> Tensor:
        """With static axes of size 1 added in front."""
        missing = rank - len(self.shape)
        if not missing:
            return self
        axes = tuple(range(self.lead, self.lead + missing))
        return self.like(ops.expand_dims(self.dense().node, axes=axes))


def trailing(node: Node, count: int) -> Node:
    """Append axes of size 1."""
    if not count:
        return node
    return ops.expand_dims(node, axes=tuple(range(node.ndim, node.ndim + count)))


def swap_first(node: Node) -> Node:
    """From batch-major to time-major, or back."""
    return ops.transpose(node, order=(1, 0, *range(2, node.ndim)))


def with_steps(node: Node, steps: int) -> Node:
    """Cut or pad the first axis."""
    return node if identical(steps, node.shape[0]) else ops.fit_length(node, size=steps)


def broadcast(node: Node, shape: tuple[int, ...]) -> Node:
    return node if identical(node.shape, shape) else ops.broadcast(node, shape=shape)


def widened(node: Node) -> Node:
    """In a type that is fit for sums and counts, which float16 is not."""
    return cast(node, np.promote_types(node.dtype, np.float32))


def cast(node: Node, dtype: np.dtype | type) -> Node:
    return node if node.dtype == dtype else ops.cast(node, dtype=np.dtype(dtype))
