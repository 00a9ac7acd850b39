"""What is known about a variable: its shape, data type and dynamic axes."""

import math
from collections.abc import Iterable
from numbers import Integral
from typing import Any, NamedTuple

import numpy as np

from cntk.axis import UNKNOWN_AXES, Axis

Shape = tuple[int, ...]
InferredDimension = -1
FreeDimension = -3
UNKNOWN_SHAPE = (-2,)

# The numbers are those of the file format.
DATA_TYPES: dict[int, Any] = {
    0: None,
    1: np.float32,
    2: np.float64,
    4: np.float16,
    5: np.int8,
    6: np.int16,
}
DATA_TYPE_CODES = {dtype: code for code, dtype in DATA_TYPES.items()}
# As the `.dtype` of an array, these mean float32.
_WIDE_INTEGERS = {np.dtype(code).type for code in np.typecodes["AllInteger"]} - {np.int8, np.int16}


class VariableType(NamedTuple):
    shape: Shape = UNKNOWN_SHAPE
    dtype: Any = None
    axes: tuple[Axis, ...] = UNKNOWN_AXES
    sparse: bool = False

    @property
    def complete(self) -> bool:
        return (
            self.shape != UNKNOWN_SHAPE
            and InferredDimension not in self.shape
            and self.dtype is not None
            and self.axes != UNKNOWN_AXES
        )


class CallableTuple(tuple[Any, ...]):
    """For members that are properties on some of CNTK's classes and methods on others."""

    def __call__(self) -> "CallableTuple":
        return self


def as_shape(shape: Any) -> Shape:
    """A tuple of sizes from a number or an iterable."""
    sizes = tuple(shape) if isinstance(shape, Iterable) and np.ndim(shape) else (shape,)  # type: ignore[arg-type]
    for size in sizes:
        whole = isinstance(size, Integral) or (isinstance(size, float) and size.is_integer())
        if not whole:
            raise TypeError(f"{shape!r} is not a shape. Pass a whole number or a tuple of them.")
        if size < FreeDimension:
            raise ValueError(f"The shape {shape!r} has a negative size.")
    return tuple(int(size) for size in sizes)


def as_dtype(dtype: Any) -> Any:
    """One of NumPy's scalar types, from a type, a name or a code. None means not yet known."""
    if isinstance(dtype, int) and dtype in DATA_TYPES:
        return DATA_TYPES[dtype]
    whole = dtype is int or (isinstance(dtype, np.dtype) and dtype.type in _WIDE_INTEGERS)
    if dtype is None or whole or (isinstance(dtype, str) and dtype == "float"):
        return np.float32
    try:
        found = np.dtype(dtype).type
    except TypeError:
        found = None
    if found is None or found not in DATA_TYPE_CODES:
        raise ValueError(f"The data type {dtype!r} is not supported. Use np.float32 or np.float64.")
    return found


def shape_text(shape: Shape) -> str:
    marks = {-1: "?", -2: "???", -3: "*"}
    return "[" + " x ".join(marks.get(size, str(size)) for size in shape) + "]"


def same_order(given: Shape, wanted: Shape) -> bool:
    """Whether reshaping leaves no doubt: one shape is flat, or they differ in axes of size 1."""
    first, second = ([n for n in shape if n != 1] for shape in (given, wanted))
    flat = 1 in (len(given), len(wanted))
    return first == second or (flat and math.prod(first) == math.prod(second))
