"""Grossberg's instar rule."""

import numpy as np

from neupy.algorithms.associative.base import BaseStepAssociative


class Instar(BaseStepAssociative):
    def weight_delta(self, input_row: np.ndarray, layer_output: np.ndarray) -> np.ndarray:
        first = self.n_unconditioned
        return self.step * (input_row[:, first:].T - self.weight[first:]) * layer_output
