"""Recurrences that a program writes as one step, and `unroll`, which runs them."""

from typing import Any

import ngraph as ng
from ngraph._errors import refuse
from ngraph.frontends.neon._basic import Affine, Layer, Linear
from ngraph.frontends.neon._steps import get_steps, remembering, time_axis_of, zero_state
from ngraph.frontends.neon.activation import Identity
from ngraph.frontends.neon.graph import SubGraph
from ngraph.op_graph._loops import recur


class BaseRNNCell(Layer):
    """One step of a recurrence: `cell(inputs, states)` gives `(output, states)`.

    A subclass defines that call, `feature_axes`, and `state_info`: a dict with a "state_name" for
    each state.
    """

    def __init__(self, cell_type: Any = None, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.cell_type = cell_type

    def __call__(self, inputs: Any, states: Any, *args: Any, **kwargs: Any) -> Any:  # type: ignore[override]
        raise NotImplementedError(f"{type(self).__name__} must define __call__(inputs, states).")

    @property
    def state_info(self) -> list[dict[str, Any]]:
        raise NotImplementedError(f"{type(self).__name__} must define state_info.")

    @property
    def feature_axes(self) -> ng.Axes:
        raise NotImplementedError(f"{type(self).__name__} must define feature_axes.")

    @SubGraph.scope_op_creation
    def initialize_states(self, batch_axis: Any, reset_cells: bool = True) -> dict[str, Any]:
        """Zeros for each state: constants, or without `reset_cells` variables."""
        names = (info["state_name"] for info in self.state_info)
        return {k: zero_state(k, self.feature_axes + batch_axis, reset_cells) for k in names}


class RNNCell(BaseRNNCell):
    """h = activation(i2h(x) + h2h(h))."""

    def __init__(
        self,
        nout: int,
        init: Any,
        init_h2h: Any = None,
        bias_init: Any = None,
        activation: Any = None,
        batch_norm: Any = False,
        reset_cells: bool = True,
        **kwargs: Any,
    ) -> None:
        super().__init__(**kwargs)
        self.nout, self.init, self.bias_init = nout, init, bias_init
        self.init_h2h = init if init_h2h is None else init_h2h
        self.activation = activation or Identity()
        self.batch_norm, self.reset_cells = batch_norm, reset_cells
        self.h2h = Linear(self.init_h2h, nout)
        self.i2h = Affine(init, bias_init=bias_init, batch_norm=batch_norm, axes=self.h2h.axes)

    @property
    def state_info(self) -> list[dict[str, Any]]:
        return [{"state_name": "h"}]

    @property
    def feature_axes(self) -> ng.Axes:
        return self.h2h.axes

    @SubGraph.scope_op_creation
    def __call__(self, inputs: Any, states: Any, reset_cells: bool = True) -> Any:
        if states is None:
            states = self.initialize_states(
                inputs.axes.batch_axis(), reset_cells and self.reset_cells
            )
        driven = ng.cast_role(self.i2h(inputs), states["h"].axes)
        h = states["h"] = self.activation(driven + self.h2h(states["h"]))
        return h, states

    @SubGraph.scope_op_creation
    def _recur(self, inputs: Any, states: Any, backward: bool) -> Any:
        time = inputs.axes.recurrent_axis()
        if self.h2h.W is None:
            self.i2h(ng.slice_along_axis(inputs, time, 0))
            self.h2h(states["h"])
        operands = self.i2h.linear(inputs), self.h2h.W, self.i2h.bias.W, [states["h"]]
        return recur(lambda total, _: [self.activation(total)], *operands, backward)


def unroll(
    cell: Any,
    num_steps: int,
    inputs: Any,
    init_states: dict[str, Any] | None = None,
    reset_cells: bool = True,
    return_sequence: bool = True,
    reverse_mode: bool = False,
) -> Any:
    """Run a cell over the first `num_steps` steps, or with `reverse_mode` back from the last.

    An `RNNCell` without batch norm becomes one loop. Others are called once for each step.
    The state is kept from call to call if `reset_cells` is off here or in an `RNNCell`.
    """
    time, batch = time_axis_of(inputs), inputs.axes.batch_axis()
    if not 0 < num_steps <= time.length:
        raise refuse(f"Cannot take {num_steps} steps.", [inputs], f"Take 1 to {time.length}.")
    reset_cells = reset_cells and (not isinstance(cell, RNNCell) or cell.reset_cells)
    part = slice(-num_steps, None) if reverse_mode else slice(num_steps)
    inputs = inputs[tuple(part if axis == time else slice(None) for axis in inputs.axes)]
    time, pos = inputs.axes.recurrent_axis(), len(cell.feature_axes)
    if init_states is None and not reset_cells:
        init_states = cell.initialize_states(batch, reset_cells=False)
    states = init_states and {
        name: ng.cast_role(x, cell.feature_axes + batch) for name, x in init_states.items()
    }
    if type(cell).__call__ is RNNCell.__call__ and not cell.batch_norm:
        (last,), (every,) = cell._recur(
            inputs, states or cell.initialize_states(batch), reverse_mode
        )
        result, states = every if return_sequence else last, {"h": last}
    else:
        outputs = []
        for index, x in enumerate(get_steps(inputs, time, reverse_mode)):
            with ng.metadata(step=str(index)):
                output, states = cell(x, states)
            outputs.append(output)
        in_order = outputs[::-1] if reverse_mode else outputs
        result = ng.stack(in_order, time, pos) if return_sequence else outputs[-1]
    if reset_cells or not (init_states and states):
        return result
    return remembering(list(init_states.values()), [states[k] for k in init_states], [result])[0]
