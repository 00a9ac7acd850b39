"""Mix-ins for `addons=[...]`: at most one that sets the step, and one that holds weights down."""

from typing import Any

import numpy as np

from neupy import tf
from neupy.core.config import Configurable
from neupy.core.properties import (
    ChoiceProperty,
    IntProperty,
    NumberProperty,
    ProperFractionProperty,
)
from neupy.utils import as_tuple


class WeightUpdateConfigurable(Configurable):
    """Changes the new value of every trainable parameter, biases too."""

    addon_type, release = "weights", "0.6"

    def _restrained(self: Any, old: Any, new: Any) -> Any:
        return new

    def _step(self: Any) -> Any:
        if "step" not in self.variables:
            raise ValueError(
                f"This add-on works through the step, and {type(self).__name__} has none. NeuPy "
                "0.6.5 ignored it: leave it out for the same numbers."
            )
        return self.variables.step

    def init_train_updates(self: Any) -> list[Any]:
        weights, updates = set(self._weights), super().init_train_updates()  # type: ignore[misc]
        return [(x, self._restrained(x, new) if x in weights else new) for x, new in updates]


class WeightDecay(WeightUpdateConfigurable):
    decay_rate = NumberProperty(default=0.1, minval=0)

    def _restrained(self, old: Any, new: Any) -> Any:
        return new - self._step() * self.decay_rate * old


class WeightElimination(WeightUpdateConfigurable):
    """Descends on w² / (zero_weight² + w²), which leaves large weights alone."""

    decay_rate = NumberProperty(default=0.1, minval=0)
    zero_weight = NumberProperty(default=1, minval=0)

    def _restrained(self, old: Any, new: Any) -> Any:
        square = self.zero_weight**2
        return new - self._step() * self.decay_rate * 2 * square * old / (square + old**2) ** 2


class MaxNormRegularization(WeightUpdateConfigurable):
    max_norm = NumberProperty(default=10, minval=0)

    def _restrained(self, old: Any, new: Any) -> Any:
        return tf.clip_by_norm(new, self.max_norm)


class SingleStepConfigurable(Configurable):
    addon_type, release = "step", "0.6"


class _Schedule(SingleStepConfigurable):
    """Each update sets the step of the next."""

    def _next_step(self: Any, state: Any) -> Any:
        raise NotImplementedError

    def init_train_updates(self: Any) -> list[Any]:
        updates = super().init_train_updates()  # type: ignore[misc]
        return [*updates, (self.variables.step, self._next_step(self.variables))]


class StepDecay(_Schedule):
    reduction_freq = IntProperty(default=100, minval=1)

    def _next_step(self: Any, state: Any) -> Any:
        return self.step / (1 + state.epoch / self.reduction_freq)


class SearchThenConverge(_Schedule):
    """The schedule of Darken and Moody (1992)."""

    reduction_freq = IntProperty(default=100, minval=1)
    rate_coefitient = NumberProperty(default=0.2)

    def _next_step(self: Any, state: Any) -> Any:
        time = state.epoch / self.reduction_freq
        searching = 1 + self.rate_coefitient / self.step * time
        return self.step * searching / (searching + self.reduction_freq * time**2)


class ErrDiffStepUpdate(_Schedule):
    """The step grows if the error fell, and shrinks if it rose over `error_difference`-fold."""

    update_for_smaller_error = NumberProperty(default=1.05, minval=1)
    update_for_bigger_error = ProperFractionProperty(default=0.7)
    error_difference = NumberProperty(default=1.04, minval=1)

    def _next_step(self: Any, state: Any) -> Any:
        state.step_factor = self._state(1)
        return state.step * state.step_factor

    def on_epoch_start_update(self: Any, epoch: int) -> None:
        super().on_epoch_start_update(epoch)  # type: ignore[misc]
        last, previous, factor = self.errors.last(), self.errors.previous(), 1
        if previous and last < previous:
            factor = self.update_for_smaller_error
        elif previous and last > self.error_difference * previous:
            factor = self.update_for_bigger_error
        self.variables.step_factor.load(factor)


class LinearSearch(SingleStepConfigurable):
    """Each epoch is one update on all rows, with the step that leaves the lowest error."""

    tol = NumberProperty(default=0.1, minval=0)
    maxiter = IntProperty(default=10, minval=1)
    search_method = ChoiceProperty(default="golden", choices=["golden", "brent"])

    def train_epoch(self: Any, input_train: Any, target_train: Any) -> Any:
        from scipy.optimize import minimize_scalar

        data = as_tuple(input_train, target_train)
        start = {x: x.value for x in self._compiled("one_training_update").updated}

        def error_after(step: float) -> Any:
            for variable, value in start.items():
                variable.load(value)
            self.variables.step.load(step)
            self.one_training_update(input_train, target_train)
            error = self.functions.score(*data)
            return np.inf if np.isnan(error) else float(error)

        # 0.6.5's default of 10 never limited a golden search.
        limited = self.search_method == "brent" or "maxiter" in vars(self)
        options = {"xtol": self.tol} | ({"maxiter": self.maxiter} if limited else {})
        best = minimize_scalar(error_after, method=self.search_method, options=options).x
        return error_after(best if np.isfinite(best) else 0)
