"""Reductions, products and the functions that normalise along axes.

A reduction's `axis` is an index, an `Axis` or a list of them. Reduced axes keep size 1 unless
`keepdims` is False. Without an axis the whole sample becomes a scalar, and the batch is spared.
"""

from typing import Any

from cntk._base.axes import stored_axes, stored_axis
from cntk.axis import ALL, ALL_STATIC, BATCH
from cntk.ops._build import block, call
from cntk.ops._elementwise import abs, exp, log, sqrt, square
from cntk.ops._function import Function

TIMES_NO_INFERRED_INPUT_RANK = -1
TIMES_REDUCE_SEQUENCE_AXIS_WITHOUT_INFERRED_INPUT_RANK = -2


def reduction(
    kind: str, x: Any, axis: Any, keepdims: bool, name: str = "", key: str = "axisVec"
) -> Function:
    """The primitive, with its axes under the attribute `key`."""
    axes = stored_axes(axis)
    if key == "axis" and len(axes) != 1:
        raise ValueError(f"{kind.lower()} takes one axis, not {axis}. Merge them with reshape.")
    if BATCH in axes and len(axes) > 1:
        static = [a for a, stored in zip(axis, axes) if stored != BATCH]
        return reduction(kind, reduction(kind, x, static, keepdims), BATCH, True, name)
    whole = ALL in axes or ALL_STATIC in axes
    settings = {
        key: axes if key == "axisVec" else axes[0],
        "reductionOpName": kind,
        "reductionKeepDimensions": (bool(keepdims) or BATCH in axes) and not whole,
    }
    return call("ReduceElements", x, name=name, **settings)


def _reduce(kind: str, x: Any, axis: Any, keepdims: bool, name: str) -> Function:
    # CNTK has a block here, and restores a checkpoint only into a graph of the same form.
    return block(
        "ReduceElements",
        lambda a: reduction(kind, a, axis, keepdims),
        x,
        name=name,
        axisVec=stored_axes(axis),
        reductionKeepDimensions=bool(keepdims),
        reductionOpName=kind,
    )


def reduce_sum(x: Any, axis: Any = None, keepdims: bool = True, name: str = "") -> Function:
    """The sum along axes.

    >>> C.reduce_sum([[1, 2], [3, 4]], axis=0).eval().tolist()
    [[4.0, 6.0]]
    """
    return _reduce("Sum", x, axis, keepdims, name)


def reduce_mean(x: Any, axis: Any = None, keepdims: bool = True, name: str = "") -> Function:
    """The mean along axes."""
    return _reduce("Mean", x, axis, keepdims, name)


def reduce_prod(x: Any, axis: Any = None, keepdims: bool = True, name: str = "") -> Function:
    """The product along axes."""
    return _reduce("Prod", x, axis, keepdims, name)


def reduce_max(x: Any, axis: Any = None, keepdims: bool = True, name: str = "") -> Function:
    """The maximum along axes. Each tied element gets the whole gradient."""
    return _reduce("Max", x, axis, keepdims, name)


def reduce_min(x: Any, axis: Any = None, keepdims: bool = True, name: str = "") -> Function:
    """The minimum along axes. Each tied element gets the whole gradient."""
    return _reduce("Min", x, axis, keepdims, name)


def reduce_log_sum_exp(x: Any, axis: Any = None, keepdims: bool = True, name: str = "") -> Function:
    """`log(sum(exp(x)))` along axes, without overflow."""
    return _reduce("LogSum", x, axis, keepdims, name)


def reduce_l1(x: Any, axis: Any = None, keepdims: bool = True, name: str = "") -> Function:
    """The sum of absolute values along axes."""
    return block("ReduceL1", lambda a: reduce_sum(abs(a), axis, keepdims), x, name=name)


def reduce_sum_square(x: Any, axis: Any = None, keepdims: bool = True, name: str = "") -> Function:
    """The sum of squares along axes."""
    return block("ReduceSumSquare", lambda a: reduce_sum(square(a), axis, keepdims), x, name=name)


def reduce_l2(x: Any, axis: Any = None, keepdims: bool = True, name: str = "") -> Function:
    """The Euclidean norm along axes."""
    return block("ReduceL2", lambda a: sqrt(reduce_sum(square(a), axis, keepdims)), x, name=name)


def argmax(x: Any, axis: Any = None, name: str = "") -> Function:
    """The index of the first maximum along an axis, or in the flattened sample, as a float."""
    return reduction("Argmax", x, axis, True, name, "axis")


def argmin(x: Any, axis: Any = None, name: str = "") -> Function:
    """The index of the first minimum along an axis, or in the flattened sample, as a float."""
    return reduction("Argmin", x, axis, True, name, "axis")


def softmax(x: Any, axis: Any = None, name: str = "") -> Function:
    """`exp(x)` scaled to sum to 1 along an axis, or over the whole sample.

    >>> C.softmax([0, 0, 0, 0]).eval().tolist()
    [0.25, 0.25, 0.25, 0.25]
    """
    if axis is None:
        return call("Softmax", x, name=name)

    def along(scores: Any) -> Function:
        powers = exp(scores - reduce_max(scores, axis))
        return powers / reduce_sum(powers, axis)

    return block("Softmax", along, x, name=name, axis=stored_axis(axis))


def log_softmax(x: Any, axis: Any = None, name: str = "") -> Function:
    """The logarithm of the softmax along an axis, which defaults to the last."""
    axis = -1 if axis is None else axis

    def along(scores: Any) -> Function:
        shifted = scores - reduce_max(scores, axis)
        return shifted - log(reduce_sum(exp(shifted), axis))

    return block("LogSoftmax", along, x, name=name, axis=stored_axis(axis))


def hardmax(x: Any, name: str = "") -> Function:
    """1 at the first maximum of the sample, and 0 elsewhere."""
    return call("Hardmax", x, name=name)


def times(
    left: Any, right: Any, output_rank: int = 1, infer_input_rank_to_map: int = -1, name: str = ""
) -> Function:
    """Contract all but the last `output_rank` axes of `right` with the last axes of `left`.

    If `right` has inferred sizes and `infer_input_rank_to_map` is not negative, it grows until
    only that many axes of `left` remain. The value -2 also sums over the sequence axis.

    >>> C.times([1, 2], [[1, 0, 1], [0, 1, 1]]).eval().tolist()
    [1.0, 2.0, 3.0]
    """
    settings = {"outputRank": int(output_rank), "inferInputRankToMap": int(infer_input_rank_to_map)}
    return call("Times", left, right, name=name, **settings)


def times_transpose(left: Any, right: Any, name: str = "") -> Function:
    """`times` with the transpose of `right`. A vector on the right counts as one row."""
    return call("TransposeTimes", left, right, name=name, outputRank=1)
