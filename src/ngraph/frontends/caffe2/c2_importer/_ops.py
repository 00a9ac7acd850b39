"""Caffe2's operators. A rule takes the arguments and the inputs, and gives the first output."""

import functools
import math
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

import ngraph as ng
from ngraph.frontends.common import _positional as pos
from ngraph.frontends.common.utils import ConvParameters

Arguments = dict[str, Any]
_VALID, _SAME, _CAFFE_POOLING = 1, 2, 3
_WHOLE_TYPES = {2: np.int32, 6: np.uint8, 7: np.int8, 8: np.uint16, 9: np.int16, 10: np.int64}


def stored(value: Any) -> Any:
    """A blob that keeps its value between calls, and can be fed or trained."""
    array = np.asarray(value)
    return ng.persistent_tensor(
        pos.make_pos_axes(array.shape), pos.storage_type(array.dtype), array
    )


def _fill(draw: Callable[[Arguments, tuple[int, ...]], Any], a: Arguments, like: Any = None) -> Any:
    shape = a.get("shape", ()) if like is None else like.axes.lengths
    if a.get("input_as_shape"):
        shape = pos.static(like).tolist()
    array = np.asarray(draw(a, pos.bounded((*shape, *a.get("extra_shape", ())))))
    return pos.constant(array) if array.dtype.kind == "i" and "value" not in a else stored(array)


def _xavier(a: Arguments, shape: tuple[int, ...]) -> Any:
    limit = math.sqrt(3 / math.prod(shape[1:]))
    return np.random.uniform(-limit, limit, shape)


_FILLS: dict[str, Callable[[Arguments, tuple[int, ...]], Any]] = {
    "Constant": lambda a, n: np.full(
        n, a.get("value", 0), _WHOLE_TYPES.get(a.get("dtype", 1), float)
    ),
    "Gaussian": lambda a, n: np.random.normal(a.get("mean", 0), a.get("std", 1), n),
    "Uniform": lambda a, n: np.random.uniform(a.get("min", 0), a.get("max", 1), n),
    "UniformInt": lambda a, n: np.random.randint(a.get("min", 0), a.get("max", 1) + 1, n, np.int32),
    "Xavier": _xavier,
    "GivenTensor": lambda a, n: np.array(a["values"], np.float32).reshape(n),
    "GivenTensorInt": lambda a, n: np.array(a["values"], np.int32).reshape(n),
    "GivenTensorInt64": lambda a, n: np.array(a["values"], np.int64).reshape(n),
}


def _rows(x: Any, axis: int) -> Any:
    lengths = x.axes.lengths
    return pos.reshape(x, (math.prod(lengths[:axis]), math.prod(lengths[axis:])))


def _dense(a: Arguments, x: Any, weights: Any, bias: Any) -> Any:
    axis = a.get("axis", 1)
    y = pos.matmul(_rows(x, axis), _rows(weights, a.get("axis_w", 1)), transpose_y=True)
    return pos.reshape(pos.elementwise(ng.add, y, bias), (*x.axes.lengths[:axis], -1))


def _softmax(a: Arguments, x: Any) -> Any:
    return ng.softmax(x, x.axes[a.get("axis", 1) :])


def _pairwise(function: Callable[..., Any], a: Arguments, x: Any, y: Any) -> Any:
    a.get("broadcast")  # Without it, later versions broadcast as NumPy does.
    if a.get("axis", -1) != -1:
        y = pos.reshape(y, y.axes.lengths + (1,) * (len(x.axes) - a["axis"] - len(y.axes)))
    return pos.elementwise(function, x, y)


def _distance(a: Arguments, x: Any, y: Any) -> Any:
    return pos.reduced(ng.sum, _rows(ng.square(x - pos.reshape(y, x.axes.lengths)), 1), 1) / 2


def _layout(a: Arguments) -> str:
    if (order := a.get("order", "NCHW").upper()) not in ("NCHW", "NHWC"):
        raise ValueError(f"its order is {order}, and not NCHW or NHWC")
    return order


def _planar(a: Arguments, name: str, default: int = 1) -> list[int]:
    """A setting for height and width, which may be given for both, for each, or as a list."""
    return list(
        a.get(f"{name}s") or (a.get(f"{name}_{axis}", a.get(name, default)) for axis in "hw")
    )


def _margins(a: Arguments, x: Any, window: Sequence[int]) -> list[tuple[int, int]]:
    sizes = [x.axes[_layout(a).index(axis)].length for axis in "HW"]
    rows = list(zip(sizes, window, _planar(a, "stride"), _planar(a, "dilation")))
    scheme = a.get("legacy_pad", 0)
    top, left, bottom, right = a.get("pads") or (a.get(f"pad_{k}", a.get("pad", 0)) for k in "tlbr")
    if scheme in (_VALID, _SAME):
        if top or left or bottom or right:
            raise ValueError("it has both legacy_pad and a padding of its own")
        name = "same" if scheme == _SAME else "valid"
        return [ConvParameters(*row).get_padding_size(name) for row in rows]
    if scheme != _CAFFE_POOLING:
        return [(top, bottom), (left, right)]
    margins = []
    for (n, span, step, _), low in zip(rows, (top, left)):
        # Caffe rounds the count of windows up, as long as the last starts inside the image.
        last = math.ceil((n + 2 * low - span) / step) * step
        last -= step if low and last >= n + low else 0
        margins.append((low, last + span - n - low))
    return margins


