"""The static shape of each op's result.

Rules run only when their operands' ranks are known. They raise the exception class that CNTK
raises, and fill in the inferred sizes of parameters and constants on the way.
"""

import itertools
import math
from collections.abc import Callable, Sequence
from contextvars import ContextVar

from cntk._base import axes
from cntk._base.registry import registrar
from cntk._base.types import UNKNOWN_SHAPE, FreeDimension, InferredDimension, Shape
from cntk._graph import windows
from cntk._graph.op_table import Form, names
from cntk._graph.primitive import Primitive
from cntk.variables import Stored, Variable

Rule = Callable[[Primitive], Shape | list[Shape]]
RULES: dict[str, Rule] = {}
MOST_AXES = 32

rule = registrar(RULES)


# How many leading axes of size 1 a state has gained by summing over a window inside its loop, as
# attention does. Weights that CNTK sized along with that loop leave those axes alone.
window_axes: ContextVar[int] = ContextVar("window_axes", default=0)


def gained_axes(loop: Sequence[Primitive]) -> int:
    for p in (p for p in loop if len(p.inputs) == 1):
        before, after = p.inputs[0].shape, p.outputs[0].shape
        if len(before) == len(after) > 1 and before[0] > after[0] == 1:
            return len(list(itertools.takewhile(lambda size: size == 1, after[:-1])))
    return 0


def resolve(variable: Variable, shape: Sequence[int]) -> None:
    """Fill in the inferred sizes of a parameter or constant from `shape`, aligned to the right."""
    if InferredDimension in variable.shape and isinstance(variable._origin(), Stored):
        if variable._behind:
            resolve(variable._behind, shape)
        known = [InferredDimension] * len(variable.shape) + list(shape)
        sizes = zip(variable.shape, known[len(shape) :])
        new = tuple(new if old == InferredDimension and new > 0 else old for old, new in sizes)
        variable._type = variable._type._replace(shape=new)


def _open_size(sizes: Sequence[int]) -> int:
    return InferredDimension if InferredDimension in sizes else FreeDimension


def _product(sizes: Sequence[int]) -> int:
    return math.prod(sizes) if min(sizes, default=0) >= 0 else _open_size(sizes)


def _common_size(sizes: Sequence[int], operands: Sequence[Variable]) -> int:
    fixed = {size for size in sizes if size >= 0 and size != 1}
    if len(fixed) > 1:
        raise RuntimeError(
            f"Sizes {' and '.join(map(str, sorted(fixed)))} cannot be broadcast together.",
            "Shapes are compared from the right, and sizes must be equal or 1. Reshape an operand.",
        )
    waiting = [n for n, x in zip(sizes, operands) if n < 0 and not isinstance(x._origin(), Stored)]
    return fixed.pop() if fixed else _open_size(waiting) if waiting else max(sizes)


def _aligned(operands: Sequence[Variable], rank: int) -> list[Shape]:
    return [(1,) * (rank - len(x.shape)) + x.shape for x in operands]


@rule(*names(lambda row: row.form is Form.BROADCAST))
def broadcast(p: Primitive) -> Shape:
    """In a cycle some operands have no shape at first, and the others decide."""
    shapes = {x.shape for x in p.inputs} - {()} or {()}
    if len(shapes) == 1 and min(shape := shapes.pop(), default=0) >= 0:
        return shape
    known = [x for x in p.inputs if x.shape != UNKNOWN_SHAPE]
    rank = max(len(x.shape) for x in known)
    shape = tuple(_common_size(sizes, known) for sizes in zip(*_aligned(known, rank)))
    for operand in known:
        resolve(operand, shape)
    return shape


@rule(*names(lambda row: row.form is Form.SAME))
def _same(p: Primitive) -> Shape:
    return p.inputs[0].shape


@rule("PackedIndex", *names(lambda row: row.form is Form.TOTAL))
def _scalar(p: Primitive) -> Shape:
    return ()


