"""Operators along the sequence axis."""

import math
from typing import Any

import numpy as np

from cntk.axis import BATCH, Axis
from cntk.default_options import default_override_or, get_default_override
from cntk.ops import _graph
from cntk.ops._build import block, call
from cntk.ops._elementwise import exp
from cntk.ops._function import Function
from cntk.ops._reduce import reduction
from cntk.ops._shape import reconcile_dynamic_axes
from cntk.variables import Variable


def input_variable(
    shape: Any,
    dtype: Any = default_override_or(np.float32),
    needs_gradient: bool = False,
    is_sparse: bool = False,
    sequence_axis: Axis = Axis.default_dynamic_axis(),
    name: str = "",
) -> Variable:
    """An input that takes a batch of sequences. Inputs on one axis must agree in their lengths."""
    dtype = get_default_override(_graph.input_variable, dtype=dtype)
    return Variable(shape, dtype, needs_gradient, is_sparse, [BATCH, sequence_axis], name)


input = input_variable


def _delayed(op: str, x: Any, initial_state: Any, time_step: int, name: str) -> Function:
    if time_step < 1:
        raise ValueError(f"time_step is {time_step}. Pass 1 or more, or use sequence.delay.")
    return call(
        op, x, 0 if initial_state is None else initial_state, name=name, offset=int(time_step)
    )


def past_value(x: Any, initial_state: Any = None, time_step: int = 1, name: str = "") -> Function:
    """The value `time_step` steps earlier, or `initial_state` (0 by default) before the start.

    An initial state that is itself a sequence supplies its last steps.

    >>> x = C.sequence.input_variable(())
    >>> C.sequence.past_value(x).eval([[1, 2, 3]])[0].tolist()
    [0.0, 1.0, 2.0]
    """
    return _delayed("PastValue", x, initial_state, time_step, name)


def future_value(x: Any, initial_state: Any = None, time_step: int = 1, name: str = "") -> Function:
    """The value `time_step` steps later, or `initial_state` (0 by default) past the end."""
    return _delayed("FutureValue", x, initial_state, time_step, name)


def delay(x: Any, initial_state: Any = None, time_step: int = 1, name: str = "") -> Function:
    """`past_value` for a positive `time_step`, and `future_value` for a negative one."""
    if not time_step:
        return _graph.alias(x, name)
    return (past_value if time_step > 0 else future_value)(x, initial_state, abs(time_step), name)


def _near_edge(seq: Any, steps: int) -> Function:
    """1 on the first `steps` steps, or on the last ones if it is negative."""
    return delay(reconcile_dynamic_axes(0, seq), 1, steps)


def is_first(seq: Any, name: str = "") -> Function:
    """1 at the first step of each sequence, else 0."""
    return block("Sequence::IsFirst", lambda x: _near_edge(x, 1), seq, name=name)


def is_last(seq: Any, name: str = "") -> Function:
    """1 at the last step of each sequence, else 0."""
    return block("Sequence::IsLast", lambda x: _near_edge(x, -1), seq, name=name)


def _where(condition: Any, length: Any, name: str = "") -> Function:
    if length is None:
        return call("Where", condition, name=name)
    scale, shift = (*np.ravel(length).tolist(), 0)[:2]
    return call(
        *("Where", condition),
        name=name,
        newSequenceAxisLengthScalingFactor=scale,
        newSequenceAxisLengthAdditiveFactor=shift,
    )


def where(condition: Any, name: str = "") -> Function:
    """The indices of the steps at which the condition is 1.

    Other weights repeat steps: 2 gives an index twice, and 0.5 gives every second one.
    """
    return _where(condition, None, name)


def _gathered(seq: Any, condition: Any, length: Any) -> Function:
    return call("GatherPacked", seq, call("PackedIndex", seq, _where(condition, length)))


