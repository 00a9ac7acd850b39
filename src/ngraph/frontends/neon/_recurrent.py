"""Recurrent layers. The library's own steps compile to one loop."""

from collections.abc import Sequence
from typing import Any, ClassVar

import ngraph as ng
from ngraph._errors import refuse
from ngraph.frontends.neon._basic import BatchNorm, Layer, normalizer, parameter
from ngraph.frontends.neon._steps import get_steps, remembering, time_axis_of, zero_state
from ngraph.frontends.neon.activation import Identity
from ngraph.frontends.neon.axis import shadow_axes_map
from ngraph.frontends.neon.graph import SubGraph
from ngraph.op_graph._loops import recur, unrolled
from ngraph.op_graph.axes import IncompatibleAxesError


class Recurrent(Layer):
    """h = activation(W_input x + W_recur h + b).

    Without `reset_cells`, a call starts from the state that the one before ended with.
    """

    _states: ClassVar[tuple[str, ...]] = ("h_init",)

    def __init__(
        self,
        nout: int,
        init: Any,
        init_inner: Any = None,
        activation: Any = None,
        batch_norm: Any = False,
        reset_cells: bool = True,
        return_sequence: bool = True,
        backward: bool = False,
        **kwargs: Any,
    ) -> None:
        super().__init__(**kwargs)
        self.nout, self.init, self.activation = nout, init, activation or Identity()
        self.init_inner = init if init_inner is None else init_inner
        self.reset_cells, self.return_sequence = reset_cells, return_sequence
        self.backward = backward
        self.batch_norm: Any = normalizer(batch_norm)
        self.w_in_axes: Any = None
        self.W_input: Any = None
        self.h_init: Any = None

    def interpret_axes(self, in_obj: Any, init_state: Any) -> None:
        """Choose the axes of the state and the weights, on the first call."""
        if self.w_in_axes is not None:
            return
        self.in_axes, self.in_feature_axes = in_obj.axes, in_obj.axes.feature_axes()
        if init_state is None:
            # The state takes the name of the input's features, if there is just one.
            name = self.in_feature_axes[0].name if len(self.in_feature_axes) == 1 else None
            self.out_feature_axes = ng.make_axes(ng.make_axis(self.nout, name))
        else:
            self.out_feature_axes = init_state.axes.feature_axes()
        if self.out_feature_axes.size != self.nout:
            fix = f"Give it {self.nout} features, as nout says."
            raise refuse("The first state does not fit the layer.", [init_state], fix)
        self.out_axes = self.out_feature_axes + in_obj.axes.batch_axis()
        self.recurrent_axis_idx = len(self.out_feature_axes)
        self._shadows = shadow_axes_map(self.out_feature_axes)
        self.w_in_axes = ng.make_axes(list(self._shadows)) + self.in_feature_axes
        self.w_re_axes = ng.make_axes(list(self._shadows)) + self.out_feature_axes

    def _start(self, in_obj: Any, given: Sequence[Any] | None) -> list[Any]:
        """The first states: those given, else those of the call before, else zeros."""
        self.recurrent_axis = time_axis_of(in_obj)
        self.interpret_axes(in_obj, given[0] if given else None)
        self.out_axes = self.out_feature_axes + in_obj.axes.batch_axis()
        if not given and (
            self.h_init is None
            or (self.h_init.is_constant and self.h_init.is_scalar and not self.h_init.const)
        ):
            given = [zero_state(name, self.out_axes, self.reset_cells) for name in self._states]
        for name, state in zip(self._states, given or ()):
            setattr(self, name, state)
        return [getattr(self, name) for name in self._states]

    def _finish(
        self, driven: Any, weights: Any, bias: Any, initial: list[Any], order: Sequence[Any] = ()
    ) -> list[Any]:
        states, time = [self._as_state(x) for x in initial], self.recurrent_axis
        if type(self)._step in (Recurrent._step, LSTM._step):
            last, every = recur(
                self._cell, self._renamed(driven), weights, bias, states, self.backward, order
            )
        else:
            # A subclass's own step may keep Python state, so it is called for each position.
            def step(x: Any, old: list[Any]) -> Any:
                return self._step(x, old) if len(old) > 1 else [self._step(x, old[0])]

            last, every = unrolled(step, get_steps(driven, time), states, time, self.backward)
        results = every if self.return_sequence else last
        if self.backward and self.return_sequence and not self.reset_cells:
            # The original keeps the state at the latest time, which is the first one it computed.
            last = [ng.slice_along_axis(x, time, -1) for x in every]
        return results if self.reset_cells else remembering(initial, last, results)

    def _as_state(self, x: Any) -> Any:
        if x.axes.is_sub_set(self.out_axes):
            return ng.broadcast(x, self.out_axes)
        fix = f"Give it the axes ({self.out_axes}), with ng.cast_axes."
        raise refuse("The first state does not fit the layer.", [x], fix, IncompatibleAxesError)

    def _renamed(self, x: Any) -> Any:
        return ng.map_roles(x, self._shadows)

    def _cell(self, total: Any, states: list[Any]) -> list[Any]:
        return [self.activation(total)]

    def _step(self, h_ff: Any, states: Any) -> Any:
        return self.activation(self._renamed(ng.dot(self.W_recur, states) + h_ff) + self.b)

    @SubGraph.scope_op_creation
    def __call__(self, in_obj: Any, init_state: Any = None) -> Any:
        initial = self._start(in_obj, None if init_state is None else [init_state.named("h_init")])
        if self.W_input is None:
            self.W_input = parameter("W_in", self.w_in_axes, self.init)
            self.W_recur = parameter("W_re", self.w_re_axes, self.init_inner)
            self.b = parameter("bias", self.out_feature_axes, 0, "bias")
        driven = ng.dot(self.W_input, in_obj)
        driven = self.batch_norm(driven) if self.batch_norm else driven
        return self._finish(driven, self.W_recur, self.b, initial)[0]


