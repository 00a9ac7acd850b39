"""Groups of `numlabels` exclusive units. The data is one label for each group."""

import numpy as np

from deepnet._trace import FLOAT, as_float, draw, sums, total
from deepnet.deepnet_pb2 import Hyperparams
from deepnet.layer import CROSS_ENTROPY, SQUARED_LOSS, Layer
from regrad import ops
from regrad.graph import Node


class SoftmaxLayer(Layer):
    _kind = Hyperparams.SOFTMAX
    _losses = (SQUARED_LOSS, CROSS_ENTROPY)
    _elementwise = False

    @property
    def _data_width(self) -> int:
        return self.dimensions

    _temp_width = _data_width

    def _grouped(self, x: Node) -> Node:
        return ops.reshape(x, shape=(self.dimensions, self.numlabels), keep=1)

    def _flat(self, x: Node) -> Node:
        return ops.reshape(x, shape=(self._units,), keep=1)

    def _one_hot(self, labels: Node) -> Node:
        indices = ops.cast(labels, dtype=np.dtype("int32"))
        return ops.one_hot(indices, size=self.numlabels, axis=2, dtype=FLOAT)

    def _activate(self, x: Node) -> Node:
        if self.dimensions == 1:
            return ops.softmax(x, axes=(1,))
        return self._flat(ops.softmax(self._grouped(x), axes=(2,)))

    def _pull_back(self, error: Node, state: Node) -> Node:
        g, p = self._grouped(error), self._grouped(state)
        return self._flat(ops.multiply(p, ops.subtract(g, sums(ops.multiply(g, p), 2))))

    def _draw(self, state: Node) -> Node:
        energies = ops.add(ops.log(state), draw("gumbel", state.shape))
        return self._flat(ops.hardmax(self._grouped(energies), start=2))

    def _sparsity_divisor(self, means: Node) -> Node:
        raise self._place.setting("sparsity").error(
            f'the softmax layer "{self.name}" cannot be sparse. Give it sparsity: false.'
        )

    def _from_data(self, data: Node) -> Node:
        return self._flat(self._one_hot(data))

    def _loss(self, state: Node, data: Node) -> tuple[dict[str, Node], Node]:
        p, wanted = self._grouped(state), self._one_hot(data)
        figures, error = super()._loss(state, self._flat(wanted))
        chance = sums(ops.multiply(p, wanted), 2)
        right = ops.equal(ops.argmax(p, axes=(2,)), ops.cast(data, dtype=np.dtype("int32")))
        figures["cross_entropy"] = ops.negative(total(ops.log(ops.add(chance, self.tiny))))
        figures["correct_preds"] = total(as_float(right))
        if self.loss_function == CROSS_ENTROPY and self.hyperparams.dropout:
            dropped = ops.equal(
                sums(ops.multiply(self._grouped(self._get("mask")), wanted), 2), 0.0
            )
            error = ops.subtract(self._grouped(self._undropped()), wanted)
            error = self._flat(ops.where(dropped, 0.0, error))
        return figures, error