def gather(
    seq: Any, condition: Any, new_sequence_axis_typeinfo: Any = None, name: str = ""
) -> Function:
    """The steps that `where(condition)` names, along a new axis.

    A pair `(a, b)` declares that the new length is `a * length + b`, so that results with equal
    declarations share their axis.
    """
    length = new_sequence_axis_typeinfo
    return block(
        "Sequence::Gather", lambda x, c: _gathered(x, c, length), seq, condition, name=name
    )


def scatter(
    seq: Any, condition: Any, new_sequence_axis_typeinfo: Any = None, name: str = ""
) -> Function:
    """The inverse of `gather`: put the steps where the condition holds, and zeros elsewhere."""

    def spread(x: Variable, flags: Variable) -> Function:
        places = call("PackedIndex", flags, _where(flags, new_sequence_axis_typeinfo))
        return call("ScatterPacked", x, places, flags)

    return block("Sequence::Scatter", spread, seq, condition, name=name)


def slice(seq: Any, begin_index: int, end_index: int, name: str = "") -> Function:
    """A range of steps. Negative indices count from the end, and an end of 0 is the end.

    A range of exactly one step has no sequence axis.
    """
    begin, end = int(begin_index), int(end_index)
    if not (begin or end):
        return _graph.alias(seq, name)
    scale = int(end <= 0) - int(begin < 0)
    if scale == 0 and end <= begin:
        raise ValueError(f"The steps from {begin} to {end} are not a range. End after the begin.")

    def cut(x: Variable) -> Function:
        limits = []
        if begin:
            limits.append(1 - _near_edge(x, begin) if begin > 0 else _near_edge(x, begin))
        if end:
            limits.append(_near_edge(x, end) if end > 0 else 1 - _near_edge(x, end))
        length = (scale, end - begin) if scale >= 0 else None
        return _gathered(x, limits[0] * limits[1] if limits[1:] else limits[0], length)

    return block("Sequence::Slice", cut, seq, name=name)


def first(seq: Any, name: str = "") -> Function:
    """The first step of each sequence."""
    return slice(seq, 0, 1, name)


def last(seq: Any, name: str = "") -> Function:
    """The last step of each sequence.

    >>> C.sequence.last(C.sequence.input_variable(())).eval([[1, 2, 3], [4]]).tolist()
    [3.0, 4.0]
    """
    return slice(seq, -1, 0, name)


def broadcast_as(operand: Any, broadcast_as_operand: Any, name: str = "") -> Function:
    """Repeat a value at every step of another operand's sequences."""
    return block(
        "Sequence::BroadcastAs", reconcile_dynamic_axes, operand, broadcast_as_operand, name=name
    )


def unpack(x: Any, padding_value: float, no_mask_output: bool = False, name: str = "") -> Function:
    """Make time the first static axis, padded to the longest. A second output is a mask."""
    return call(
        *("UnpackSequenceOp", x),
        name=name,
        sequenceUnpackPaddingValue=float(padding_value),
        sequenceUnpackSuppressMaskOutput=bool(no_mask_output),
    )


def _reduced(seq: Any, kind: str, neutral: float, name: str) -> Function:
    def over_time(x: Variable) -> Function:
        return reduction(kind, unpack(x, neutral, no_mask_output=True), 0, False, "", "axis")

    return block("Sequence::ReduceElements", over_time, seq, name=name)


def reduce_sum(seq: Any, name: str = "") -> Function:
    """The sum over the steps of each sequence."""
    return _reduced(seq, "Sum", 0, name)


def reduce_max(seq: Any, name: str = "") -> Function:
    """The maximum over the steps of each sequence."""
    return _reduced(seq, "Max", -math.inf, name)


def softmax(seq: Any, name: str = "") -> Function:
    """The softmax over the steps of each sequence, for each element."""

    def over_time(x: Variable) -> Function:
        powers = exp(x - broadcast_as(reduce_max(x), x))
        return powers / broadcast_as(reduce_sum(powers), x)

    return block("Sequence::Softmax", over_time, seq, name=name)
