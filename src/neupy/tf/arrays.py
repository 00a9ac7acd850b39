"""Making tensors, and moving their elements."""

import math
from typing import Any

import numpy as np

from neupy.tf import values
from neupy.tf.arithmetic import equal
from neupy.tf.tensor import Constant, Placeholder, Tensor, convert_to_tensor, named, parts
from neupy.tf.values import Built, concatenate, integers, node, shape_of
from neupy.tf.values import stack as stacked
from regrad import ops
from regrad.graph import Node

Name = str | None


def placeholder(dtype: Any, shape: Any = None, name: Name = None) -> Tensor:
    return Placeholder(dtype, shape, name)


def constant(value: Any, dtype: Any = None, shape: Any = None, name: Name = None) -> Tensor:
    array = values.array_of(value, dtype)
    if shape is not None:
        sizes = tuple(map(int, shape))
        array = np.full(sizes, array.ravel()[0]) if array.size == 1 else array.reshape(sizes)
    return Constant(array, name)


def identity(input: Any, name: Name = None) -> Tensor:
    return Tensor(lambda x: x, input, name=name)


def cast(x: Any, dtype: Any, name: Name = None) -> Tensor:
    def rule(x: Built) -> Built:
        if isinstance(x, Node) or np.dtype(dtype).kind == "f":
            return node(x, dtype)
        return np.asarray(x).astype(dtype)

    return Tensor(rule, x, name=name)


def to_float(x: Any, name: Name = None) -> Tensor:
    return cast(x, np.float32, name)


def to_int32(x: Any, name: Name = None) -> Tensor:
    return cast(x, np.int32, name)


def shape(input: Any, name: Name = None, out_type: Any = np.int32) -> Tensor:
    return Tensor(lambda x: np.array(shape_of(x), out_type), input, name=name)


def size(input: Any, name: Name = None, out_type: Any = np.int32) -> Tensor:
    return Tensor(lambda x: np.array(values.size_of(x), out_type), input, name=name)


def rank(input: Any, name: Name = None) -> Tensor:
    return Tensor(lambda x: np.int32(len(shape_of(x))), input, name=name)


def broadcast_to(input: Any, shape: Any, name: Name = None) -> Tensor:
    return Tensor(
        lambda x, sizes: ops.broadcast(node(x), shape=integers(sizes, "shape")),
        input,
        shape,
        name=name,
    )


def fill(dims: Any, value: Any, name: Name = None) -> Tensor:
    if not any(isinstance(x, Tensor) for x in Tensor(None, dims, value).operands):
        sizes = np.ravel(list(dims) if hasattr(dims, "__iter__") else dims)
        return constant(value, shape=sizes, name=name)
    return broadcast_to(value, dims, name)


def zeros(shape: Any, dtype: Any = np.float32, name: Name = None) -> Tensor:
    return fill(shape, np.zeros((), dtype), name)


def ones(shape: Any, dtype: Any = np.float32, name: Name = None) -> Tensor:
    return fill(shape, np.ones((), dtype), name)


def _like(tensor: Any, value: int, dtype: Any, name: Name) -> Tensor:
    def rule(x: Built) -> Node:
        return ops.full(shape=shape_of(x), value=value, dtype=np.dtype(dtype or node(x).dtype))

    return Tensor(rule, tensor, name=name)


def zeros_like(tensor: Any, dtype: Any = None, name: Name = None) -> Tensor:
    return _like(tensor, 0, dtype, name)


def ones_like(tensor: Any, dtype: Any = None, name: Name = None) -> Tensor:
    return _like(tensor, 1, dtype, name)


