"""Newton's method."""

from typing import Any

from neupy import layers, tf
from neupy.algorithms.gd import objectives
from neupy.algorithms.gd.base import BaseOptimizer
from neupy.core.properties import FlagProperty, NumberProperty, WithdrawProperty
from neupy.tf.tensor import on_nodes, parts
from neupy.utils import flatten, make_single_vector, setup_parameter_updates
from regrad import solvers

# Built-in layers under which no row affects another.
_DENSE = """Input Identity Linear Sigmoid HardSigmoid Tanh Relu LeakyRelu Softplus Softmax Elu
Reshape Dropout GaussianNoise GatedAverage""".split()


def _derivatives(loss: Any, parameters: Any, by_rows: bool = False) -> list[tf.Tensor]:
    return parts(
        on_nodes(lambda y, *w: solvers.hessian(y, w, by_rows=by_rows), loss, *parameters), 2
    )


def find_hessian_and_gradient(error_function: Any, parameters: Any) -> tuple[tf.Tensor, tf.Tensor]:
    hessian, gradient = _derivatives(error_function, parameters)
    return hessian, gradient


class Hessian(BaseOptimizer):
    """Steps with the exact Hessian, which has `penalty_const` added to its diagonal.

    With `robust`, more is added whenever that is needed to lower the loss.
    """

    penalty_const = NumberProperty(default=1, minval=0)
    robust = FlagProperty(default=False)
    step = WithdrawProperty()

    def _hessian_and_gradient(self) -> list[tf.Tensor]:
        kinds = {getattr(layers, name) for name in _DENSE}
        by_rows = objectives.is_mean(self.loss) and all(type(x) in kinds for x in self.network)
        found = _derivatives(self.variables.data_loss, self._weights, by_rows)
        if self.regularizer is None:
            return found
        penalty = _derivatives(self.regularizer(self.network), self._weights)
        return [a + b for a, b in zip(found, penalty)]

    def init_train_updates(self) -> list[Any]:
        weights, damping = self._weights, self._setting("penalty_const")
        hessian, gradient = self._hessian_and_gradient()
        if self.robust:
            given = self.variables.loss, hessian, gradient, damping, *weights
            new = on_nodes(lambda y, *x: solvers.safeguarded_newton(y, x[3:], *x[:3]), *given)
            return list(zip(weights, parts(new, len(weights))))
        move = tf.matrix_solve(hessian + damping * tf.eye(tf.size(gradient)), gradient[:, None])
        assert move.check
        problem = "The Hessian is singular or not finite. Raise penalty_const, or pass robust=True."
        move.check = move.check[0], problem
        return setup_parameter_updates(weights, make_single_vector(weights) - flatten(move))
