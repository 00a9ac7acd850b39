"""A layer of units. Each kind of unit is a subclass in a module of its own."""

from __future__ import annotations

from collections.abc import Hashable
from typing import Any, ClassVar

import numpy as np
from numpy.typing import NDArray

import cudamat as cm
from deepnet import _initial, deepnet_pb2, util
from deepnet._compiled import compiled, fused, is_own, traceable
from deepnet._inputs import standardizes
from deepnet._places import choices
from deepnet._scratch import WithScratch
from deepnet._slots import Mirrored, Slot
from deepnet._trace import (
    FLOAT,
    Report,
    draw,
    dropped,
    is_marking,
    is_tracing,
    read,
    scaled,
    setting,
    sums,
    total,
    write,
    zeros,
)
from deepnet.parameter import STATISTICS, Parameter, own_params
from regrad import ops
from regrad.graph import Node, constant

SQUARED_LOSS, CROSS_ENTROPY = deepnet_pb2.Layer.SQUARED_LOSS, deepnet_pb2.Layer.CROSS_ENTROPY
HINGE_LOSS = deepnet_pb2.Layer.HINGE_LOSS

_PER_UNIT = {"gradient", "gradient_history", "suff_stats", "sparsity_gradient", "means"}


@traceable
class Layer(Parameter, WithScratch):
    """`state`, `data`, `deriv` and `sample` are matrices with one example in each column."""

    state, sample, data, deriv = Mirrored(), Mirrored(), Mirrored(), Mirrored()
    pos_state, pos_sample, neg_state, neg_sample = Mirrored(), Mirrored(), Mirrored(), Mirrored()
    mask, means, sparsity_gradient = Mirrored(), Mirrored(), Mirrored()
    statesize, dimsize, batchsize_temp = Mirrored(), Mirrored(), Mirrored()

    tiny = 1e-10
    _trained, _turned = "bias", True
    _kind: ClassVar[int | None] = None
    _losses: ClassVar[tuple[int, ...]] = (SQUARED_LOSS,)
    _elementwise: ClassVar[bool] = True

    def __init__(self, proto: Any, t_op: Any = None, tied_to: Any = None) -> None:
        super().__init__(proto, tied_to)
        self.name, self.t_op = proto.name, t_op
        self.dimensions, self.numlabels = proto.dimensions, proto.numlabels
        self.activation = proto.hyperparams.activation
        self.is_input, self.is_output = proto.is_input, proto.is_output
        self.is_initialized = proto.is_initialized
        self.loss_function, self.loss_weight = proto.loss_function, proto.loss_weight
        self.sample_input = proto.hyperparams.sample_input
        self.incoming_edge: list[Any] = []
        self.outgoing_edge: list[Any] = []
        self.incoming_neighbour: list[Layer] = []
        self.outgoing_neighbour: list[Layer] = []
        self.replicated_neighbour: Layer | None = None
        self.data_tied_to: Layer | None = None
        self.batchsize = 0
        self._phase = "pos"
        self._data_is_state_of: Layer | None = None
        self._batches: dict[tuple[str, int], Slot] = {}
        self._scratch = {}
        self._statistics: list[NDArray[np.float32]] = []
        self.LoadParams(proto)
        if t_op:
            self.AllocateMemory(t_op.batchsize)

    @classmethod
    def IsLayerType(cls, proto: Any) -> bool:
        return proto.hyperparams.activation == cls._kind

    def _settings(self) -> Hashable:
        roles = self.is_input, self.is_output, self.is_initialized, self.sample_input
        loss = self.loss_function, self.loss_weight, self.tiny, self._reported()
        return super()._settings(), self.batchsize, self._phase, roles, loss

    @property
    def _units(self) -> int:
        return self.dimensions * self.numlabels

    @property
    def _data_width(self) -> int:
        return self._units

    @property
    def _temp_width(self) -> int:
        return 1

    def _shape(self) -> tuple[int, ...]:
        return 1, self._units

    def _slot(self, name: str) -> Slot:
        if name == "means" and name not in self._slots:
            target = np.full(self._shape(), self.hyperparams.sparsity_target)
            self._slots[name] = Slot(f"{self.name}.means", target, True)
        if name in _PER_UNIT or name == "dimsize":
            return super()._slot(name)
        if name == "data" and self._data_is_state_of:
            return self._data_is_state_of._slot("pos_state")
        if not self.batchsize:
            raise ValueError(f'The layer "{self.name}" has no batch size. Call AllocateMemory.')
        key = f"{self._phase}_{name}" if name in ("state", "sample") else name, self.batchsize
        if key not in self._batches:
            widths = {"data": self._data_width, "NN": 1, "batchsize_temp": self._temp_width}
            width = widths.get(name, self._units)
            fill = np.ones if name in ("NN", "mask") else np.zeros
            value = fill((self.batchsize, width), np.float32)
            self._batches[key] = Slot(f"{self.name}.{name}", value, True)
        return self._batches[key]

    def _get(self, name: str) -> Node:
        return read(self._slot(name))

    def _set(self, name: str, value: Node) -> None:
        write(self._slot(name), value)

    def LoadParams(self, proto: Any) -> None:
        saved = {param.name: param for param in proto.param}
        if saved.keys() >= set(STATISTICS):
            self._statistics = [util.ParameterAsNumpy(saved[name]).ravel() for name in STATISTICS]
        if self.tied_to:
            del proto.param[:]
            proto.param.extend(own_params(self.tied_to.proto))
            self._save_statistics(proto)
        for param in proto.param:
            given, wanted = list(param.dimensions), [self._units, 1]
            self._place.named("param", param.name).at("dimensions").require(
                given in ([], wanted[:1], wanted), f"it is {given}, and the layer needs {wanted}."
            )
            param.dimensions[:] = wanted
        super().LoadParams(proto)

    @property
    def _standardizes(self) -> bool:
        """Whether its data, or the data that it is tied to, goes through `normalize`."""
        has_data = self.is_input or self.is_output
        return has_data and standardizes((self.data_tied_to or self).hyperparams)

    def _save_statistics(self, proto: Any) -> None:
        known = {param.name: param for param in proto.param}
        for name, values in zip(STATISTICS, self._statistics):
            param = known[name] if name in known else proto.param.add(name=name)
            param.mat, param.dimensions[:] = util.NumpyAsParameter(values), [len(values), 1]

    def _save_into(self, proto: Any) -> None:
        super()._save_into(proto)
        self._save_statistics(proto)

    def LoadPretrained(self, param: Any) -> NDArray[Any]:
        name = param.pretrained_model_node1 or self.name

        def from_model(model: Any) -> NDArray[Any]:
            known = {layer.name: layer for layer in model.layer}
            if name not in known:
                raise ValueError(f'it has no layer "{name}". {choices(name, known)}')
            return _initial.saved(known[name], param)

        place = self._place.named("param", param.name)
        return _initial.pretrained(param, self.prefix, place, from_model, False)

    def AllocateMemory(self, batchsize: int) -> None:
        self.AllocateBatchsizeDependentMemory(batchsize)

    def AllocateBatchsizeDependentMemory(self, batchsize: int) -> None:
        """Switch to the matrices for this batch size. Each is made when it is first used."""
        self.batchsize = batchsize

    def AddIncomingEdge(self, edge: Any) -> None:
        if edge not in self.incoming_edge:
            other = edge.node2 if self is edge.node1 else edge.node1
            self.incoming_edge.append(edge)
            self.incoming_neighbour.append(other)
            counts_words = other.activation == deepnet_pb2.Hyperparams.REPLICATED_SOFTMAX
            if counts_words and other.proto.replicate_bias:
                self.replicated_neighbour = other

    def AddOutgoingEdge(self, edge: Any) -> None:
        if edge not in self.outgoing_edge:
            self.outgoing_edge.append(edge)
            self.outgoing_neighbour.append(edge.node2 if self is edge.node1 else edge.node1)

    def PrintNeighbours(self) -> None:
        for other in self.incoming_neighbour:
            print(f"Incoming edge from {other.name}")
        for other in self.outgoing_neighbour:
            print(f"Outgoing edge to {other.name}")

    def SetData(self, data: cm.CUDAMatrix) -> None:
        self.data = data

    # What each kind of unit defines.

    def _activate(self, x: Node) -> Node:
        return x

    def _pull_back(self, error: Node, state: Node) -> Node:
        return error

    def _draw(self, state: Node) -> Node:
        raise self._place.setting("activation").error(
            "units of this kind cannot be sampled. Use another kind in a Boltzmann machine."
        )

    def _sparsity_divisor(self, means: Node) -> Node | float:
        return 1.0

    def _from_data(self, data: Node) -> Node:
        return data

    def _loss(self, state: Node, data: Node) -> tuple[dict[str, Node], Node]:
        """The sums that can be reported, and the derivative of the loss.

        For the cross entropy that is by the layer's inputs, and otherwise by its outputs.
        """
        error = ops.subtract(state, data)
        return {"error": total(ops.multiply(error, error))}, error

    # The steps of a pass.

    @compiled
    def GetData(self) -> None:
        """Set `state` from `data`."""
        self._set("state", self._from_data(self._get("data")))

    @compiled
    def _sum_inputs(self, source: str) -> None:
        """Set `state` to the bias plus the weighted states or samples of the neighbours."""
        pairs = zip(self.incoming_edge, self.incoming_neighbour)
        x, *others = [edge._carry(other._get(source), self) for edge, other in pairs]
        for other in others:
            x = ops.add(x, other)
        if "bias" in self._params:
            bias = self._param("bias")
            if self.replicated_neighbour:
                bias = ops.multiply(bias, self.replicated_neighbour._get("NN"))
            x = ops.add(x, bias)
        self._set("state", x)

    @compiled
    def ApplyActivation(self) -> None:
        """Turn the inputs in `state` into outputs."""
        self._set("state", ops.label(self._activate(self._get("state")), name=self.name))

    @compiled
    def Sample(self) -> None:
        """Draw `sample` from `state`."""
        self._set("sample", self._draw(self._get("state")))

    @fused
    def ResetState(self, rand: bool = False) -> None:
        """Set `state` to zero, or to the response to standard normal inputs."""
        self._fill("state", rand)
        if rand:
            self.ApplyActivation()

    @compiled
    def _fill(self, name: str, noise: bool = False) -> None:
        shape = self.batchsize, self._units
        self._set(name, draw("normal", shape) if noise else zeros(shape))

    @compiled
    def _copy(self, name: str, layer: Layer, source: str) -> None:
        self._set(name, layer._get(source))

    @compiled
    def _sample_input(self, step: int) -> None:
        """An input passes its state on as it is, until its sampling begins."""
        begun = setting(step, lambda t: t >= self.hyperparams.sample_input_after)
        chosen = ops.where(ops.greater(begun, 0), self._get("sample"), self._get("state"))
        self._set("sample", chosen)

    @compiled
    def _drop(self, train: bool, step: int, maxsteps: int, new_mask: bool = True) -> None:
        h, state = self.hyperparams, self._get("state")
        expected = 1.0 if h.mult_dropout else 1 - h.dropout_prob
        if self._keeps_undropped:
            self._set("undropped", state)
        if not train:
            scaled = ops.multiply(state, expected)
            self._set("state", ops.either(scaled, self._dropped(state)) if is_marking() else scaled)
            return
        if new_mask:
            mask = self._new_mask(step, self.batchsize)
            if h.stop_dropout_for_last:
                active = setting(step, lambda t: maxsteps - t >= h.stop_dropout_for_last)
                mask = ops.where(ops.greater(active, 0), mask, expected)
            self._set("mask", mask)
        self._set("state", ops.multiply(state, self._get("mask")))

    def _dropped(self, state: Node) -> Node:
        h = self.hyperparams
        if h.mult_dropout or h.blocksize > 1:
            return ops.multiply(state, self._new_mask(0, state.shape[0]))
        return dropped(state, constant(h.dropout_prob, FLOAT))

    def _new_mask(self, step: int, rows: int) -> Node:
        h, units = self.hyperparams, self._units
        if h.mult_dropout:
            return ops.add(draw("normal", (rows, units)), 1.0)
        block = max(h.blocksize, 1)
        ones = ops.full(shape=(rows, -(-units // block)), value=1.0, dtype=FLOAT)
        mask = dropped(ones, setting(step, lambda _: h.dropout_prob))
        if block == 1:
            return mask
        return ops.take_along(mask, constant([np.arange(units) // block], np.int32), axis=1)

    @property
    def _keeps_undropped(self) -> bool:
        """A mask of zeros and ones leaves each state that matters to an elementwise slope."""
        h = self.hyperparams
        return h.dropout and bool(
            h.mult_dropout or h.stop_dropout_for_last or not self._elementwise
        )

    def _undropped(self) -> Node:
        return self._get("undropped" if self._keeps_undropped else "state")

    @compiled
    def ComputeDeriv(self) -> None:
        """Turn `deriv` from a derivative for the outputs into one for the inputs."""
        deriv = self._get("deriv")
        if self.hyperparams.dropout:
            deriv = ops.multiply(deriv, self._get("mask"))
        self._set("deriv", self._pull_back(deriv, self._undropped()))

    def GetLoss(self, get_deriv: bool = False, acc_deriv: bool = False) -> Any:
        """Metrics that compare `state` with `data`, as sums over the batch.

        With `get_deriv`, `deriv` becomes the derivative for the layer's inputs. With `acc_deriv`,
        the error is weighted by `loss_weight` and added to what `deriv` holds.
        """
        metrics = self._measure(bool(get_deriv), self.loss_weight if acc_deriv else None)
        if get_deriv and self.loss_function != CROSS_ENTROPY:
            self.ComputeDeriv()
        return metrics

    def _check_loss(self) -> None:
        names = [deepnet_pb2.Layer.LossFunction.Name(x) for x in self._losses]
        self._place.at("loss_function").require(
            self.loss_function in self._losses, f"units of this kind take {' or '.join(names)}."
        )

    def _reported(self) -> tuple[str, ...]:
        """The sums that belong to the loss, and those that the model asks for."""
        stats, h = self.proto.performance_stats, self.hyperparams
        entropy = self.loss_function == CROSS_ENTROPY
        wanted = {
            "error": not entropy or stats.compute_error or h.select_model_using_error,
            "cross_entropy": entropy or stats.compute_cross_entropy,
            "correct_preds": entropy or stats.compute_correct_preds or h.select_model_using_acc,
            "sparsity": stats.compute_sparsity,
        }
        return tuple(name for name in wanted if wanted[name])

    @compiled
    def _measure(self, get_deriv: bool, weight: float | None) -> Any:
        self._check_loss()
        figures, error = self._loss(self._get("state"), self._get("data"))
        figures["sparsity"] = ops.divide(total(self._get("state")), self._units)
        reported = {name: figures[name] for name in self._reported() if name in figures}
        if weight is not None:
            self._set("deriv", ops.add(self._get("deriv"), ops.multiply(error, weight)))
        elif get_deriv:
            self._set("deriv", error)
        return Report(self, self.batchsize, reported)

    @compiled
    def _weigh_loss(self, passed_down: bool) -> None:
        deriv = scaled(self._get("deriv"), self.loss_weight)
        self._set("deriv", ops.add(deriv, self._get("passed_down")) if passed_down else deriv)

    @compiled
    def _mean_activity(self, running: bool) -> Any:
        x = self._get("means" if running else "state")
        return Report(self, x.shape[0], {"sparsity": ops.divide(total(x), self._units)})

    @compiled
    def _track_sparsity(self) -> None:
        h = self.hyperparams
        news = ops.multiply(sums(self._get("state"), 0), (1 - h.sparsity_damping) / self.batchsize)
        means = ops.add(ops.multiply(self._get("means"), h.sparsity_damping), news)
        excess = ops.divide(ops.subtract(means, h.sparsity_target), self._sparsity_divisor(means))
        self._set("means", means)
        self._set("sparsity_gradient", ops.multiply(excess, h.sparsity_cost))

    def GetSparsityGradient(self) -> cm.CUDAMatrix:
        """Update the running mean activity, `means`, and return the penalty's derivative."""
        self._track_sparsity()
        return self.sparsity_gradient

    def _refresh_sparsity(self) -> None:
        # The public method lends out a matrix, which would cost two copies at every later step.
        if is_own(self.GetSparsityGradient):
            self._track_sparsity()
        else:
            self.sparsity_gradient = self.GetSparsityGradient()

    @compiled
    def _add_sparsity_gradient(self) -> None:
        self._set("deriv", ops.add(self._get("deriv"), self._get("sparsity_gradient")))

    @compiled
    def _gradient_from_deriv(self) -> None:
        deriv = self._get("deriv")
        if self.replicated_neighbour:
            deriv = ops.multiply(deriv, self.replicated_neighbour._get("NN"))
        self._give_gradient(ops.multiply(sums(deriv, 0), 1 / self.batchsize))

    @property
    def _is_sparse(self) -> bool:
        return self.hyperparams.sparsity

    def _statistic(self, neg: bool) -> Node:
        """The state as it enters a Boltzmann machine's statistics."""
        if self._is_sparse and not neg:
            return ops.subtract(self._get("state"), self._get("sparsity_gradient"))
        return self._get("state")

    def CollectSufficientStatistics(self, neg: bool = False) -> float | None:
        """Sum `state` over the batch, or with `neg`, subtract that from the last sum.

        For the first, a sparse layer returns its running mean activity.
        """
        tracked = self._is_sparse and not neg
        if tracked:
            self._refresh_sparsity()
        self._collect(neg)
        return self._mean_activity(True).sparsity if tracked and not is_tracing() else None

    @compiled
    def _collect(self, neg: bool) -> None:
        found = sums(self._statistic(neg), 0)
        self._set("suff_stats", ops.subtract(self._get("suff_stats"), found) if neg else found)
