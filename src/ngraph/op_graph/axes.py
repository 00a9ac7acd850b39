"""Named axes and their algebra. Two axes are the same if their names are."""

from __future__ import annotations

import itertools
import math
from collections.abc import Iterable, Iterator, Mapping, Sequence
from numbers import Integral
from typing import Any, Self

import numpy as np

from ngraph._errors import refuse


class IncompatibleAxesError(ValueError):
    """Axes do not fit the op that they were given to."""


class UnmatchedAxesError(IncompatibleAxesError):
    """Neither operand has all the axes of the other."""


class DuplicateAxisNames(ValueError):
    """Several axes would get one name."""

    def __init__(self, message: str, duplicate_axis_names: dict[str, set[str]]) -> None:
        super().__init__(message)
        self.duplicate_axis_names = duplicate_axis_names


def default_dtype(dtype: Any = None) -> np.dtype[Any]:
    return np.dtype(np.float32 if dtype is None else dtype)


def default_int_dtype(dtype: Any = None) -> np.dtype[Any]:
    return np.dtype(np.int32 if dtype is None else dtype)


class Axis:
    """A dimension with a name. Its length may be set after ops have used it."""

    _numbers = itertools.count()
    dual_level = 0
    is_flattened = False

    def __init__(
        self,
        length: int | None = None,
        name: str | None = None,
        docstring: str | None = None,
        batch: bool = False,
        recurrent: bool = False,
    ) -> None:
        self.name = f"{type(self).__name__}_{next(self._numbers)}" if name is None else name
        self.__doc__ = docstring
        self._batch, self._recurrent = batch, recurrent
        self._length: int | None = None
        if length is not None:
            self.length = length

    @property
    def length(self) -> Any:
        return self._length

    @length.setter
    def length(self, value: int) -> None:
        if value < 0 or value != int(value):
            fix = "Give a whole number that is zero or more."
            raise refuse(f"The axis {self.name} cannot have the length {value}.", fix=fix)
        self._length = int(value)

    @property
    def is_batch(self) -> bool:
        return self._batch or self.name == "N"

    @property
    def is_recurrent(self) -> bool:
        return self._recurrent or self.name == "REC"

    @property
    def is_channel(self) -> bool:
        return self.name == "C"

    @property
    def axes(self) -> Axes:
        return Axes([self])

    @property
    def primary_axis(self) -> Axis:
        return self

    def get_dual(self, offset: int = -1) -> Axis:
        """`dot` sums an axis of its left operand against the next higher dual on the right."""
        level = self.dual_level + offset
        return DualAxis(self.primary_axis, level) if level else self.primary_axis

    def resized(self, length: int | None) -> Axis:
        """An equal axis of another length."""
        return Axis(length, self.name, batch=self._batch, recurrent=self._recurrent)

    def named(self, name: str) -> Self:
        self.name = name
        return self

    def __len__(self) -> int:
        return self.length

    def __bool__(self) -> bool:
        return True

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Axis) and self.name == other.name

    def __hash__(self) -> int:
        return hash((self.name, self.length))

    def __add__(self, other: Any) -> Any:
        return self.get_dual(other) if isinstance(other, int) else Axes([self]) + other

    def __sub__(self, other: Any) -> Any:
        return self.get_dual(-other) if isinstance(other, int) else Axes([self]) - other

    def __or__(self, other: Any) -> Axes:
        return Axes([self]) | other

    def __and__(self, other: Any) -> Axes:
        return Axes([self]) & other

    def __str__(self) -> str:
        return f"{self.name}: {self.length}"

    def __repr__(self) -> str:
        return f"Axis({self})"


class DualAxis(Axis):
    """`axis - 1` or `axis + 1`: a distinct axis that always has the length of `axis`."""

    def __init__(self, primary: Axis, level: int) -> None:
        super().__init__(name=f"{primary.name}{level:+d}")
        self._primary, self.dual_level = primary, level

    @property
    def primary_axis(self) -> Axis:
        return self._primary

    @property
    def length(self) -> Any:
        return self._primary.length

    @length.setter
    def length(self, value: int) -> None:
        self._primary.length = value


