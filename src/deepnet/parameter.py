"""What layers and edges share: parameters, and the rule that updates them."""

import math
from collections.abc import Hashable
from contextlib import AbstractContextManager
from typing import Any

import numpy as np
from numpy.typing import NDArray

from deepnet import _initial, deepnet_pb2, util
from deepnet._compiled import Part, compiled, traceable
from deepnet._places import handed_over
from deepnet._slots import Matrices, Mirrored, Slot
from deepnet._trace import consume, read, setting, sums, turned, write, zeros
from regrad import ops, optim
from regrad.graph import Layer, Node, blame, items
from regrad.io.text import MOST_BYTES

_FORMER_HOOKS = {"ApplyL2Decay": "Update", "GetSparsityDivisor": "GetSparsityGradient"}
# A checkpoint keeps the statistics of a layer with `normalize` among its parameters.
STATISTICS = ("data_mean", "data_std")


def own_params(proto: Any) -> list[Any]:
    return [param for param in proto.param if param.name not in STATISTICS]


@traceable
class Parameter(Part):
    """The holder of named matrices, `params`. One of them, the bias or the weight, is trained."""

    gradient, gradient_history = Mirrored(), Mirrored()

    name: str
    _trained: str
    _turned: bool

    def __init__(self, proto: Any, tied_to: Any) -> None:
        super().__init__()
        for hook, instead in _FORMER_HOOKS.items():
            if hasattr(self, hook):
                raise ValueError(f"{hook} would never be called. Override {instead} instead.")
        self.proto, self.hyperparams, self.prefix = proto, proto.hyperparams, proto.prefix
        self.tied_to = tied_to
        self.transpose = False
        self.num_grads_received = 0
        self._place = handed_over(proto)
        self._owner: Parameter = tied_to._owner if tied_to else self
        self._sharers: list[Parameter] = []
        self._owner._sharers.append(self)
        self._join(self._owner)
        self._params: dict[str, Slot] = self._owner._params if tied_to else {}
        self._slots: dict[str, Slot] = {}

    @property
    def params(self) -> Matrices:
        return Matrices(self._params, self.transpose)

    @property
    def num_shares(self) -> int:
        return len(self._sharers)

    def _settings(self) -> Hashable:
        return self.hyperparams.SerializeToString(), self._lends_gradient

    def _scope(self) -> AbstractContextManager[None]:
        return blame(None, (Layer(type(self).__name__, self.name),))

    @property
    def _lends_gradient(self) -> bool:
        return "gradient" in self._slots and self._slots["gradient"].mirror is not None

    def _give_gradient(self, value: Node) -> None:
        """Only if a script can add to `gradient` too is it kept as a sum, and cleared after use."""
        slot = self._slot("gradient")
        write(slot, ops.add(read(slot), value) if self._lends_gradient else value)

    def _take_gradient(self) -> Node:
        value = consume(self._slot("gradient"))
        if self._lends_gradient:
            write(self._slot("gradient"), zeros(value.shape))
        return value

    def _shape(self) -> tuple[int, ...]:
        """The shape that the trained parameter has in the engine."""
        raise NotImplementedError

    def _unit_weights(self) -> tuple[tuple[int, ...], int]:
        """A shape for the trained parameter, and the axis that runs along one unit's weights."""
        return self._shape(), int(self._turned)

    def _slot(self, name: str) -> Slot:
        if name not in self._slots:
            value = np.zeros(self._shape(), np.float32)
            self._slots[name] = Slot(f"{self.name}.{name}", value, self._turned)
        return self._slots[name]

    def _param(self, name: str) -> Node:
        value = read(self._params[name])
        return turned(value) if self.transpose else value

    def LoadParams(self, proto: Any) -> None:
        """Take each parameter's saved values, or else initialise it."""
        for param in [] if self.tied_to else own_params(proto):
            place, shape = self._place.named("param", param.name), tuple(param.dimensions)
            place.require(
                4 * math.prod(shape) <= MOST_BYTES,
                f"the shape {shape} takes more than the 2 GB that a checkpoint can hold.",
            )
            if param.mat:
                try:
                    values = util.ParameterAsNumpy(param)
                except ValueError as error:
                    raise place.error(str(error)) from None
            else:
                values = self.InitializeParameter(param)
            values = np.array(values.T if self._turned else values, np.float32, order="C")
            self._params[param.name] = Slot(f"{self.name}.{param.name}", values, self._turned)

    def InitializeParameter(self, param: Any) -> NDArray[Any]:
        if param.initialization == deepnet_pb2.Parameter.PRETRAINED:
            return self.LoadPretrained(param)
        return _initial.drawn(param, self._place.named("param", param.name))

    def LoadPretrained(self, param: Any) -> NDArray[Any]:
        raise NotImplementedError

    def SaveParameters(self) -> None:
        """Store the current values in `proto`."""
        self._save_into(self.proto)

    def _save_into(self, proto: Any) -> None:
        for param in own_params(proto):
            values = self._params[param.name].value
            param.mat = util.NumpyAsParameter(
                values.T if self._turned != self.transpose else values
            )

    def GetGlobalInfo(self, net: Any) -> None:
        """A subclass's chance to look at the finished net."""

    def Show(self) -> None:
        """A subclass's chance to draw something, every `show_after` steps."""

    def GetMomentumAndEpsilon(self, step: int) -> tuple[float, float]:
        """The momentum and the learning rate at a step."""
        h = self.hyperparams
        early = math.exp(-step / h.momentum_change_steps) if h.momentum_change_steps else 0.0
        momentum = h.final_momentum - (h.final_momentum - h.initial_momentum) * early
        rate = h.base_epsilon if step >= h.start_learning_after else 0.0
        if h.epsilon_decay == h.INVERSE_T:
            rate /= 1 + step / h.epsilon_decay_half_life
        elif h.epsilon_decay == h.EXPONENTIAL:
            rate *= 0.5 ** (step / h.epsilon_decay_half_life)
        return momentum, rate

    @compiled
    def _gradient_from_statistics(self, batchsize: int) -> None:
        statistics = consume(self._slot("suff_stats"))
        self._give_gradient(ops.multiply(statistics, -1 / batchsize))

    def _hand_in_gradient(self, step: int, no_reg: bool) -> None:
        """Shared parameters are updated once, when the last of their users has a gradient."""
        owner = self._owner
        owner.num_grads_received += 1
        if owner.num_grads_received == owner.num_shares:
            owner.num_grads_received = 0
            if self._trained in self._params:
                owner.Update(self._trained, step, no_reg=no_reg)

    @compiled
    def Update(self, param_name: str, step: int, no_reg: bool = False) -> None:
        """One step of descent with momentum. `no_reg` leaves out the decays and the norm limit."""
        h, slot = self.hyperparams, self._params[param_name]
        history = self._slot("gradient_history")
        w, g = read(slot), self._take_gradient()
        for sharer in self._sharers[1:]:
            share = sharer._take_gradient()
            g = ops.add(g, turned(share) if sharer.transpose else share)
        if h.apply_l2_decay and not no_reg:
            g = optim.add_decay(g, w, h.l2_decay)
        if h.apply_l1_decay and not no_reg:
            strength = setting(step, lambda t: h.l1_decay * (t > h.apply_l1decay_after))
            g = optim.add_decay(g, ops.sign(w), strength)
        momentum = setting(step, lambda t: self.GetMomentumAndEpsilon(t)[0])
        rate = setting(step, lambda t: self.GetMomentumAndEpsilon(t)[1])
        w, velocity = items(optim.late_rate_momentum(w, g, read(history), rate, momentum, 1.0))
        if h.apply_weight_norm and not no_reg:
            shape, axis = self._unit_weights()
            units = ops.reshape(w, shape=shape)
            lengths = ops.sqrt(sums(ops.multiply(units, units), axis))
            factors = ops.divide(h.weight_norm, ops.maximum(lengths, h.weight_norm))
            w = ops.reshape(ops.multiply(units, factors), shape=w.shape)
        write(slot, w)
        write(history, velocity)
