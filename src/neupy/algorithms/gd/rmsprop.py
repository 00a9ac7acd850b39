"""RMSProp (Tieleman and Hinton, 2012)."""

from typing import Any

from neupy.algorithms.gd.base import GradientDescent
from neupy.core.properties import FlagProperty, NumberProperty, ProperFractionProperty
from regrad import optim


class RMSProp(GradientDescent):
    decay = ProperFractionProperty(default=0.95)
    momentum = NumberProperty(default=0, minval=0)
    epsilon = NumberProperty(default=1e-7, minval=0)
    centered = FlagProperty(default=False)
    _skips_unread_rows = True

    def init_train_updates(self) -> list[Any]:
        settings = self.variables.step, self._setting("decay"), self._setting("momentum")
        fixed = {"centered": bool(self.centered), "epsilon": self.epsilon}
        # As in TensorFlow, the mean squares start at 1.
        return self._follow(optim.momentum_rmsprop, [1, 0, 0], *settings, **fixed)
