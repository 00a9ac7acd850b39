"""The learners as `cntk_py` offers them, with the shared options in one object."""

import math
from collections.abc import Callable
from dataclasses import asdict, dataclass, field
from typing import Any

from cntk.learners import _factories
from cntk.learners._base import Learner


@dataclass(slots=True)
class AdditionalLearningOptions:
    """What every learner takes. `dict_options` may hold `Learner._MINIBATCH_SIZE`."""

    l1_regularization_weight: float = 0.0
    l2_regularization_weight: float = 0.0
    gaussian_noise_injection_std_dev: Any = 0.0
    gradient_clipping_threshold_per_sample: float = math.inf
    gradient_clipping_with_truncation: bool = True
    use_mean_gradient: bool | None = None
    dict_options: dict[str, Any] = field(default_factory=dict)


def _taking(factory: Callable[..., Learner], names: str) -> Callable[..., Learner]:
    """The factory with these arguments after the parameters, and then the options."""

    def make(parameters: Any, *given: Any) -> Learner:
        shared = {}
        if given and isinstance(given[-1], AdditionalLearningOptions):
            shared, given = asdict(given[-1]), given[:-1]
            others = shared.pop("dict_options")
            shared["minibatch_size"] = others.pop(Learner._MINIBATCH_SIZE, None)
            if others:
                raise ValueError(f"No learner reads {list(others)}. Take it out of dict_options.")
        if len(given) > len(names.split()):
            raise TypeError(f"The arguments are: parameters {names}, and then the options.")
        return factory(parameters, **dict(zip(names.split(), given)), **shared)

    return make


sgd_learner = _taking(_factories.sgd, "lr")
momentum_sgd_learner = _taking(_factories.momentum_sgd, "lr momentum unit_gain")
nesterov_learner = _taking(_factories.nesterov, "lr momentum unit_gain")
ada_grad_learner = _taking(_factories.adagrad, "lr need_ave_multiplier")
ada_delta_learner = _taking(_factories.adadelta, "lr rho epsilon")
fsada_grad_learner = _taking(_factories.fsadagrad, "lr momentum unit_gain variance_momentum")
adam_learner = _taking(_factories.adam, "lr momentum unit_gain variance_momentum epsilon adamax")
rmsprop_learner = _taking(_factories.rmsprop, "lr gamma inc dec max min need_ave_multiplier")
