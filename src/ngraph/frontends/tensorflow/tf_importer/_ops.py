"""TensorFlow's ops. A rule takes the node's attributes and its inputs, and gives its outputs."""

import functools
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

import ngraph as ng
from ngraph.frontends.common import _positional as pos
from ngraph.frontends.common._positional import static
from ngraph.frontends.common._settings import Settings
from ngraph.frontends.common.utils import ConvParameters
from ngraph.frontends.tensorflow.tf_importer import tensorflow_pb2
from ngraph.frontends.tensorflow.tf_importer._tensors import array, lengths, numpy_type
from ngraph.op_graph._elementwise import EngineOp
from regrad import ops

RULES: dict[str, Callable[..., Any]] = {}
# Types that follow from the inputs or only widen an index, and hints for TensorFlow's kernels.
HARMLESS = """
    T U N dtype SrcT Index Tidx Taxis Tindices Tlabels Tparams Tperm Tshape Tdim Tmultiples
    Tpaddings index_type out_type output_type Truncate container shared_name debug_name message
    allowed_devices use_cudnn_on_gpu use_locking validate_shape validate_indices grad_a grad_b
    grad_x grad_y incompatible_shape_error exponential_avg_factor
""".split()


class _Attribute:
    """Refuses to be read as another kind of value than it holds, which would give zero."""

    def __init__(self, key: str, message: Any) -> None:
        self._key, self._message = key, message

    def __getattr__(self, kind: str) -> Any:
        if (held := self._message.WhichOneof("value")) not in (kind, None):
            raise ValueError(f"its {self._key} is given as {held}, and must be given as {kind}")
        return getattr(self._message, kind)


class Attributes(Settings):
    """An attribute that is left out reads as zero or empty, which is its usual default."""

    def __init__(self, given: Any, batch_size: int | None) -> None:
        # A leading underscore marks a note of TensorFlow's own.
        super().__init__({k: _Attribute(k, x) for k, x in given.items() if not k.startswith("_")})
        self.batch_size = batch_size

    def __missing__(self, key: str) -> Any:
        return tensorflow_pb2.Attr()

    def generator(self) -> Any:
        """One with the node's seed, if it has any."""
        seeds = [self[key].i % 2**32 for key in ("seed", "seed2")]
        return np.random.RandomState(seeds) if any(seeds) else None

    def dtype(self, key: str = "T") -> np.dtype[Any]:
        return pos.storage_type(numpy_type(self[key].type) if key in self else np.float32)

    @property
    def layout(self) -> str:
        if (layout := self["data_format"].s.decode() or "NHWC") not in ("NHWC", "NCHW"):
            raise NotImplementedError(f"its data_format is {layout}")
        return layout

    def planar(self, key: str) -> list[int]:
        """The height's and width's entries of a list that has one for each axis."""
        given = dict(zip(self.layout, self[key].list.i or [1] * 4))
        if (given["N"], given["C"]) != (1, 1):
            raise NotImplementedError(f"its {key} reach across the batch or the channels")
        return [given["H"], given["W"]]


def rule(names: str) -> Callable[[Callable[..., Any]], Callable[..., Any]]:
    def register(function: Callable[..., Any]) -> Callable[..., Any]:
        RULES.update(dict.fromkeys(names.split(), function))
        return function

    return register


def _plain(function: Callable[..., Any], _: Attributes, *inputs: Any) -> Any:
    return function(*inputs)


def _shape(op: Any) -> tuple[int, ...]:
    return pos.bounded(static(op))


def _typed(x: Any, dtype: Any) -> Any:
    return x if x.dtype == dtype else ng.add(x, 0, dtype)


def _binary(function: Callable[..., Any], a: Attributes, x: Any, y: Any) -> Any:
    return pos.elementwise(function, x, y, dtype=a.dtype())


def _truncated_mod(x: Any, y: Any, dtype: Any) -> Any:
    return ng.multiply(ng.sign(x), ng.mod(abs(x), abs(y)), dtype)


def _reduction(function: Callable[..., Any], a: Attributes, x: Any, axis: Any) -> Any:
    return _typed(pos.reduced(function, x, static(axis), a["keep_dims"].b), a.dtype())


