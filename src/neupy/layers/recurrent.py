"""Recurrent layers over sequences (batch, time, features)."""

from typing import Any

from neupy import init, tf
from neupy.core.properties import (
    FlagProperty,
    IntProperty,
    NumberProperty,
    ParameterProperty,
    Property,
)
from neupy.layers.base import BaseLayer, require_features, require_rank
from neupy.tf.control import final_and_all
from neupy.tf.tensor import apply
from regrad import ops


def clip_gradient(value: Any, clip_value: float) -> Any:
    """The value itself, with its gradient limited to `clip_value` on the way back."""
    return apply(lambda x: ops.clip_gradient(x, limit=clip_value), value)


class BaseRNNLayer(BaseLayer):
    n_units = IntProperty(minval=1)
    only_return_final = FlagProperty()

    def __init__(
        self, n_units: int, only_return_final: bool = True, name: str | None = None
    ) -> None:
        super().__init__(name)
        self.n_units, self.only_return_final = n_units, only_return_final

    def fail_if_shape_invalid(self, input_shape: Any) -> None:
        problem = "A recurrent layer takes (batch, time, features), not {shape}."
        require_rank(self, input_shape, 3, problem)

    def get_output_shape(self, input_shape: Any) -> tf.TensorShape:
        self.fail_if_shape_invalid(input_shape)
        batch, time, _ = tf.TensorShape(input_shape).with_rank(3)
        return tf.TensorShape([batch, *([] if self.only_return_final else [time]), self.n_units])


class _Gated(BaseRNNLayer):
    """The weights hold a block of `n_units` columns for each gate. `unroll_scan` is only a hint."""

    input_weights = ParameterProperty()
    hidden_weights = ParameterProperty()
    biases = ParameterProperty()
    hidden_init = ParameterProperty()
    learn_init = FlagProperty()
    unroll_scan = FlagProperty()
    backwards = FlagProperty()
    gradient_clipping = NumberProperty(minval=0)

    def _create_blocks(self, input_shape: Any, count: int) -> None:
        inputs, width = require_features(self, input_shape), count * self.n_units
        self._create(input_weights=(inputs, width), hidden_weights=(self.n_units, width))
        self._create(biases=(width,))

    def _clipped(self, x: Any) -> Any:
        return clip_gradient(x, self.gradient_clipping) if self.gradient_clipping else x

    def _run(self, step: Any, input: Any, starts: list[Any]) -> Any:
        """Loop over time. The hidden state comes last among the states."""
        x = tf.transpose(tf.convert_to_tensor(input, self.input_weights.dtype), (1, 0, 2))
        projected = tf.tensordot(x, self.input_weights, 1) + self.biases
        starts = [tf.broadcast_to(start, [tf.shape(x)[1], self.n_units]) for start in starts]
        last, every = final_and_all(step, projected, starts, self.backwards)
        return last[-1] if self.only_return_final else tf.transpose(every[-1], (1, 0, 2))


