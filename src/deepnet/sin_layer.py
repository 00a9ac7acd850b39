"""Sine units. Their slope needs their inputs, which `backup_state` keeps."""

from deepnet._slots import Mirrored
from deepnet.deepnet_pb2 import Hyperparams
from deepnet.layer import Layer
from regrad import ops
from regrad.graph import Node


class SinLayer(Layer):
    _kind = Hyperparams.SIN
    backup_state = Mirrored()

    def _activate(self, x: Node) -> Node:
        self._set("backup_state", x)
        return ops.sin(x)

    def _pull_back(self, error: Node, state: Node) -> Node:
        return ops.multiply(error, ops.cos(self._get("backup_state")))
