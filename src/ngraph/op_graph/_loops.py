"""Recurrences, which compile to one loop however long the sequence is."""

from collections.abc import Callable, Sequence
from typing import Any

from ngraph.op_graph._base import Op, TensorOp, run_order
from ngraph.op_graph._deriv import DerivOp
from ngraph.op_graph._elementwise import RngOp, StreamOp
from ngraph.op_graph._reduce import dot
from ngraph.op_graph._state import as_ops
from ngraph.op_graph._views import broadcast, cast_role, slice_along_axis, stack
from ngraph.op_graph.axes import Axes, Axis

Transition = Callable[[Any, list[Any]], Sequence[Any]]
Results = tuple[list[Any], list[Any]]


class ResultOp(TensorOp):
    """One result of an op that has several."""

    def __init__(self, op: Op, index: int, axes: Axes, dtype: Any = None) -> None:
        self.index = index
        super().__init__(dtype, axes, args=(op,))


class StepInputOp(TensorOp):
    """Inside a loop, a state or the sum that drives the step."""


class _Older(set[Op]):
    """A set that also holds every op made before a given one."""

    def __init__(self, op: Op) -> None:
        self.serial = op.serial

    def __contains__(self, op: Any) -> bool:
        return op.serial < self.serial or super().__contains__(op)


class RecurrenceOp(Op):
    """Its operands are the weights, the first states, the sequence, the bias, and then whatever
    `body` takes from outside. Its results are the last states, and then each state at all steps.
    """

    def __init__(
        self, operands: Sequence[Any], inputs: Sequence[Op], results: Sequence[Any], backward: bool
    ) -> None:
        self.inputs, self.results, self.backward = inputs, results, backward
        inside: dict[Op, None] = dict.fromkeys(inputs)
        for op in run_order(results, _Older(inputs[0])):
            if any(x in inside for x in op.all_deps):
                inside[op] = None
        self.body = list(inside)[len(inputs) :]
        used = [*(x for op in self.body for x in op.all_deps), *results]
        self.outer = tuple(dict.fromkeys(x for x in used if x not in inside))
        super().__init__(args=(*operands, *self.outer))
        weights, *initial, sequence, bias = self.args[: len(operands)]
        self.reading_order = (weights, *initial, bias, sequence, *self.outer)


def unrolled(
    step: Transition, slices: Sequence[Any], initial: Sequence[Any], axis: Axis, backward: bool
) -> Results:
    """Apply `step(slice, states) -> states` for each position along `axis`.

    Returns the last states, and each state at all steps, with the axis before the batch axis.
    """
    order = slice(None, None, -1 if backward else 1)
    history = [list(initial)]
    for x in slices[order]:
        history.append(list(step(x, history[-1])))
    every = zip(*history[1:][order])
    return history[-1], [stack(xs, axis, len(xs[0].axes.sample_axes())) for xs in every]


def recur(
    cell: Transition,
    driven: Any,
    weights: Any,
    bias: Any,
    initial: Sequence[Any],
    backward: bool,
    reading_order: Sequence[Any] = (),
) -> Results:
    """Like `unrolled`, for `states = cell(driven + dot(weights, states[0]) + bias, states)`.

    The states have the axes (features, batch), and `driven` has those of the bias, time and batch.
    """
    time, batch = driven.axes.recurrent_axis(), driven.axes.batch_axis()
    axes = bias.axes + batch
    if batch and len(bias.axes) == 1:
        inputs = [StepInputOp(axes=each) for each in (axes, *(x.axes for x in initial))]
        results = as_ops(cell(inputs[0], inputs[1:]))
        # A cell that draws numbers, assigns or prints must do so anew in each step.
        made = run_order(results, _Older(inputs[0]))
        if not any(
            op.has_side_effects or isinstance(op, RngOp | StreamOp | DerivOp) for op in made
        ):
            results = tuple(broadcast(new, old.axes) for new, old in zip(results, initial))
            sequence = broadcast(driven, bias.axes + time + batch)
            loop = RecurrenceOp([weights, *initial, sequence, bias], inputs, results, backward)
            if reading_order:
                loop.reading_order = (*reading_order, *loop.outer)
            shapes = [x.axes for x in initial] + [x.axes[0] + time + batch for x in initial]
            found = [ResultOp(loop, index, each) for index, each in enumerate(shapes)]
            return found[: len(initial)], found[len(initial) :]

    def step(x: Any, states: list[Any]) -> Sequence[Any]:
        return cell(cast_role(dot(weights, states[0]), axes) + x + bias, states)

    slices = [slice_along_axis(driven, time, index) for index in range(time.length)]
    return unrolled(step, slices, initial, time, backward)
