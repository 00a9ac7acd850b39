"""Adamax (Kingma and Ba, 2014)."""

from typing import Any

from neupy import tf
from neupy.algorithms.gd.base import GradientDescent
from neupy.core.properties import NumberProperty, ProperFractionProperty, ScalarVariableProperty
from regrad import optim


class Adamax(GradientDescent):
    step = ScalarVariableProperty(default=0.002, minval=0)
    beta1 = ProperFractionProperty(default=0.9)
    beta2 = ProperFractionProperty(default=0.999)
    epsilon = NumberProperty(default=1e-7, minval=0)

    def init_train_updates(self) -> list[Any]:
        beta1, beta2, count = (
            self._setting("beta1"),
            self._setting("beta2"),
            tf.Variable(1.0, False),
        )
        rate = self.variables.step / (1 - beta1**count)
        moves = self._follow(
            optim.adamax, [0, 0], rate, beta1, 1 - beta1, beta2, epsilon=self.epsilon
        )
        return [*moves, (count, count + 1)]
