"""An add-on of releases before 0.8."""

from typing import Any

import numpy as np

from neupy import tf
from neupy.core.config import Configurable
from neupy.core.properties import NumberProperty, ProperFractionProperty


class LeakStepAdaptation(Configurable):
    """Makes the step follow the length of a running mean of the gradient.

    Pass it as `addons=[LeakStepAdaptation]` to an optimizer that has a step.
    """

    addon_type = "step"
    leak_size = ProperFractionProperty(default=0.01)
    alpha = NumberProperty(default=0.001, minval=0)
    beta = NumberProperty(default=20, minval=0)

    def init_train_updates(self: Any) -> list[Any]:
        step = self.variables.get("step")
        if not isinstance(step, tf.Variable) or step.set_before_use:
            raise ValueError("LeakStepAdaptation needs an optimizer with a step, and no schedule.")
        _, slope = self._vectors()
        old = self.variables.leak_average = self._state(np.zeros(slope.shape.sizes))
        mean = (1 - self.leak_size) * old + self.leak_size * slope
        new = step + self.alpha * step * (self.beta * tf.norm(mean) - step)
        return [*super().init_train_updates(), (old, mean), (step, new)]  # type: ignore[misc]