@rule("EyeLikeOp")
def _eye(p: Primitive) -> Shape:
    if len(p.inputs[0].shape) + len(p.inputs[0].dynamic_axes) != 2:
        raise ValueError("The operand must have two axes, counting the batch axis.")
    return p.inputs[0].shape


@rule("Where")
def _where(p: Primitive) -> Shape:
    if _product(p.inputs[0].shape) > 1:
        raise ValueError("A condition has one value for each step.")
    return ()


@rule("CosDistance")
def _cosine(p: Primitive) -> Shape:
    broadcast(p)
    return ()


@rule("Assign")
def _assign(p: Primitive) -> Shape:
    target, value = p.inputs
    if not isinstance(target, Stored) or value.dynamic_axes:
        raise ValueError(
            "Only a parameter or constant can be assigned, and only a value without dynamic axes.",
            "Reduce the value over its batch and sequence axes first.",
        )
    resolve(target, value.shape)
    if min(value.shape, default=0) >= 0 and _product(target.shape) != _product(value.shape):
        raise ValueError("The value's shape is not the target's.")
    return target.shape


@rule("Times", "TransposeTimes")
def _times(p: Primitive) -> Shape:
    left, right = p.inputs
    outputs, mapped = p.attributes.get("outputRank", 1), p.attributes.get("inferInputRankToMap", -1)
    matrix = right.shape
    if p.op == "TransposeTimes":
        if len(matrix) > 2:
            raise RuntimeError("The right operand may have two axes at most.")
        matrix = ((1, 1, *matrix)[-2:])[::-1]
    if not 0 < outputs <= len(matrix):
        raise ValueError(f"output_rank is {outputs}.", f"Pass 1 to {len(matrix)}.")
    if mapped >= 0 and matrix[0] == InferredDimension and isinstance(right, Stored):
        ones = window_axes.get()
        mapped = max(mapped, ones) if left.shape[:ones] == (1,) * ones else mapped
        missing = len(left.shape) - mapped - (len(matrix) - outputs)
        matrix = (InferredDimension,) * missing + matrix
        right._type = right._type._replace(shape=matrix)
    count = len(matrix) - outputs
    if count > len(left.shape) or (left.is_sparse and count > 1):
        raise RuntimeError(
            f"The right operand needs {count} axes to contract, which the left one lacks.",
            "Reshape an operand, or raise output_rank. A sparse operand contracts one axis.",
        )
    kept, inner = left.shape[: len(left.shape) - count], left.shape[len(left.shape) - count :]
    for have, want in zip(inner, matrix):
        if have != want and min(have, want) > 0:
            raise ValueError(
                f"Cannot contract {have} values with {want}.",
                "The last axes of the left operand must match the first axes of the right one.\n"
                f"Give the right operand the shape {inner + matrix[count:]}, "
                "or let C.InferredDimension find it.",
            )
        if (have, want) == (FreeDimension, InferredDimension) and isinstance(right, Stored):
            raise ValueError(
                "A parameter cannot take its size from a free dimension.",
                "Reduce or pool over the free axes first.",
            )
    full = inner + matrix[count:]
    resolve(right, full[::-1] if p.op == "TransposeTimes" else full)
    resolve(left, kept + matrix[:count])
    return left.shape[: len(kept)] + matrix[count:]


@rule("ReduceElements")
def _reduce(p: Primitive) -> Shape:
    shape, keep = p.inputs[0].shape, axes.keeps_reduced(p.attributes)
    gone = axes.reduced_positions(p.attributes, len(shape))
    return tuple(1 if i in gone else n for i, n in enumerate(shape) if keep or i not in gone)


