"""Gradient descent scaled by each weight's own curvature."""

from typing import Any

from neupy import tf
from neupy.algorithms.gd import objectives
from neupy.algorithms.gd.residuals import LeastSquares
from neupy.core.properties import ChoiceProperty, ProperFractionProperty
from neupy.tf.tensor import apply, on_nodes
from neupy.utils import make_single_vector, setup_parameter_updates
from regrad import ops, solvers


class HessianDiagonal(LeastSquares):
    """Divides the gradient by a curvature of at least `min_eigval` in size.

    `diagonal` picks the curvature. NeuPy's own, "block_sums", adds up each row of a variable's
    block of the Hessian, and often has the wrong sign. "exact" is the Hessian's diagonal.
    "gauss_newton" is cheaper and never negative, but only for the mean squared error.
    """

    min_eigval = ProperFractionProperty(default=0.01)
    diagonal = ChoiceProperty(default="block_sums", choices=["block_sums", "exact", "gauss_newton"])

    def _curvature(self, pairs: list[Any]) -> tf.Tensor:
        loss, weights = self.variables.loss, self._weights
        if self.diagonal == "exact":
            return on_nodes(lambda y, *w: solvers.hessian_diagonal(y, w), loss, *weights)
        if self.diagonal == "block_sums":
            sums = [(w, tf.gradients(tf.reduce_sum(slope), w)[0]) for w, slope in pairs]
            return make_single_vector([tf.zeros_like(w) if x is None else x for w, x in sums])
        if self.loss is not objectives.mse or self.regularizer is not None:
            raise ValueError("'gauss_newton' needs loss='mse' and no regularizer. Use 'exact'.")
        return self._with_residuals(
            lambda r: ops.multiply(solvers.gauss_newton_diagonal(r), 2 / r.count)
        )

    def init_train_updates(self) -> list[Any]:
        pairs = list(self._gradients())
        smallest = self.min_eigval or 1e-30
        scale = apply(solvers.bounded_reciprocal, self._curvature(pairs), epsilon=smallest)
        weights, slope = (make_single_vector(column) for column in zip(*pairs))
        return setup_parameter_updates(self._weights, weights - self.variables.step * slope * scale)
