"""Operators that rearrange, pick or relabel elements."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from cntk._base.axes import stored_axes, stored_axis
from cntk._base.types import UNKNOWN_SHAPE, InferredDimension, as_shape
from cntk.axis import END, Axis
from cntk.ops._build import block, call, get_data_type, only_name, sanitize_input, variables
from cntk.ops._function import Function
from cntk.ops._graph import combine

CONSTANT_PAD, REFLECT_PAD, SYMMETRIC_PAD = range(3)


def reshape(
    x: Any, shape: Any, begin_axis: Any = None, end_axis: Any = None, name: str = ""
) -> Function:
    """Give the static axes from `begin_axis` up to `end_axis` a new shape. One size may be -1.

    >>> C.reshape(C.input_variable((2, 6)), (3, -1), 1).shape
    (2, 3, 2)
    """

    def edge(axis: Any) -> Axis:
        axis = Axis(axis)
        index = axis.static_axis_index()
        return Axis(0) if axis == END else END if index == 0 else Axis(-index)

    first, last = (
        edge(0 if begin_axis is None else begin_axis),
        edge(END if end_axis is None else end_axis),
    )
    return call("Reshape", x, name=name, newShape=as_shape(shape), beginAxis=last, endAxis=first)


def expand_dims(x: Any, axis: Any, name: str = "") -> Function:
    """Insert an axis of size 1: after `axis` if that is 0 or more, and at it if it is negative.

    >>> [C.expand_dims(C.input_variable((2, 3)), axis).shape for axis in (0, -1, -3)]
    [(2, 1, 3), (2, 3, 1), (1, 2, 3)]
    """
    place = stored_axis(axis)
    return block(
        "ExpandDims",
        lambda a: call("Reshape", a, newShape=(1,), beginAxis=place, endAxis=place),
        x,
        name=name,
    )


def squeeze(x: Any, axes: Any = None, name: str = "") -> Function:
    """Remove the given axes of size 1, or all of them."""
    return call("Squeeze", x, name=name, **({} if axes is None else {"axisVec": stored_axes(axes)}))


def flatten(x: Any, axis: Any = None, name: str = "") -> Function:
    """A matrix whose rows merge the axes before `axis`, and whose columns merge the rest."""
    operand = sanitize_input(x)
    index = Axis(axis or 0).static_axis_index()
    rank = len(operand.shape)
    if operand.shape != UNKNOWN_SHAPE and not -rank - 1 <= index <= rank:
        raise RuntimeError(f"flatten: there is no axis {index} in the shape {operand.shape}.")
    cut = index + (rank + 1) * (index < 0)

    def matrix(a: Any) -> Function:
        if min(a.shape, default=0) >= 0:
            return reshape(a, (math.prod(a.shape[:cut]), math.prod(a.shape[cut:])))
        columns = reshape(a, InferredDimension, END if index == -1 else index + (index < 0))
        return reshape(columns, InferredDimension, 0, -1)

    place = Axis(-1 - index if index < 0 else rank - cut)
    return block("Flatten", matrix, operand, name=name, axis=place)


def swapaxes(x: Any, axis1: Any = 0, axis2: Any = 1, name: str = "") -> Function:
    """Exchange two static axes."""
    return call("TransposeAxes", x, name=name, axis1=stored_axis(axis1), axis2=stored_axis(axis2))


def sanitize_permutation(perm: Sequence[int]) -> list[int]:
    """A permutation as model files store it, counted from the last axis."""
    rank = len(perm)
    if sorted(i + rank * (i < 0) for i in perm) != list(range(rank)):
        raise ValueError(f"{perm} is not a permutation. Name each of the {rank} axes once.")
    return [rank - 1 - i % rank for i in reversed(perm)]


def transpose(x: Any, perm: Sequence[int], name: str = "") -> Function:
    """Reorder the static axes, as `np.transpose` does."""
    return call("TransposeAxes", x, name=name, axisVec=list(map(Axis, sanitize_permutation(perm))))


def slice(
    x: Any, axis: Any, begin_index: Any, end_index: Any, strides: Any = None, name: str = ""
) -> Function:
    """Take a range along one axis, or along each of a list. An end of 0 means the axis's end.

    A negative stride reads the same range backwards.

    >>> C.slice([0, 1, 2, 3, 4], 0, 1, 4, -1).eval().tolist()
    [3.0, 2.0, 1.0]
    """
    axes = stored_axes(axis)
    if not all(a.is_static_axis for a in axes):
        raise ValueError("slice works on static axes. Use C.sequence.slice along a sequence.")
    steps = [1] * len(axes) if strides is None else strides
    begins, ends, steps = ([int(i) for i in np.ravel(v)] for v in (begin_index, end_index, steps))
    if not len(axes) == len(begins) == len(ends) == len(steps) or 0 in steps:
        raise ValueError("slice needs one begin, end and non-zero stride for each axis.")
    settings: dict[str, Any] = {
        "axis": axes,
        "beginIndex": begins,
        "endIndex": ends,
        "sliceStrides": steps,
    }
    if len(axes) == 1:
        return call("Slice", x, name=name, **{key: items[0] for key, items in settings.items()})
    return call("Slice", x, name=name, **{f"{key}Vec": items for key, items in settings.items()})


def splice(*inputs: Any, **kw_axis_name: Any) -> Function:
    """Join operands along `axis` (the last by default), broadcasting the other axes.

    An axis in front of the existing ones stacks the operands.

    >>> C.splice([1, 2], [3, 4], axis=-2).eval().tolist()
    [[1.0, 2.0], [3.0, 4.0]]
    """
    axis = stored_axis(kw_axis_name.pop("axis", -1))
    name = only_name("splice", kw_axis_name)
    if not axis.is_static_axis or not inputs:
        raise ValueError("splice joins one or more operands along a static axis.")
    listed = len(inputs) == 1 and isinstance(inputs[0], list | tuple)
    if listed and any(hasattr(item, "dynamic_axes") for item in inputs[0]):
        inputs = tuple(inputs[0])
    if len(inputs) == 1:
        return combine(variables(inputs), name=name)
    return call("Splice", *inputs, name=name, axis=axis)


def pad(
    x: Any,
    pattern: Sequence[Sequence[int]],
    mode: int = 0,
    constant_value: float = 0,
    name: str = "",
) -> Function:
    """Add `(before, after)` cells to each static axis, with a constant or by mirroring."""
    if mode not in (CONSTANT_PAD, REFLECT_PAD, SYMMETRIC_PAD) or np.min(pattern) < 0:
        raise ValueError("pad takes widths of 0 or more, and CONSTANT_, REFLECT_ or SYMMETRIC_PAD.")
    head, foot = ([int(pair[side]) for pair in reversed(pattern)] for side in (0, 1))
    settings = {"paddingMode": mode, "paddingConstantValue": float(constant_value)}
    return call("Pad", x, name=name, paddingHead=head, paddingFoot=foot, **settings)


def one_hot(
    x: Any, num_classes: int, sparse_output: bool = False, axis: Any = -1, name: str = ""
) -> Function:
    """Turn indices into vectors along a new axis. An index out of range gives zeros."""
    settings = {"oneHotOutputSparse": bool(sparse_output), "onehotAxis": stored_axis(axis)}
    return call("OneHotOp", x, name=name, numClass=int(num_classes), **settings)


def gather(reference: Any, indices: Any, axis: Any = None, name: str = "") -> Function:
    """Pick entries along the first axis, or along `axis`. An index out of range is an error.

    >>> C.gather([[1, 2], [3, 4], [5, 6]], [2, 0]).eval().tolist()
    [[5.0, 6.0], [1.0, 2.0]]
    """
    if get_data_type(reference) is np.float16:  # which would round the indices
        indices = sanitize_input(indices, np.float32)
    if axis is None or Axis(axis) == Axis(0):
        return call("Gather", indices, reference, name=name)
    return block(
        "GatherOp",
        lambda picks, table: swapaxes(gather(swapaxes(table, 0, axis), picks), 0, axis),
        *(indices, reference),
        name=name,
        axis=stored_axis(axis),
    )


def top_k(x: Any, k: int, axis: Any = -1, name: str = "") -> Function:
    """Two outputs: the `k` largest values along an axis, in falling order, and their indices."""
    if Axis(axis) == Axis(-1):
        return call("TopK", x, name=name, axis=Axis(0), numItems=int(k))
    return block(
        "TopK",
        lambda a: combine([swapaxes(y, -1, axis) for y in top_k(swapaxes(a, -1, axis), k).outputs]),
        x,
        name=name,
        axis=stored_axis(axis),
        numItems=int(k),
    )


def eye_like(x: Any, sparse_output: bool = True, name: str = "") -> Function:
    """An identity matrix shaped like `x`, which has two axes counting the batch axis."""
    return call("EyeLikeOp", x, name=name, OutputSparse=bool(sparse_output))


def depth_to_space(operand: Any, block_size: int, name: str = "") -> Function:
    """Spread groups of `block_size**2` channels over square blocks of pixels."""

    def spread(a: Any) -> Function:
        blocks = transpose(
            reshape(a, (block_size, block_size, InferredDimension), 0, 1), (2, 3, 0, 4, 1)
        )
        return reshape(reshape(blocks, InferredDimension, 1, 3), InferredDimension, 2)

    return block("DepthToSpace", spread, operand, name=name, blockSize=int(block_size))


def space_to_depth(operand: Any, block_size: int, name: str = "") -> Function:
    """The inverse of `depth_to_space`."""

    def collect(a: Any) -> Function:
        split = (InferredDimension, block_size)
        blocks = transpose(reshape(reshape(a, split, 2), split, 1, 2), (2, 4, 0, 1, 3))
        return reshape(blocks, InferredDimension, 0, 3)

    return block("SpaceToDepth", collect, operand, name=name, blockSize=int(block_size))


def to_batch(x: Any, name: str = "") -> Function:
    """Make the first axis of a value without dynamic axes the batch axis."""
    return call("ToBatchAxis", x, name=name)


def unpack_batch(x: Any, name: str = "") -> Function:
    """Make the batch axis the first static axis."""
    return call("UnpackBatchAxis", x, name=name)


def to_sequence(
    x: Any,
    sequence_lengths: Any = None,
    sequence_axis_name_prefix: str = "toSequence_",
    name: str = "",
) -> Function:
    """Make the first static axis a new sequence axis, cut to `sequence_lengths` if given."""
    operands = [x] if sequence_lengths is None else [x, sequence_lengths]
    return call("ToSequenceOp", *operands, name=name, sequenceAxis=sequence_axis_name_prefix)


def to_sequence_like(x: Any, dynamic_axes_like: Any, name: str = "") -> Function:
    """Make the first static axis the sequence axis of another operand, with its lengths."""
    return call("ToSequenceLikeOp", x, dynamic_axes_like, name=name)


def reconcile_dynamic_axes(x: Any, dynamic_axes_as: Any, name: str = "") -> Function:
    """Give `x` the dynamic axes of another operand, repeating it over those that it lacks."""
    return call("ReconcileDynamicAxis", x, dynamic_axes_as, name=name)
