"""An optimizer's errors, in the form that the engine's least-squares methods take."""

from collections.abc import Callable
from typing import Any

import numpy as np

from neupy import layers, tf
from neupy.algorithms.gd.base import BaseOptimizer
from neupy.tf import values
from neupy.tf.tensor import Body
from neupy.utils import apply_batches, as_tuple, function
from regrad import solvers

_ROW_BY_ROW = {
    getattr(layers, name)
    for name in """Input Identity Linear Sigmoid HardSigmoid Tanh Relu LeakyRelu Softplus Softmax
    Elu PRelu Reshape Convolution Deconvolution MaxPooling AveragePooling Upscale Embedding
    GatedAverage GroupNorm LocalResponseNorm""".split()
}
_TRIAL_ROWS = 8


class LeastSquares(BaseOptimizer):
    """Rows that do not affect each other are taken a chunk at a time, and others all at once."""

    _independent: bool | None = None

    def _with_residuals(self, method: Callable[..., Any], *operands: Any) -> tf.Tensor:
        """The tensor whose value is `method(residuals, *operands)`."""
        data, weights = [*self.variables.network_inputs, self.target], self._weights
        errors = self.variables.train_prediction_func - self.target
        body = Body(data, [errors])
        known = all(type(layer) in _ROW_BY_ROW for layer in self.network)
        self._errors, self._independent = function(data, errors), known or None
        ends = np.cumsum([len(data), len(weights), len(operands)])

        def rule(whole: Any, *given: Any) -> Any:
            rows, nodes, extra, captured = (
                given[a:b] for a, b in zip([0, *ends], [*ends, len(given)])
            )
            if self._independent:
                residuals = solvers.Residuals(lambda row: body(*row, *captured)[0], nodes, rows)
            else:
                residuals = solvers.Residuals(lambda _: whole, nodes, [])
            return method(residuals, *map(values.node, extra))

        return tf.Tensor(rule, errors, *data, *weights, *operands, *body.captured)

    def one_training_update(self, X_train: Any, y_train: Any = None) -> Any:
        update, data = self._compiled("one_training_update"), as_tuple(X_train, y_train)
        if self._independent is None and hasattr(self, "_errors") and data[0].shape[0] > 1:
            self._independent = self._same_one_by_one([x[:_TRIAL_ROWS] for x in data])
        return update(*data)

    def _same_one_by_one(self, data: list[Any]) -> bool:
        together = self._errors(*data).ravel()
        try:
            apart = np.concatenate([x.ravel() for x in apply_batches(self._errors, data, 1)])
        except ValueError:
            return False
        return apart.shape == together.shape and np.allclose(apart, together, 1e-5, 1e-6)