_FUNCTIONS: dict[str, Callable[..., Any]] = {
    "Identity ReadVariableOp Snapshot CheckNumerics": lambda x: x,
    "StopGradient": ng.stop_gradient,
    "Abs": ng.absolute,
    "Neg": lambda x: ng.subtract(0, x, x.dtype),
    "Sign": ng.sign,
    "Exp": ng.exp,
    "Log": ng.log,
    "Sin": ng.sin,
    "Cos": ng.cos,
    "Square": ng.square,
    "Sqrt": ng.sqrt,
    "Rsqrt": lambda x: ng.reciprocal(ng.sqrt(x)),
    "Inv Reciprocal": ng.reciprocal,
    "Tanh": ng.tanh,
    "Sigmoid": ng.sigmoid,
    "Relu": lambda x: ng.maximum(x, 0),
    "Relu6": lambda x: ng.minimum(ng.maximum(x, 0), 6),
    "Elu": functools.partial(EngineOp, ops.elu),
    "Softplus": functools.partial(EngineOp, ops.softplus),
    "Floor": functools.partial(EngineOp, ops.floor),
    "Softmax": lambda x: ng.softmax(x, x.axes[-1]),
    "LogSoftmax": lambda x: ng.log(ng.softmax(x, x.axes[-1])),
    "L2Loss": lambda x: ng.squared_L2(x, out_axes=()) / 2,
    "AddN": lambda *xs: functools.reduce(functools.partial(pos.elementwise, ng.add), xs),
    "Shape": lambda x: pos.constant(np.array(x.axes.lengths, np.int32)),
    "Size": lambda x: pos.constant(np.int32(x.axes.size)),
    "Rank": lambda x: pos.constant(np.int32(len(x.axes))),
    "Fill": lambda shape, x: pos.broadcast_to(x, _shape(shape)),
    "ZerosLike": lambda x: ng.constant(0, x.axes, x.dtype),
    "OnesLike": lambda x: ng.constant(1, x.axes, x.dtype),
    "Reshape": lambda x, shape: pos.reshape(x, static(shape)),
    "Transpose": lambda x, order: pos.transpose(x, static(order)),
    "Pad": lambda x, widths: ng.pad(x, static(widths).tolist()),
    "Concat": lambda axis, *xs: pos.concatenate(xs, static(axis).item()),
    "ConcatV2": lambda *xs: pos.concatenate(xs[:-1], static(xs[-1]).item()),
    "ArgMax": lambda x, axis: pos.reduced(ng.argmax, x, static(axis)),
    "ArgMin": lambda x, axis: pos.reduced(ng.argmin, x, static(axis)),
    "NoOp": lambda: ng.doall([]),
}
_PAIRWISE: dict[str, Callable[..., Any]] = {
    "Add AddV2": ng.add,
    "Sub": ng.subtract,
    "Mul": ng.multiply,
    "Div RealDiv": ng.divide,
    "FloorDiv": ng.floordivide,
    "FloorMod": ng.mod,
    "Mod TruncateMod": _truncated_mod,
    "Pow": ng.power,
    "Maximum": ng.maximum,
    "Minimum": ng.minimum,
    "Equal": ng.equal,
    "NotEqual": ng.not_equal,
    "Greater": ng.greater,
    "GreaterEqual": ng.greater_equal,
    "Less": ng.less,
    "LessEqual": ng.less_equal,
    "SquaredDifference": lambda x, y, dtype: ng.power(x - y, 2, dtype),
}
_REDUCTIONS = {"Sum": ng.sum, "Mean": ng.mean, "Prod": ng.prod, "Max": ng.max, "Min": ng.min}
_TABLES: Any = (_plain, _FUNCTIONS), (_binary, _PAIRWISE), (_reduction, _REDUCTIONS)
for _wrapper, _table in _TABLES:
    for _names, _function in _table.items():
        rule(_names)(functools.partial(_wrapper, _function))


@rule("Const")
def _const(a: Attributes) -> Any:
    return pos.constant(array(a["value"].tensor))


@rule("Placeholder PlaceholderV2")
def _placeholder(a: Attributes) -> Any:
    shape = list(lengths(a["shape"].shape))
    if shape and shape[0] < 0 and a.batch_size:
        shape[0] = a.batch_size
    if a["shape"].shape.unknown_rank or min(shape, default=0) < 0:
        raise ValueError(
            f"its shape {shape or ''} is not fully known. TFImporter(batch_size=) sets the first "
            "length, and the graph must state the others"
        )
    return ng.placeholder(pos.make_pos_axes(shape), a.dtype("dtype"))


