"""Adagrad (Duchi and others, 2011)."""

from typing import Any

from neupy.algorithms.gd.base import GradientDescent
from regrad import optim
from regrad.graph import constant


def rule(w: Any, g: Any, squares: Any, rate: Any) -> Any:
    return optim.adagrad(w, g, squares, rate, constant(True), relative=False)


class Adagrad(GradientDescent):
    def init_train_updates(self) -> list[Any]:
        # As in TensorFlow, the sums of squares start at 0.1.
        return self._follow(rule, [0.1], self.variables.step)
