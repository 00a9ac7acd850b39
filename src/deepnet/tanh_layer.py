"""Hyperbolic tangent units."""

from deepnet._trace import as_float, draw
from deepnet.deepnet_pb2 import Hyperparams
from deepnet.layer import Layer
from regrad import ops
from regrad.graph import Node


class TanhLayer(Layer):
    _kind = Hyperparams.TANH

    def _activate(self, x: Node) -> Node:
        return ops.tanh(x)

    def _pull_back(self, error: Node, state: Node) -> Node:
        return ops.multiply(error, self._sparsity_divisor(state))

    def _draw(self, state: Node) -> Node:
        chance = ops.multiply(ops.add(state, 1.0), 0.5)
        return ops.subtract(
            ops.multiply(as_float(ops.less(draw("uniform", state.shape), chance)), 2.0), 1.0
        )

    def _sparsity_divisor(self, means: Node) -> Node:
        return ops.multiply(ops.add(1.0, means), ops.subtract(1.0, means))