def arange(
    start: Any, limit: Any = None, delta: Any = 1, dtype: Any = None, name: Name = None
) -> Tensor:
    def rule(*bounds: Built) -> Built:
        kind = np.dtype(dtype or values.alike(*bounds)[0].dtype)
        first, end, step = (values.known(x, "bound of a range").item() for x in bounds)
        if not step:
            raise ValueError("The delta of a range cannot be zero.")
        # In the type of the result, so that the float32 nearest to 0.3 is three steps of 0.1.
        wide = kind.type if kind.kind == "f" else float
        count = max(0, math.ceil((wide(end) - wide(first)) / wide(step)))
        if not any(isinstance(x, Node | np.ndarray | np.generic) for x in bounds):
            return (first + step * np.arange(count)).astype(kind)
        counted = node(ops.iota(size=count), kind if isinstance(first + step, int) else np.float64)
        return node(ops.add(ops.multiply(counted, step), first), kind)

    return Tensor(rule, *((0, start) if limit is None else (start, limit)), delta, name=name)


def eye(
    num_rows: Any, num_columns: Any = None, dtype: Any = np.float32, name: Name = None
) -> Tensor:
    columns = arange(identity(num_rows if num_columns is None else num_columns))
    return cast(equal(arange(identity(num_rows))[:, None], columns), dtype, name)


def diag(diagonal: Any, name: Name = None) -> Tensor:
    return where(eye(size(diagonal), dtype=bool), diagonal, 0, name)


def diag_part(input: Any, name: Name = None) -> Tensor:
    return named(reshape(input, [-1])[:: shape(input)[0] + 1], name)


def _indices(indices: Any) -> Tensor:
    checked = Tensor(values.indices, indices)
    _ = checked.dtype  # where the type is known, the error comes now
    return checked


def one_hot(indices: Any, depth: Any, dtype: Any = np.float32, name: Name = None) -> Tensor:
    def rule(x: Built, count: Built) -> Node:
        x, (size,) = node(x), integers(count, "depth")
        return ops.one_hot(x, size=size, axis=x.ndim, dtype=np.dtype(dtype))

    return Tensor(rule, _indices(indices), depth, name=name)


def reshape(tensor: Any, shape: Any, name: Name = None) -> Tensor:
    return Tensor(lambda x, s: values.reshape(x, integers(s, "shape")), tensor, shape, name=name)


def expand_dims(input: Any, axis: int, name: Name = None) -> Tensor:
    return Tensor(values.expand_dims, input, axis, name=name)


def squeeze(input: Any, axis: Any = None, name: Name = None) -> Tensor:
    def rule(x: Built) -> Built:
        chosen = None if axis is None else integers(axis, "axis")
        return values.reshape(x, np.broadcast_to(0, shape_of(x)).squeeze(chosen).shape)

    return Tensor(rule, input, name=name)


def transpose(a: Any, perm: Any = None, name: Name = None) -> Tensor:
    def rule(x: Built, order: Built) -> Built:
        reverse = range(len(shape_of(x)))[::-1]
        return values.transpose(x, reverse if order is None else integers(order, "permutation"))

    return Tensor(rule, a, perm, name=name)


def reverse(tensor: Any, axis: Any, name: Name = None) -> Tensor:
    def rule(x: Built) -> Node:
        x = node(x)
        for each in integers(axis, "axis"):
            x = ops.flip(x, axis=values.checked_axis(each, x.ndim))
        return x

    return Tensor(rule, tensor, name=name)


def concat(values: Any, axis: int, name: Name = None) -> Tensor:
    return Tensor(lambda *pieces: concatenate(pieces, axis), *values, name=name)


def stack(values: Any, axis: int = 0, name: Name = None) -> Tensor:
    return Tensor(lambda *pieces: stacked(pieces, axis), *values, name=name)


def unstack(value: Any, num: int | None = None, axis: int = 0, name: Name = None) -> list[Tensor]:
    tensor = convert_to_tensor(value)
    before = (slice(None),) * axis if axis >= 0 else (...,)
    after = (slice(None),) * max(0, -axis - 1)
    count = int(tensor.shape[axis]) if num is None else num

    def checked(x: Built) -> Built:
        if shape_of(x)[axis] != count:
            raise ValueError(f"Cannot unstack axis {axis} of {shape_of(x)} into num={num} tensors.")
        return x

    tensor = tensor if tensor.shape[axis] == count else Tensor(checked, tensor)
    return [named(tensor[(*before, index, *after)], name) for index in range(count)]


