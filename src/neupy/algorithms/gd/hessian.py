"""Newton's method."""

from typing import Any

from neupy import tf
from neupy.algorithms.gd.base import BaseOptimizer
from neupy.core.properties import FlagProperty, NumberProperty, WithdrawProperty
from neupy.tf.tensor import on_nodes, parts
from neupy.utils import flatten, make_single_vector, setup_parameter_updates
from regrad import optim


def find_hessian_and_gradient(error_function: Any, parameters: Any) -> tuple[tf.Tensor, tf.Tensor]:
    both = on_nodes(lambda y, *weights: optim.hessian(y, weights), error_function, *parameters)
    hessian, gradient = parts(both, 2)
    return hessian, gradient


class Hessian(BaseOptimizer):
    """Steps with the exact Hessian, which has `penalty_const` added to its diagonal.

    With `robust`, more is added whenever that is needed to lower the loss.
    """

    penalty_const = NumberProperty(default=1, minval=0)
    robust = FlagProperty(default=False)
    step = WithdrawProperty()

    def init_train_updates(self) -> list[Any]:
        weights, loss, penalty = self._weights, self.variables.loss, self._setting("penalty_const")
        if self.robust:
            new = on_nodes(
                lambda y, c, *w: optim.safeguarded_newton(y, w, c), loss, penalty, *weights
            )
            return list(zip(weights, parts(new, len(weights))))
        hessian, gradient = find_hessian_and_gradient(loss, weights)
        move = tf.matrix_solve(hessian + penalty * tf.eye(tf.size(gradient)), gradient[:, None])
        assert move.check
        problem = "The Hessian is singular or not finite. Raise penalty_const, or pass robust=True."
        move.check = move.check[0], problem
        return setup_parameter_updates(weights, make_single_vector(weights) - flatten(move))
