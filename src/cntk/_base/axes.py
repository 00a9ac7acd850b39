"""Axes in attributes. They count from the last static axis backwards, as in model files."""

from collections.abc import Iterable, Mapping
from typing import Any

from cntk.axis import ALL, ALL_STATIC, BATCH, END, Axis


def stored_axis(axis: Any) -> Axis:
    """The attribute for an axis as a Python program gives it. None is every static axis."""
    if axis is None:
        return ALL_STATIC
    axis = Axis(axis)
    return Axis(-1 - axis.static_axis_index()) if axis.is_static_axis and axis != END else axis


def stored_axes(axes: Any) -> list[Axis]:
    return [stored_axis(x) for x in (axes if isinstance(axes, list | tuple) else [axes])]


def dynamic_axes(axes: Axis | Iterable[Axis]) -> tuple[Axis, ...]:
    """Dynamic axes with the batch axis first."""
    given = (axes,) if isinstance(axes, Axis) else tuple(axes)
    if not all(isinstance(axis, Axis) and not axis.is_static_axis for axis in given):
        raise TypeError(f"{axes!r} are not dynamic axes. Pass a list such as [C.Axis('time')].")
    if len(given) > 2 or len(set(given)) < len(given):
        raise ValueError(f"A variable has a batch axis and one sequence axis at most, not {given}.")
    return tuple(sorted(given, key=lambda axis: axis != BATCH))


def position(axis: Axis, rank: int) -> int:
    """The index in a Python shape. It is negative for an axis in front of the existing ones."""
    index = axis.static_axis_index()
    if axis == END:
        return -1
    if index < -rank:
        raise ValueError(f"There is no axis {-1 - index} in a shape of rank {rank}.")
    return -1 - index if index < 0 else rank - 1 - index


def existing_position(axis: Axis, rank: int) -> int:
    found = position(axis, rank)
    if found < 0:
        raise ValueError(f"There is no axis {found - rank} in a shape of rank {rank}.")
    return found


def listed_axes(attributes: Mapping[str, Any]) -> list[Axis]:
    return list(attributes["axisVec"]) if "axisVec" in attributes else [attributes["axis"]]


def reduced_positions(attributes: Mapping[str, Any], rank: int) -> tuple[int, ...]:
    axes = listed_axes(attributes)
    if ALL in axes or ALL_STATIC in axes:
        return tuple(range(rank))
    return tuple(sorted({existing_position(x, rank) for x in axes if x.is_static_axis}))


def keeps_reduced(attributes: Mapping[str, Any]) -> bool:
    whole = any(axis in (ALL, ALL_STATIC) for axis in listed_axes(attributes))
    return bool(attributes.get("reductionKeepDimensions", not whole))


def reshaped_range(attributes: Mapping[str, Any], rank: int) -> tuple[int, int]:
    """The Python range of the axes that a Reshape replaces."""

    def edge(axis: Axis) -> int:
        index = axis.static_axis_index()
        return 0 if axis == END else -index if index < 0 else rank - index

    begin, end = edge(attributes.get("endAxis", END)), edge(attributes.get("beginAxis", Axis(0)))
    if not 0 <= begin <= end <= rank:
        raise ValueError(f"Axes {begin} to {end} are not a range in a shape of rank {rank}.")
    return begin, end


def permutation(attributes: Mapping[str, Any], rank: int) -> tuple[int, ...]:
    """A transposition's order, over a shape that may first be given leading axes of size 1."""
    if "axisVec" in attributes:
        axes = attributes["axisVec"]
        if len(axes) != rank:
            raise ValueError(f"A permutation of {len(axes)} axes does not fit rank {rank}.")
        return tuple(existing_position(axis, rank) for axis in reversed(axes))
    first, second = (position(attributes[key], rank) for key in ("axis1", "axis2"))
    added = max(0, -first, -second)
    order = list(range(rank + added))
    order[first + added], order[second + added] = second + added, first + added
    return tuple(order)


def slices(attributes: Mapping[str, Any], rank: int) -> list[tuple[int, int, int, int]]:
    """(position, begin, end, stride) for each sliced axis. An end of 0 is the end of the axis."""
    if "axisVec" in attributes:
        begins, ends = attributes["beginIndexVec"], attributes["endIndexVec"]
        strides = attributes.get("sliceStridesVec", [1] * len(begins))
    else:
        begins, ends = [attributes["beginIndex"]], [attributes["endIndex"]]
        strides = [attributes.get("sliceStrides", 1)]
    places = [existing_position(axis, rank) for axis in listed_axes(attributes)]
    return list(zip(places, begins, ends, strides, strict=True))


def slice_bounds(begin: int, end: int, size: int) -> tuple[int, int]:
    start, stop = begin + size * (begin < 0), end + size * (end <= 0)
    if not 0 <= start < stop <= size:
        raise RuntimeError(f"The slice [{begin}:{end}] is empty or outside an axis of size {size}.")
    return start, stop


def derived_axis(source: Axis, scale: int, shift: int) -> Axis:
    """The axis of sequences whose length is `scale` times that along `source`, plus `shift`."""
    root, old_scale, old_shift = source.name, 1, 0
    if "_fixedSliceOf_" in root:
        root, _, length = root.rpartition("_fixedSliceOf_")
        old_scale, old_shift = 0, int(length)
    elif "_times_" in root:
        root, _, rest = root.rpartition("_times_")
        factor, *offset = rest.split("_")
        old_scale = int(factor)
        old_shift = int(offset[1]) * (1 if offset[0] == "plus" else -1) if offset else 0
    scale, shift = old_scale * scale, old_shift * scale + shift
    if scale == 0:
        return Axis(f"{root}_fixedSliceOf_{shift}")
    if (scale, shift) == (1, 0):
        return Axis(root)
    tail = f"_{'plus' if shift > 0 else 'minus'}_{abs(shift)}" if shift else ""
    return Axis(f"{root}_times_{scale}{tail}")
