"""Adadelta (Zeiler, 2012)."""

from typing import Any

from neupy.algorithms.gd.base import GradientDescent
from neupy.core.properties import NumberProperty, ProperFractionProperty, ScalarVariableProperty
from regrad import optim


class Adadelta(GradientDescent):
    step = ScalarVariableProperty(default=1.0, minval=0)
    rho = ProperFractionProperty(default=0.95)
    epsilon = NumberProperty(default=1e-7, minval=0)

    def init_train_updates(self) -> list[Any]:
        step = self.variables.step
        return self._follow(optim.adadelta, [0, 0], step, rho=self.rho, epsilon=self.epsilon)
