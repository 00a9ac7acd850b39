"""Ops that rename, reorder, cut and join tensors."""

from collections.abc import Iterable, Sequence
from typing import Any

from ngraph._errors import refuse
from ngraph.op_graph._base import TensorOp, operands_of
from ngraph.op_graph.axes import (
    Axes,
    AxesMap,
    Axis,
    FlattenedAxis,
    IncompatibleAxesError,
    slice_axis,
)


def check_lengths(what: str, axes: Axes, *operands: Any, stretch: bool = False) -> None:
    """Refuse operands that have one of these axes at another length. `stretch` lets 1 pass."""
    for x in operands:
        for axis in x.axes:
            if axis.length is not None and axis in axes and not (stretch and axis.length == 1):
                length = axes[axes.index(axis)].length
                if length not in (None, axis.length):
                    problem = f"{what} finds the axis {axis.name} with the lengths "
                    fix = "Axes of one name must agree. Slice one, or rename it with ng.cast_axes."
                    problem += f"{length} and {axis.length}."
                    raise refuse(problem, operands, fix, IncompatibleAxesError)


class IndexOp(TensorOp):
    """Another view of the elements of `x`."""

    def __init__(self, x: Any, **kwargs: Any) -> None:
        super().__init__(args=(x,), dtype=x.dtype, **kwargs)
        self.is_constant, self.const = x.is_constant, x.const

    @property
    def is_scalar(self) -> bool:
        """Whether all elements are one stored number."""
        return self.args[0].is_scalar


class BroadcastOp(IndexOp):
    def __init__(self, x: Any, axes: Any, **kwargs: Any) -> None:
        Axes.assert_valid_broadcast(x.axes, axes)
        check_lengths("broadcast", Axes(axes), x, stretch=True)
        super().__init__(x, axes=axes, **kwargs)


class ReorderAxes(IndexOp):
    def __init__(self, x: Any, axes: Any, **kwargs: Any) -> None:
        axes = Axes(axes)
        if not x.axes.is_equal_set(axes):
            fix = "List each of its axes once. ng.broadcast adds axes, and ng.cast_axes renames."
            raise refuse(f"({axes}) is not an order of the operand's axes.", [x], fix)
        check_lengths("axes_with_order", axes, x)
        super().__init__(x, axes=axes, **kwargs)


class Transpose(IndexOp):
    """`x` with its axes in reverse order."""

    def __init__(self, x: Any, **kwargs: Any) -> None:
        super().__init__(x, axes=x.axes[::-1], **kwargs)


class ExpandDims(IndexOp):
    def __init__(self, x: Any, axis: Axis, dim: int, **kwargs: Any) -> None:
        self.axis, self.dim = axis, dim
        super().__init__(x, axes=x.axes[:dim] + axis + x.axes[dim:], **kwargs)


class AxesCastOp(IndexOp):
    def __init__(self, x: Any, axes: Any, **kwargs: Any) -> None:
        axes = Axes(axes)
        pairs = zip(x.axes.lengths, axes.lengths)
        if len(axes) != len(x.axes) or any(None not in p and p[0] != p[1] for p in pairs):
            fix = "A cast renames by position, so give axes of the same lengths in the same order."
            raise refuse(f"Cannot cast to the axes ({axes}).", [x], fix)
        super().__init__(x, axes=axes, **kwargs)


class RoleCastOp(AxesCastOp):
    def __init__(self, x: Any, axes: Any, **kwargs: Any) -> None:
        axes = Axes(axes)
        if len(axes) != len(x.axes):
            fix = "Give one axis for each of the operand's."
            raise refuse(f"Cannot take the names of ({axes}).", [x], fix)
        renamed = [old if old == new else new.resized(old.length) for old, new in zip(x.axes, axes)]
        super().__init__(x, renamed, **kwargs)


class MapRolesOp(AxesCastOp):
    def __init__(self, x: Any, axes_map: Any, **kwargs: Any) -> None:
        self.axes_map = AxesMap(axes_map)
        super().__init__(x, self.axes_map.map_axes(x.axes), **kwargs)


class ContiguousOp(IndexOp):
    """`x` itself: the compiler chooses how tensors lie in memory."""

    def __init__(self, x: Any, **kwargs: Any) -> None:
        super().__init__(x, axes=x.axes, **kwargs)


