"""NumPy's way with axes, for the importers: an axis is named for its place from the end."""

import math
from collections.abc import Callable, Iterable, Sequence
from typing import Any

import numpy as np

import ngraph as ng
from ngraph._errors import refuse
from ngraph.op_graph._batch_norm import normalize
from ngraph.op_graph._reduce import DotOp
from ngraph.op_graph._views import ReshapeOp

Margins = Sequence[tuple[int, int]]

# A few bytes of a file can ask for a tensor of any size.
_MOST_ELEMENTS = 2**30


def bounded(shape: Iterable[Any]) -> tuple[int, ...]:
    """A shape from a file, checked before anything is allocated for it."""
    lengths = tuple(map(int, shape))
    if min(lengths, default=0) < 0 or math.prod(lengths) > _MOST_ELEMENTS:
        raise ValueError(f"the shape {lengths} is negative, or has more than 2**30 elements")
    return lengths


def make_pos_axes(
    shape: Sequence[int], positions: Sequence[int] | None = None, prefix: str = "POS_"
) -> ng.Axes:
    """Axes named ..., POS_1, POS_0, or for these positions."""
    places = range(len(shape))[::-1] if positions is None else positions
    if len(places) != len(shape) or any(place < 0 for place in places):
        fix = "Give each length a position of zero or more."
        raise refuse(f"The shape {shape} cannot have the positions {positions}.", fix=fix)
    return ng.make_axes([ng.make_axis(n, f"{prefix}{place}") for n, place in zip(shape, places)])


def cast_to_pos_axes(x: Any, prefix: str = "POS_") -> Any:
    axes = make_pos_axes(x.axes.lengths, prefix=prefix)
    return x if x.axes == axes else ng.cast_axes(x, axes)


def storage_type(dtype: Any) -> np.dtype[Any]:
    """Whole numbers keep their type, and all else is float32."""
    return np.dtype(dtype if np.dtype(dtype).kind in "iu" else np.float32)


def constant(value: Any) -> Any:
    array = np.asarray(value)
    return ng.constant(array, make_pos_axes(array.shape), storage_type(array.dtype))


def static(x: Any) -> np.ndarray:
    """The value of an op that shapes depend on."""
    if x.is_state_op and x.is_constant:
        return x.initial_value
    if any(op.tensor.is_input for op in ng.Op.ordered_ops([x])):
        fix = "Shapes are fixed when a graph is imported. Make this value a constant."
        raise refuse("A shape depends on the data.", [x], fix, NotImplementedError)
    return ng.transformers.make_transformer().computation(x)()


def broadcasted_shape(left_shape: Sequence[int], right_shape: Sequence[int]) -> tuple[int, ...]:
    return np.broadcast_shapes(tuple(left_shape), tuple(right_shape))


def broadcast_to(x: Any, out_shape: Sequence[int]) -> Any:
    if broadcasted_shape(x.axes.lengths, out_shape) != tuple(out_shape):
        raise refuse(f"Cannot broadcast to {out_shape}.", [x], "Only lengths of one can grow.")
    return ng.broadcast(cast_to_pos_axes(x), make_pos_axes(out_shape))


def elementwise(function: Callable[..., Any], x: Any, y: Any, **options: Any) -> Any:
    x, y = (each if isinstance(each, ng.Op) else constant(each) for each in (x, y))
    shape = broadcasted_shape(x.axes.lengths, y.axes.lengths)
    return function(broadcast_to(x, shape), broadcast_to(y, shape), **options)


def reshape(x: Any, shape: Iterable[int]) -> Any:
    """One length may be -1."""
    lengths = [int(n) for n in shape]
    rest = x.axes.size // max(-math.prod(lengths), 1)
    return ReshapeOp(x, make_pos_axes([rest if n == -1 else n for n in lengths]))


def transpose(x: Any, order: Iterable[int]) -> Any:
    return cast_to_pos_axes(ng.axes_with_order(x, [x.axes[int(i)] for i in order]))


def sliced(x: Any, parts: Sequence[Any]) -> Any:
    parts = [*parts, *[slice(None)] * (len(x.axes) - len(parts))]
    kept = [len(range(n)[p]) for n, p in zip(x.axes.lengths, parts) if isinstance(p, slice)]
    return ng.tensor_slice(x, parts, make_pos_axes(kept))


def concatenate(parts: Sequence[Any], axis: int) -> Any:
    parts = [cast_to_pos_axes(x) for x in parts]
    return ng.concat_along_axis(parts, parts[0].axes[int(axis)])


