"""Shapes whose sizes, or even whose rank, may be unknown."""

from __future__ import annotations

import math
import operator
from collections.abc import Callable, Iterator
from typing import Any


def _arithmetic(function: Callable[[int, int], Any], swapped: bool = False) -> Any:
    def method(self: Dimension, other: Any) -> Any:
        if not (other is None or hasattr(other, "__index__")):
            return NotImplemented
        pair = self.value, Dimension(other).value
        if pair[0] is None or pair[1] is None:
            return Dimension(None)
        return Dimension(function(pair[1], pair[0]) if swapped else function(pair[0], pair[1]))

    return method


def _comparison(function: Callable[[int, int], bool]) -> Any:
    def method(self: Dimension, other: Any) -> Any:
        other = other.value if isinstance(other, Dimension) else other
        return None if self.value is None or other is None else function(self.value, other)

    return method


class Dimension:
    """A size, or None. Arithmetic with an unknown size is unknown, and a comparison gives None."""

    def __init__(self, value: Any) -> None:
        value = value.value if isinstance(value, Dimension) else value
        if value is not None and (value < 0 or value != int(value)):
            raise ValueError(f"A size must be None or a whole number from 0 up, not {value!r}.")
        self.value: int | None = None if value is None else int(value)

    def __index__(self) -> int:
        if self.value is None:
            raise TypeError("This size is unknown until data arrive. Use tf.shape(x) for it.")
        return self.value

    def __bool__(self) -> bool:
        return bool(self.value)

    def __hash__(self) -> int:
        return hash(self.value)

    def __str__(self) -> str:
        return "?" if self.value is None else str(self.value)

    def __repr__(self) -> str:
        return f"Dimension({self.value})"

    def is_compatible_with(self, other: Any) -> bool:
        other = Dimension(other).value
        return self.value is None or other is None or self.value == other

    __eq__, __ne__ = _comparison(operator.eq), _comparison(operator.ne)
    __lt__, __le__ = _comparison(operator.lt), _comparison(operator.le)
    __gt__, __ge__ = _comparison(operator.gt), _comparison(operator.ge)
    __add__ = __radd__ = _arithmetic(operator.add)
    __mul__ = __rmul__ = _arithmetic(operator.mul)
    __sub__, __rsub__ = _arithmetic(operator.sub), _arithmetic(operator.sub, True)
    __floordiv__, __mod__ = _arithmetic(operator.floordiv), _arithmetic(operator.mod)


class TensorShape:
    def __init__(self, dims: Any) -> None:
        self.sizes: tuple[int | None, ...] | None
        if dims is None or isinstance(dims, TensorShape):
            self.sizes = None if dims is None else dims.sizes
        else:
            parts = dims if hasattr(dims, "__iter__") else [dims]
            self.sizes = tuple(Dimension(size).value for size in parts)

    @property
    def ndims(self) -> int | None:
        return None if self.sizes is None else len(self.sizes)

    rank = ndims

    @property
    def dims(self) -> list[Dimension] | None:
        return None if self.sizes is None else list(self)

    def as_list(self) -> list[Any]:
        if self.sizes is None:
            raise ValueError("The rank of this shape is unknown. Start with an Input layer.")
        return list(self.sizes)

    def is_fully_defined(self) -> bool:
        return self.sizes is not None and None not in self.sizes

    def num_elements(self) -> int | None:
        return math.prod(self.as_list()) if self.is_fully_defined() else None

    def is_compatible_with(self, other: Any) -> bool:
        theirs = TensorShape(other).sizes
        if self.sizes is None or theirs is None:
            return True
        agree = all(a is None or b is None or a == b for a, b in zip(self.sizes, theirs))
        return agree and len(self.sizes) == len(theirs)

    def merge_with(self, other: Any) -> TensorShape:
        other = TensorShape(other)
        if not self.is_compatible_with(other):
            raise ValueError(f"Shapes {self} and {other} are incompatible.")
        if self.sizes is None or other.sizes is None:
            return self or other
        return TensorShape(b if a is None else a for a, b in zip(self.sizes, other.sizes))

    def concatenate(self, other: Any) -> TensorShape:
        theirs = TensorShape(other).sizes
        return TensorShape(None if self.sizes is None or theirs is None else self.sizes + theirs)

    def with_rank(self, rank: int) -> TensorShape:
        return self.merge_with([None] * rank)

    def __getitem__(self, key: Any) -> Any:
        found = None if self.sizes is None else self.sizes[key]
        return TensorShape(found) if isinstance(key, slice) else Dimension(found)

    def __iter__(self) -> Iterator[Dimension]:
        return map(Dimension, self.as_list())

    def __len__(self) -> int:
        return len(self.as_list())

    def __bool__(self) -> bool:
        return self.sizes is not None

    def __eq__(self, other: object) -> bool:
        try:
            return self.sizes == TensorShape(other).sizes
        except (TypeError, ValueError):
            return False

    def __hash__(self) -> int:
        return hash(self.sizes)

    def __str__(self) -> str:
        if self.sizes is None:
            return "<unknown>"
        return "(" + ", ".join(map(str, self)) + ("," if len(self) == 1 else "") + ")"

    def __repr__(self) -> str:
        return f"TensorShape({self.dims})"
