"""Rules that follow the gradient, with the defaults and starting values of 0.6."""

import warnings
from typing import Any

import numpy as np

from neupy import algorithms, tf
from neupy.core.properties import NumberProperty, ProperFractionProperty, WithdrawProperty
from neupy.tf.tensor import apply, parts
from neupy.v06.algorithms.base import BatchSizeProperty, Renamed
from neupy.v06.algorithms.constructor import ConstructibleNetwork
from regrad import optim


class GradientDescent(ConstructibleNetwork, algorithms.GradientDescent):
    """Takes all rows at once."""

    batch_size: Any = Renamed("_batch_size")

    def init_param_updates(self, layer: Any, parameter: Any) -> list[Any]:
        return self._rule(optim.sgd, parameter, 0, self.variables.step)

    def _zeros_like(self, parameter: Any, count: int) -> list[Any]:
        return [self._state(np.zeros(parameter.shape.sizes)) for _ in range(count)]

    def _rule(self, rule: Any, parameter: Any, count: int, *settings: Any, **fixed: Any) -> Any:
        """The updates of an engine rule that keeps `count` arrays of state."""
        state = self._zeros_like(parameter, count)
        new = apply(rule, parameter, self.gradient(parameter), *state, *settings, **fixed)
        return list(zip([parameter, *state], parts(new, 1 + count)))


class MinibatchGradientDescent(GradientDescent):
    batch_size = BatchSizeProperty()


class Momentum(MinibatchGradientDescent, algorithms.Momentum):
    """With `nesterov`, the look ahead is also what is remembered, so it fades by momentum²."""

    def init_param_updates(self, layer: Any, parameter: Any) -> list[Any]:
        share = self._setting("momentum")
        kept, gain = (share * share, 1 + share) if self.nesterov else (share, 1.0)
        return self._rule(optim.momentum, parameter, 1, self.variables.step, kept, gain)


class RMSProp(MinibatchGradientDescent, algorithms.RMSProp):
    epsilon = NumberProperty(default=1e-5, minval=0)
    momentum: Any = WithdrawProperty()
    centered: Any = WithdrawProperty()

    def init_param_updates(self, layer: Any, parameter: Any) -> list[Any]:
        settings = self.variables.step, self._setting("decay"), 0.0
        fixed = {"centered": False, "epsilon": self.epsilon}
        return self._rule(optim.momentum_rmsprop, parameter, 3, *settings, **fixed)


class Adadelta(MinibatchGradientDescent, algorithms.Adadelta):
    decay = ProperFractionProperty(default=0.95)
    epsilon = NumberProperty(default=1e-5, minval=0)
    rho: Any = WithdrawProperty()

    def init_param_updates(self, layer: Any, parameter: Any) -> list[Any]:
        fixed = {"rho": self.decay, "epsilon": self.epsilon}
        return self._rule(optim.adadelta, parameter, 2, self.variables.step, **fixed)


def _check_step(optimizer: Any) -> None:
    if optimizer.step > 1:
        warnings.warn(
            f"step={optimizer.step} suits NeuPy 0.6.5's {optimizer.class_name()}, which multiplied "
            "by the gradient's size where it should divide. Here the step is about how far each "
            "weight moves in an update. Try 0.01.",
            stacklevel=2,
        )


class Adagrad(MinibatchGradientDescent, algorithms.Adagrad):
    """Divides by the root of the summed squares. 0.6.5 multiplied by it."""

    epsilon = NumberProperty(default=1e-5, minval=0)

    def init_param_updates(self, layer: Any, parameter: Any) -> list[Any]:
        _check_step(self)
        squares = self._state(np.full(parameter.shape.sizes, self.epsilon))
        given = parameter, self.gradient(parameter), squares, self.variables.step
        return list(zip([parameter, squares], parts(apply(algorithms.gd.adagrad.rule, *given), 2)))


class Adam(MinibatchGradientDescent, algorithms.Adam):
    """The rule of the paper. 0.6.5 multiplied by the root of the second moment."""

    step = NumberProperty(default=0.001, minval=0)

    def init_train_updates(self) -> list[Any]:
        _check_step(self)
        return algorithms.Adam.init_train_updates(self)


class Adamax(MinibatchGradientDescent, algorithms.Adamax):
    """The correction for the mean's start at zero counts epochs, not updates."""

    step = NumberProperty(default=0.001, minval=0)
    epsilon = NumberProperty(default=1e-8, minval=0)

    def init_param_updates(self, layer: Any, parameter: Any) -> list[Any]:
        beta1, beta2 = self._setting("beta1"), self._setting("beta2")
        rate = self.variables.step / (1 - beta1 ** tf.maximum(self.variables.epoch, 1))
        settings = rate, beta1, 1 - beta1, beta2
        return self._rule(optim.adamax, parameter, 2, *settings, epsilon=self.epsilon)


class Quickprop(GradientDescent):
    """Scales the last move by the gradient over its change, up to `upper_bound`."""

    upper_bound = NumberProperty(default=1, minval=0)

    def init_param_updates(self, layer: Any, parameter: Any) -> list[Any]:
        slope, bound = self.gradient(parameter), self.upper_bound
        last_move, last_slope = self._zeros_like(parameter, 2)
        above = abs(last_move) * slope
        ratio = tf.where(tf.equal(above, 0), 0, above / abs(last_slope - slope))
        first = tf.equal(self.variables.epoch, 1)
        move = tf.where(first, slope, tf.clip_by_value(ratio, -bound, bound))
        moved = parameter - self.variables.step * move
        return [(parameter, moved), (last_move, move), (last_slope, slope)]


class RPROP(algorithms.RPROP, GradientDescent):
    minstep = NumberProperty(default=0.1, minval=0)
    maxstep = NumberProperty(default=50, minval=0)
    chooses_step = True


class IRPROPPlus(RPROP, algorithms.IRPROPPlus):
    pass
