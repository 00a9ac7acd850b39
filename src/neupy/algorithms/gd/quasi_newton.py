"""Quasi-Newton methods."""

from typing import Any

import numpy as np

from neupy import tf
from neupy.algorithms.gd.base import BaseOptimizer
from neupy.algorithms.minsearch.wolfe import checked_settings
from neupy.core.config import Configurable
from neupy.core.properties import (
    ChoiceProperty,
    FlagProperty,
    IntProperty,
    NumberProperty,
    WithdrawProperty,
)
from neupy.layers.utils import count_parameters
from neupy.tf.tensor import apply, on_nodes
from neupy.utils import dot, setup_parameter_updates
from regrad import solvers


def safe_reciprocal(value: Any, epsilon: float) -> tf.Tensor:
    return apply(solvers.bounded_reciprocal, value, epsilon=epsilon)


def safe_division(numerator: Any, denominator: Any, epsilon: float) -> tf.Tensor:
    return numerator * safe_reciprocal(denominator, epsilon)


def bfgs(inv_H: Any, delta_w: Any, delta_grad: Any, epsilon: float = 1e-7) -> tf.Tensor:
    return apply(solvers.bfgs, inv_H, delta_w, delta_grad, epsilon=epsilon)


def dfp(inv_H: Any, delta_w: Any, delta_grad: Any, epsilon: float = 1e-7) -> tf.Tensor:
    return apply(solvers.dfp, inv_H, delta_w, delta_grad, epsilon=epsilon)


def sr1(inv_H: Any, delta_w: Any, delta_grad: Any, epsilon: float = 1e-7) -> tf.Tensor:
    return apply(solvers.sr1, inv_H, delta_w, delta_grad, epsilon=epsilon)


class WolfeLineSearchForStep(Configurable):
    """The search counts the regularizer, and never takes a step that is uphill.

    It tries the steps that NeuPy tries, or with `robust` those of the textbook's interpolation.
    """

    wolfe_maxiter = IntProperty(default=20, minval=1)
    wolfe_c1 = NumberProperty(default=1e-4, minval=0)
    wolfe_c2 = NumberProperty(default=0.9, minval=0)
    robust = FlagProperty(default=False)

    def find_optimal_step(self: Any, parameter_vector: Any, parameter_update: Any) -> tf.Tensor:
        settings = checked_settings(self.wolfe_c1, self.wolfe_c2, self.wolfe_maxiter, self.robust)

        def search(loss: Any, start: Any, direction: Any, *weights: Any) -> Any:
            return solvers.search_along(loss, weights, start, direction, settings)

        loss = self.variables.loss
        return on_nodes(search, loss, parameter_vector, parameter_update, *self._weights)


class QuasiNewton(WolfeLineSearchForStep, BaseOptimizer):
    """Keeps an estimate of the inverse Hessian, which starts as `h0_scale` times the identity.

    A direction that points uphill is turned round: "sr1" often gives one, and a fresh start would
    lose what it has learned. It starts again if the last search found no lower point.
    """

    update_function = ChoiceProperty(default="bfgs", choices={"bfgs": bfgs, "dfp": dfp, "sr1": sr1})
    epsilon = NumberProperty(default=1e-7, minval=1e-30)
    h0_scale = NumberProperty(default=1, minval=0)
    step = WithdrawProperty()

    def init_variables(self) -> None:
        super().init_variables()
        solvers.require_square_matrix([x.cell.read() for x in self._weights], "QuasiNewton")
        size = count_parameters(self.network)
        self.variables.update(
            inv_hessian=self._state(np.diag(np.full(size, self.h0_scale, self._dtype))),
            prev_params=self._state(np.zeros(size)),
            prev_full_gradient=self._state(np.zeros(size)),
            iteration=tf.Variable(0, False),
        )

    def init_train_updates(self) -> list[Any]:
        state = self.variables
        weights, slope = self._vectors()
        move, change = weights - state.prev_params, slope - state.prev_full_gradient
        updated = self.update_function(state.inv_hessian, move, change, self.epsilon)
        inverse = tf.where(state.iteration > 0, updated, state.inv_hessian)
        direction = -dot(inverse, slope)
        rise = dot(direction, slope)
        useful = (abs(rise) > 0) & tf.reduce_any(tf.not_equal(move, 0))
        inverse = tf.where(
            useful, inverse, self.h0_scale * tf.eye(tf.size(slope), dtype=self._dtype)
        )
        direction = tf.where(useful, -tf.sign(rise) * direction, -self.h0_scale * slope)
        moved = weights + self.find_optimal_step(weights, direction) * direction
        return [
            *setup_parameter_updates(self._weights, moved),
            (state.inv_hessian, inverse),
            (state.prev_params, weights),
            (state.prev_full_gradient, slope),
            (state.iteration, state.iteration + 1),
        ]
