"""Summing a loss or a metric over a minibatch, and counting its samples."""

from collections.abc import Mapping, Sequence
from typing import Any

from cntk._graph.primitive import postorder
from cntk._lower.flatten import FlatGraph
from cntk._run.feeds import Minibatch
from cntk._run.plan import Plan, sample_count
from cntk.variables import Variable


def counted_variable(graph: FlatGraph, variable: Variable) -> Variable:
    """The variable whose samples count. For a value that is already reduced, it is its operand."""
    start = graph.resolve(variable)

    def operands(x: Variable) -> list[Variable]:
        return graph.operands[x._producer] if x._producer and not x.dynamic_axes else []

    return next((x for x in postorder([start], operands)[0] if x.dynamic_axes), start)


def fed_count(plan: Plan, variable: Variable, feeds: Mapping[Variable, Minibatch]) -> int | None:
    """The number of samples, if the feeds alone tell."""
    axes = variable.dynamic_axes
    if not axes:
        return 1
    if not plan.keeps_batch:
        return None
    counts = {
        sample_count(x, data) if len(axes) == 2 else len(data.array)
        for x, data in feeds.items()
        if (x.dynamic_axes == axes if len(axes) == 2 else x.dynamic_axes)
    }
    return counts.pop() if len(counts) == 1 else None


def as_writers(progress_writers: Any) -> list[Any]:
    if progress_writers is None:
        return []
    return list(progress_writers) if isinstance(progress_writers, Sequence) else [progress_writers]
