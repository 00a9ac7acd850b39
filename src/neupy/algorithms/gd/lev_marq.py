"""Levenberg-Marquardt."""

from typing import Any

from neupy import tf
from neupy.algorithms.gd import objectives
from neupy.algorithms.gd.residuals import LeastSquares
from neupy.core.properties import ChoiceProperty, FlagProperty, NumberProperty, WithdrawProperty
from neupy.layers.utils import count_parameters
from neupy.tf.tensor import on_nodes, parts
from regrad import solvers

_FIRST_DECAY = 1e-3


def compute_jacobian(values: Any, parameters: Any) -> tf.Tensor:
    """A row for each of the values, and a column for each element of the parameters."""
    return on_nodes(lambda y, *weights: solvers.jacobian(y, weights), values, *parameters)


class LevenbergMarquardt(LeastSquares):
    """Damped Gauss-Newton steps on all rows at once, starting with the damping `mu`.

    NeuPy's own rule linearises the squared errors, keeps every step, and changes the damping by
    `mu_update_factor`. With `robust` the errors themselves are linearised, and a step that does
    not lower the loss is tried again with more damping. `bayesian` adds to that a weight decay
    that is estimated from the data; `variables.decay` holds it.
    """

    mu = NumberProperty(default=0.01, minval=0)
    mu_update_factor = NumberProperty(default=1.2, minval=1)
    robust = FlagProperty(default=False)
    bayesian = FlagProperty(default=False)
    loss: Any = ChoiceProperty(default="mse", choices={"mse": objectives.mse})
    step = WithdrawProperty()
    regularizer: Any = WithdrawProperty()

    def init_variables(self) -> None:
        super().init_variables()
        self.variables.mu = self._state(self.mu, "mu")
        self.variables.last_error = self._state(float("nan"))

    def init_train_updates(self) -> list[Any]:
        return self._robust_updates() if self.robust or self.bayesian else self._classic_updates()

    def one_training_update(self, X_train: Any, y_train: Any = None) -> Any:
        loss = super().one_training_update(X_train, y_train)
        # Not among the updates, because a subclass that replaces those still reads it.
        self.variables.last_error.load(loss)
        return loss

    def _classic_updates(self) -> list[Any]:
        mu, loss, factor = self.variables.mu, self.variables.loss, self._setting("mu_update_factor")
        last = self.variables.last_error
        new_mu = tf.where(last < loss, mu * factor, mu / factor)
        moved = self._with_residuals(
            lambda *x: solvers.damped_gauss_newton(*x, squared=True), new_mu
        )
        return [*zip(self._weights, parts(moved, len(self._weights))), (mu, new_mu)]

    def _robust_updates(self) -> list[Any]:
        def iterate(*given: Any) -> list[Any]:
            step = solvers.levenberg_marquardt(*given, bayesian=bool(self.bayesian))
            return [*step.weights, step.damping, step.decay]

        mu = self.variables.mu
        decay = self.variables.decay = self._state(_FIRST_DECAY if self.bayesian else 0)
        scales = tf.zeros([count_parameters(self.network)], self._dtype)
        new = self._with_residuals(iterate, mu, decay, scales, self._setting("mu_update_factor"))
        state = [*self._weights, mu, decay]
        return list(zip(state, parts(new, len(state))))
