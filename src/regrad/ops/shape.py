"""Ops that move elements without computing on them."""

import math
from collections.abc import Sequence
from itertools import pairwise
from typing import Any

import numpy as np
from numpy.lib.array_utils import normalize_axis_index, normalize_axis_tuple

from regrad.graph import (
    Example,
    Node,
    Shape,
    Type,
    broadcast_shapes,
    identical,
    op,
    primitive,
    require,
)
from regrad.ops.elementwise import promoted

INDEX = np.dtype(np.int32)
Widths = tuple[tuple[int, int], ...]


def with_size(shape: Shape, axis: int, size: int) -> Shape:
    axis = normalize_axis_index(axis, len(shape))
    return (*shape[:axis], size, *shape[axis + 1 :])


@primitive(Example(shape=(2, 3), value=1.5, dtype=np.dtype("float32")))
def full(*, shape: Shape, value: float, dtype: np.dtype[Any]) -> Type:
    return Type(shape, np.dtype(dtype))


def zeros(kind: Type) -> Node:
    return full(shape=kind.shape, value=0, dtype=kind.dtype)


@primitive(Example(size=3))
def iota(*, size: int) -> Type:
    return Type((size,), INDEX)


@op(Example(2, size=3))
def count_up(count: Node, *, size: int) -> Node:
    """`iota`, except that a format with shapes that depend on data stops it at `count`."""
    return iota(size=size)


def positions(size: int, axis: int, ndim: int) -> Node:
    """0, 1, ... along one axis of `ndim`."""
    return reshape(iota(size=size), shape=with_size((1,) * ndim, axis, size))


@primitive(Example((2, 3, 4), shape=(12,), keep=1))
def reshape(x: Type, *, shape: Shape, keep: int = 0) -> Type:
    """Give the axes after the first `keep` a new shape, in which one size may be -1."""
    old, new = list(x.shape[keep:]), [n for n in shape if not identical(n, -1)]
    unknown = len(shape) - len(new)
    for n in tuple(new):  # open sizes cancel where they could not be divided
        same = [i for i, m in enumerate(old) if identical(m, n) and not identical(n, 0)]
        if same:
            del old[same[0]], new[next(i for i, m in enumerate(new) if m is n)]
    have, want = math.prod(old), math.prod(new)
    rest = have // want if unknown == 1 and want else 1
    require(
        unknown < 2 and rest * want == have and all(n >= 0 for n in new),
        f"cannot give the shape {shape} to an array of shape {x.shape[keep:]}",
        fix="Ask for a shape with the same number of elements.",
    )
    return x.like(x.shape[:keep] + tuple(rest if identical(n, -1) else n for n in shape))


reshape.slopes(lambda g, y, x, **_: reshape(g, shape=x.shape))


@op(Example((2, 3), axes=(0, 2)))
def expand_dims(x: Node, *, axes: tuple[int, ...]) -> Node:
    ndim, sizes = x.ndim + len(axes), iter(x.shape)
    new = normalize_axis_tuple(axes, ndim)
    return reshape(x, shape=tuple(1 if axis in new else next(sizes) for axis in range(ndim)))


@primitive(Example((2, 3, 4), order=(2, 0, 1)))
def transpose(x: Type, *, order: tuple[int, ...]) -> Type:
    whole = len(normalize_axis_tuple(order, x.ndim)) == x.ndim
    require(whole, f"the order is {order}", fix="Name each axis once.")
    return x.like([x.shape[axis] for axis in order])


@transpose.slopes
def _(g: Node, y: Node, x: Node, *, order: tuple[int, ...]) -> Node:
    return transpose(g, order=tuple(map(normalize_axis_tuple(order, x.ndim).index, range(x.ndim))))


def moved(x: Node, source: int, target: int) -> Node:
    order = [axis for axis in range(x.ndim) if axis != source % x.ndim]
    order.insert(target % x.ndim, source % x.ndim)
    return transpose(x, order=tuple(order))


@primitive(Example((3,), shape=(2, 3)), Example((2, 1), shape=(2, 3)))
def broadcast(x: Type, *, shape: Shape) -> Type:
    fits = broadcast_shapes(shape, x.shape) == shape
    require(fits, f"cannot repeat it to the shape {shape}", fix="Only axes of size 1 can grow.")
    return x.like(shape)


broadcast.slopes(lambda g, *_, shape: g)  # the gradient is summed to the operand's shape


