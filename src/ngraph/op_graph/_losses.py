"""Cross entropies. The fused and the plain forms differ where they saturate."""

import math
from typing import Any

from ngraph._errors import refuse
from ngraph.op_graph import _reduce
from ngraph.op_graph._base import TensorOp
from ngraph.op_graph._elementwise import (
    EngineOp,
    SigmoidOp,
    SurrogateOp,
    absolute,
    exp,
    log,
    maximum,
    minimum,
    safelog,
    safelog_cutoff,
)
from ngraph.op_graph._views import axes_with_order, broadcast
from ngraph.op_graph.axes import UnmatchedAxesError
from regrad import ops


class CrossEntropyMultiOp(SurrogateOp):
    """The capped loss of a softmax, with the derivative of the uncapped one."""


class CrossEntropyBinaryInnerOp(SurrogateOp):
    """The loss of a sigmoid, with a derivative that does not vanish where it saturates."""


def _check_axes(y: Any, t: Any) -> None:
    if not (y.axes.is_sub_set(t.axes) or y.axes.is_super_set(t.axes)):
        fix = "One must have all the axes of the other. ng.cast_axes renames axes."
        problem = "The prediction and the target of a cross entropy do not match."
        raise refuse(problem, [y, t], fix, UnmatchedAxesError)


def _in_units(loss: TensorOp, usebits: bool) -> TensorOp:
    return loss * (1 / math.log(2)) if usebits else loss


def cross_entropy_multi(
    y: Any,
    t: Any,
    usebits: bool = False,
    out_axes: Any = None,
    enable_softmax_opt: bool = True,
    enable_diff_opt: bool = True,
) -> TensorOp:
    """-sum(t * log(y)) over the features, or over all but `out_axes`.

    If `y` comes straight from `softmax`, the loss is computed from the scores and capped at 50 for
    each unit of `t`.
    """
    _check_axes(y, t)
    if out_axes is None:
        out_axes = y.axes - y.axes.feature_axes()
    if not (enable_softmax_opt and isinstance(y, _reduce.SoftmaxOp)):
        return _in_units(-_reduce.sum(safelog(y) * t, out_axes=out_axes), usebits)
    if not y.normalization_axes.is_equal_set((y.axes | t.axes) - out_axes):
        # The fused form is for one distribution in each sum. This logarithm does not underflow.
        return _in_units(-_reduce.sum(log(y) * t, out_axes=out_axes), usebits)
    scores = y.args[0] - _reduce.max(y.args[0], y.normalization_axes)
    total = _reduce.sum(exp(scores), y.normalization_axes)
    weight = _reduce.sum(broadcast(t, y.axes | t.axes), out_axes=out_axes)
    loss = -_reduce.sum(scores * t, out_axes=out_axes) + log(total) * weight
    capped = minimum(loss, safelog_cutoff * absolute(weight))
    return _in_units(CrossEntropyMultiOp(capped, loss) if enable_diff_opt else capped, usebits)


def cross_entropy_binary_inner(
    y: Any, t: Any, enable_sig_opt: bool = True, enable_diff_opt: bool = True
) -> TensorOp:
    """The loss of each probability `y` against its target `t`."""
    _check_axes(y, t)
    scores = y.args[0] if isinstance(y, SigmoidOp) else None
    if scores is not None and enable_sig_opt:
        loss = (1 - t) * maximum(scores, -safelog_cutoff) - safelog(y)
    else:
        loss = -(safelog(y) * t + safelog(1 - y) * (1 - t))
    if scores is None or not enable_diff_opt:
        return loss
    smooth = EngineOp(ops.softplus, scores) - scores * t
    return CrossEntropyBinaryInnerOp(loss, axes_with_order(smooth, loss.axes))


def cross_entropy_binary(
    y: Any,
    t: Any,
    usebits: bool = False,
    out_axes: Any = None,
    enable_sig_opt: bool = True,
    enable_diff_opt: bool = True,
) -> TensorOp:
    """`cross_entropy_binary_inner`, summed over the features or over all but `out_axes`."""
    losses = cross_entropy_binary_inner(y, t, enable_sig_opt, enable_diff_opt)
    return _in_units(_reduce.sum(losses, out_axes=out_axes), usebits)