class FlattenedAxis(Axis):
    """Several axes seen as one, the last of them varying fastest."""

    _numbers = itertools.count()
    is_flattened = True

    def __init__(self, axes: Any, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self._axes = Axes(axes)

    @property
    def axes(self) -> Axes:
        return self._axes

    @property
    def length(self) -> Any:
        return None if None in self._axes.lengths else self._axes.size

    @length.setter
    def length(self, value: int) -> None:
        if value != self.length:
            raise refuse(f"The length of {self!r} is fixed.", fix="Set the lengths of its parts.")

    @property
    def empty(self) -> bool:
        return not self._axes

    @property
    def single(self) -> bool:
        return len(self._axes) == 1

    def __eq__(self, other: object) -> bool:
        return isinstance(other, FlattenedAxis) and self._axes == other._axes

    def __hash__(self) -> int:
        return hash(self._axes)

    def __repr__(self) -> str:
        return f"FlattenedAxis({', '.join(map(repr, self._axes))})"


def _as_axis(item: Any) -> Axis:
    if isinstance(item, Axis):
        return item
    if isinstance(item, Iterable) and not isinstance(item, str):
        return FlattenedAxis(item)
    raise refuse(f"{item!r} is not an axis.", fix="Make one with ng.make_axis(length, name).")


class Axes:
    """An ordered set of axes. A nested sequence stands for a flattened axis."""

    _axes: tuple[Axis, ...]

    def __init__(self, axes: Any = None) -> None:
        if isinstance(axes, Axes):
            self._axes = axes._axes
            return
        if isinstance(axes, dict):
            axes = [Axis(length, name) for name, length in axes.items()]
        self._axes = tuple(
            map(_as_axis, () if axes is None else [axes] if isinstance(axes, Axis) else axes)
        )
        names = self.names
        if len(set(names)) < len(names):
            twice = ", ".join(sorted({name for name in names if names.count(name) > 1}))
            fix = "Give each axis of a tensor its own name; ng.cast_axes renames them."
            raise refuse(f"The axis {twice} occurs more than once in ({self}).", fix=fix)

    @property
    def names(self) -> tuple[str, ...]:
        return tuple([axis.name for axis in self._axes])

    @property
    def lengths(self) -> tuple[Any, ...]:
        return tuple([axis.length for axis in self._axes])

    @property
    def full_lengths(self) -> tuple[Any, ...]:
        """The lengths, with a nested tuple for each flattened axis."""
        return tuple(x.axes.full_lengths if x.is_flattened else x.length for x in self)

    @property
    def size(self) -> int:
        return math.prod(self.lengths)

    @property
    def T(self) -> Axes:
        """Each axis swapped with its dual: `axis` becomes `axis - 1`, and the other way round."""
        return Axes(axis.get_dual(-1 - 2 * axis.dual_level) for axis in self)

    def get_dual(self, offset: int = -1) -> Axes:
        return Axes(axis.get_dual(offset) for axis in self)

    def find_by_name(self, name: str) -> Axes:
        return Axes([axis for axis in self if axis.name == name])

    def get_by_names(self, *names: str) -> Any:
        """The axis of one name, or a tuple for several."""
        known = dict(zip(self.names, self))
        if missing := [name for name in names if name not in known]:
            raise KeyError(f"There is no axis {missing[0]} in ({self}).")
        return known[names[0]] if len(names) == 1 else tuple(known[name] for name in names)

    def index(self, axis: Axis) -> int:
        if axis not in self._axes:
            raise refuse(f"The axis ({axis}) is not among ({self}).", fix="Name one of these.")
        return self._axes.index(axis)

    def batch_axis(self) -> Any:
        return next((axis for axis in self if axis.is_batch), None)

    def recurrent_axis(self) -> Any:
        return next((axis for axis in self if axis.is_recurrent), None)

    def channel_axis(self) -> Any:
        return next((axis for axis in self if axis.is_channel), None)

    def batch_axes(self) -> Any:
        """The batch axis as `Axes`, or None."""
        return Axes(self.batch_axis()) or None

    def sample_axes(self) -> Axes:
        return Axes([axis for axis in self if not axis.is_batch])

    def feature_axes(self) -> Axes:
        return Axes([axis for axis in self if not (axis.is_batch or axis.is_recurrent)])

    def spatial_axes(self) -> Axes:
        return self.feature_axes() - self.channel_axis()

    def flatten(self, force: bool = False) -> Axis:
        return self[0] if len(self) == 1 and not force else FlattenedAxis(self)

    def set_shape(self, shape: Sequence[int]) -> None:
        if len(shape) != len(self):
            fix = "Give one length for each axis."
            raise refuse(f"The axes ({self}) cannot take the shape {tuple(shape)}.", fix=fix)
        for axis, length in zip(self, shape):
            axis.length = length

    def is_sub_set(self, other: Any) -> bool:
        return not self - other

    def is_super_set(self, other: Any) -> bool:
        return not Axes(other) - self

    def is_equal_set(self, other: Any) -> bool:
        return self.is_sub_set(other) and self.is_super_set(other)

    def is_not_equal_set(self, other: Any) -> bool:
        return not self.is_equal_set(other)

    @staticmethod
    def as_nested_list(axes: Any) -> Any:
        if isinstance(axes, Axis) and not axes.is_flattened:
            return axes
        return [Axes.as_nested_list(x) for x in (axes.axes if isinstance(axes, Axis) else axes)]

    @staticmethod
    def as_flattened_list(axes: Any) -> list[Axis]:
        """The plain axes that these are made of."""
        return [
            y for x in axes for y in (Axes.as_flattened_list(x.axes) if x.is_flattened else [x])
        ]

    @staticmethod
    def assert_valid_broadcast(axes: Any, new_axes: Any) -> None:
        if lost := Axes(axes) - new_axes:
            problem = f"Broadcasting ({Axes(axes)}) to ({Axes(new_axes)}) would lose ({lost})."
            raise refuse(problem, fix="Keep every axis, or sum or slice it away first.")

    @staticmethod
    def is_valid_flatten_or_unflatten(src_axes: Any, dst_axes: Any) -> bool:
        return Axes.as_flattened_list(Axes(src_axes)) == Axes.as_flattened_list(Axes(dst_axes))

    @staticmethod
    def assert_valid_flatten(unflattend_axes: Any, flattened_axes: Any) -> None:
        if not Axes.is_valid_flatten_or_unflatten(unflattend_axes, flattened_axes):
            problem = f"{Axes(unflattend_axes)!r} cannot be regrouped as {Axes(flattened_axes)!r}."
            raise refuse(problem, fix="Both must hold the same axes in the same order.")

    @staticmethod
    def assert_valid_unflatten(flattened_axes: Any, unflattend_axes: Any) -> None:
        Axes.assert_valid_flatten(flattened_axes, unflattend_axes)

    def __iter__(self) -> Iterator[Axis]:
        return iter(self._axes)

    def __len__(self) -> int:
        return len(self._axes)

    def __contains__(self, axis: object) -> bool:
        return axis in self._axes

    def __getitem__(self, item: Any) -> Any:
        return Axes(self._axes[item]) if isinstance(item, slice) else self._axes[item]

    def __add__(self, other: Any) -> Axes:
        if isinstance(other, Integral):
            return self.get_dual(int(other))
        return Axes(self._axes + Axes(other)._axes)

    def __sub__(self, other: Any) -> Axes:
        if isinstance(other, Integral):
            return self.get_dual(-int(other))
        unwanted = Axes(other)._axes
        return Axes([axis for axis in self._axes if axis not in unwanted])

    def __or__(self, other: Any) -> Axes:
        return self + (Axes(other) - self)

    def __and__(self, other: Any) -> Axes:
        wanted = Axes(other)._axes
        return Axes([axis for axis in self._axes if axis in wanted])

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, Axes):
            fix = "Wrap it in ng.make_axes."
            raise refuse(f"Axes cannot be compared with a {type(other).__name__}.", fix=fix)
        return self._axes == other._axes

    def __hash__(self) -> int:
        return hash(self._axes)

    def __str__(self) -> str:
        return ", ".join(map(str, self))

    def __repr__(self) -> str:
        return f"Axes({', '.join(map(repr, self))})"


