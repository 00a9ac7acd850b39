"""Rules for one layer of threshold units."""

from typing import Any

from neupy import tf
from neupy.core.properties import NumberProperty
from neupy.exceptions import InvalidConnection
from neupy.v06.algorithms.constructor import ConstructibleNetwork
from neupy.v06.layers import Input, Step
from neupy.v06.layers.connections import LayerConnection


class BaseLinearNetwork(ConstructibleNetwork):
    """The network is `Input(n) > Step(m)`, or the pair (n, m)."""

    def __init__(self, connection: Any, options: Any = None, **kwargs: Any) -> None:
        if len(connection) != 2:
            raise ValueError(f"A linear network has two layers, and this has {len(connection)}.")
        if all(isinstance(size, int) for size in connection):
            connection = Input(connection[0]) > Step(connection[1])
        if not isinstance(connection, LayerConnection):
            raise ValueError("Give two sizes, or Input(n) > Step(m).")
        if not isinstance(connection.output_layers[0], Step):
            raise InvalidConnection("A linear network ends in a Step layer.")
        super().__init__(connection, options, **kwargs)

    def _rule(self, x: Any, sums: Any, missed: Any) -> tuple[Any, Any, Any]:
        """The inputs and the errors whose product moves the weight, and the errors for the bias."""
        raise NotImplementedError

    def init_train_updates(self) -> list[Any]:
        layer, state = self.output_layer, self.variables
        x, step = state.network_inputs[0], state.step
        sums = tf.matmul(x, layer.weight) + (0 if layer.bias is None else layer.bias)
        x, for_weight, for_bias = self._rule(x, sums, state.prediction_func - self.target)
        updates = [(layer.weight, layer.weight - step * tf.matmul(x, for_weight, transpose_a=True))]
        if layer.bias is not None:
            updates.append((layer.bias, layer.bias - step * tf.reduce_sum(for_bias, 0)))
        return updates


class Perceptron(BaseLinearNetwork):
    def _rule(self, x: Any, sums: Any, missed: Any) -> tuple[Any, Any, Any]:
        return x, missed, missed


class LMS(BaseLinearNetwork):
    """Fits the sums themselves to the targets."""

    def _rule(self, x: Any, sums: Any, missed: Any) -> tuple[Any, Any, Any]:
        return x / tf.norm(x), sums - self.target, sums - self.target


class ModifiedRelaxation(BaseLinearNetwork):
    """Where a sum lies within `dead_zone_radius` of zero, the target stands for the error."""

    dead_zone_radius = NumberProperty(default=0.1, minval=0)

    def _rule(self, x: Any, sums: Any, missed: Any) -> tuple[Any, Any, Any]:
        outside = abs(sums) >= self.dead_zone_radius
        return x / tf.norm(x), tf.where(outside, missed, self.target), missed