VARIABLES = "Variable VariableV2 VarHandleOp"


@rule(VARIABLES)
def _variable(a: Attributes) -> Any:
    make = ng.variable if a.dtype("dtype").kind == "f" else ng.persistent_tensor
    return make(pos.make_pos_axes(lengths(a["shape"].shape)), a.dtype("dtype"))


@rule("Assign AssignVariableOp")
def _assign(a: Attributes, variable: Any, value: Any) -> Any:
    return ng.sequential([ng.assign(variable, ng.cast_axes(value, variable.axes)), variable])


@rule("AssignAdd AssignAddVariableOp")
def _assign_add(a: Attributes, variable: Any, value: Any) -> Any:
    return _assign(a, variable, pos.elementwise(ng.add, variable, value, dtype=variable.dtype))


@rule("AssignSub AssignSubVariableOp")
def _assign_sub(a: Attributes, variable: Any, value: Any) -> Any:
    return _assign(a, variable, pos.elementwise(ng.subtract, variable, value, dtype=variable.dtype))


@rule("Range")
def _range(a: Attributes, *operands: Any) -> Any:
    start, stop, step = (static(x).item() for x in operands)
    pos.bounded([max((stop - start) / step, 0)])
    return pos.constant(np.arange(start, stop, step, dtype=operands[0].dtype))


@rule("RandomUniform")
def _uniform(a: Attributes, shape: Any) -> Any:
    # Dropout is made of this op, so it must give new numbers on each call. They come from the
    # transformer's stream, which has its own seed.
    a.generator()
    return ng.uniform(ng.constant(0, pos.make_pos_axes(_shape(shape))))


# As in the original, normal numbers are drawn once, on import.
@rule("RandomStandardNormal")
def _normal(a: Attributes, shape: Any) -> Any:
    return pos.constant((a.generator() or np.random).standard_normal(_shape(shape)))


@rule("TruncatedNormal")
def _truncated_normal(a: Attributes, shape: Any) -> Any:
    from scipy.stats import truncnorm

    return pos.constant(truncnorm.rvs(-2, 2, size=_shape(shape), random_state=a.generator()))


@rule("Cast")
def _cast(a: Attributes, x: Any) -> Any:
    to_truth = numpy_type(a["DstT"].type).kind == "b"
    return ng.not_equal(x, 0) if to_truth else _typed(x, a.dtype("DstT"))


@rule("LeakyRelu")
def _leaky_relu(a: Attributes, x: Any) -> Any:
    return ng.maximum(x, 0) + ng.minimum(x, 0) * (a["alpha"].f if "alpha" in a else 0.2)


@rule("ExpandDims")
def _expand_dims(a: Attributes, x: Any, axis: Any) -> Any:
    return pos.reshape(
        x, np.expand_dims(np.broadcast_to(0, x.axes.lengths), static(axis).item()).shape
    )


@rule("Squeeze")
def _squeeze(a: Attributes, x: Any) -> Any:
    chosen = tuple(a["squeeze_dims"].list.i) or None
    return pos.reshape(x, np.squeeze(np.broadcast_to(0, x.axes.lengths), chosen).shape)


@rule("Tile")
def _tile(a: Attributes, x: Any, multiples: Any) -> Any:
    pairs = list(zip(static(multiples).tolist(), x.axes.lengths, strict=True))
    spread = pos.reshape(x, [size for _, n in pairs for size in (1, n)])
    spread = pos.broadcast_to(spread, pos.bounded(size for pair in pairs for size in pair))
    return pos.reshape(spread, [times * n for times, n in pairs])


@rule("Pack")
def _pack(a: Attributes, *parts: Any) -> Any:
    at = a["axis"].i % (len(parts[0].axes) + 1)
    return pos.cast_to_pos_axes(ng.stack(parts, ng.make_axis(len(parts)), at))


@rule("Slice")
def _slice(a: Attributes, x: Any, begin: Any, size: Any) -> Any:
    spans = zip(static(begin).tolist(), static(size).tolist())
    return pos.sliced(x, [slice(at, None if n < 0 else at + n) for at, n in spans])


