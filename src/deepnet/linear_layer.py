"""Linear units, which are Gaussian in a Boltzmann machine."""

from deepnet._trace import as_float, draw, total
from deepnet.deepnet_pb2 import Hyperparams
from deepnet.layer import HINGE_LOSS, SQUARED_LOSS, Layer
from regrad import ops
from regrad.graph import Node


class LinearLayer(Layer):
    _kind = Hyperparams.LINEAR
    _losses = (SQUARED_LOSS, HINGE_LOSS)

    def _draw(self, state: Node) -> Node:
        return ops.add(state, draw("normal", state.shape))

    def _from_data(self, data: Node) -> Node:
        return ops.multiply(data, self._param("precision")) if "precision" in self._params else data

    def _loss(self, state: Node, data: Node) -> tuple[dict[str, Node], Node]:
        if self.loss_function == SQUARED_LOSS:
            return super()._loss(state, self._from_data(data))
        # Each unit is a classifier of its own, whose labels are 1 and either 0 or -1.
        positive = ops.greater(data, 0.0)
        sign = ops.subtract(ops.multiply(as_float(positive), 2.0), 1.0)
        lack = ops.relu(ops.subtract(1.0, ops.multiply(sign, state)))
        right = as_float(ops.equal(ops.greater(state, 0.0), positive))
        error = ops.where(ops.greater(lack, 0.0), ops.negative(sign), 0.0)
        return {"error": total(lack), "correct_preds": total(right)}, error