class LSTM(Recurrent):
    """Long short-term memory. `W_input`, `W_recur` and `b` are dicts by gate."""

    metadata: ClassVar[dict[str, Any]] = {"gates": ["i", "f", "o", "g"]}
    _states = ("h_init", "c_init")

    def __init__(
        self,
        nout: int,
        init: Any,
        init_inner: Any = None,
        activation: Any = None,
        gate_activation: Any = None,
        batch_norm: Any = False,
        reset_cells: bool = True,
        return_sequence: bool = True,
        backward: bool = False,
        **kwargs: Any,
    ) -> None:
        options = reset_cells, return_sequence, backward
        super().__init__(nout, init, init_inner, activation, False, *options, **kwargs)
        settings: tuple[Any, ...] = ()
        if isinstance(like := batch_norm, BatchNorm):
            settings = like.init_rho, like.eps, like.init_gamma, like.init_beta
        self.batch_norm = {gate: BatchNorm(*settings) for gate in "ifog"} if batch_norm else None
        self.gate_activation = gate_activation or self.activation

    def _joined(self, parts: dict[str, Any]) -> Any:
        """All gates end to end along the first axis, so that one product serves them."""
        return ng.concat_along_axis(list(parts.values()), parts["i"].axes[0])

    def _step(self, h_ff: Any, states: Any) -> Any:
        total = ng.dot(self._joined(self.W_recur), states[0]) + self._joined(h_ff)
        return self._cell(self._renamed(total) + self._joined(self.b), states)

    def _cell(self, total: Any, states: list[Any]) -> list[Any]:
        size = self.out_axes[0].length
        i, f, o, g = (total[start : start + size] for start in range(0, 4 * size, size))
        cell = self.gate_activation(f) * states[1] + self.gate_activation(i) * self.activation(g)
        return [self.gate_activation(o) * self.activation(cell), cell]

    @SubGraph.scope_op_creation
    def __call__(self, in_obj: Any, init_state: Any = None, return_cell_state: bool = False) -> Any:
        if init_state is not None and not (
            isinstance(init_state, Sequence) and len(init_state) == 2
        ):
            raise refuse("An LSTM starts from two states.", fix="Pass init_state=(h, c).")
        initial = self._start(in_obj, init_state)
        if self.W_input is None:
            self.W_input, self.W_recur, self.b = (
                {gate: parameter(f"{name}_{gate}", *settings) for gate in "ifog"}
                for name, *settings in (
                    ("W_in", self.w_in_axes, self.init),
                    ("W_re", self.w_re_axes, self.init_inner),
                    ("bias", self.out_feature_axes, 0, "bias"),
                )
            )
        if self.batch_norm or type(self)._step is not LSTM._step:
            driven: Any = {gate: ng.dot(w, in_obj) for gate, w in self.W_input.items()}
            driven = {k: self.batch_norm[k](x) if self.batch_norm else x for k, x in driven.items()}
            driven = self._joined(driven) if type(self)._step is LSTM._step else driven
        else:
            driven = ng.dot(self._joined(self.W_input), in_obj)
        order = [x for gate in "ofi" for x in (self.W_recur[gate], self.b[gate])]
        order += [self.W_recur["g"], *map(self.W_input.get, "ofig"), in_obj, *initial, self.b["g"]]
        operands = driven, self._joined(self.W_recur), self._joined(self.b), initial
        results = self._finish(*operands, () if self.batch_norm else order)
        return tuple(results) if return_cell_state else results[0]


def _for_each_direction(what: str, given: Any) -> Sequence[Any]:
    if not isinstance(given, Sequence):
        return given, given
    if len(given) != 2 or given[0].axes != given[1].axes:
        fix = "Give one op, or one for each direction with the same axes."
        raise refuse(f"A BiRNN cannot take this {what}.", given, fix)
    return given


class BiRNN(Layer):
    """A `Recurrent` layer in each direction. It returns both results, their sum, or them joined."""

    def __init__(
        self,
        nout: int,
        init: Any,
        init_inner: Any = None,
        activation: Any = None,
        batch_norm: bool = False,
        reset_cells: bool = False,
        return_sequence: bool = True,
        sum_out: bool = False,
        concat_out: bool = False,
        **kwargs: Any,
    ) -> None:
        if sum_out and concat_out:
            raise refuse("A BiRNN got both sum_out and concat_out.", fix="Choose one of them.")
        super().__init__(**kwargs)
        self.nout, self.sum_out, self.concat_out = nout, sum_out, concat_out
        options = activation, batch_norm, reset_cells, return_sequence
        self.fwd_rnn, self.bwd_rnn = (
            Recurrent(nout, init, init_inner, *options, backward) for backward in (False, True)
        )

    @SubGraph.scope_op_creation
    def __call__(self, in_obj: Any, init_state: Any = None) -> Any:
        inputs, states = (
            _for_each_direction("input", in_obj),
            _for_each_direction("state", init_state),
        )
        with ng.metadata(direction="fwd"):
            ahead = self.fwd_rnn(inputs[0], states[0])
        with ng.metadata(direction="bwd"):
            behind = ng.cast_role(self.bwd_rnn(inputs[1], states[1]), ahead.axes)
        if not self.concat_out:
            return ahead + behind if self.sum_out else (ahead, behind)
        if len(features := ahead.axes.feature_axes()) != 1:
            fix = "Leave out concat_out, and join the two with ng.concat_along_axis."
            raise refuse("There is no single feature axis to join along.", [ahead], fix)
        return ng.concat_along_axis([ahead, behind], features[0])
