"""What BrainScript's functions mean in the 2.x interface. Their axes count from the last, as 1."""

from collections.abc import Callable
from typing import Any

from cntk import losses, metrics, ops
from cntk.axis import Axis
from cntk.ops import sequence


class Criterion:
    """A rule for each sample. The node's value is the sum over the minibatch."""

    def __init__(self, each: Callable[..., Any], is_entropy: bool = False) -> None:
        self.each, self.is_entropy, self.__name__ = each, is_entropy, each.__name__

    def __call__(self, labels: Any, output: Any) -> Any:
        # A label of shape (3,) goes with an output of shape (1, 3).
        return ops.reshape(self.each(ops.reshape(labels, -1), ops.reshape(output, -1)), 1)


def total(x: Any) -> Any:
    """The sum over the whole minibatch."""
    return ops.reshape(ops.reduce_sum(x, Axis.all_axes()), 1)


cross_entropy_with_softmax = Criterion(lambda y, z: losses.cross_entropy_with_softmax(z, y), True)
error_prediction = Criterion(lambda y, z: metrics.classification_error(z, y))
square_error = Criterion(losses.squared_error)


def reduced(reduce: Callable[..., Any], x: Any, axis: int) -> Any:
    """Over an axis in NumPy's count. The rank stands for all of them."""
    return ops.reshape(reduce(x), 1) if axis == len(x.shape) else reduce(x, axis)


def _reduction(reduce: Callable[..., Any]) -> Callable[..., Any]:
    return lambda z, axis=0: reduced(reduce, z, -axis or len(z.shape))


def reconciled(data: Any, layout: Any) -> Any:
    both = len(data.dynamic_axes) == len(layout.dynamic_axes)
    return (ops.reconcile_dynamic_axes if both else sequence.broadcast_as)(data, layout)


def _unary(rule: Callable[..., Any]) -> Callable[..., Any]:
    return lambda x: rule(x)


def _binary(rule: Callable[..., Any]) -> Callable[..., Any]:
    return lambda leftMatrix, rightMatrix: rule(leftMatrix, rightMatrix)


_UNARY: dict[str, Callable[..., Any]] = {
    "Abs": ops.abs,
    "Ceil": ops.ceil,
    "Cosine": ops.cos,
    "Dropout": ops.dropout,
    "Exp": ops.exp,
    "Floor": ops.floor,
    "Hardmax": ops.hardmax,
    "Log": ops.log,
    "LogSoftmax": ops.log_softmax,
    "Negate": ops.negate,
    "Pass": ops.alias,
    "Reciprocal": ops.reciprocal,
    "RectifiedLinear": ops.relu,
    "Round": ops.round,
    "Sigmoid": ops.sigmoid,
    "Sin": ops.sin,
    "Softmax": ops.softmax,
    "Sqrt": ops.sqrt,
    "SumElements": total,
    "Tanh": ops.tanh,
    "Transpose": lambda x: ops.swapaxes(x, -1, -2),
    "BS.Sequences.First": sequence.first,
    "BS.Sequences.Last": sequence.last,
}
_BINARY: dict[str, Callable[..., Any]] = {
    "CosDistance": losses.cosine_distance,
    "ElementDivide": ops.element_divide,
    "ElementTimes": ops.element_times,
    "LogPlus": ops.log_add_exp,
    "Minus": ops.minus,
    "Plus": ops.plus,
    "Scale": ops.element_times,
}
BRAINSCRIPT: dict[str, Callable[..., Any]] = {
    **{name: _unary(rule) for name, rule in _UNARY.items()},
    **{name: _binary(rule) for name, rule in _BINARY.items()},
    "Clip": lambda minValue, maxValue, x: ops.clip(x, minValue, maxValue),
    "CrossEntropy": Criterion(lambda y, p: -ops.reduce_sum(y * ops.log(p)), True),
    "CrossEntropyWithSoftmax": cross_entropy_with_softmax,
    "ErrorPrediction": error_prediction,
    "If": lambda cond, thenVal, elseVal: ops.element_select(cond, thenVal, elseVal),
    "Logistic": Criterion(lambda y, p: ops.reduce_sum(losses.binary_cross_entropy(p, y))),
    "MatrixL1Reg": lambda matrix: total(ops.abs(matrix)),
    "MatrixL2Reg": lambda matrix: ops.sqrt(total(ops.square(matrix))),
    "ReconcileDynamicAxis": lambda dataInput, layoutInput: reconciled(dataInput, layoutInput),
    "ReduceLogSum": _reduction(ops.reduce_log_sum_exp),
    "ReduceMax": _reduction(ops.reduce_max),
    "ReduceMin": _reduction(ops.reduce_min),
    "ReduceSum": _reduction(ops.reduce_sum),
    "RowSlice": lambda beginIndex, numRows, input: input[..., beginIndex : beginIndex + numRows],
    "RowStack": lambda inputs: ops.splice(*inputs),
    "Slice": lambda beginIndex, endIndex, input, axis=1: ops.slice(
        input, -axis, beginIndex, endIndex
    ),
    "SquareError": square_error,
    "Times": lambda A, B, outputRank=1: ops.times(B, A, outputRank),
    "TransposeDimensions": lambda input, axis1, axis2: ops.swapaxes(input, -axis1, -axis2),
}
