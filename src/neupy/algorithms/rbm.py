"""The restricted Boltzmann machine."""

import functools
from typing import Any, Self

import numpy as np

from neupy import init, tf
from neupy.algorithms.base import BaseNetwork, Rebuilt
from neupy.core.config import DumpableObject
from neupy.core.properties import IntProperty, ParameterProperty
from neupy.utils import create_variable, function


def random_binomial(p: tf.Tensor, seed: Any = None) -> tf.Tensor:
    return tf.cast(tf.random_uniform(tf.shape(p), seed=seed) < p, p.dtype)


class RBM(Rebuilt, BaseNetwork, DumpableObject):
    """Binary units, trained by persistent contrastive divergence with `batch_size` chains."""

    n_visible = IntProperty(minval=1)
    n_hidden = IntProperty(minval=1)
    batch_size = IntProperty(default=10, minval=1)
    weight = ParameterProperty(default=init.Normal())
    hidden_bias = ParameterProperty(default=init.Constant(0))
    visible_bias = ParameterProperty(default=init.Constant(0))
    _learned = ("weight", "hidden_bias", "visible_bias")
    _layout = ("n_visible", "n_hidden")
    _generator: Any = None  # if it has its own

    def __init__(self, n_visible: int, n_hidden: int, **options: Any) -> None:
        super().__init__(n_visible=n_visible, n_hidden=n_hidden, **options)
        for name, shape in zip(self._learned, ((n_visible, n_hidden), (n_hidden,), (n_visible,))):
            setattr(self, name, self._parameter(name, shape))
        self.init_functions()
        self.init_methods()

    def _parameter(self, name: str, shape: Any) -> Any:
        return create_variable(getattr(self, name), f"rbm/{name}", shape)

    def set_params(self, **params: Any) -> Self:
        super().set_params(**params)
        if self.h_samples.shape[0] != self.batch_size:  # new chains, for the same weights
            self.init_functions()
            self.init_methods()
        return self

    def _hidden(self, visible: Any) -> tf.Tensor:
        return tf.sigmoid(tf.matmul(visible, self.weight) + self.hidden_bias)

    def _visible(self, hidden: Any) -> tf.Tensor:
        return tf.sigmoid(tf.matmul(hidden, self.weight, transpose_b=True) + self.visible_bias)

    def _free_energy(self, visible: Any) -> tf.Tensor:
        hidden = tf.nn.softplus(tf.matmul(visible, self.weight) + self.hidden_bias)
        return -tf.reduce_sum(visible * self.visible_bias, axis=1) - tf.reduce_sum(hidden, axis=1)

    def init_functions(self) -> None:
        self.network_input = tf.placeholder(self._dtype, (None, self.n_visible), "visible")
        self.network_hidden_input = tf.placeholder(self._dtype, (None, self.n_hidden), "hidden")
        self.h_samples = tf.Variable(tf.zeros([self.batch_size, self.n_hidden]), False)

    def init_methods(self) -> None:
        x, hidden, step = (
            self.network_input,
            self.network_hidden_input,
            tf.placeholder(self._dtype, ()),
        )
        sampled = functools.partial(random_binomial, seed=self._generator)
        dreamt = sampled(self._visible(self.h_samples))
        gap = tf.reduce_mean(self._free_energy(x)) - tf.reduce_mean(
            self._free_energy(tf.stop_gradient(dreamt))
        )
        weights = [getattr(self, name) for name in self._learned]
        updates = [(w, w - step * slope) for w, slope in zip(weights, tf.gradients(gap, weights))]
        updates.append((self.h_samples, sampled(self._hidden(dreamt))))

        unit = tf.random_uniform(tf.shape(x)[:1], 0, self.n_visible, tf.int32, self._generator)
        rounded = tf.floor(x + 0.5)
        flipped = abs(rounded - tf.one_hot(unit, self.n_visible))
        odds = self._free_energy(flipped) - self._free_energy(rounded)
        likelihood = self.n_visible * tf.reduce_mean(tf.log_sigmoid(odds))

        self._update = function([x, step], likelihood, updates)
        self._score = function([x], likelihood)
        self._up, self._down = (
            function([x], self._hidden(x)),
            function([hidden], self._visible(hidden)),
        )
        self._sample = function([x], sampled(self._visible(sampled(self._hidden(x)))))

    def train(self, X_train: Any, X_test: Any = None, epochs: int = 100) -> None:  # type: ignore[override]
        X_test = None if X_test is None else self._table(X_test, self.n_visible)
        super().train(self._table(X_train, self.n_visible), X_test=X_test, epochs=epochs)

    def one_training_update(self, X_train: Any, y_train: Any = None) -> Any:
        return self._update(X_train, self.step)

    def visible_to_hidden(self, visible_input: Any) -> np.ndarray:
        """The chance that each hidden unit is on."""
        return self._up(self._table(visible_input, self.n_visible))

    def hidden_to_visible(self, hidden_input: Any) -> np.ndarray:
        return self._down(self._table(hidden_input, self.n_hidden))

    def predict(self, X: Any) -> np.ndarray:
        return self.visible_to_hidden(X)

    def score(self, X: Any, y: Any = None) -> Any:
        """An estimate of the log pseudo-likelihood, from flipping one random unit of each row."""
        return self._score(self._table(X, self.n_visible))

    def gibbs_sampling(self, visible_input: Any, n_iter: int = 1) -> np.ndarray:
        visible = self._table(visible_input, self.n_visible)
        for _ in range(n_iter):
            visible = self._sample(visible)
        return visible
