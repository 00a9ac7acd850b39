"""Hebb's rule."""

import numpy as np

from neupy.algorithms.associative.base import BaseStepAssociative
from neupy.core.properties import NumberProperty


class HebbRule(BaseStepAssociative):
    decay_rate = NumberProperty(default=0.2, minval=0)

    def weight_delta(self, input_row: np.ndarray, layer_output: np.ndarray) -> np.ndarray:
        first = self.n_unconditioned
        together = input_row[:, first:].T @ layer_output
        return self.step * together - self.decay_rate * self.weight[first:]
