"""Rectified linear units."""

from deepnet._trace import draw
from deepnet.deepnet_pb2 import Hyperparams
from deepnet.layer import Layer
from regrad import ops
from regrad.graph import Node


class ReluLayer(Layer):
    _kind = Hyperparams.RECTIFIED_LINEAR

    def _activate(self, x: Node) -> Node:
        return ops.relu(x)

    def _pull_back(self, error: Node, state: Node) -> Node:
        return ops.where(ops.greater(state, 0.0), error, 0.0)

    def _draw(self, state: Node) -> Node:
        return ops.relu(ops.add(state, draw("normal", state.shape)))
