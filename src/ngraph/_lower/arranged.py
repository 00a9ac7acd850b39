"""A tensor during translation. Reordering and broadcasting it cost nothing until it is used."""

import math
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from regrad import ops
from regrad.graph import Node, constant


class Arranged(NamedTuple):
    """`dims` tells for each dimension of `node` which position of `shape` it is.

    The tensor repeats along the other positions. `literal` is set if it is one known number.
    """

    node: Node
    dims: tuple[int, ...]
    shape: tuple[int, ...]
    literal: float | None = None

    @property
    def order(self) -> tuple[int, ...]:
        """All positions, in the order that needs no transpose."""
        return self.dims + tuple(i for i in range(len(self.shape)) if i not in self.dims)

    def sparing(self, order: Sequence[int]) -> Node:
        """The node with the dimensions that it has, in the order they take in `order`."""
        moves = tuple(self.dims.index(i) for i in order if i in self.dims)
        return self.node if list(moves) == sorted(moves) else ops.transpose(self.node, order=moves)

    def aligned(self, order: Sequence[int]) -> Node:
        """A node that NumPy's rules broadcast to these positions."""
        start = next((at for at, i in enumerate(order) if i in self.dims), len(order))
        gaps = tuple(at for at, i in enumerate(order[start:]) if i not in self.dims)
        return ops.expand_dims(self.sparing(order), axes=gaps) if gaps else self.sparing(order)

    def dense(self, order: Sequence[int] | None = None) -> Node:
        """A node with exactly these positions, by default all of them in their own order."""
        order = range(len(self.shape)) if order is None else order
        gaps = tuple(at for at, i in enumerate(order) if i not in self.dims)
        node, shape = self.sparing(order), tuple(self.shape[i] for i in order)
        node = ops.expand_dims(node, axes=gaps) if gaps else node
        return node if node.shape == shape else ops.broadcast(node, shape=shape)

    def moved(self, places: Sequence[int], shape: tuple[int, ...]) -> "Arranged":
        """The tensor of this shape in which position `i` has become `places[i]`."""
        return Arranged(self.node, tuple(places[i] for i in self.dims), shape, self.literal)

    def holding(self, node: Node) -> "Arranged":
        return Arranged(node, self.dims, self.shape)

    def cast(self, dtype: Any) -> "Arranged":
        if self.node.dtype == dtype:
            return self
        if self.literal is not None:
            return number(self.literal, dtype, self.shape)
        return self.holding(ops.cast(self.node, dtype=np.dtype(dtype)))

    def real(self) -> "Arranged":
        return self if self.node.dtype.kind == "f" else self.cast(np.float32)


def plain(node: Node) -> Arranged:
    return Arranged(node, tuple(range(node.ndim)), node.shape)


def number(x: Any, dtype: Any, shape: tuple[int, ...] = ()) -> Arranged:
    array = np.asarray(x).astype(dtype)
    return Arranged(constant(array), (), shape, array.item())


def common_order(values: Sequence[Arranged]) -> tuple[int, ...]:
    """The positions that any of the values has, ordered so that the largest need not move."""
    ranked = sorted(values, key=lambda x: -math.prod(x.node.shape))
    return tuple(dict.fromkeys(i for x in ranked for i in x.dims))


def reshaped(node: Node, shape: Sequence[int]) -> Node:
    return node if node.shape == tuple(shape) else ops.reshape(node, shape=tuple(shape))


def dropped(node: Node, dim: int) -> Node:
    """Without a dimension of length one."""
    return ops.reshape(node, shape=node.shape[dim + 1 :], keep=dim)