def split(value: Any, num_or_size_splits: Any, axis: int = 0, name: Name = None) -> list[Tensor]:
    even = np.ndim(num_or_size_splits) == 0
    count = int(num_or_size_splits) if even else len(num_or_size_splits)

    def rule(x: Built) -> list[Node]:
        x = node(x)
        along = values.checked_axis(axis, x.ndim)
        total = x.shape[along]
        sizes = [total // count] * count if even else list(map(int, num_or_size_splits))
        sizes = [total - sum(sizes) - 1 if n == -1 else n for n in sizes]
        if sum(sizes) != total:
            raise ValueError(f"Cannot split {total} values by {num_or_size_splits}.")
        ends = np.cumsum(sizes).tolist()
        return [ops.slice_axis(x, axis=along, start=e - n, stop=e) for n, e in zip(sizes, ends)]

    return [named(x, name) for x in parts(Tensor(rule, value), count)]


def tile(input: Any, multiples: Any, name: Name = None) -> Tensor:
    def rule(x: Built, counts: Built) -> Node:
        pairs = list(zip(integers(counts, "number of copies"), shape_of(x), strict=True))
        spread = ops.expand_dims(node(x), axes=tuple(range(0, 2 * len(pairs), 2)))
        copies = ops.broadcast(spread, shape=tuple(n for pair in pairs for n in pair))
        return ops.reshape(copies, shape=tuple(map(math.prod, pairs)))

    return Tensor(rule, input, multiples, name=name)


def pad(
    tensor: Any,
    paddings: Any,
    mode: str = "CONSTANT",
    name: Name = None,
    constant_values: float = 0,
) -> Tensor:
    def rule(x: Built, widths: Built) -> Node:
        flat = integers(widths, "padding")
        pairs = tuple(zip(flat[::2], flat[1::2]))
        return ops.pad(node(x), widths=pairs, mode=mode.lower(), value=constant_values)

    return Tensor(rule, tensor, paddings, name=name)


def where(condition: Any, x: Any, y: Any, name: Name = None) -> Tensor:
    def rule(flags: Built, *pair: Built) -> Node:
        flags, (a, b) = node(flags), values.alike(*pair)
        if flags.ndim == 1 and a.ndim > 1:  # a vector chooses whole rows
            flags = ops.expand_dims(flags, axes=tuple(range(1, a.ndim)))
        return ops.where(flags, a, b)

    return Tensor(rule, condition, x, y, name=name)


def gather(params: Any, indices: Any, name: Name = None, axis: int = 0) -> Tensor:
    indices = _indices(indices)
    result = Tensor(values.gather, params, indices, axis, name=name)
    problem = "An index is negative, or past the end of the table that it looks up."
    result.check = (indices >= 0) & (indices < shape(params)[axis]), problem
    return result


def gather_nd(params: Any, indices: Any, name: Name = None) -> Tensor:
    def rule(x: Built, places: Built) -> Node:
        x, places = node(x), node(places, np.int32)
        depth = places.shape[-1]
        flat = values.subscript(places, (..., 0))
        for axis in range(1, depth):
            flat = ops.add(ops.multiply(flat, x.shape[axis]), values.subscript(places, (..., axis)))
        return ops.take(ops.reshape(x, shape=(-1, *x.shape[depth:])), flat)

    indices = _indices(indices)
    result = Tensor(rule, params, indices, name=name)
    inside = (indices >= 0) & (indices < shape(params)[: shape(indices)[-1]])
    result.check = inside, "tf.gather_nd: an index is negative, or past the end of its axis."
    return result
