"""Linear units, which are Gaussian in a Boltzmann machine."""

from deepnet import deepnet_pb2
from deepnet._trace import draw, zeros
from deepnet.deepnet_pb2 import Hyperparams
from deepnet.layer import SQUARED_LOSS, Layer
from regrad import ops
from regrad.graph import Node


class LinearLayer(Layer):
    _kind = Hyperparams.LINEAR
    _losses = (SQUARED_LOSS, deepnet_pb2.Layer.HINGE_LOSS)

    def _draw(self, state: Node) -> Node:
        return ops.add(state, draw("normal", state.shape))

    def _from_data(self, data: Node) -> Node:
        return ops.multiply(data, self._param("precision")) if "precision" in self._params else data

    def _loss(self, state: Node, data: Node) -> tuple[dict[str, Node], Node]:
        if self.loss_function != SQUARED_LOSS:
            # The original accepts HINGE_LOSS, and computes nothing for it.
            return {}, zeros(state.shape)
        return super()._loss(state, self._from_data(data))
