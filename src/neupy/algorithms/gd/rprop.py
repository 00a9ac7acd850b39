"""Resilient backpropagation: each weight has a step of its own, and follows its gradient's sign."""

from typing import Any

import numpy as np

from neupy import tf
from neupy.algorithms.gd.base import BaseOptimizer
from neupy.core.properties import NumberProperty, ProperFractionProperty
from neupy.tf.tensor import apply, parts
from regrad import optim


class RPROP(BaseOptimizer):
    """`step` is where each weight's own step starts. A change scales them all."""

    minstep = NumberProperty(default=0.001, minval=0)
    maxstep = NumberProperty(default=10, minval=0)
    increase_factor = NumberProperty(default=1.2, minval=1)
    decrease_factor = ProperFractionProperty(default=0.5)

    def update_prev_delta(self, prev_delta: Any) -> Any:
        """How much of a weight's last move to take back when its gradient changes sign."""
        return prev_delta

    def init_train_updates(self) -> list[Any]:
        names = ("increase_factor", "decrease_factor", "minstep", "maxstep")
        settings = [self._setting(name) for name in names]
        step, last = self.variables.step, self._state(0)
        updates: list[Any] = [(last, step)]
        for weight, slope in self._gradients():
            signs, steps, move = (self._state(np.zeros(weight.shape.sizes)) for _ in range(3))
            current = tf.where(last > 0, steps * (step / last), step)
            undo = self.update_prev_delta(move)
            new = apply(optim.rprop, weight, slope, signs, current, undo, *settings)
            updates += zip([weight, signs, steps, move], parts(new, 4))
        return updates


class IRPROPPlus(RPROP):
    """Takes a move back only if it raised the loss (Igel and Hüsken, 2000)."""

    def init_variables(self) -> None:
        super().init_variables()
        self.variables.last_error = self._state(float("nan"))

    def update_prev_delta(self, prev_delta: Any) -> Any:
        return tf.where(self.variables.loss > self.variables.last_error, prev_delta, 0)

    def init_train_updates(self) -> list[Any]:
        return [*super().init_train_updates(), (self.variables.last_error, self.variables.loss)]