class ReshapeOp(IndexOp):
    """The elements of `x`, row by row, along other axes."""

    def __init__(self, x: Any, axes: Any, **kwargs: Any) -> None:
        axes = Axes(axes)
        if None not in (*axes.lengths, *x.axes.lengths) and axes.size != x.axes.size:
            fix = "The number of elements must stay the same."
            raise refuse(f"Cannot reshape to ({axes}).", [x], fix)
        super().__init__(x, axes=axes, **kwargs)


class Flatten(ReshapeOp):
    def __init__(self, x: Any, axes: Any, **kwargs: Any) -> None:
        Axes.assert_valid_flatten(x.axes, axes)
        super().__init__(x, axes, **kwargs)


class Unflatten(ReshapeOp):
    def __init__(self, x: Any, axes: Any = None, **kwargs: Any) -> None:
        axes = _opened(x.axes) if axes is None else axes
        Axes.assert_valid_unflatten(x.axes, axes)
        super().__init__(x, axes, **kwargs)


class TensorSliceOp(IndexOp):
    def __init__(self, x: Any, slices: Iterable[Any], axes: Any = None, **kwargs: Any) -> None:
        self.slices = tuple(slices)
        if len(self.slices) != len(x.axes):
            fix = "Give one index or slice for each axis."
            raise refuse(f"There are {len(self.slices)} slices.", [x], fix)
        kept = []
        for axis, part in zip(x.axes, self.slices):
            if isinstance(part, slice):
                if part.step is not None and part.step <= 0:
                    raise refuse(f"The step of {part} is not positive.", [x], "Slice forwards.")
                kept.append((axis, part))
            elif axis.length is not None and not -axis.length <= part < axis.length:
                raise refuse(f"The axis {axis.name} has no index {part}.", [x], "Count from zero.")
        if axes is None:
            axes = [axis if part == slice(None) else slice_axis(axis, part) for axis, part in kept]
        axes = Axes(axes)
        lengths = [None if a.length is None else len(range(a.length)[part]) for a, part in kept]
        pairs = zip(axes.lengths, lengths)
        if len(axes) != len(kept) or any(None not in p and p[0] != p[1] for p in pairs):
            fix = "Give axes of these lengths, or none."
            raise refuse(f"The slice has the lengths {tuple(lengths)}, not ({axes}).", [x], fix)
        for axis, length in zip(axes, lengths):
            if axis.length is None and length is not None:
                axis.length = length
        super().__init__(x, axes=axes, **kwargs)


class UnsliceOp(TensorOp):
    """Zeros along `axes`, with `x` in the part that `slices` select."""

    def __init__(self, x: Any, slices: Sequence[Any], axes: Any, **kwargs: Any) -> None:
        self.slices = tuple(slices)
        super().__init__(args=(x,), axes=axes, dtype=x.dtype, **kwargs)


def _check_joinable(what: str, parts: Sequence[Any], common: Axes, along: Any = None) -> None:
    for x in parts:
        if not (x.axes - along).is_equal_set(common):
            fix = "Give all of them the same axes, with ng.broadcast or ng.cast_axes."
            raise refuse(f"{what} cannot join these.", [parts[0], x], fix, IncompatibleAxesError)
        check_lengths(what, common, parts[0], x)


class StackOp(TensorOp):
    def __init__(self, x_list: Iterable[Any], axis: Axis, pos: int = 0, **kwargs: Any) -> None:
        self.x_list, self.axis, self.pos = operands_of(x_list), axis, pos
        if axis.length != len(self.x_list) or not self.x_list:
            fix = "Give the axis one position for each."
            raise refuse(f"Cannot stack {len(self.x_list)} tensors along ({axis}).", fix=fix)
        first = self.x_list[0]
        _check_joinable("stack", self.x_list, first.axes)
        axes = first.axes[:pos] + axis + first.axes[pos:]
        super().__init__(first.dtype, axes, args=self.x_list, **kwargs)


class ConcatOp(TensorOp):
    def __init__(self, x_list: Iterable[Any], axis_list: Sequence[Axis], **kwargs: Any) -> None:
        self.x_list, self.axis_list = operands_of(x_list), axis_list
        if any(axis.length is None for axis in axis_list):
            fix = "Set it before joining."
            raise refuse(f"The axis {axis_list[0].name} has no length.", self.x_list, fix)
        self.axis = axis_list[0].resized(sum(axis.length for axis in axis_list))
        parts = [
            x if own == self.axis else map_roles(x, {own: self.axis})
            for x, own in zip(self.x_list, axis_list)
        ]
        _check_joinable("concat_along_axis", parts, parts[0].axes - self.axis, self.axis)
        axes = [self.axis if axis == self.axis else axis for axis in parts[0].axes]
        super().__init__(parts[0].dtype, axes, args=parts, **kwargs)


