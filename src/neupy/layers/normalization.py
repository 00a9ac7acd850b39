"""Normalization layers. Their variables have the rank of the input."""

from typing import Any

from neupy import tf
from neupy.core.properties import (
    IntProperty,
    NumberProperty,
    ParameterProperty,
    ProperFractionProperty,
    TypedListProperty,
)
from neupy.exceptions import LayerConnectionError, WeightInitializationError
from neupy.layers.base import Identity, require_rank
from neupy.tf.tensor import apply
from regrad import ops


class BatchNorm(Identity):
    """Training uses the statistics of the batch over `axes`, by default all but the last.

    Each update moves the running values, which everything else uses, by the share `alpha`.
    """

    axes = TypedListProperty(allow_none=True)
    alpha = ProperFractionProperty()
    beta = ParameterProperty()
    gamma = ParameterProperty()
    epsilon = NumberProperty(minval=0)
    running_mean = ParameterProperty()
    running_inv_std = ParameterProperty()

    def __init__(
        self,
        axes: Any = None,
        alpha: float = 0.1,
        beta: Any = 0,
        gamma: Any = 1,
        epsilon: float = 1e-5,
        running_mean: Any = 0,
        running_inv_std: Any = 1,
        name: str | None = None,
    ) -> None:
        super().__init__(name)
        self.axes, self.alpha, self.epsilon = axes, alpha, epsilon
        self.beta, self.gamma = beta, gamma
        self.running_mean, self.running_inv_std = running_mean, running_inv_std
        if axes is not None and len(set(axes)) < len(axes):
            raise ValueError(f"Specified axes have to contain only unique values: {axes}.")

    def create_variables(self, input_shape: Any) -> None:
        shape = tf.TensorShape(input_shape)
        if not shape:
            raise WeightInitializationError(
                "Cannot initialize variables for the batch normalization layer, because input "
                f"shape is undefined. Put an Input layer before `{self.name}`."
            )
        rank = len(shape)
        self.axes = tuple(range(rank - 1)) if self.axes is None else self.axes
        if not all(-rank <= axis < rank for axis in self.axes):
            raise LayerConnectionError(
                "Batch normalization cannot be applied over one of the axis, because input has "
                f"only {rank} dimensions. `{self.name}` has axes={self.axes}."
            )
        reduced = {axis % rank for axis in self.axes}
        sizes = [1 if axis in reduced else size for axis, size in enumerate(shape.as_list())]
        if None in sizes:
            raise WeightInitializationError(
                "Cannot create variables for batch normalization, because input has unknown "
                f"dimension #{sizes.index(None)} (0-based indices). Input shape: {shape}."
            )
        self._create(trainable=False, running_mean=sizes, running_inv_std=sizes)
        self._create(gamma=sizes, beta=sizes)

    def output(self, input: Any, training: bool = False, **kwargs: Any) -> Any:
        x = tf.convert_to_tensor(input, tf.float32)
        mean, inverse = self.running_mean, self.running_inv_std
        if training:
            mean, variance = tf.nn.moments(x, self.axes, keep_dims=True)
            inverse = tf.rsqrt(variance + self.epsilon)
            for old, new in ((self.running_mean, mean), (self.running_inv_std, inverse)):
                moved = (1 - self.alpha) * old + self.alpha * new
                tf.add_to_collection(tf.GraphKeys.UPDATE_OPS, (old, moved))
        return (x - mean) * (inverse * self.gamma) + self.beta


class LocalResponseNorm(Identity):
    """x / (k + alpha * s) ** beta, where s sums x² over `depth_radius` channels on each side."""

    alpha = NumberProperty()
    beta = NumberProperty()
    k = NumberProperty()
    depth_radius = IntProperty(minval=1)

    def __init__(
        self,
        alpha: float = 1e-4,
        beta: float = 0.75,
        k: float = 2,
        depth_radius: int = 5,
        name: str | None = None,
    ) -> None:
        super().__init__(name)
        self.alpha, self.beta, self.k, self.depth_radius = alpha, beta, k, depth_radius
        if depth_radius % 2 == 0:
            raise ValueError(f"Only works with odd values of depth_radius, not {depth_radius}.")

    def get_output_shape(self, input_shape: Any) -> tf.TensorShape:
        return require_rank(self, input_shape, 4, "This layer takes 4 dimensions, not {shape}.")

    def output(self, input: Any, **kwargs: Any) -> Any:
        x = tf.convert_to_tensor(input, tf.float32)
        return tf.nn.local_response_normalization(
            x, self.depth_radius, self.k, self.alpha, self.beta
        )


class GroupNorm(Identity):
    """Normalizes each image over its pixels and each group of neighbouring channels."""

    n_groups = IntProperty(minval=1)
    beta = ParameterProperty()
    gamma = ParameterProperty()
    epsilon = NumberProperty(minval=0)

    def __init__(
        self,
        n_groups: int,
        beta: Any = 0,
        gamma: Any = 1,
        epsilon: float = 1e-5,
        name: str | None = None,
    ) -> None:
        super().__init__(name)
        self.n_groups, self.beta, self.gamma, self.epsilon = n_groups, beta, gamma, epsilon

    def get_output_shape(self, input_shape: Any) -> tf.TensorShape:
        problem = "Group normalization layer expects 4 dimensional input, got {rank} instead."
        shape = require_rank(self, input_shape, 4, problem)
        if shape[3] % self.n_groups:
            raise LayerConnectionError(
                f"Cannot divide {shape[3]} input channels into {self.n_groups} groups."
            )
        return shape

    def create_variables(self, input_shape: Any) -> None:
        channels = tf.TensorShape(input_shape)[-1].value
        if channels is None:
            raise WeightInitializationError(
                "Cannot initialize variables when number of channels is unknown. "
                f"Give the Input layer before `{self.name}` that size."
            )
        self._create(gamma=(1, 1, 1, channels), beta=(1, 1, 1, channels))

    def output(self, input: Any, **kwargs: Any) -> Any:
        x = tf.convert_to_tensor(input, tf.float32)
        groups = apply(ops.reshape, x, shape=(self.n_groups, -1), keep=3)
        mean, variance = tf.nn.moments(groups, (1, 2, 4), keep_dims=True)
        groups = (groups - mean) * tf.rsqrt(variance + self.epsilon)
        return apply(ops.reshape, groups, shape=(-1,), keep=3) * self.gamma + self.beta
