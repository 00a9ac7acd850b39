"""Adaptive resonance for binary patterns."""

from typing import Any

import numpy as np

from neupy.algorithms.base import BaseNetwork, Rebuilt
from neupy.core.properties import IntProperty, ProperFractionProperty
from neupy.utils.processing import format_table


class ART1(Rebuilt, BaseNetwork):
    """A pattern joins the first cluster that shares at least `rho` of its ones."""

    rho = ProperFractionProperty(default=0.5)
    n_clusters = IntProperty(default=2, minval=2)
    _layout = ("n_clusters",)

    def train(self, X: Any) -> np.ndarray:  # type: ignore[override]
        """Learn the patterns, and return the cluster of each."""
        known = hasattr(self, "weight_21")
        X = format_table(X, len(self.weight_21) if known else None)
        if not np.isin(X, (0, 1)).all():
            raise ValueError("ART1 takes only zeros and ones.")
        if not known:
            self.weight_21: np.ndarray = np.ones((X.shape[1], self.n_clusters))
            self.weight_12 = self.step / (self.step + self.n_clusters - 1) * self.weight_21.T
        return np.array([self._place(pattern) for pattern in X], float)

    def _place(self, pattern: np.ndarray) -> int:
        shared = pattern[:, None] * self.weight_21
        match = shared.sum(axis=0) / pattern.sum() if pattern.any() else np.ones(self.n_clusters)
        for cluster in np.argsort(-(self.weight_12 @ pattern), kind="stable"):
            if match[cluster] >= self.rho:
                kept = self.weight_21[:, cluster] = shared[:, cluster]
                self.weight_12[cluster] = self.step * kept / ((self.step + kept.sum() - 1) or 1)
                return cluster
        return max(range(self.n_clusters), key=lambda cluster: (match[cluster], cluster))

    def predict(self, X: Any) -> np.ndarray:
        """The same as `train`: this network never stops learning."""
        return self.train(X)
