"""What Adam and Adamax share."""

from typing import Any

from neupy import tf
from neupy.algorithms.gd.base import GradientDescent
from neupy.core.properties import NumberProperty, ProperFractionProperty


class TwoMoments(GradientDescent):
    """Keeps a running mean of the gradient by `beta1`, and one of its size by `beta2`."""

    beta1 = ProperFractionProperty(default=0.9)
    beta2 = ProperFractionProperty(default=0.999)
    epsilon = NumberProperty(default=1e-7, minval=0)

    def _corrected_updates(self, rule: Any, *, mean_squares: bool) -> list[Any]:
        """The rate makes up for means that start at zero. A running maximum needs no help."""
        beta1, beta2 = self._setting("beta1"), self._setting("beta2")
        count, step = self._state(1), self.variables.step
        rate = (step * tf.sqrt(1 - beta2**count) if mean_squares else step) / (1 - beta1**count)
        moves = self._follow(rule, [0, 0], rate, beta1, 1 - beta1, beta2, epsilon=self.epsilon)
        return [*moves, (count, count + 1)]
