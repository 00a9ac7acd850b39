"""Softplus units."""

from deepnet.deepnet_pb2 import Hyperparams
from deepnet.relu_layer import ReluLayer
from regrad import ops
from regrad.graph import Node


class SmoothReluLayer(ReluLayer):
    _kind = Hyperparams.RECTIFIED_LINEAR_SMOOTH

    def _activate(self, x: Node) -> Node:
        return ops.softplus(x)

    def _pull_back(self, error: Node, state: Node) -> Node:
        return ops.multiply(error, ops.subtract(1.0, ops.exp(ops.negative(state))))
