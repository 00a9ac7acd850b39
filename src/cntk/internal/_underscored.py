"""Private helpers of the original, which came along when people copied its layers and learners.

`cntk._borrowed` puts each where programs import it from.
"""

from typing import Any

import numpy as np

from cntk import layers, ops
from cntk.initializer import constant_initializer
from cntk.layers import _pooling, _shared
from cntk.learners._schedules import IGNORE, Schedule, as_schedule
from cntk.ops.functions import Function
from cntk.variables import Constant

_INFERRED = _shared.INFERRED


def _as_tuple(x: Any) -> tuple[Any, ...]:
    return (x,) if np.isscalar(x) else tuple(x)


def _initializer_for(init: Any, rank_params: Any = None) -> Any:
    given: Any = constant_initializer(init) if np.isscalar(init) else init  # type: ignore[arg-type]
    return _shared.ranked(given, **(rank_params or {}))


def _get_initial_state_or_default(initial_state: Any) -> Any:
    if isinstance(initial_state, tuple):
        return tuple(map(_get_initial_state_or_default, initial_state))
    return Constant(0) if initial_state is None else _shared.start(initial_state)


def _inject_name(f: Any, name: str) -> Any:
    return _shared.named(Function(f), name) if name else f


def _sanitize_function(f: Any) -> Any:
    return Function(f)


_santize_step_function = _sanitize_function  # so spelt in the original


def _pad_to_shape(filter_shape: Any, param: Any, what: str) -> tuple[Any, ...]:
    return _shared.per_axis(param, len(filter_shape), what)


def _window(
    x: Any, axis: Any, begin: int, end: int, step: int, stride: int, initial_state: Any = None
) -> Function:
    """The steps of a sequence at these distances from each step, joined along `axis`."""
    if stride != 1:
        raise NotImplementedError("A window has stride 1. Thin the result with sequence.gather.")
    steps = [ops.sequence.delay(x, initial_state, -t) for t in range(begin, end, step)]
    return ops.splice(*steps, axis=axis)


def _Pooling(
    op: int,
    filter_shape: Any,
    sequential: bool = False,
    strides: Any = 1,
    pad: Any = False,
    op_name: str | None = None,
    name: str = "",
) -> Function:
    if sequential:
        raise NotImplementedError("Pooling is over static axes. Apply sequence.unpack first.")
    window = _pooling._window(filter_shape, strides, pad)
    return _pooling._pooling(op_name or "Pooling", op, window, name)


def _RecurrentBlock(
    type: str,
    shape: Any,
    cell_shape: Any,
    activation: Any,
    use_peepholes: bool,
    init: Any,
    init_bias: Any,
    enable_self_stabilization: bool,
    name: str = "",
) -> Function:
    rest = init, init_bias, enable_self_stabilization, name
    if type == "LSTM":
        return layers.LSTM(shape, cell_shape, activation, use_peepholes, *rest)
    if type not in ("GRU", "RNNStep") or use_peepholes:
        raise ValueError('The type is "LSTM", or without peepholes "GRU" or "RNNStep".')
    return getattr(layers, type)(shape, cell_shape, activation, *rest)


def _verify_learning_rate_type(learning_rate: Any) -> None:
    if not isinstance(learning_rate, Schedule):
        raise ValueError(f"{learning_rate!r} is no schedule. Use learning_parameter_schedule.")


def _verify_momentum_type(momentum: Any) -> None:
    if not isinstance(momentum, Schedule):
        raise ValueError(f"{momentum!r} is no schedule. Use momentum_schedule.")


def _infer_ref_minibatch_size_from_legacy_use_mean_gradient(
    ref_minibatch_size: int | None, use_mean_gradient: bool | None
) -> int | None:
    if use_mean_gradient and ref_minibatch_size:
        raise ValueError("Leave out use_mean_gradient, and pass minibatch_size=C.IGNORE.")
    return IGNORE if use_mean_gradient else ref_minibatch_size


def _infer_learning_parameter_schedule(
    number_or_schedule: Any,
    ref_minibatch_size: int | None,
    epoch_size: int | None,
    use_mean_gradient: bool | None = None,
) -> Schedule:
    schedule = as_schedule(number_or_schedule, ref_minibatch_size, epoch_size)
    if use_mean_gradient:
        schedule.minibatch_size = IGNORE
    return schedule


def _infer_learning_rate_schedule_and_ref_minibatch_size(
    use_mean_gradient: bool | None,
    ref_minibatch_size: int | None,
    schedule: Any,
    epoch_size: int | None,
) -> tuple[Schedule, int | None]:
    size = _infer_ref_minibatch_size_from_legacy_use_mean_gradient(
        ref_minibatch_size, use_mean_gradient
    )
    return _infer_learning_parameter_schedule(schedule, size, epoch_size, use_mean_gradient), size


def _avg(numerator: Any, denominator: Any) -> float:
    """A mean, where a pair stands for the growth from its first number to its second."""
    total, count = (x[1] - x[0] if isinstance(x, tuple) else x for x in (numerator, denominator))
    return total / count if count > 0 else 0.0
