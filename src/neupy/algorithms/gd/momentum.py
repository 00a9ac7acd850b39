"""Gradient descent with momentum."""

from typing import Any

from neupy.algorithms.gd.base import GradientDescent
from neupy.core.properties import FlagProperty, ProperFractionProperty
from regrad import optim


class Momentum(GradientDescent):
    momentum = ProperFractionProperty(default=0.9)
    nesterov = FlagProperty(default=False)
    _skips_unread_rows = True

    def init_train_updates(self) -> list[Any]:
        rule = optim.late_rate_nesterov if self.nesterov else optim.late_rate_momentum
        return self._follow(rule, [0], self.variables.step, self._setting("momentum"), 1.0)