def _conv(a: Arguments, x: Any, filters: Any, bias: Any = None) -> Any:
    layout, groups = _layout(a), a.get("group", 1)
    at = layout.index("C")
    if groups < 1 or x.axes[at].length % groups or filters.axes[0].length % groups:
        raise ValueError(f"its channels and filters do not divide into {groups} groups")
    window = [filters.axes[layout.index(axis)].length for axis in "HW"]
    if (stated := _planar(a, "kernel", 0)) not in (window, [0, 0]):
        raise ValueError(f"its kernel is {stated}, and its filters are {window}")
    margins = _margins(a, x, window)
    settings = (layout, "K" + layout[1:]), _planar(a, "stride"), margins, _planar(a, "dilation")

    def share(whole: Any, axis: int, group: int) -> Any:
        size = whole.axes[axis].length // groups
        return pos.sliced(whole, [slice(None)] * axis + [slice(group * size, (group + 1) * size)])

    parts = [pos.convolve(share(x, at, i), share(filters, 0, i), *settings) for i in range(groups)]
    y = pos.concatenate(parts, at) if groups > 1 else parts[0]
    return y if bias is None else pos.elementwise(ng.add, y, pos.along(bias, y, at))


def _pool(kind: str, a: Arguments, x: Any) -> Any:
    if a.get("count_include_pad") or _planar(a, "dilation") != [1, 1]:
        raise NotImplementedError("it is dilated, or counts its padding")
    whole = [x.axes[_layout(a).index(axis)].length for axis in "HW"]
    window = _planar(a, "kernel", 0)
    if bool(a.get("global_pooling")) == all(window):
        raise ValueError("it needs either a kernel or global_pooling")
    window = window if all(window) else whole
    return pos.pool(kind, x, _layout(a), window, _planar(a, "stride"), _margins(a, x, window))


def _batch_norm(a: Arguments, x: Any, *vectors: Any) -> Any:
    if not a.get("is_test"):
        raise NotImplementedError("it is in training mode")
    return pos.standardized(x, 1 if _layout(a) == "NCHW" else -1, vectors, a.get("epsilon", 1e-5))


def _dropout(a: Arguments, x: Any) -> Any:
    keep = 1 - a.get("ratio", 0.5)
    return x * 1 if a.get("is_test") else x * (ng.uniform(x) < keep) / keep


def _concat(a: Arguments, *parts: Any) -> Any:
    if a.get("add_axis"):
        raise NotImplementedError("it adds an axis")
    return pos.concatenate(parts, a.get("axis", _layout(a).index("C")))


def _reshape(a: Arguments, x: Any, shape: Any = None) -> Any:
    wanted = a["shape"] if shape is None else pos.static(shape)
    return pos.reshape(x, [n or x.axes[at].length for at, n in enumerate(wanted)])


RULES: dict[str, Callable[..., Any]] = {
    **{f"{name}Fill": functools.partial(_fill, draw) for name, draw in _FILLS.items()},
    "Add": functools.partial(_pairwise, ng.add),
    "Sub": functools.partial(_pairwise, ng.subtract),
    "Mul": functools.partial(_pairwise, ng.multiply),
    "Div": functools.partial(_pairwise, ng.divide),
    "Sum": lambda a, *xs: functools.reduce(functools.partial(pos.elementwise, ng.add), xs),
    "Scale": lambda a, x: x * a.get("scale", 1),
    "Exp": lambda a, x: ng.exp(x),
    "Log": lambda a, x: ng.log(x),
    "Negative": lambda a, x: -x,
    "Relu": lambda a, x: ng.maximum(x, 0),
    "Sigmoid": lambda a, x: ng.sigmoid(x),
    "Tanh": lambda a, x: ng.tanh(x),
    "StopGradient": lambda a, x: ng.stop_gradient(x),
    "Softmax": _softmax,
    "NCHW2NHWC": lambda a, x: pos.transpose(x, (0, 2, 3, 1)),
    "NHWC2NCHW": lambda a, x: pos.transpose(x, (0, 3, 1, 2)),
    "Flatten": lambda a, x: _rows(x, a.get("axis", 1)),
    "Reshape": _reshape,
    "Concat": _concat,
    "FC": _dense,
    "Conv": _conv,
    "MaxPool": functools.partial(_pool, "max"),
    "AveragePool": functools.partial(_pool, "avg"),
    "SpatialBN": _batch_norm,
    "Dropout": _dropout,
    "LabelCrossEntropy": lambda a, x, labels: pos.cross_entropy(x, labels),
    "SquaredL2Distance": _distance,
    "AveragedLoss": lambda a, x: ng.mean(x, out_axes=()),
}
