"""From the arguments of a call to checked arrays."""

from typing import Any

import numpy as np

from cudamat import _errors
from cudamat._device import Array, Shape, scratch, xp
from cudamat._errors import misfit, refusal

NUMBERS = (int, float, np.integer, np.floating, np.bool_)


def values(mat: Any) -> Array:
    """The storage of a matrix, whatever its transposedness."""
    try:
        array = mat._array
    except AttributeError:
        raise ValueError(
            f"Value must be of type CUDAMatrix, not {type(mat).__name__}. "
            "Wrap an array with CUDAMatrix(array)."
        ) from None
    if array is None:
        raise refusal(_errors.NOT_ON_DEVICE, "It was freed or never copied: call copy_to_device().")
    return array


def upright(mat: Any, shape: Shape | None = None) -> Array:
    """The storage of a matrix that must not be transposed."""
    array = values(mat)
    if mat._turned:
        raise refusal(_errors.TRANSPOSED, "Make a transposed copy with transpose().")
    if shape is not None and array.shape != shape:
        raise misfit(array.shape, shape)
    return array


def alike(mat: Any, first: Any) -> Array:
    """The storage of a matrix that must line up with `first`, element by element."""
    array = values(mat)
    if mat._turned != first._turned:
        raise refusal(_errors.TRANSPOSEDNESS, "Make a transposed copy with transpose().")
    if array.shape != first._array.shape:
        raise misfit(array.shape, first._array.shape)
    return array


def alike_or_number(val: Any, first: Any) -> Array | float:
    if isinstance(val, NUMBERS):
        return float(val)
    if not hasattr(val, "_array"):
        raise ValueError(
            f"Value must be of type CUDAMatrix, int, or float, not {type(val).__name__}."
        )
    return alike(val, first)


def in_place(mat: Any, target: Any) -> tuple[Array, Array, Any]:
    """(operand, result, what to return) for a call that overwrites `mat` by default."""
    array = values(mat)
    if target is None:
        return array, array, mat
    out = values(target)
    if out.shape != array.shape:
        raise misfit(out.shape, array.shape)
    return array, out, target


def fresh(mat: Any, target: Any, shape: Shape) -> tuple[Array, Any]:
    """(result, what to return) for a call that allocates by default."""
    if target is None:
        target = mat._blank(shape)
    return upright(target, shape), target


def flat(array: Array) -> Array:
    return array.ravel("F")


def apart(array: Array, out: Array, place: int) -> Array:
    """An operand that is safe to read while `out` is being written."""
    if not xp.may_share_memory(array, out):
        return array
    copy = scratch(array.shape, place)
    copy[...] = array
    return copy


def reduced(shape: Shape, axis: int) -> Shape:
    if axis not in (0, 1):
        raise refusal(_errors.UNSUPPORTED, f"The axis is {axis!r}. Pass 0 or 1.")
    return (shape[0], 1) if axis else (1, shape[1])
