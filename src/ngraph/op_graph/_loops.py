"""Recurrences, which compile to one loop however long the sequence is."""

from collections.abc import Callable, Sequence
from typing import Any

from ngraph.op_graph._base import Op, TensorOp, run_order
from ngraph.op_graph._deriv import DerivOp
from ngraph.op_graph._elementwise import RngOp
from ngraph.op_graph._state import as_ops
from ngraph.op_graph._views import broadcast, slice_along_axis, stack
from ngraph.op_graph.axes import Axes, Axis

Step = Callable[[list[Any], list[Any]], Sequence[Any]]


class ResultOp(TensorOp):
    """One result of an op that has several."""

    def __init__(self, op: Op, index: int, axes: Axes, dtype: Any = None) -> None:
        self.index = index
        super().__init__(dtype, axes, args=(op,))


class StepInputOp(TensorOp):
    """Inside a loop, a state or one step of a sequence."""


class ScanOp(Op):
    """Its operands are the sequences, the first states, and what `body` takes from outside.

    Its results are the last states, and then each state at all steps.
    """

    def __init__(
        self,
        sequences: Sequence[Any],
        initial: Sequence[Any],
        inputs: Sequence[StepInputOp],
        results: Sequence[Any],
        axis: Axis,
        backward: bool,
    ) -> None:
        self.inputs, self.results, self.axis, self.backward = inputs, results, axis, backward
        inside: dict[Op, None] = dict.fromkeys(inputs)
        for op in sorted(_made_since(inputs[0], results), key=lambda op: op.serial):
            if any(x in inside for x in op.all_deps):
                inside[op] = None
        self.body = list(inside)[len(inputs) :]
        used = [*(x for op in self.body for x in op.all_deps), *results]
        outer = dict.fromkeys(x for x in used if x not in inside)
        super().__init__(args=(*sequences, *initial, *outer))


class _Older(set[Op]):
    """A set that also holds every op made before a given one."""

    serial: int

    def __contains__(self, op: Any) -> bool:
        return op.serial < self.serial or super().__contains__(op)


def _made_since(first: Op, results: Sequence[Op]) -> list[Op]:
    older = _Older()
    older.serial = first.serial
    return list(run_order(results, older))


def unrolled(
    step: Step,
    sequences: Sequence[Any],
    initial: Sequence[Any],
    axis: Axis,
    backward: bool,
    pos: int,
) -> tuple[list[Any], list[Any]]:
    """What `recur` gives, with `step` called for each position."""
    order = slice(None, None, -1 if backward else 1)
    history = [list(initial)]
    for index in range(axis.length)[order]:
        history.append(
            list(step([slice_along_axis(x, axis, index) for x in sequences], history[-1]))
        )
    return history[-1], [stack(states, axis, pos) for states in zip(*history[1:][order])]


def recur(
    step: Step,
    sequences: Sequence[Any],
    initial: Sequence[Any],
    axis: Axis,
    backward: bool,
    pos: int,
) -> tuple[list[Any], list[Any]]:
    """Apply `step(slices, states) -> states` along an axis of the sequences.

    Returns the last states, and each state at all steps, with the axis at position `pos`.
    """
    sequences, initial = as_ops(sequences), as_ops(initial)
    slices = [StepInputOp(x.dtype, x.axes - axis) for x in sequences]
    states = [StepInputOp(x.dtype, x.axes) for x in initial]
    results = as_ops(step(list(slices), list(states)))
    # A step that draws numbers, assigns or prints must do so each time, and one that changes the
    # axes of its state is not the same step each time.
    if any(
        op.has_side_effects or isinstance(op, RngOp | DerivOp)
        for op in _made_since(slices[0], results)
    ) or any(set(new.axes) != set(old.axes) for new, old in zip(results, states)):
        return unrolled(step, sequences, initial, axis, backward, pos)
    ordered = [broadcast(new, old.axes) for new, old in zip(results, states)]
    loop = ScanOp(sequences, initial, slices + states, ordered, axis, backward)
    last = [ResultOp(loop, i, x.axes, x.dtype) for i, x in enumerate(ordered)]
    every = [ResultOp(loop, len(last) + i, axis + x.axes, x.dtype) for i, x in enumerate(ordered)]
    return (
        [broadcast(x, new.axes) for x, new in zip(last, results)],
        [broadcast(x, new.axes[:pos] + axis + new.axes[pos:]) for x, new in zip(every, results)],
    )
