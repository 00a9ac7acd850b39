"""Rules that use curvature. All but conjugate gradients are those of 0.8, in either precision."""

from typing import Any

import numpy as np

from neupy import algorithms, tf
from neupy.algorithms.gd import conjgrad, quasi_newton
from neupy.core.properties import ChoiceProperty, NumberProperty, WithdrawProperty
from neupy.layers.utils import count_parameters
from neupy.tf.tensor import apply
from neupy.utils import setup_parameter_updates
from neupy.v06 import errors
from neupy.v06.algorithms.base import Renamed
from neupy.v06.algorithms.first_order import GradientDescent
from regrad import solvers

_SMALLEST_DIVISOR = 1e-20


class LevenbergMarquardt(algorithms.LevenbergMarquardt, GradientDescent):
    error = ChoiceProperty(default="mse", choices={"mse": errors.mse})
    loss = Renamed("error")
    chooses_step = True


class Hessian(algorithms.Hessian, GradientDescent):
    chooses_step = True


class HessianDiagonal(algorithms.HessianDiagonal, GradientDescent):
    pass


def psb(inv_H: Any, delta_w: Any, delta_grad: Any, epsilon: float = _SMALLEST_DIVISOR) -> Any:
    return apply(solvers.psb, inv_H, delta_w, delta_grad, epsilon=epsilon)


def sr1(inv_H: Any, delta_w: Any, delta_grad: Any, epsilon: float = 0) -> Any:
    return quasi_newton.sr1(inv_H, delta_w, delta_grad, max(epsilon, 1e-8))


class QuasiNewton(algorithms.QuasiNewton, GradientDescent):
    update_function = ChoiceProperty(
        default="bfgs",
        choices={"bfgs": quasi_newton.bfgs, "dfp": quasi_newton.dfp, "psb": psb, "sr1": sr1},
    )
    epsilon = NumberProperty(default=_SMALLEST_DIVISOR, minval=1e-30)
    chooses_step = True


class ConjugateGradient(GradientDescent, algorithms.ConjugateGradient):
    """Moves by `step` along each direction, and starts again after as many epochs as weights."""

    update_function = ChoiceProperty(
        conjgrad.RULES | {"conjugate_descent": conjgrad.formula("conjugate_descent")},
        default="fletcher_reeves",
    )
    epsilon = wolfe_maxiter = wolfe_c1 = wolfe_c2 = robust = WithdrawProperty()

    def init_train_updates(self) -> list[Any]:
        state, size = self.variables, count_parameters(self.network)
        state.prev_delta, state.prev_gradient = (self._state(np.zeros(size)) for _ in range(2))
        weights, slope = self._vectors()
        given = state.prev_gradient, slope, state.prev_delta
        kept = self.update_function(*given, _SMALLEST_DIVISOR) * state.prev_delta
        direction = tf.where(tf.equal(state.epoch % size, 1), 0, kept) - slope
        return [
            *setup_parameter_updates(self._weights, weights + state.step * direction),
            (state.prev_gradient, slope),
            (state.prev_delta, direction),
        ]
