"""Static and dynamic axes."""

from __future__ import annotations

import itertools
import operator
from typing import Any

# The indices that mark special axes are those of the file format.
_DYNAMIC, _ALL_STATIC, _UNKNOWN, _END, _ALL, _OPERAND = range(2**31 - 1, 2**31 - 7, -1)
_unique = itertools.count()


class Axis:
    """A static axis, given by its index, or a dynamic axis, given by its name.

    Dynamic axes with one name are the same axis.

    >>> C.Axis("words") == C.Axis("words")
    True
    """

    def __init__(self, *args: Any) -> None:
        if not 1 <= len(args) <= 2:
            raise TypeError("Axis takes an index, or a name and whether the axis is ordered.")
        first = args[0]
        if isinstance(first, Axis):
            self._key: tuple[int, str, bool] = first._key
        elif isinstance(first, str):
            self._key = (_DYNAMIC, first, bool(args[1]) if len(args) > 1 else True)
        else:
            self._key = (operator.index(first), f"staticAxisIdx={first}", False)

    @staticmethod
    def _special(index: int, name: str, ordered: bool = False) -> Axis:
        axis = Axis(0)
        axis._key = (index, name, ordered)
        return axis

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Axis) and self._key[:2] == other._key[:2]

    def __hash__(self) -> int:
        return hash(self._key[:2])

    def __repr__(self) -> str:
        return f"Axis('{self.name}')"

    def as_string(self) -> str:
        """The text that `repr` gives."""
        return repr(self)

    @property
    def name(self) -> str:
        """The name of the axis."""
        return self._key[1]

    @property
    def is_static_axis(self) -> bool:
        """Whether this is one axis of a sample's shape."""
        return self._key[0] < _OPERAND or self._key[0] == _END

    def is_dynamic_axis(self) -> bool:
        """Whether this is the batch axis or a sequence axis."""
        return self._key[0] == _DYNAMIC

    @property
    def is_ordered(self) -> bool:
        """Whether the order along the axis matters, as it does along all but the batch axis."""
        return self.is_static_axis or self._key[2]

    @property
    def is_batch_axis(self) -> bool:
        """Whether this is the batch axis."""
        return self == BATCH

    @property
    def is_sequence_axis(self) -> bool:
        """Whether this is a sequence axis."""
        return self.is_dynamic_axis() and self._key[2]

    def static_axis_index(self, checked: bool = True) -> int:
        """The index of a static axis. Unless `checked`, other axes give a marker."""
        if checked and not self.is_static_axis:
            raise ValueError(f"{self} is not a static axis, so it has no index.")
        return self._key[0]

    @staticmethod
    def default_batch_axis() -> Axis:
        """The batch axis."""
        return BATCH

    @staticmethod
    def default_dynamic_axis() -> Axis:
        """The sequence axis of inputs that name no other."""
        return SEQUENCE

    @staticmethod
    def default_input_variable_dynamic_axes() -> tuple[Axis, ...]:
        """The batch axis and the default sequence axis."""
        return (BATCH, SEQUENCE)

    @staticmethod
    def unknown_dynamic_axes() -> tuple[Axis, ...]:
        """The dynamic axes of a placeholder that has not been bound."""
        return UNKNOWN_AXES

    @staticmethod
    def all_static_axes() -> Axis:
        """In a reduction, every axis of the sample."""
        return ALL_STATIC

    @staticmethod
    def all_axes() -> Axis:
        """In a reduction, every static and dynamic axis."""
        return ALL

    @staticmethod
    def new_leading_axis() -> Axis:
        """In `splice`, a new axis in front of all static axes."""
        return END

    @staticmethod
    def end_static_axis() -> Axis:
        """The place just outside the static axes."""
        return END

    @staticmethod
    def operand_sequence_axis() -> Axis:
        """Whichever sequence axis the operand has."""
        return OPERAND_SEQUENCE

    @staticmethod
    def new_unique_dynamic_axis(name: str) -> Axis:
        """A sequence axis that differs from all others, whose name starts with `name`."""
        return Axis(f"{name}_{next(_unique)}")


BATCH = Axis("defaultBatchAxis", False)
SEQUENCE = Axis("defaultDynamicAxis")
ALL_STATIC = Axis._special(_ALL_STATIC, "AllStaticAxes")
ALL = Axis._special(_ALL, "AllAxes")
END = Axis(_END)
OPERAND_SEQUENCE = Axis._special(_OPERAND, "OperandSequenceAxis")
UNKNOWN_AXES: tuple[Axis, ...] = (Axis._special(_UNKNOWN, "UnknownAxes"),)
