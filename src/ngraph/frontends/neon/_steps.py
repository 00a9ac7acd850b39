"""The time steps and kept states that recurrent layers and cells share."""

from collections.abc import Sequence
from typing import Any

import ngraph as ng
from ngraph._errors import refuse
from ngraph.op_graph.axes import IncompatibleAxesError


def get_steps(x: Any, time_axis: Any, backward: bool = False) -> list[Any]:
    """The slices of an op along time, or those of a dict of ops as dicts."""
    if isinstance(x, dict):
        columns = (get_steps(op, time_axis, backward) for op in x.values())
        return [dict(zip(x, row)) for row in zip(*columns)]
    steps = [ng.slice_along_axis(x, time_axis, index) for index in range(time_axis.length)]
    return steps[::-1] if backward else steps


def time_axis_of(x: Any) -> Any:
    if x.axes.recurrent_axis() is None:
        fix = 'Name its time axis "REC".'
        raise refuse("A recurrence needs a sequence.", [x], fix, IncompatibleAxesError)
    return x.axes.recurrent_axis()


def zero_state(name: str, axes: ng.Axes, reset: bool) -> Any:
    return (ng.constant(0, axes) if reset else ng.variable(axes, initial_value=0)).named(name)


def remembering(initial: Sequence[Any], last: Sequence[Any], results: list[Any]) -> list[Any]:
    """Results that also store the last states, where the first ones are stored tensors."""
    pairs = [(old, new) for old, new in zip(initial, last) if old.tensor.is_input]
    store = ng.doall([*last, *(ng.assign(old, ng.cast_role(new, old.axes)) for old, new in pairs)])
    return [ng.sequential([store, x]) for x in results]