class AxesMap(Mapping[str, str]):
    """A fixed, one-to-one renaming of axes. Axes may stand for their names."""

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        pairs = dict(*args, **kwargs).items()
        self._new = {getattr(old, "name", old): getattr(new, "name", new) for old, new in pairs}
        sources: dict[str, set[str]] = {}
        for old, new in self._new.items():
            sources.setdefault(new, set()).add(old)
        if clashes := {new: olds for new, olds in sources.items() if len(olds) > 1}:
            told = (f"{' and '.join(sorted(olds))} become {new}" for new, olds in clashes.items())
            raise DuplicateAxisNames(f"{'; '.join(told)}. Give each its own name.", clashes)

    def __getitem__(self, name: str) -> str:
        return self._new[name]

    def __iter__(self) -> Iterator[str]:
        return iter(self._new)

    def __len__(self) -> int:
        return len(self._new)

    def __hash__(self) -> int:
        return hash(frozenset(self._new.items()))

    def map_axes(self, axes: Any) -> Axes:
        return Axes([Axis(x.length, self[x.name]) if x.name in self._new else x for x in axes])

    def invert(self) -> dict[str, str]:
        return {new: old for old, new in self._new.items()}


def make_axis(
    length: int | None = None,
    name: str | None = None,
    docstring: str | None = None,
    *,
    batch: bool = False,
    recurrent: bool = False,
) -> Axis:
    """A new axis. The names N, REC and C mark the batch, time and channels, as the flags can."""
    return Axis(length, name, docstring, batch, recurrent)


def make_axes(axes: Any = ()) -> Axes:
    return Axes(axes)


def slice_axis(axis: Axis, s: slice) -> Axis:
    """An equal axis with as many positions as the slice keeps."""
    if s.step not in (None, 1, -1):
        fix = "Pass the axes of the result to ng.tensor_slice."
        raise refuse(f"The axis {axis.name} cannot be sliced with the step {s.step}.", fix=fix)
    return axis.resized(None if axis.length is None else len(range(axis.length)[s]))
