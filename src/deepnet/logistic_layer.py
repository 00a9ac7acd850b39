"""Logistic units."""

from deepnet._trace import as_float, draw, total
from deepnet.deepnet_pb2 import Hyperparams
from deepnet.layer import CROSS_ENTROPY, SQUARED_LOSS, Layer
from regrad import ops
from regrad.graph import Node


class LogisticLayer(Layer):
    _kind = Hyperparams.LOGISTIC
    _losses = (SQUARED_LOSS, CROSS_ENTROPY)

    def _activate(self, x: Node) -> Node:
        return ops.sigmoid(x)

    def _pull_back(self, error: Node, state: Node) -> Node:
        return ops.multiply(ops.multiply(error, state), ops.subtract(1.0, state))

    def _draw(self, state: Node) -> Node:
        return as_float(ops.less(draw("uniform", state.shape), state))

    def _sparsity_divisor(self, means: Node) -> Node:
        return ops.multiply(means, ops.subtract(1.0, means))

    def _loss(self, state: Node, data: Node) -> tuple[dict[str, Node], Node]:
        figures, error = super()._loss(state, data)
        absent = ops.subtract(1.0, data)
        # The maximum keeps the compiler from folding `tiny` into the 1, where it would be lost.
        rest = ops.maximum(ops.subtract(1.0, state), 0.0)
        on = ops.multiply(data, ops.log(ops.add(state, self.tiny)))
        off = ops.multiply(absent, ops.log(ops.add(rest, self.tiny)))
        # It is units that are counted, not examples.
        right = ops.where(ops.greater_equal(state, 0.5), data, absent)
        figures["cross_entropy"] = ops.negative(total(ops.add(on, off)))
        figures["correct_preds"] = total(right)
        if self.loss_function == CROSS_ENTROPY and self.hyperparams.dropout:
            error = ops.subtract(self._undropped(), data)
            error = ops.where(ops.equal(self._get("mask"), 0.0), 0.0, error)
        return figures, error