def reduced(function: Callable[..., Any], x: Any, axis: Any = None, keep: bool = False) -> Any:
    places = range(len(x.axes)) if axis is None else np.ravel(axis)
    gone = ng.make_axes(list(dict.fromkeys(x.axes[int(i)] for i in places)))
    result = cast_to_pos_axes(function(x, reduction_axes=gone))
    return reshape(result, [1 if a in gone else a.length for a in x.axes]) if keep else result


def matmul(x: Any, y: Any, transpose_x: bool = False, transpose_y: bool = False) -> Any:
    """Products over the last two axes, for each position along the others."""
    if min(len(x.axes), len(y.axes)) < 2:
        raise refuse("A matrix product needs two axes on each side.", [x, y], "Reshape them.")
    lead = broadcasted_shape(x.axes.lengths[:-2], y.axes.lengths[:-2])
    sides = []
    for side, names, turned in (
        (x, ["rows", "inner"], transpose_x),
        (y, ["inner", "columns"], transpose_y),
    ):
        side = broadcast_to(side, lead + side.axes.lengths[-2:])
        sides.append(
            ng.map_roles(side, dict(zip(["POS_1", "POS_0"], names[:: -1 if turned else 1])))
        )
    return cast_to_pos_axes(DotOp(sides[0], sides[1], sides[0].axes.find_by_name("inner")))


def cross_entropy(probabilities: Any, labels: Any) -> Any:
    """Along the last axis, against a class number for each row."""
    rows, classes = probabilities.axes[:-1], probabilities.axes[-1]
    hot = ng.one_hot(ng.cast_axes(reshape(labels, rows.lengths), rows), classes)
    return cast_to_pos_axes(ng.cross_entropy_multi(probabilities, hot, out_axes=rows))


def _image(x: Any, layout: str, order: str) -> Any:
    if len(x.axes) != len(layout):
        raise refuse(f"This is not an image of the layout {layout}.", [x], "Reshape it.")
    named = ng.cast_axes(x, dict(zip(layout, x.axes.lengths)))
    sizes = dict(zip(layout, x.axes.lengths))
    return ng.broadcast(named, {name: sizes.get(name, 1) for name in order})


def _slide(
    x: Any, spans: Sequence[int], strides: Sequence[int], margins: Margins, channels: int
) -> tuple[dict[str, Any], dict[str, int]]:
    """The parameters and the result's axes. What the far end lacks counts as its padding."""
    params: dict[str, Any] = {"pad_d": 0, "str_d": 1}
    axes = {"C": channels, "D": 1}
    for axis, span, step, (low, high) in zip(x.axes[2:4], spans, strides, margins):
        params |= {f"pad_{axis.name.lower()}": low, f"str_{axis.name.lower()}": step}
        axes[axis.name] = (axis.length + low + high - span) // step + 1
    return params, axes | {"N": x.axes[4].length}


def _restored(y: Any, layout: str) -> Any:
    y = y[:, 0]
    return cast_to_pos_axes(ng.axes_with_order(y, y.axes.get_by_names(*layout)))


def convolve(
    x: Any,
    filters: Any,
    layouts: tuple[str, str],
    strides: Sequence[int],
    margins: Margins,
    dilation: Sequence[int] = (1, 1),
) -> Any:
    """`layouts` spell the axes of the image with N, C, H, W, and of the filters with K, C, H, W."""
    image, filters = _image(x, layouts[0], "CDHWN"), _image(filters, layouts[1], "CDHWK")
    spans = [(n - 1) * gap + 1 for n, gap in zip(filters.axes.lengths[2:4], dilation)]
    params, axes = _slide(image, spans, strides, margins, filters.axes[4].length)
    params |= {"dil_d": 1, "dil_h": dilation[0], "dil_w": dilation[1]}
    return _restored(ng.convolution(params, image, filters, axes), layouts[0])


def pool(
    kind: str, x: Any, layout: str, window: Sequence[int], strides: Sequence[int], margins: Margins
) -> Any:
    image = _image(x, layout, "CDHWN")
    params, axes = _slide(image, window, strides, margins, image.axes[0].length)
    params |= {"op": kind, "pad_c": 0, "str_c": 1} | dict(zip("JTRS", (1, 1, *window)))
    return _restored(ng.pooling(params, image, axes), layout)


def along(vector: Any, x: Any, at: int) -> Any:
    """A vector, ready to broadcast along this position of `x`."""
    return reshape(vector, [-1] + [1] * (len(x.axes) - 1 - at % len(x.axes)))


def standardized(x: Any, at: int, vectors: Sequence[Any], epsilon: float) -> Any:
    """Batch normalisation along a position, with a scale, a shift, a mean and a variance."""
    x = cast_to_pos_axes(x)
    scale, shift, mean, variance = (ng.cast_axes(v, x.axes[at]) for v in vectors)
    return normalize(x, scale, shift, mean, variance, epsilon)