def reshaped(shape: Shape, p: Primitive) -> Shape:
    begin, end = axes.reshaped_range(p.attributes, len(shape))
    new, size = tuple(p.attributes["newShape"]), _product(shape[begin:end])
    open_sizes, known = sum(n < 0 for n in new), math.prod(n for n in new if n >= 0)
    if new.count(InferredDimension) > 1:
        raise ValueError(f"The shape {new} has more than one size to infer.")
    if size >= 0 and (not known or size % known if open_sizes else size != known):
        raise ValueError(
            f"{size} values of shape {shape[begin:end]} cannot take the shape {new}.",
            "Choose a shape with as many values, or leave one size to C.InferredDimension.",
        )
    if open_sizes == 1:
        new = tuple(n if n >= 0 else size // known if size >= 0 else size for n in new)
    return shape[:begin] + new + shape[end:]


@rule("Reshape")
def _reshape(p: Primitive) -> Shape:
    return reshaped(p.inputs[0].shape, p)


def squeezed(p: Primitive) -> list[int]:
    shape = p.inputs[0].shape
    if "axisVec" not in p.attributes and "axis" not in p.attributes:
        return [place for place, size in enumerate(shape) if size == 1]
    return list(axes.reduced_positions(p.attributes, len(shape)))


@rule("Squeeze")
def _squeeze(p: Primitive) -> Shape:
    shape, gone = p.inputs[0].shape, squeezed(p)
    if any(shape[place] > 1 for place in gone):
        raise ValueError("Only axes of size 1 can be squeezed.")
    return tuple(size for place, size in enumerate(shape) if place not in gone)


@rule("TransposeAxes")
def _transpose(p: Primitive) -> Shape:
    order = axes.permutation(p.attributes, len(p.inputs[0].shape))
    shape = _aligned(p.inputs, len(order))[0]
    return tuple(shape[place] for place in order)


@rule("Slice")
def _slice(p: Primitive) -> Shape:
    shape = list(p.inputs[0].shape)
    for place, begin, end, stride in axes.slices(p.attributes, len(shape)):
        if shape[place] >= 0:
            start, stop = axes.slice_bounds(begin, end, shape[place])
            shape[place] = -((start - stop) // abs(stride))
        elif 0 <= begin < end or begin < end <= 0:
            shape[place] = -((begin - end) // abs(stride))
    return tuple(shape)


@rule("Splice")
def _splice(p: Primitive) -> Shape:
    rank = max(len(x.shape) for x in p.inputs)
    place = axes.position(p.attributes["axis"], rank)
    columns = list(zip(*_aligned(p.inputs, rank - min(place, 0))))
    place = max(place, 0)
    shape = [0 if i == place else _common_size(sizes, p.inputs) for i, sizes in enumerate(columns)]
    for operand in p.inputs:
        resolve(operand, shape)
    shape[place] = sum(columns[place]) if min(columns[place]) >= 0 else _open_size(columns[place])
    return tuple(shape)


@rule("Pad")
def _pad(p: Primitive) -> Shape:
    shape = p.inputs[0].shape
    widths = list(zip(p.attributes["paddingHead"], p.attributes["paddingFoot"]))[::-1]
    if len(widths) != len(shape):
        raise ValueError(f"The pattern has {len(widths)} pairs.", "Give one for each static axis.")
    mode = p.attributes["paddingMode"]
    if mode and any(0 <= n < max(pair) + (mode == 1) for n, pair in zip(shape, widths)):
        raise ValueError("Mirrored padding cannot be wider than the data that it mirrors.")
    return tuple(n + sum(pair) if n >= 0 else n for n, pair in zip(shape, widths))


@rule("Crop")
def _crop(p: Primitive) -> Shape:
    source, like = p.inputs[0].shape, p.inputs[1].shape
    if min(len(source), len(like)) < 2:
        raise ValueError("Both operands need a height and a width.")
    return source[:-2] + like[-2:]


@rule("OneHotOp")
def _one_hot(p: Primitive) -> Shape:
    shape = p.inputs[0].shape
    place = axes.existing_position(p.attributes["onehotAxis"], len(shape) + 1)
    return shape[:place] + (p.attributes["numClass"],) + shape[place:]


@rule("Gather")
def _gather(p: Primitive) -> Shape:
    indices, table = p.inputs
    if not table.shape:
        raise ValueError("A scalar has no axis to gather from.")
    return indices.shape + table.shape[1:]


@rule("TopK")
def _top_k(p: Primitive) -> list[Shape]:
    shape, count = p.inputs[0].shape, p.attributes["numItems"]
    if not shape or 0 <= shape[-1] < count:
        raise ValueError(f"There are not {count} values along the axis.")
    return [shape[:-1] + (count,)] * 2


@rule("ToBatchAxis", "ToSequenceOp", "ToSequenceLikeOp")
def _without_first_axis(p: Primitive) -> Shape:
    if not p.inputs[0].shape:
        raise ValueError("The operand has no static axis to make dynamic.")
    return p.inputs[0].shape[1:]


@rule("UnpackBatchAxis", "UnpackSequenceOp")
def _with_free_axis(p: Primitive) -> list[Shape]:
    return [(FreeDimension, *p.inputs[0].shape), (FreeDimension,)]


@rule("Convolution")
def _convolution(p: Primitive) -> Shape:
    kernel, operand = p.inputs[0], p.inputs[1].shape
    if p.attributes.get("transpose"):
        return _transposed_convolution(p)
    groups = p.attributes.get("groups", 1)
    if len(kernel.shape) == len(operand) + 2 and kernel.shape[1] in (InferredDimension, 1):
        operand = (1, *operand)  # CNTK lets a layer on data without channels be built, but not run
    if operand:
        resolve(kernel, (operand[0] // groups, *operand[1:]))
    if len(kernel.shape) > len(operand) + 1:
        raise ValueError(
            "The kernel has too many axes.", "Give it the shape (filters, channels, ...)."
        )
    found = windows.convolution_windows(kernel.shape, operand, p.attributes)
    maps = kernel.shape[0] if len(kernel.shape) > len(operand) else 1
    if maps % groups or (groups > 1 and found[0].size != operand[0]):
        raise ValueError(f"The filters and channels cannot be split into {groups} groups.")
    counts = [window.count(length) for window, length in zip(found, operand)]
    return (maps * max(counts[0], 1), *counts[1:])


def transposed_geometry(p: Primitive, operand: Shape) -> tuple[Shape, list[windows.Window]]:
    """The result's shape, and the spatial windows of the convolution that this one undoes."""
    kernel = p.inputs[0].shape
    filters = kernel[1] if len(kernel) > len(operand) else kernel[0]
    found = windows.convolution_windows(kernel, operand, p.attributes)[1:]
    given = tuple(p.attributes.get("outputShape", (0,)))
    if given in ((0,), (), UNKNOWN_SHAPE):
        return (filters, *(w.source_length(n) for w, n in zip(found, operand[1:]))), found
    space = given[len(given) - len(found) :]
    if len(given) > len(found) and 0 < given[0] != filters > 0:
        raise RuntimeError(f"The output shape {given} does not begin with the {filters} filters.")
    counts = tuple(window.count(length) for window, length in zip(found, space))
    if len(space) != len(found) or any(0 <= n != count for n, count in zip(operand[1:], counts)):
        raise RuntimeError(
            f"Convolving the output shape {given} gives {counts}, not the operand's {operand[1:]}.",
            "Choose an output_shape that fits the strides and padding.",
        )
    return (filters, *space), found


def _transposed_convolution(p: Primitive) -> Shape:
    kernel, operand = p.inputs[0], p.inputs[1].shape
    if not 0 <= len(kernel.shape) - len(operand) <= 1:
        raise ValueError(
            "The kernel and the operand differ in their number of spatial axes.",
            "Give the kernel the shape (channels, filters, ...).",
        )
    resolve(kernel, operand[:1] + kernel.shape[1:])
    channels = kernel.shape[0] if len(kernel.shape) > len(operand) else 1
    if operand and 0 <= operand[0] != channels:
        raise RuntimeError(
            f"The kernel takes {channels} channels, and the operand has {operand[0]}.",
            "Give the kernel the shape (channels, filters, ...).",
        )
    return transposed_geometry(p, operand)[0]


@rule("ConvolutionSequenceShape")
def _convolved_length(p: Primitive) -> Shape:
    return (1,)


@rule("Pooling")
def _pooling(p: Primitive) -> Shape:
    shape = p.inputs[0].shape
    found = windows.pooling_windows(shape, p.attributes)
    return tuple(1 if w.size < 0 else w.count(length) for w, length in zip(found, shape))


@rule("Unpooling")
def _unpooling(p: Primitive) -> Shape:
    pooled, shape = p.inputs[0].shape, p.inputs[1].shape
    counts = tuple(w.count(n) for w, n in zip(windows.pooling_windows(shape, p.attributes), shape))
    if len(counts) != len(pooled) or any(a != b and min(a, b) > 0 for a, b in zip(counts, pooled)):
        raise RuntimeError(f"Pooling the second operand gives {counts}, not the first one's shape.")
    return shape


@rule("ROIPooling")
def _roi_pooling(p: Primitive) -> Shape:
    image, boxes = p.inputs[0].shape, p.inputs[1].shape
    if len(image) != 3 or len(boxes) not in (1, 2) or boxes[-1] != 4:
        raise ValueError("Pass an image (channels, height, width) and boxes (count, 4).")
    return (boxes[0] if len(boxes) == 2 else 1, image[0], *p.attributes["roiOutputShape"])


@rule("BatchNormalization")
def _batch_normalization(p: Primitive) -> Shape:
    shape = p.inputs[0].shape
    size = shape[0] if p.attributes["spatial"] and shape else _product(shape)
    for vector in p.inputs[1:3] if p.attributes.get("disableRegularization") else ():
        if isinstance(stored := vector._origin(), Stored):
            stored._regularised = False
    for vector in p.inputs[1:5]:
        if vector.shape == (InferredDimension,):
            resolve(vector, (size,))
        elif min(size, _product(vector.shape)) > 0 and _product(vector.shape) != size:
            raise ValueError(f"The scale, bias and statistics need {size} values each.")
    return shape


@rule("RandomDistribution")
def _random(p: Primitive) -> Shape:
    return p.inputs[0].shape if p.inputs else tuple(p.attributes["newShape"])


@rule("RandomSample")
def _random_sample(p: Primitive) -> Shape:
    return (p.attributes["numSamples"], _product(p.inputs[0].shape))


@rule("CosDistanceWithNegativeSamples")
def _cosines(p: Primitive) -> Shape:
    return (int(p.inputs[3]._stored().value.item()) + 1,)


@rule("CustomProxyOp")
def _declared(p: Primitive) -> Shape:
    return p.inputs[0].shape if "onnxRule" in p.attributes else tuple(p.attributes["outputShape"])


GATES = {"lstm": 4, "gru": 3, "rnnTanh": 1, "rnnReLU": 1}


@rule("OptimizedRNNStack")
def _rnn_stack(p: Primitive) -> Shape:
    operand, weights = p.inputs
    if len(operand.shape) != 1:
        raise ValueError("The operand must be a sequence of vectors.")
    hidden, ways = p.attributes["hiddenSize"], 1 + p.attributes["bidirectional"]
    layers = max(p.attributes["numLayers"], 1)
    widths = operand.shape[0] + hidden * ways * (layers - 1)
    rows = GATES[p.attributes["recurrentOp"]] * ways * (widths + layers * (hidden + 2))
    if operand.shape[0] > 0:
        resolve(weights, (rows, hidden) if len(weights.shape) > 1 else (rows * hidden,))
        if 0 <= _product(weights.shape) != rows * hidden:
            raise ValueError(
                f"This stack has {rows * hidden} weights.", "Let the shape be inferred."
            )
    return (hidden * ways,)
