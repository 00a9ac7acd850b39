"""Conjugate gradients."""

from typing import Any

from neupy import tf
from neupy.algorithms.gd.base import BaseOptimizer
from neupy.algorithms.gd.quasi_newton import WolfeLineSearchForStep
from neupy.core.properties import ChoiceProperty, NumberProperty, WithdrawProperty
from neupy.layers.utils import count_parameters
from neupy.tf.tensor import apply
from neupy.utils import dot, setup_parameter_updates
from regrad import solvers


def formula(rule: str) -> Any:
    def share(old_g: Any, new_g: Any, delta_w: Any, epsilon: float = 1e-7) -> tf.Tensor:
        return apply(solvers.conjugacy, old_g, new_g, delta_w, rule=rule, epsilon=epsilon)

    return share


# NeuPy misspells Hestenes.
RULES = {
    name: formula(name.replace("hentenes", "hestenes"))
    for name in ("fletcher_reeves", "polak_ribiere", "hentenes_stiefel", "liu_storey", "dai_yuan")
}
fletcher_reeves, polak_ribiere, hentenes_stiefel, liu_storey, dai_yuan = RULES.values()


class ConjugateGradient(WolfeLineSearchForStep, BaseOptimizer):
    """Starts again after as many updates as there are weights, and whenever it points uphill."""

    update_function = ChoiceProperty(RULES, default="fletcher_reeves")
    epsilon = NumberProperty(default=1e-7, minval=1e-30)
    step = WithdrawProperty()

    def init_variables(self) -> None:
        zeros = tf.zeros([count_parameters(self.network)])
        self.variables.update(
            prev_delta=tf.Variable(zeros, False),
            prev_gradient=tf.Variable(zeros, False),
            iteration=tf.Variable(0, False),
        )

    def init_train_updates(self) -> list[Any]:
        state = self.variables
        weights, slope = self._vectors()
        share = self.update_function(state.prev_gradient, slope, state.prev_delta, self.epsilon)
        conjugate = share * state.prev_delta - slope
        keep = (state.iteration % tf.size(slope) > 0) & (dot(conjugate, slope) < 0)
        direction = tf.where(keep, conjugate, -slope)
        moved = weights + self.find_optimal_step(weights, direction) * direction
        return [
            *setup_parameter_updates(self._weights, moved),
            (state.prev_gradient, slope),
            (state.prev_delta, direction),
            (state.iteration, state.iteration + 1),
        ]
