"""The engine's Levenberg-Marquardt, for CNTK graphs."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from cntk._graph.primitive import primitives
from cntk._lower.blueprint import Export
from cntk._run.feeds import bind_all
from cntk.ops.functions import Function
from regrad import solvers
from regrad.graph import Cell, Node, argument, constant, rewrite
from regrad.runtime import Program

_FIRST_DECAY = 1e-3


class Fit(NamedTuple):
    """`squares` has the sum of squared residuals at the start and after each step."""

    squares: list[float]
    converged: bool  # it reached the target, or no step helps any more
    decay: float  # the weight decay that `bayesian` arrived at


def _mixes_rows(function: Function) -> bool:
    return any(
        p.op == "CosDistanceWithNegativeSamples"
        or (any(x.dynamic_axes for x in p.inputs) and not all(y.dynamic_axes for y in p.outputs))
        for p in primitives(function._primitive, inside_blocks=True)
    )


def _feeds(function: Function, export: Export, data: Any) -> dict[str, np.ndarray]:
    bound = bind_all(function.arguments, function.arguments, data)
    given = {export.inputs[x]: minibatch.dense() for x, minibatch in bound.items()}
    return {
        port.name: np.asarray(
            given[port.lengths_of].lengths if port.lengths_of else given[port.name].array,
            port.dtype,
        )
        for port in export.blueprint.inputs
    }


def levenberg_marquardt(
    residuals: Function,
    data: Any,
    parameters: Sequence[Any] | None = None,
    *,
    max_iterations: int = 100,
    target: float = 0.0,
    damping: float = 1.0,
    scaled: bool = False,
    bayesian: bool = False,
) -> Fit:
    """Change the parameters so that the squares of `residuals`, such as `model - label`, are least.

    `data` is what `residuals.eval` takes, and holds all the samples. The fit ends when the sum of
    squares is at most `target`. `scaled` suits parameters of very different sizes. `bayesian` adds
    a weight decay that is estimated from the data.
    """
    if not isinstance(residuals, Function) or len(residuals.outputs) != 1:
        raise TypeError("The residuals must be a Function with one output, such as model - label.")
    if max_iterations < 1 or not damping > 0:
        raise ValueError("max_iterations and damping must be positive.")
    export = Export(residuals)
    chosen = list(dict.fromkeys(residuals.parameters if parameters is None else parameters))
    if strangers := [x for x in chosen if x not in residuals.parameters]:
        raise ValueError(f"{strangers[0]} is not a parameter of the residuals.")
    feeds = _feeds(residuals, export, data)
    ports = export.blueprint.inputs
    ragged = any(np.ptp(feeds[port.name]) for port in ports if port.lengths_of)
    if bayesian and ragged and residuals.output.has_sequence_axis():
        raise ValueError("`bayesian` counts the residuals, and needs sequences of equal length.")

    arguments = {name: argument(x.shape, x.dtype, name) for name, x in feeds.items()}
    by_row = [] if _mixes_rows(residuals) else [x.name for x in ports if x.shape[:1] == ("batch",)]
    weights = {x._cell: x._cell.read() for x in chosen}

    def build(row: list[Node]) -> Node:
        outputs = export.blueprint.build(arguments | dict(zip(by_row, row)))
        return rewrite(
            [outputs[export.outputs[residuals.output]]],
            lambda x, inputs: weights.get(x.attributes.get("cell")) or x.with_inputs(inputs),
        )[0]

    problem = solvers.Residuals(build, list(weights.values()), [arguments[x] for x in by_row])
    shape, dtype = problem.vector
    starts = damping, _FIRST_DECAY if bayesian else 0, np.zeros(shape)
    state = [Cell(np.asarray(value, dtype)) for value in starts]
    mu, decay, scales = (cell.read() for cell in state)
    step = solvers.levenberg_marquardt(
        problem, mu, decay, scales, constant(2, dtype), scaled=scaled, bayesian=bayesian
    )
    updates = dict(zip([*weights, *state], [*step.weights, step.damping, step.decay, step.scales]))
    program = Program(list(arguments.values()), [step.before, step.after, step.moved], updates)

    squares: list[float] = []
    for _ in range(max_iterations):
        before, after, moved = program(*feeds.values())
        if not np.isfinite(before):
            raise ValueError("The residuals are not finite. Check the data and the first values.")
        squares = squares or [float(before)]
        squares += [float(after)] if moved else []
        if converged := not moved or after <= target:
            break
    return Fit(squares, bool(converged), float(state[1].value))
