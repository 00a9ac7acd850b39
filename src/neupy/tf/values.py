"""What a tensor becomes once sizes are known: an engine node, or a number known in advance.

Integers that come from shapes stay in NumPy, so that they can give other nodes their shapes.
"""

import math
import operator
from collections.abc import Callable
from contextvars import ContextVar
from typing import Any

import numpy as np

from regrad import ops
from regrad.graph import Cell, GraphError, Node, ancestors, constant
from regrad.runtime import Program

Built = Any  # a Node, an array or a Python number
exporting: ContextVar[bool] = ContextVar("exporting", default=False)
_LARGEST_BUILT_IN = 64


def array_of(value: Any, dtype: Any = None) -> np.ndarray:
    """A copy, in which Python's own numbers take 32 bits."""
    array = np.array(value, dtype)
    if array.dtype.kind not in "biuf":
        raise TypeError(f"Cannot make a tensor of {value!r}. Pass numbers, an array or a tensor.")
    if dtype is None and not hasattr(value, "__array__") and array.dtype.itemsize == 8:
        return array.astype(np.float32 if array.dtype.kind == "f" else np.int32)
    return array


def is_sparse(value: Any) -> bool:
    return hasattr(value, "toarray")


def node(value: Built, dtype: Any = None) -> Node:
    if isinstance(value, Node):
        same = dtype is None or value.dtype == dtype
        return value if same else ops.cast(value, dtype=np.dtype(dtype))
    array = np.asarray(value, dtype) if isinstance(value, np.ndarray) else array_of(value, dtype)
    if array.size <= _LARGEST_BUILT_IN or exporting.get():
        return constant(array)
    # As an argument, data are not folded by the compiler, and other data reuse the program.
    return Cell(array, copy=False).read()


def is_float(value: Built) -> bool:
    return (value.dtype if isinstance(value, Node) else np.asarray(value).dtype).kind == "f"


def floating(value: Built) -> Node:
    return node(value, None if is_float(value) else np.float32)


def alike(*values: Built) -> list[Node]:
    """Nodes of one type. As in TensorFlow, a tensor's type wins over that of plain data."""
    deciding = [x for x in values if is_float(x)] or list(values)
    kinds = [x.dtype for x in deciding if isinstance(x, Node)]
    kinds = kinds or [x.dtype for x in deciding if hasattr(x, "dtype")]
    dtype = np.result_type(*kinds) if kinds else np.result_type(*map(array_of, deciding))
    return [node(x, dtype) for x in values]


def foldable(*values: Built) -> bool:
    return not any(isinstance(x, Node) or is_float(x) for x in values)


def shape_of(value: Built) -> tuple[int, ...]:
    return value.shape if isinstance(value, Node) else np.shape(value)


def known(value: Built, role: str) -> np.ndarray:
    """The numbers themselves, which must follow from constants and shapes."""
    if not isinstance(value, Node):
        return np.asarray(value)
    if any(x.op in ("argument", "read") for x in ancestors([value])):
        raise GraphError(f"The {role} depends on the data. Compute it from numbers and tf.shape.")
    return value.attributes["value"] if value.op == "constant" else Program([], [value])()[0]


def integers(value: Built, role: str) -> tuple[int, ...]:
    numbers = known(value, role).ravel()
    if np.any(numbers % 1):
        raise TypeError(f"The {role} takes whole numbers, not {numbers}. Divide with //.")
    return tuple(map(int, numbers))


def indices(value: Built) -> Built:
    if is_float(value) and size_of(value):
        raise TypeError("Indices are integers, and these are floats. Use tf.cast(x, tf.int32).")
    return value


def binary(op: Callable[..., Node], fold: Callable[..., Any]) -> Callable[[Built, Built], Built]:
    return lambda a, b: fold(a, b) if foldable(a, b) else op(*alike(a, b))


add, subtract = binary(ops.add, operator.add), binary(ops.subtract, operator.sub)
multiply, remainder = binary(ops.multiply, operator.mul), binary(ops.remainder, operator.mod)
floor_divide = binary(ops.floor_divide, operator.floordiv)
less, less_equal = binary(ops.less, np.less), binary(ops.less_equal, np.less_equal)
logical_and = binary(ops.logical_and, np.logical_and)
logical_or = binary(ops.logical_or, np.logical_or)


def divide(a: Built, b: Built) -> Node:
    return ops.divide(*map(floating, alike(a, b)))


def power(base: Built, exponent: Built) -> Built:
    if foldable(base, exponent):
        return np.power(base, exponent)
    if isinstance(exponent, int | float) and exponent == 2:
        base = node(base)
        return ops.multiply(base, base)
    return ops.power(*alike(base, exponent))


