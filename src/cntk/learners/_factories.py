"""The functions that make the built-in learners.

A learner gets gradients summed over the minibatch, and divides its rate by the schedule's
`minibatch_size`, or else by the number of samples. Passing `minibatch_size=C.IGNORE` to the
learner averages the gradients instead, as most other libraries do.

The clipping threshold and the L1 and L2 weights are for one sample. With truncation each element
is clipped, and without it each parameter's norm. `unit_gain` weighs the newest gradient by
`1 - momentum`. A list given in place of a schedule advances every `epoch_size` samples.
"""

import math
from collections.abc import Iterable
from typing import Any

from cntk.learners import _rules
from cntk.learners._base import Learner
from cntk.learners._compiled import Options
from cntk.learners._schedules import (
    learning_parameter_schedule_per_sample,
    momentum_schedule_per_sample,
)
from cntk.variables import Parameter

_VARIANCE = momentum_schedule_per_sample(0.9999986111120757)


class _Switch:
    """A default argument that can be changed later."""

    on = True

    def __bool__(self) -> bool:
        return self.on

    def __repr__(self) -> str:
        return repr(self.on)


_UNIT_GAIN = _Switch()


def default_unit_gain_value() -> bool:
    """The `unit_gain` of learners that are made without one. It is True at first."""
    return _UNIT_GAIN.on


def set_default_unit_gain_value(value: bool) -> None:
    """Change `default_unit_gain_value`."""
    _UNIT_GAIN.on = bool(value)


def _options(arguments: dict[str, Any]) -> Options:
    """Pick the shared options from a factory's own arguments."""
    return Options(
        l1=arguments["l1_regularization_weight"],
        l2=arguments["l2_regularization_weight"],
        noise=arguments["gaussian_noise_injection_std_dev"],
        clipping=arguments["gradient_clipping_threshold_per_sample"],
        truncates=arguments["gradient_clipping_with_truncation"],
        use_mean_gradient=arguments["use_mean_gradient"],
        minibatch_size=arguments["minibatch_size"],
        epoch_size=arguments["epoch_size"],
    )


def sgd(
    parameters: Iterable[Parameter],
    lr: Any,
    l1_regularization_weight: float = 0.0,
    l2_regularization_weight: float = 0.0,
    gaussian_noise_injection_std_dev: Any = 0.0,
    gradient_clipping_threshold_per_sample: float = math.inf,
    gradient_clipping_with_truncation: bool = True,
    use_mean_gradient: bool | None = None,
    minibatch_size: int | None = None,
    epoch_size: int | None = None,
) -> Learner:
    """Gradient descent: `w -= rate * g`.

    >>> w = C.parameter(1, init=1)
    >>> C.sgd([w], 0.5).update({w: np.array([4.0])}, training_sample_count=8)
    True
    >>> w.value.tolist()
    [0.75]
    """
    return _rules.Sgd(parameters, lr, _options(locals()))


def momentum_sgd(
    parameters: Iterable[Parameter],
    lr: Any,
    momentum: Any,
    unit_gain: Any = _UNIT_GAIN,
    l1_regularization_weight: float = 0.0,
    l2_regularization_weight: float = 0.0,
    gaussian_noise_injection_std_dev: Any = 0.0,
    gradient_clipping_threshold_per_sample: float = math.inf,
    gradient_clipping_with_truncation: bool = True,
    use_mean_gradient: bool | None = None,
    minibatch_size: int | None = None,
    epoch_size: int | None = None,
) -> Learner:
    """Descent along a moving average of `rate * g`. A sparse input moves only its own rows."""
    return _rules.MomentumSgd(parameters, lr, _options(locals()), momentum, unit_gain)


def nesterov(
    parameters: Iterable[Parameter],
    lr: Any,
    momentum: Any,
    unit_gain: Any = _UNIT_GAIN,
    l1_regularization_weight: float = 0.0,
    l2_regularization_weight: float = 0.0,
    gaussian_noise_injection_std_dev: Any = 0.0,
    gradient_clipping_threshold_per_sample: float = math.inf,
    gradient_clipping_with_truncation: bool = True,
    use_mean_gradient: bool | None = None,
    minibatch_size: int | None = None,
    epoch_size: int | None = None,
) -> Learner:
    """Momentum that looks one step ahead."""
    return _rules.Nesterov(parameters, lr, _options(locals()), momentum, unit_gain)


