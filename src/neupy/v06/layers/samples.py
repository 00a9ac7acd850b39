"""Layers that take samples of any shape."""

import math
from typing import Any

from neupy import tf
from neupy.core.properties import (
    IntProperty,
    NumberProperty,
    ProperFractionProperty,
    TypedListProperty,
)
from neupy.layers.embedding import look_up
from neupy.tf.tensor import apply
from neupy.utils import dimshuffle
from neupy.v06.init import Constant, ParameterProperty, XavierNormal
from neupy.v06.layers.activations import AxesProperty
from neupy.v06.layers.base import BaseLayer
from neupy.v06.utils import as_tuple, next_seed
from regrad import ops


class Reshape(BaseLayer):
    """Without a shape, each sample becomes a vector."""

    shape = TypedListProperty(allow_none=True)

    def __init__(self, shape: Any = None, **options: Any) -> None:
        super().__init__(shape=(shape,) if isinstance(shape, int) else shape, **options)

    @property
    def output_shape(self) -> Any:
        shape, given = tuple(self.shape or (-1,)), self.input_shape
        if -1 not in shape:
            return shape
        rest = None if not given or None in given else math.prod(given) // -math.prod(shape)
        return given and tuple(rest if size == -1 else size for size in shape)

    def output(self, input_value: Any) -> Any:
        return apply(ops.reshape, input_value, shape=tuple(map(int, self.shape or [-1])), keep=1)


class Embedding(BaseLayer):
    input_size = IntProperty(minval=1)
    output_size = IntProperty(minval=1)
    weight = ParameterProperty(default=XavierNormal())
    _shown = ("input_size", "output_size")

    def __init__(self, input_size: int, output_size: int, **options: Any) -> None:
        super().__init__(input_size=input_size, output_size=output_size, **options)

    @property
    def output_shape(self) -> Any:
        return self.input_shape and as_tuple(self.input_shape, self.output_size)

    def initialize(self) -> None:
        self._add(weight=(self.input_size, self.output_size))

    def output(self, input_value: Any) -> Any:
        return look_up(self, input_value)


class Dropout(BaseLayer):
    proba = ProperFractionProperty()

    def __init__(self, proba: float, **options: Any) -> None:
        super().__init__(proba=proba, **options)

    def output(self, input_value: Any) -> Any:
        if not self.training_state:
            return input_value
        return tf.nn.dropout(input_value, rate=self.proba, seed=next_seed())

    def __repr__(self) -> str:
        return f"{type(self).__name__}(proba={self.proba})"


class GaussianNoise(BaseLayer):
    mean = NumberProperty()
    std = NumberProperty(minval=0)

    def __init__(self, mean: float = 0, std: float = 1, **options: Any) -> None:
        super().__init__(mean=mean, std=std, **options)

    def output(self, input_value: Any) -> Any:
        if not self.training_state:
            return input_value
        x = tf.convert_to_tensor(input_value)
        return x + tf.random_normal(tf.shape(x), self.mean, self.std, x.dtype, next_seed())

    def __repr__(self) -> str:
        return f"{type(self).__name__}(mean={self.mean}, std={self.std})"


class BatchNorm(BaseLayer):
    """Normalizes over `axes`, by default all but the channels. Parameters have the other axes."""

    axes = AxesProperty(allow_none=True)
    epsilon = NumberProperty(default=1e-5, minval=0)
    alpha = ProperFractionProperty(default=0.1)
    beta = ParameterProperty(default=Constant(0))
    gamma = ParameterProperty(default=Constant(1))
    running_mean = ParameterProperty(default=Constant(0))
    running_inv_std = ParameterProperty(default=Constant(1))

    def _kept(self) -> list[int]:
        return [axis for axis in range(len(self.input_shape) + 1) if axis not in self.axes]

    def initialize(self) -> None:
        self._require(bool(self.input_shape), "no input", "an input of known shape")
        shape = (None, *self.input_shape)
        self.axes = (0, *range(2, len(shape))) if self.axes is None else self.axes
        sizes = [shape[axis] for axis in self._kept()]
        if max(self.axes) >= len(shape) or None in sizes:
            raise ValueError(
                f"`{self.name}` has axes={self.axes} for an input of shape {shape}. They must be "
                "among its axes, and include all of unknown size."
            )
        self._add(trainable=False, running_mean=sizes, running_inv_std=sizes)
        self._add(gamma=sizes, beta=sizes)

    def output(self, input_value: Any) -> Any:
        running = mean, inverse = self.running_mean, self.running_inv_std
        if self.training_state:
            mean, variance = tf.nn.moments(input_value, self.axes)
            inverse = tf.rsqrt(variance + self.epsilon)
            pairs = zip(running, (mean, inverse))
            self.updates = [(old, old + self.alpha * (new - old)) for old, new in pairs]
        mean, scale, shift = (
            dimshuffle(x, len(self.input_shape) + 1, self._kept())
            for x in (mean, inverse * self.gamma, self.beta)
        )
        return (input_value - mean) * scale + shift
