"""The weights between two layers."""

from collections.abc import Hashable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from cudamat import CUDAMatrix
from deepnet import _initial
from deepnet._compiled import compiled, traceable
from deepnet._images import Filters
from deepnet._slots import Slot
from deepnet._trace import draw, read, scaled, turned, write
from deepnet.layer import Layer
from deepnet.parameter import Parameter
from regrad import ops
from regrad.graph import Node


@traceable
class Edge(Parameter):
    """`params["weight"]` is (node1's units, node2's units), or has one filter in each row."""

    _trained, _turned = "weight", False

    def __init__(
        self,
        proto: Any,
        node1: Layer,
        node2: Layer,
        t_op: Any = None,
        tied_to: Any = None,
    ) -> None:
        super().__init__(proto, tied_to)
        self.node1, self.node2, self.t_op = node1, node2, t_op
        self.name = f"{node1.name}:{node2.name}"
        self.conv = self.local = False
        self._filters: Filters | None = None
        for start, end in [(node1, node2)] + [(node2, node1)] * (not proto.directed):
            start.AddOutgoingEdge(self)
            end.AddIncomingEdge(self)
            self._join(start)
            self._join(end)
        self.LoadParams(proto)

    def _settings(self) -> Hashable:
        proto = self.proto
        factors = proto.up_factor, proto.down_factor, proto.block_gradient
        return super()._settings(), factors

    def _shape(self) -> tuple[int, ...]:
        return self._filters.shape if self._filters else (self.node1._units, self.node2._units)

    def _unit_weights(self) -> tuple[tuple[int, ...], int]:
        if self._filters:
            return (-1, self.conv_params.num_colors * self.conv_params.size**2), 1
        return super()._unit_weights()

    def LoadParams(self, proto: Any) -> None:
        if self.tied_to:
            self.transpose = proto.tied_transpose != self.tied_to.transpose
            del proto.param[:]
            proto.param.extend(self.tied_to.proto.param)
        weight = next((p for p in proto.param if p.name == "weight"), None)
        if weight is None:
            raise self._place.at("param").error('an edge needs param { name: "weight" }.')
        place = self._place.named("param", "weight")
        if weight.conv or weight.local:
            self.conv, self.local, self.conv_params = weight.conv, weight.local, weight.conv_params
            self._filters = Filters(weight, self.node1._units, self.node2._units, place)
        for param in proto.param:
            if self.tied_to and proto.tied_transpose:
                _initial.transpose(param)
            param.dimensions[:] = list(param.dimensions) or self._shape()
        shape = tuple(weight.dimensions)
        (self._place.at("tied") if self.tied_to else place.at("dimensions")).require(
            shape == self._shape(),
            f"the weight has shape {shape}, and these layers need {self._shape()}."
            + " Change tied_transpose." * bool(self.tied_to and shape[::-1] == self._shape()),
        )
        super().LoadParams(proto)

    def LoadPretrained(self, param: Any) -> NDArray[Any]:
        ends = (
            param.pretrained_model_node1 or self.node1.name,
            param.pretrained_model_node2 or self.node2.name,
        )[:: -1 if param.transpose_pretrained else 1]

        def from_model(model: Any) -> NDArray[Any]:
            known = {(edge.node1, edge.node2): edge for edge in model.edge}
            if ends not in known:
                raise ValueError(
                    f"it has no edge from {' to '.join(ends)}, only from "
                    f"{', '.join(map(' to '.join, known))}. Name one with pretrained_model_node1 "
                    "and pretrained_model_node2."
                )
            return _initial.saved(known[ends], param)

        place = self._place.named("param", param.name)
        transpose = param.transpose_pretrained
        return _initial.pretrained(param, self.prefix, place, from_model, transpose)

    def AllocateBatchsizeDependentMemory(self) -> None:
        """A subclass's chance to follow its layers' new batch size."""

    def _carry(self, x: Node, to: Layer) -> Node:
        """What the state or sample `x` at one end adds to the inputs of the other."""
        with self._scope():
            w = self._param("weight")
            if self._filters:
                if self._filters.is_random:
                    write(self._noise(), draw("uniform", self._noise().cell.type.shape))
                return self._convolve(x, w)
            if to is self.node2:
                return scaled(ops.contract(x, w, count=1), self.proto.up_factor)
            return scaled(ops.contract(x, turned(w), count=1), self.proto.down_factor)

    def _noise(self) -> Slot:
        """What random pooling drew, which the backward pass needs again."""
        assert self._filters is not None
        name = f"noise for {self.node2.batchsize}"
        if name not in self._slots:
            value = np.zeros((self.node2.batchsize, *self._filters.maps))
            self._slots[name] = Slot(name, value, False)
        return self._slots[name]

    def _convolve(self, x: Node, w: Node) -> Node:
        assert self._filters is not None
        return self._filters.forward(x, w, read(self._noise()) if self._filters.is_random else None)

    def _error_slot(self, deriv: CUDAMatrix | None) -> Slot:
        """The slot for a derivative that a script passes, which defaults to node2's."""
        own = self.node2._slot("deriv")
        if deriv is None or deriv is own.mirror:
            return own
        given = self.node2._slot(f"deriv of {self.name}")
        given.adopt(deriv)
        return given

    def _derivatives(self, error: Slot) -> tuple[Node, Node]:
        x, w, g = self.node1._get("state"), self._param("weight"), read(error)
        mean = 1 / self.node1.batchsize
        if self._filters:
            # The compiler merges this pass with the forward one.
            x, w = ops.stop_gradient(x), ops.stop_gradient(w)
            for_x, for_w = ops.grad([self._convolve(x, w)], [x, w], [g])
            return for_x, ops.multiply(for_w, mean)
        g = scaled(g, self.proto.up_factor)
        for_w = ops.multiply(ops.contract(turned(x), g, count=1), mean)
        return ops.contract(g, turned(w), count=1), for_w

    @compiled
    def _send_back(self, error: Slot) -> None:
        self.node1._set("deriv", ops.add(self.node1._get("deriv"), self._derivatives(error)[0]))

    @compiled
    def _gradient_from_deriv(self, error: Slot) -> None:
        self._give_gradient(self._derivatives(error)[1])

    @compiled
    def CollectSufficientStatistics(self, neg: bool = False) -> None:
        """Sum the products of the two states, or with `neg`, subtract that from the last sum."""
        slot = self._slot("suff_stats")
        found = ops.contract(
            turned(self.node1._statistic(neg)), self.node2._statistic(neg), count=1
        )
        write(slot, ops.subtract(read(slot), found) if neg else found)