def adagrad(
    parameters: Iterable[Parameter],
    lr: Any,
    need_ave_multiplier: bool = True,
    l1_regularization_weight: float = 0.0,
    l2_regularization_weight: float = 0.0,
    gaussian_noise_injection_std_dev: Any = 0.0,
    gradient_clipping_threshold_per_sample: float = math.inf,
    gradient_clipping_with_truncation: bool = True,
    use_mean_gradient: bool | None = None,
    minibatch_size: int | None = None,
    epoch_size: int | None = None,
) -> Learner:
    """Divide each gradient by the root of the sum of its squares so far.

    With `need_ave_multiplier` those factors are scaled to average 1 within each parameter.
    """
    return _rules.Adagrad(parameters, lr, _options(locals()), need_ave_multiplier)


def adadelta(
    parameters: Iterable[Parameter],
    lr: Any = learning_parameter_schedule_per_sample(1),
    rho: float = 0.95,
    epsilon: float = 1e-08,
    l1_regularization_weight: float = 0.0,
    l2_regularization_weight: float = 0.0,
    gaussian_noise_injection_std_dev: Any = 0.0,
    gradient_clipping_threshold_per_sample: float = math.inf,
    gradient_clipping_with_truncation: bool = True,
    use_mean_gradient: bool | None = None,
    minibatch_size: int | None = None,
    epoch_size: int | None = None,
) -> Learner:
    """Scale each gradient by the ratio of its recent steps to its recent sizes."""
    return _rules.Adadelta(
        parameters, lr, _options(locals()), rho=float(rho), epsilon=float(epsilon)
    )


def fsadagrad(
    parameters: Iterable[Parameter],
    lr: Any,
    momentum: Any,
    unit_gain: Any = _UNIT_GAIN,
    variance_momentum: Any = _VARIANCE,
    l1_regularization_weight: float = 0.0,
    l2_regularization_weight: float = 0.0,
    gaussian_noise_injection_std_dev: Any = 0.0,
    gradient_clipping_threshold_per_sample: float = math.inf,
    gradient_clipping_with_truncation: bool = True,
    use_mean_gradient: bool | None = None,
    minibatch_size: int | None = None,
    epoch_size: int | None = None,
) -> Learner:
    """Normalise each gradient by its recent size, and then apply momentum."""
    return _rules.FsAdagrad(
        parameters, lr, _options(locals()), momentum, unit_gain, variance_momentum
    )


def adam(
    parameters: Iterable[Parameter],
    lr: Any,
    momentum: Any,
    unit_gain: Any = _UNIT_GAIN,
    variance_momentum: Any = _VARIANCE,
    l1_regularization_weight: float = 0.0,
    l2_regularization_weight: float = 0.0,
    gaussian_noise_injection_std_dev: Any = 0.0,
    gradient_clipping_threshold_per_sample: float = math.inf,
    gradient_clipping_with_truncation: bool = True,
    use_mean_gradient: bool | None = None,
    epsilon: float = 1e-08,
    adamax: bool = False,
    minibatch_size: int | None = None,
    epoch_size: int | None = None,
) -> Learner:
    """Adam, or with `adamax` its variant that tracks the largest gradient.

    Steps are about `lr / samples` in size, unless `minibatch_size=C.IGNORE` makes them about `lr`.
    """
    return _rules.Adam(
        parameters,
        lr,
        _options(locals()),
        momentum,
        unit_gain,
        variance_momentum,
        epsilon=epsilon,
        adamax=adamax,
    )


def rmsprop(
    parameters: Iterable[Parameter],
    lr: Any,
    gamma: float,
    inc: float,
    dec: float,
    max: float,
    min: float,
    need_ave_multiplier: bool = True,
    l1_regularization_weight: float = 0.0,
    l2_regularization_weight: float = 0.0,
    gaussian_noise_injection_std_dev: Any = 0.0,
    gradient_clipping_threshold_per_sample: float = math.inf,
    gradient_clipping_with_truncation: bool = True,
    use_mean_gradient: bool | None = None,
    minibatch_size: int | None = None,
    epoch_size: int | None = None,
) -> Learner:
    """Divide by the root of a moving average of squares, which decays by `gamma`.

    Each weight also has a factor between `min` and `max`, which grows by `inc` while its gradient
    keeps its sign and shrinks by `dec` otherwise.
    """
    return _rules.RmsProp(
        parameters,
        lr,
        _options(locals()),
        gamma=float(gamma),
        factors=(inc, dec),
        limits=(min, max),
        relative=bool(need_ave_multiplier),
    )