def _opened(axes: Axes) -> Axes:
    return Axes([part for axis in axes for part in axis.axes])


def _same(x: Any, axes: Axes) -> bool:
    return x.axes == axes and x.axes.lengths == axes.lengths


def broadcast(x: Any, axes: Any) -> TensorOp:
    """`x` repeated along those of `axes` that it lacks."""
    return x if _same(x, Axes(axes)) else BroadcastOp(x, axes)


def axes_with_order(x: Any, axes: Any) -> TensorOp:
    axes = Axes(axes)
    return x if x.axes == axes else ReorderAxes(x, axes)


def expand_dims(x: Any, axis: Axis, dim: int) -> TensorOp:
    """`x` repeated along a new axis at position `dim`, unless it has that axis."""
    return x if axis in x.axes else ExpandDims(x, axis, dim)


def cast_axes(tensor: Any, axes: Any) -> TensorOp:
    """Replace the axes, position by position, with others of the same lengths."""
    axes = Axes(axes)
    return AxesCastOp(tensor, axes) if axes or tensor.axes else tensor


def cast_role(tensor: Any, axes: Any) -> TensorOp:
    """Take the names of `axes`, position by position, and keep the lengths."""
    return RoleCastOp(tensor, axes)


def map_roles(tensor: Any, axes_map: Any) -> TensorOp:
    """Rename the axes that `axes_map` lists."""
    return MapRolesOp(tensor, axes_map)


def tensor_slice(x: Any, slices: Iterable[Any], axes: Any = None) -> TensorOp:
    """The part of `x` that an index or a slice for each axis selects."""
    return TensorSliceOp(x, slices, axes)


def slice_along_axis(x: Any, axis: Axis, idx: int) -> TensorOp:
    at = x.axes.index(axis)
    slices = [idx if place == at else slice(None) for place in range(len(x.axes))]
    return TensorSliceOp(x, slices, x.axes - axis)


def flatten(x: Any, axes: Any = None, **kwargs: Any) -> TensorOp:
    """Merge neighbouring axes as the flattened axes in `axes` say, or all into one."""
    if not x.axes or (axes is None and len(x.axes) == 1):
        return x
    return Flatten(x, FlattenedAxis(x.axes) if axes is None else axes, **kwargs)


def flatten_at(x: Any, idx: int) -> TensorOp:
    """A matrix, whose rows are the axes before position `idx`."""
    if idx in (0, len(x.axes)):
        return flatten(x)
    return flatten(x, [x.axes[:idx].flatten(), x.axes[idx:].flatten()])


def unflatten(x: Any, axes: Any = None, **kwargs: Any) -> TensorOp:
    axes = _opened(x.axes) if axes is None else Axes(axes)
    return x if axes == x.axes else Unflatten(x, axes, **kwargs)


def stack(x_list: Iterable[Any], axis: Axis, pos: int = 0) -> TensorOp:
    """Join tensors along a new axis at position `pos`."""
    return StackOp(x_list, axis, pos)


def concat_along_axis(x_list: Sequence[Any], axis: Axis) -> Any:
    """Join tensors along an axis that they all have, at any lengths."""
    if not x_list:
        return x_list
    return ConcatOp(x_list, [x.axes[x.axes.index(axis)] for x in x_list])


def pad(x: Any, paddings: Iterable[Any], axes: Any = None) -> TensorOp:
    """Surround `x` with zeros. Each axis gets a count for both ends, or (before, after)."""
    widths = [tuple(p) if isinstance(p, Iterable) else (p, p) for p in paddings]
    if len(widths) != len(x.axes) or any(len(pair) != 2 or min(pair) < 0 for pair in widths):
        fix = "Give each axis a count, or a pair of counts, of zero or more."
        raise refuse(f"Cannot pad by {widths}.", [x], fix)
    grown = Axes(a.resized(a.length + sum(w)) if any(w) else a for a, w in zip(x.axes, widths))
    if axes is not None and Axes(axes).lengths != grown.lengths:
        fix = "Give axes of these lengths, or none."
        raise refuse(f"Padding gives the lengths {grown.lengths}, not ({Axes(axes)}).", [x], fix)
    slices = [slice(before, -after or None) for before, after in widths]
    return UnsliceOp(x, slices, grown if axes is None else axes)
