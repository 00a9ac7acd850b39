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
        # Half the true slope: the original's learning rates were tuned with it.
        return ops.multiply(error, ops.multiply(self._sparsity_divisor(state), 0.5))

    def _draw(self, state: Node) -> Node:
        # The samples are 0 or 1, as in the original, and not -1 or 1.
        chance = ops.multiply(ops.add(state, 1.0), 0.5)
        return as_float(ops.less(draw("uniform", state.shape), chance))

    def _sparsity_divisor(self, means: Node) -> Node:
        return ops.multiply(ops.add(1.0, means), ops.subtract(1.0, means))