@rule("StridedSlice")
def _strided_slice(a: Attributes, x: Any, *bounds: Any) -> Any:
    parts: list[Any] = []
    for at, (start, stop, step) in enumerate(zip(*(static(each).tolist() for each in bounds))):
        masks = "begin", "end", "ellipsis", "new_axis", "shrink_axis"
        open_start, open_stop, dots, new, single = (a[f"{k}_mask"].i >> at & 1 for k in masks)
        span = slice(None if open_start else start, None if open_stop else stop, step)
        parts.append(... if dots else None if new else start if single else span)
    shape = np.broadcast_to(0, x.axes.lengths)[tuple(parts)].shape
    parts = [part for part in parts if part is not None]
    if ... in parts:
        at = parts.index(...)
        parts[at : at + 1] = [slice(None)] * (len(x.axes) - len(parts) + 1)
    return pos.reshape(pos.sliced(x, parts), shape)


@rule("Gather GatherV2 ResourceGather")
def _gather(a: Attributes, table: Any, indices: Any, axis: Any = None) -> Any:
    if a["batch_dims"].i or (axis is not None and static(axis) % len(table.axes)):
        raise NotImplementedError("it gathers along another axis than the first")
    rows = pos.reshape(table, [table.axes[0].length, -1])
    flat = ng.cast_axes(pos.reshape(indices, [-1]), ng.make_axis(indices.axes.size))
    found = ng.lookuptable(rows, flat, flat.axes + rows.axes[1])
    return pos.reshape(found, indices.axes.lengths + table.axes.lengths[1:])


@rule("MatMul BatchMatMul BatchMatMulV2")
def _matmul(a: Attributes, x: Any, y: Any) -> Any:
    return pos.matmul(x, y, a["transpose_a"].b or a["adj_x"].b, a["transpose_b"].b or a["adj_y"].b)


@rule("BiasAdd")
def _bias_add(a: Attributes, x: Any, bias: Any) -> Any:
    return pos.elementwise(ng.add, x, pos.along(bias, x, 1) if a.layout == "NCHW" else bias)


@rule("SparseSoftmaxCrossEntropyWithLogits")
def _sparse_loss(a: Attributes, scores: Any, labels: Any) -> Any:
    rows, classes = scores.axes
    hot = ng.axes_with_order(ng.one_hot(ng.cast_axes(labels, rows), classes), scores.axes)
    return _dense_loss(a, scores, hot)


@rule("SoftmaxCrossEntropyWithLogits")
def _dense_loss(a: Attributes, scores: Any, targets: Any) -> Any:
    chances = ng.softmax(scores, scores.axes[1])
    return pos.reduced(ng.sum, -ng.log(chances) * targets, 1), chances - targets


def _margins(a: Attributes, x: Any, window: Sequence[int]) -> list[tuple[int, int]]:
    sizes, padding = dict(zip(a.layout, x.axes.lengths)), a["padding"].s.decode()
    if bool(widths := a["explicit_paddings"].list.i) != (padding == "EXPLICIT"):
        raise ValueError("explicit_paddings and the padding EXPLICIT go together")
    if widths:
        return [(widths[2 * at], widths[2 * at + 1]) for at in map(a.layout.index, "HW")]
    rows = zip((sizes["H"], sizes["W"]), window, a.planar("strides"), a.planar("dilations"))
    return [ConvParameters(*row).get_padding_size(padding.lower()) for row in rows]


@rule("Conv2D")
def _conv(a: Attributes, x: Any, filters: Any) -> Any:
    margins = _margins(a, x, filters.axes.lengths[:2])
    strides, dilation = a.planar("strides"), a.planar("dilations")
    return pos.convolve(x, filters, (a.layout, "HWCK"), strides, margins, dilation)


def _pool(kind: str, a: Attributes, x: Any) -> Any:
    window = a.planar("ksize")
    return pos.pool(kind, x, a.layout, window, a.planar("strides"), _margins(a, x, window))


rule("MaxPool")(functools.partial(_pool, "max"))
rule("AvgPool")(functools.partial(_pool, "avg"))


@rule("FusedBatchNorm FusedBatchNormV2 FusedBatchNormV3")
def _batch_norm(a: Attributes, x: Any, *vectors: Any) -> Any:
    if "is_training" not in a or a["is_training"].b:
        raise NotImplementedError("it is in training mode")
    epsilon = a["epsilon"].f if "epsilon" in a else 1e-4
    return pos.standardized(x, a.layout.index("C"), vectors, epsilon)