class LSTM(_Gated):
    """The blocks are the input gate, the forget gate, the cell and the output gate."""

    cell_weights = ParameterProperty()
    ingate = Property()
    forgetgate = Property()
    outgate = Property()
    cell = Property()
    cell_init = ParameterProperty()
    peepholes = FlagProperty()
    weight_cell_to_ingate: Any
    weight_cell_to_forgetgate: Any
    weight_cell_to_outgate: Any

    def __init__(
        self,
        n_units: int,
        only_return_final: bool = True,
        input_weights: Any = init.HeNormal(),
        hidden_weights: Any = init.HeNormal(),
        cell_weights: Any = init.HeNormal(),
        biases: Any = 0,
        ingate: Any = tf.sigmoid,
        forgetgate: Any = tf.sigmoid,
        outgate: Any = tf.sigmoid,
        cell: Any = tf.tanh,
        cell_init: Any = 0,
        hidden_init: Any = 0,
        learn_init: bool = False,
        unroll_scan: bool = False,
        backwards: bool = False,
        peepholes: bool = False,
        gradient_clipping: float = 0,
        name: str | None = None,
    ) -> None:
        super().__init__(n_units, only_return_final, name)
        self.input_weights, self.hidden_weights = input_weights, hidden_weights
        self.cell_weights, self.biases, self.peepholes = cell_weights, biases, peepholes
        self.ingate, self.forgetgate, self.outgate, self.cell = ingate, forgetgate, outgate, cell
        self.cell_init, self.hidden_init, self.learn_init = cell_init, hidden_init, learn_init
        self.unroll_scan, self.backwards = unroll_scan, backwards
        self.gradient_clipping = gradient_clipping

    def create_variables(self, input_shape: Any) -> None:
        self._create_blocks(input_shape, 4)
        self._create(self.learn_init, cell_init=(1, self.n_units), hidden_init=(1, self.n_units))
        for gate in ("ingate", "forgetgate", "outgate") if self.peepholes else ():
            name = f"weight_cell_to_{gate}"
            setattr(self, name, self.variable(self.cell_weights, name, (self.n_units,)))

    def output(self, input: Any, **kwargs: Any) -> Any:
        def step(state: list[Any], projected: Any) -> list[Any]:
            cell, hidden = state
            gates = self._clipped(projected + tf.matmul(hidden, self.hidden_weights))
            admit, keep, candidate, emit = tf.split(gates, 4, axis=1)
            if self.peepholes:
                admit += cell * self.weight_cell_to_ingate
                keep += cell * self.weight_cell_to_forgetgate
            cell = self.forgetgate(keep) * cell + self.ingate(admit) * self.cell(candidate)
            if self.peepholes:
                emit += cell * self.weight_cell_to_outgate
            return [cell, self.outgate(emit) * tf.tanh(cell)]

        return self._run(step, input, [self.cell_init, self.hidden_init])


class GRU(_Gated):
    """The blocks are the reset gate, the update gate and the candidate."""

    resetgate = Property()
    updategate = Property()
    hidden_update = Property()

    def __init__(
        self,
        n_units: int,
        only_return_final: bool = True,
        input_weights: Any = init.HeNormal(),
        hidden_weights: Any = init.HeNormal(),
        biases: Any = 0,
        resetgate: Any = tf.sigmoid,
        updategate: Any = tf.sigmoid,
        hidden_update: Any = tf.tanh,
        hidden_init: Any = 0,
        learn_init: bool = False,
        unroll_scan: bool = False,
        backwards: bool = False,
        gradient_clipping: float = 0,
        name: str | None = None,
    ) -> None:
        super().__init__(n_units, only_return_final, name)
        self.input_weights, self.hidden_weights, self.biases = input_weights, hidden_weights, biases
        self.resetgate, self.updategate, self.hidden_update = resetgate, updategate, hidden_update
        self.hidden_init, self.learn_init, self.unroll_scan = hidden_init, learn_init, unroll_scan
        self.backwards, self.gradient_clipping = backwards, gradient_clipping

    def create_variables(self, input_shape: Any) -> None:
        self._create_blocks(input_shape, 3)
        self._create(self.learn_init, hidden_init=(1, self.n_units))

    def output(self, input: Any, **kwargs: Any) -> Any:
        def step(state: list[Any], projected: Any) -> list[Any]:
            (hidden,) = state
            new = tf.split(self._clipped(projected), 3, axis=1)
            old = tf.split(self._clipped(tf.matmul(hidden, self.hidden_weights)), 3, axis=1)
            reset, update = self.resetgate(new[0] + old[0]), self.updategate(new[1] + old[1])
            candidate = self.hidden_update(self._clipped(new[2] + reset * old[2]))
            return [hidden + update * (candidate - hidden)]

        return self._run(step, input, [self.hidden_init])
