"""Noise that is added in training only."""

import functools
import math
from typing import Any

from neupy import tf
from neupy.core.properties import NumberProperty, ProperFractionProperty
from neupy.layers.base import Identity, require_rank
from neupy.layers.convolutions import Spatial2DProperty


def bernoulli_sample(mean: Any, shape: Any) -> tf.Tensor:
    return tf.to_float(tf.random_uniform(shape) < mean)


class Dropout(Identity):
    """Zeroes each value with the chance `proba`, and scales up the rest."""

    proba = ProperFractionProperty()

    def __init__(self, proba: float, name: str | None = None) -> None:
        super().__init__(name)
        self.proba = proba

    @functools.cached_property
    def _rate(self) -> tf.Variable:
        """The chance as an argument of the program, so that another one compiles nothing."""
        return tf.Variable(self.proba, False, "proba", tf.float32)

    def __setattr__(self, name: str, value: Any) -> None:
        super().__setattr__(name, value)
        if name == "proba" and "_rate" in vars(self):
            self._rate.load(value)

    def output(self, input_value: Any, training: bool = False, **kwargs: Any) -> Any:  # type: ignore[override]
        return tf.nn.dropout(input_value, rate=self._rate) if training else input_value


class GaussianNoise(Identity):
    mean = NumberProperty()
    std = NumberProperty(minval=0)

    def __init__(self, mean: float = 0, std: float = 1, name: str | None = None) -> None:
        super().__init__(name)
        self.mean, self.std = mean, std

    def output(self, input_value: Any, training: bool = False, **kwargs: Any) -> Any:  # type: ignore[override]
        if not training:
            return input_value
        return input_value + tf.random_normal(tf.shape(input_value), self.mean, self.std)


class DropBlock(Identity):
    """Zeroes whole rectangles of each channel, and scales up the rest."""

    keep_proba = ProperFractionProperty()
    block_size = Spatial2DProperty()

    def __init__(self, keep_proba: float, block_size: Any, name: str | None = None) -> None:
        super().__init__(name)
        self.keep_proba, self.block_size = keep_proba, block_size

    def get_output_shape(self, input_shape: Any) -> tf.TensorShape:
        problem = "DropBlock layer expects input with 4 dimensions, not {shape}."
        return require_rank(self, input_shape, 4, problem)

    def output(self, input: Any, training: bool = False, **kwargs: Any) -> Any:
        if not training:
            return input
        x = tf.convert_to_tensor(input, tf.float32)
        margins = [0, self.block_size[0] - 1, self.block_size[1] - 1, 0]
        corners = tf.shape(x) - margins
        share = tf.size(x) / tf.reduce_prod(corners) / math.prod(self.block_size)
        seeds = bernoulli_sample((1 - self.keep_proba) * share, corners)
        seeds = tf.pad(seeds, [[width, width] for width in margins])
        kept = 1 - tf.nn.max_pool(seeds, (1, *self.block_size, 1), (1, 1, 1, 1), "VALID")
        return x * kept * (tf.to_float(tf.size(x)) / tf.maximum(tf.reduce_sum(kept), 1.0))
