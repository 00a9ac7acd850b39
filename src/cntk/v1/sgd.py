"""The settings of training."""

import math
from dataclasses import dataclass, fields
from typing import Any

from cntk import learners

_AUTOMATIC = "Give the rates and sizes as schedules, such as '0.8*10:0.2'."
_ELSEWHERE = "Leave it out, or write this job with CNTK 2's Trainer."


@dataclass
class SGDParams:
    """Stochastic gradient descent, with a momentum of 0.9 for each minibatch unless one is given.

    Sizes, rates, momenta and `dropout_rate` may change by epoch: "0.8*10:0.2" is 0.8 for ten
    epochs, and then 0.2. An `epoch_size` of 0 is one sweep over the data.
    """

    model_path: Any = None
    train_criterion_node_name: str | None = None
    eval_criterion_node_name: str | None = None
    epoch_size: int | None = None
    keep_check_point_files: Any = None
    max_epochs: int | None = None
    minibatch_size: Any = None
    dropout_rate: Any = None
    max_temp_mem_size_in_samples_for_cnn: int | None = None
    learning_rates_per_mb: Any = None
    learning_rates_per_sample: Any = None
    momentum_per_mb: Any = None
    momentum_per_sample: Any = None
    momentum_as_time_constant: Any = None
    auto_adjust_lr: Any = None
    reduce_learn_rate_if_improve_less_than: Any = None
    learn_rate_decrease_factor: Any = None
    increase_learn_rate_if_improve_more_than: Any = None
    learn_rate_increase_factor: Any = None
    load_best_model: Any = None
    learn_rate_adjust_interval: Any = None
    num_prev_learn_rate: Any = None
    num_best_search_epoch: Any = None
    num_minibatch_for_lr_search: Any = None
    auto_adjust_minibatch: Any = None
    minibatch_size_tuning_frequency: Any = None
    minibatch_size_tuning_max: Any = None
    continue_reduce: Any = None
    num_prev_learn_rates: Any = None
    gradient_clipping_with_truncation: Any = None
    clipping_threshold_per_sample: float | None = None
    L2_reg_weight: float | None = None
    L1_reg_weight: float | None = None
    grad_update_type: str | None = None
    norm_with_ave_multiplier: Any = None
    rms_wgt_inc: float | None = None
    rms_wgt_dec: float | None = None
    rms_wgt_max: float | None = None
    rms_wgt_min: float | None = None
    rms_gamma: float | None = None
    gaussian_noise_inject_std: float | None = None
    adaptation_reg_type: Any = None
    adaptation_reg_weight: Any = None
    trace_level: int | None = None
    num_mbs_to_show_result: int | None = None
    first_mbs_to_show_result: int | None = None
    trace_node_names_real: Any = None
    trace_node_names_category: Any = None
    trace_node_names_sparse: Any = None
    gradient_check: Any = None

    def _parallel(self, *arguments: Any, **keywords: Any) -> None:
        raise NotImplementedError(f"A context trains in one process. {_ELSEWHERE}")

    set_parallel_to_data_parallel = set_parallel_to_model_average = _parallel
    set_parallel_to_block_momentum = _parallel

    def _check(self) -> None:
        names = [field.name for field in fields(self)]
        tuning = names[names.index("auto_adjust_lr") : names.index("num_prev_learn_rates") + 1]
        others = [name for name in names if name.startswith(("adaptation", "trace_node"))]
        for group, fix in ((tuning, _AUTOMATIC), ([*others, "gradient_check"], _ELSEWHERE)):
            for name in group:
                if _is_on(getattr(self, name)):
                    raise NotImplementedError(f"{name} is not supported. {fix}")
        if not self.max_epochs:
            raise ValueError("Say how long to train, with max_epochs.")
        if (self.learning_rates_per_mb is None) == (self.learning_rates_per_sample is None):
            raise ValueError("Pass one of learning_rates_per_mb and learning_rates_per_sample.")
        if sum(getattr(self, name) is not None for name in names if "momentum" in name) > 1:
            raise ValueError("The momentum is given in several ways. Keep one.")

    def _at(self, name: str, epoch: int, default: float = 0) -> float:
        given = getattr(self, name)
        if given is None:
            return default
        try:
            for part in given if isinstance(given, list | tuple) else str(given).split(":"):
                value, _, repeats = str(part).partition("*")
                result, epoch = float(value), epoch - int(repeats or 1)
                if epoch < 0:
                    break
        except ValueError:
            raise ValueError(f"{name} is {given!r}. Give a number, or '0.8*10:0.2'.") from None
        return result

    def _size(self, epoch: int) -> int:
        return int(self._at("minibatch_size", epoch, 256))

    def _rate(self, epoch: int) -> float:
        """For one sample."""
        per_minibatch = self._at("learning_rates_per_mb", epoch)
        return self._at("learning_rates_per_sample", epoch, per_minibatch / self._size(epoch))

    def _momentum(self, epoch: int) -> float:
        """For one sample."""
        if self.momentum_as_time_constant is not None:
            samples = self._at("momentum_as_time_constant", epoch)
            return math.exp(-1 / samples) if samples else 0.0
        per_minibatch = self._at("momentum_per_mb", epoch, 0.9)
        return self._at("momentum_per_sample", epoch, per_minibatch ** (1 / self._size(epoch)))

    def _learner(self, parameters: Any, epoch: int, multiplier: float) -> learners.Learner:
        rate = learners.learning_parameter_schedule_per_sample(self._rate(epoch) * multiplier)
        momentum = learners.momentum_schedule_per_sample(self._momentum(epoch))
        threshold = self._at("clipping_threshold_per_sample", 0, math.inf)
        shared: dict[str, Any] = {
            "l1_regularization_weight": self._at("L1_reg_weight", 0),
            "l2_regularization_weight": self._at("L2_reg_weight", 0),
            "gaussian_noise_injection_std_dev": self._at("gaussian_noise_inject_std", 0),
            "gradient_clipping_threshold_per_sample": threshold,
            "gradient_clipping_with_truncation": _is_on(
                self.gradient_clipping_with_truncation, True
            ),
        }
        relative = _is_on(self.norm_with_ave_multiplier, True)
        kind = str(self.grad_update_type).lower()
        if kind == "none":
            return learners.momentum_sgd(parameters, rate, momentum, True, **shared)
        if kind == "fsadagrad":
            return learners.fsadagrad(parameters, rate, momentum, True, **shared)
        if kind == "adagrad":
            return learners.adagrad(parameters, rate, relative, **shared)
        if kind == "rmsprop":
            defaults = {"gamma": 0.99, "wgt_inc": 1.2, "wgt_dec": 0.75, "wgt_max": 10}
            gamma, inc, dec, most = (self._at(f"rms_{k}", 0, x) for k, x in defaults.items())
            least = self._at("rms_wgt_min", 0, 0.1)
            return learners.rmsprop(
                parameters, rate, gamma, inc, dec, most, least, relative, **shared
            )
        raise ValueError(f"grad_update_type is AdaGrad, FSAdaGrad, RmsProp or None, not {kind}.")


def _is_on(setting: Any, default: bool = False) -> bool:
    """Settings went into a text file, so "false" and "None" are as good as the values."""
    if setting is None:
        return default
    return bool(setting) and str(setting).lower() not in ("false", "none", "0")
