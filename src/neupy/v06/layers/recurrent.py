"""Recurrent layers, with a weight for each gate. Joined, those drive the loops of 0.8."""

import math
from typing import Any

from neupy import init, layers, tf
from neupy.core.properties import BaseProperty, FlagProperty, IntProperty, NumberProperty
from neupy.tf.tensor import apply
from neupy.utils import AttributeKeyDict
from neupy.v06.init import Constant, ParameterProperty, XavierUniform
from neupy.v06.layers.base import BaseLayer
from regrad import ops


class _PerGate(BaseProperty):
    """A dict that may leave out entries, or one initializer for all."""

    expected_type = dict

    def __init__(self, default: dict[str, Any]) -> None:
        super().__init__(AttributeKeyDict(default))

    def convert(self, value: Any) -> Any:
        if isinstance(value, init.Initializer):
            value = dict.fromkeys(self.default, value)
        return AttributeKeyDict(self.default | value) if isinstance(value, dict) else value

    def validate(self, value: Any) -> None:
        for name, given in value.items():
            if name not in self.default:
                raise ValueError(f"`{self.name}` has no {name!r}, only {list(self.default)}.")
            if callable(self.default[name]) and not callable(given):
                raise ValueError(f"{name!r} of `{self.name}` must be a function, not {given!r}.")


def _weights(gates: Any, *more: str) -> _PerGate:
    names = [f"weight_{source}_to_{gate}" for gate in gates for source in ("in", "hid")]
    return _PerGate(dict.fromkeys([*names, *more], XavierUniform()))


def _biases(gates: Any) -> _PerGate:
    return _PerGate({f"bias_{gate}": Constant(0) for gate in gates})


class BaseRNNLayer(BaseLayer):
    """`unroll_scan` and `precompute_input` are only hints."""

    size = IntProperty(minval=1)
    only_return_final = FlagProperty(default=True)
    learn_init = FlagProperty(default=False)
    hid_init = ParameterProperty(default=Constant(0))
    backwards = FlagProperty(default=False)
    unroll_scan = FlagProperty(default=False)
    precompute_input = FlagProperty(default=True)
    n_gradient_steps = IntProperty(default=-1)
    gradient_clipping = NumberProperty(default=0, minval=0)
    weights: Any
    biases: Any
    activation_functions: Any
    _gates: tuple[str, ...]

    def __init__(self, size: int, **options: Any) -> None:
        super().__init__(size=size, **options)
        if self.n_gradient_steps != -1:
            raise NotImplementedError(
                "n_gradient_steps is not supported. Leave it out for the whole gradient, and cut "
                "the sequences or set gradient_clipping to limit it."
            )

    def validate(self, input_shape: Any) -> None:
        self._require(len(input_shape) > 1, input_shape, "sequences of shape (time, features)")

    @property
    def output_shape(self) -> Any:
        if self.only_return_final:
            return (self.size,)
        return self.input_shape and (self.input_shape[0], self.size)

    def _parameter(self, given: Any, name: str, *shape: int, stored_as: str = "") -> None:
        value = vars(self).get(name, given[name])  # initializing again keeps what was learned
        setattr(self, name, self.add_parameter(value, stored_as or name, shape))

    def _add_gate(self, gate: str, bias_stored_as: str = "") -> None:
        inputs = math.prod(self.input_shape[1:])
        self._parameter(self.weights, f"weight_in_to_{gate}", inputs, self.size)
        self._parameter(self.weights, f"weight_hid_to_{gate}", self.size, self.size)
        self._parameter(self.biases, f"bias_{gate}", self.size, stored_as=bias_stored_as)

    def _loop(self, kind: type, **options: Any) -> Any:
        def joined(prefix: str) -> tf.Tensor:
            return tf.concat([getattr(self, prefix + gate) for gate in self._gates], -1)

        return kind(
            self.size,
            self.only_return_final,
            joined("weight_in_to_"),
            joined("weight_hid_to_"),
            biases=joined("bias_"),
            hidden_init=self.hid_init,
            backwards=self.backwards,
            gradient_clipping=self.gradient_clipping,
            name=self.name,
            **self.activation_functions,
            **options,
        )


def _flat_steps(sequences: Any) -> tf.Tensor:
    return apply(ops.reshape, sequences, shape=(-1,), keep=2)


class LSTM(BaseRNNLayer):
    _gates = ("ingate", "forgetgate", "cell", "outgate")
    _peepholes = tuple(f"weight_cell_to_{gate}" for gate in _gates if gate != "cell")
    weights = _weights(_gates, *_peepholes)
    biases = _biases(_gates)
    activation_functions = _PerGate(dict.fromkeys(_gates, tf.sigmoid) | {"cell": tf.tanh})
    cell_init = ParameterProperty(default=Constant(0))
    peepholes = FlagProperty(default=False)

    def initialize(self) -> None:
        for gate in self._gates[:-1]:
            self._add_gate(gate)
        for name in self._peepholes if self.peepholes else ():
            self._parameter(self.weights, name, self.size)
        self._add_gate("outgate")
        self._add(self.learn_init, cell_init=(1, self.size), hid_init=(1, self.size))

    def output(self, input_value: Any) -> Any:
        loop = self._loop(layers.LSTM, cell_init=self.cell_init, peepholes=self.peepholes)
        for name in self._peepholes if self.peepholes else ():
            setattr(loop, name, getattr(self, name))
        return loop.output(_flat_steps(input_value))


class GRU(BaseRNNLayer):
    """Stored models depend on two slips of 0.6.5: the weights named after the update gate drive
    the reset gate and the other way round, and `bias_resetgate` is saved as `bias_forgetgate`."""

    _gates = ("updategate", "resetgate", "hidden_update")
    weights = _weights(_gates)
    biases = _biases(_gates)
    activation_functions = _PerGate(dict.fromkeys(_gates, tf.sigmoid) | {"hidden_update": tf.tanh})

    def initialize(self) -> None:
        for gate in self._gates:
            self._add_gate(gate, "bias_forgetgate" if gate == "resetgate" else "")
        self._add(self.learn_init, hid_init=(1, self.size))

    def output(self, input_value: Any) -> Any:
        return self._loop(layers.GRU).output(_flat_steps(input_value))