@primitive(Example((2, 3), axis=1))
def flip(x: Type, *, axis: int) -> Type:
    normalize_axis_index(axis, x.ndim)
    return x


flip.slopes(lambda g, y, x, axis: flip(g, axis=axis))


@primitive(
    Example((2, 3), widths=((0, 1), (2, -1)), value=0.5),
    Example((4,), widths=((1, 2),), mode="reflect"),
)
def pad(x: Type, *, widths: Widths, mode: str = "constant", value: float = 0) -> Type:
    """NumPy's modes. With a constant, a negative width crops."""
    shape = [n + low + high for n, (low, high) in zip(x.shape, widths, strict=True)]
    sizes = shape if mode == "constant" else [side for pair in widths for side in pair]
    require(all(n >= 0 for n in sizes), f"the widths are {widths}", fix="Crop less.")
    return x.like(shape)


def pad_axis(x: Node, axis: int, low: int, high: int) -> Node:
    return pad(
        x, widths=tuple((low, high) if i == axis % x.ndim else (0, 0) for i in range(x.ndim))
    )


@primitive(Example((2, 5), axis=1, start=1, stop=5, step=2), Example((4,), axis=0, start=1, stop=3))
def slice_axis(x: Type, *, axis: int, start: int, stop: int, step: int = 1) -> Type:
    inside = 0 <= start <= stop <= x.shape[axis] and step > 0
    require(inside, f"the slice is {(start, stop, step)}", fix="Keep it within the axis.")
    return x.like(with_size(x.shape, axis, (stop - start + step - 1) // step))


@slice_axis.slopes
def _(g: Node, y: Node, x: Node, *, axis: int, start: int, stop: int, step: int = 1) -> Node:
    axis %= x.ndim
    if step > 1:
        spaced = pad_axis(expand_dims(g, axes=(axis + 1,)), axis + 1, 0, step - 1)
        g = reshape(spaced, shape=with_size(g.shape, axis, g.shape[axis] * step))
    return pad_axis(g, axis, start, x.shape[axis] - start - g.shape[axis])


@op(Example((2, 3), size=4), Example((2, 3), size=1))
def fit_length(x: Node, *, size: int) -> Node:
    """Cut the first axis, or fill it up with zeros."""
    return pad_axis(x, 0, 0, size - x.shape[0])


@op(Example((4, 2), start=1, stop=-1), Example((4,), start=-3, stop=None))
def step_range(x: Node, *, start: int, stop: int | None) -> Node:
    """A slice of the first axis by Python's rules, which hold for any length."""
    n = x.shape[0]
    low, high = (
        max(i + n, 0) if i < 0 else min(i, n) for i in (start, n if stop is None else stop)
    )
    return slice_axis(x, axis=0, start=low, stop=max(high, low))


@primitive(Example((2, 3), (1, 3), axis=0))
def concatenate(*parts: Type, axis: int) -> Type:
    first, *others = (with_size(x.shape, axis, 0) for x in parts)
    require(
        all(x == first for x in others),
        "the parts differ in shape",
        fix=f"They may differ along axis {axis} alone.",
    )
    size = sum(x.shape[axis] for x in parts)
    return Type(with_size(first, axis, size), promoted(x.dtype for x in parts))


@concatenate.slope
def _(index: int, g: Node, y: Node, *parts: Node, axis: int) -> Node:
    start = sum(x.shape[axis] for x in parts[:index])
    return slice_axis(g, axis=axis, start=start, stop=start + parts[index].shape[axis])


@primitive(Example((2, 5), axis=1, edges=(0, 2, 5)))
def split(x: Type, *, axis: int, edges: tuple[int, ...]) -> list[Type]:
    """The slices between the edges, which include both ends of the axis."""
    return [x.like(with_size(x.shape, axis, stop - start)) for start, stop in pairwise(edges)]


@split.slopes
def _(g: Sequence[Node | None], y: None, x: Node, *, axis: int, edges: tuple[int, ...]) -> Node:
    types = split.function(x.single, axis=axis, edges=edges)
    return concatenate(*(part or zeros(kind) for part, kind in zip(g, types)), axis=axis)


@primitive(Example((2, 3)))
def unstack(x: Type) -> list[Type]:
    return [x.like(x.shape[1:])] * int(x.shape[0])


@unstack.slopes
def _(g: Sequence[Node | None], y: None, x: Node) -> Node:
    rows = (part or zeros(x.single.like(x.shape[1:])) for part in g)
    return concatenate(*(expand_dims(row, axes=(0,)) for row in rows), axis=0)