def negative(x: Built) -> Built:
    return np.negative(x) if foldable(x) else ops.negative(node(x))


def transpose(x: Built, order: Any) -> Built:
    order = tuple(axis + len(order) if axis < 0 else axis for axis in order)
    if order == tuple(range(len(shape_of(x)))):
        return x
    return np.transpose(x, order) if foldable(x) else ops.transpose(node(x), order=order)


def reshape(x: Built, shape: tuple[int, ...]) -> Built:
    return np.reshape(x, shape) if foldable(x) else ops.reshape(node(x), shape=shape)


def expand_dims(x: Built, axis: int) -> Built:
    if foldable(x):
        return np.expand_dims(x, axis)
    return ops.expand_dims(node(x), axes=(checked_axis(axis, len(shape_of(x)) + 1),))


def checked_axis(axis: int, rank: int) -> int:
    if not -rank <= axis < rank:
        raise GraphError(f"There is no axis {axis} among {rank}. Pick one that the tensor has.")
    return int(axis) % rank


def concatenate(parts: Any, axis: int) -> Built:
    if foldable(*parts):
        return np.concatenate(parts, axis)
    return ops.concatenate(*alike(*parts), axis=checked_axis(axis, len(shape_of(parts[0]))))


def stack(parts: Any, axis: int = 0) -> Built:
    if foldable(*parts):
        return np.stack([array_of(x) for x in parts], axis)
    return concatenate([expand_dims(x, axis) for x in alike(*parts)], axis)


def gather(x: Built, places: Built, axis: int = 0) -> Built:
    if foldable(x, places):
        return np.take(x, places, axis)
    x, places = node(x), node(places, np.int32)
    axis, extra = checked_axis(axis, x.ndim), places.ndim
    taken = ops.take(transpose(x, (axis, *(i for i in range(x.ndim) if i != axis))), places)
    before, after = range(extra, extra + axis), range(extra + axis, taken.ndim)
    return transpose(taken, (*before, *range(extra), *after))


def subscript(x: Built, key: tuple[Any, ...]) -> Built:
    """NumPy's basic indexing. A single position may also be a node."""
    if foldable(x) and not any(isinstance(part, Node) for part in key):
        return np.asarray(x)[key]
    x, axis = node(x), 0
    spare = x.ndim - sum(part is not None and part is not Ellipsis for part in key)
    if spare < 0:
        raise GraphError(f"A tensor of shape {x.shape} has too few axes for the subscript {key}.")
    for part in key:
        if part is Ellipsis:
            axis += spare
        elif part is None:
            x, axis = expand_dims(x, axis), axis + 1
        elif isinstance(part, slice):
            x, axis = _sliced(x, axis, part), axis + 1
        elif shape_of(part):
            raise GraphError("A subscript cannot be an array. Use tf.gather or tf.gather_nd.")
        elif isinstance(part, Node):
            x = gather(x, ops.remainder(indices(part), x.shape[axis]), axis)
        else:
            at = range(x.shape[axis])[part]
            x = ops.slice_axis(x, axis=axis, start=at, stop=at + 1)
            x = ops.reshape(x, shape=x.shape[axis + 1 :], keep=axis)
    return x


def _sliced(x: Node, axis: int, part: slice) -> Node:
    bounds = (part.start, part.stop, part.step)
    if all(bound is None for bound in bounds):
        return x
    part = slice(*(None if b is None else integers(b, "bound of a slice")[0] for b in bounds))
    picked = range(x.shape[axis])[part]
    ascending = (picked if picked.step > 0 else picked[::-1]) or range(0)
    stop = ascending[-1] + 1 if ascending else 0
    x = ops.slice_axis(x, axis=axis, start=ascending.start, stop=stop, step=ascending.step)
    return x if picked.step > 0 else ops.flip(x, axis=axis)


def matmul(a: Built, b: Built, transpose_a: bool = False, transpose_b: bool = False) -> Node:
    a, b = alike(a, b)
    if a.ndim < 2 or a.ndim != b.ndim:
        raise GraphError(
            f"matmul needs matrices, or equal stacks of them, not {a.shape} and {b.shape}. "
            "Use tf.expand_dims or tf.tensordot."
        )
    swapped = (*range(a.ndim - 2), -1, -2)
    a, b = (
        transpose(x, swapped) if flag else x for x, flag in ((a, transpose_a), (b, transpose_b))
    )
    return ops.contract(a, b, count=1, batch=a.ndim - 2)


def size_of(value: Built) -> int:
    return math.prod(shape_of(value))
