"""Word counts: one softmax, times the length of the document, `NN`."""

import numpy as np

from deepnet._compiled import compiled, fused, traceable
from deepnet._slots import Mirrored
from deepnet._trace import FLOAT, as_float, draw, sums
from deepnet.deepnet_pb2 import Hyperparams
from deepnet.layer import Layer
from regrad import ops
from regrad.graph import Node

_MOST_DRAWS = 1000


@traceable
class ReplicatedSoftmaxLayer(Layer):
    _kind = Hyperparams.REPLICATED_SOFTMAX
    _elementwise = False
    NN = Mirrored()

    @property
    def _is_sparse(self) -> bool:
        return False

    def _activate(self, x: Node) -> Node:
        return ops.multiply(ops.softmax(x, axes=(1,)), self._get("NN"))

    def _pull_back(self, error: Node, state: Node) -> Node:
        mean = ops.divide(sums(ops.multiply(error, state), 1), self._get("NN"))
        return ops.multiply(state, ops.subtract(error, mean))

    def _draw(self, state: Node) -> Node:
        """As many words as the document has. A long one gets fewer, which then count for more."""
        most, lengths = self.hyperparams.adaptive_prior or _MOST_DRAWS, self._get("NN")
        ends = ops.cumulative_sum(state, axis=1)
        last = ops.slice_axis(ends, axis=1, start=self._units - 1, stop=self._units)
        points = ops.multiply(draw("uniform", (self.batchsize, most)), last)
        # A binary search for the first word whose running total reaches the point.
        words = ops.full(shape=points.shape, value=0, dtype=np.dtype("int32"))
        for bit in reversed(range((self._units - 1).bit_length())):
            further = ops.minimum(ops.add(words, 2**bit), self._units - 1)
            passed = ops.less(ops.take_along(ends, ops.subtract(further, 1), axis=1), points)
            words = ops.where(passed, further, words)
        wanted = ops.less(ops.add(as_float(ops.iota(size=most)), 0.5), lengths)
        worth = ops.multiply(as_float(wanted), ops.maximum(ops.divide(lengths, most), 1.0))
        return ops.densify(words, worth, size=self._units)

    def _from_data(self, data: Node) -> Node:
        h, counted = self.hyperparams, self._lengths(data)
        lengths = ops.multiply(counted, 1 + max(h.multiplicative_prior, 0))
        lengths = ops.add(lengths, max(h.additive_prior, 0))
        if h.adaptive_prior > 0:
            lengths = ops.add(ops.multiply(counted, 0.0), h.adaptive_prior)
        self._set("NN", lengths)
        return ops.multiply(data, ops.divide(lengths, counted))

    def _lengths(self, data: Node) -> Node:
        # `tiny` is for documents without words.
        return ops.add(sums(data, 1), self.tiny)

    def _loss(self, state: Node, data: Node) -> tuple[dict[str, Node], Node]:
        """It compares counts of words, or with `normalize_error` their shares."""
        lengths = self._lengths(data)
        if self.hyperparams.normalize_error:
            scale, data = ops.divide(1.0, self._get("NN")), ops.divide(data, lengths)
        else:
            scale = ops.divide(lengths, self._get("NN"))
        figures, error = super()._loss(ops.multiply(state, scale), data)
        return figures, ops.multiply(error, scale)

    def _statistic(self, neg: bool) -> Node:
        return ops.divide(self._get("state"), self._get("NN"))

    @fused
    def ResetState(self, rand: bool = False) -> None:
        self._reset_lengths()
        super().ResetState(rand)

    @compiled
    def _reset_lengths(self) -> None:
        length = self.hyperparams.normalize_to if self.hyperparams.normalize else 1.0
        self._set("NN", ops.full(shape=(self.batchsize, 1), value=length, dtype=FLOAT))
