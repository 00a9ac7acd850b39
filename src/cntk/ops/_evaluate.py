"""The work behind `Function.eval`, `forward`, `backward` and `grad`."""

from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np

from cntk._base import sparse
from cntk._run.feeds import Minibatch, bind, refuse_nan, to_user
from cntk._run.job import Job, Rows
from cntk._run.plan import Executor, Gradient, Tape, dense_gradient
from cntk.core import NDArrayView, Value
from cntk.variables import Variable


def keyed(items: Any) -> dict[Any, Variable]:
    """The variables that the caller means, each under the key by which it was asked for."""
    single = isinstance(items, Variable) or hasattr(items, "outputs")
    result: dict[Any, Variable] = {}
    for item in [items] if single else items:
        if isinstance(item, Variable):
            result[item] = item
        elif not hasattr(item, "outputs"):
            raise TypeError(f"Expected a variable or a function, not {item!r}.")
        elif len(item.outputs) == 1:
            result[item] = item.output
        else:
            result.update(zip(item.outputs, item.outputs))
    return result


def unwrapped(results: dict[Any, Any]) -> Any:
    return next(iter(results.values())) if len(results) == 1 else results


def _check(variable: Variable, data: Minibatch) -> None:
    if data.indices is None:
        result = to_user(variable, data)
        refuse_nan(variable, *(result if isinstance(result, list) else [result]))


def evaluate(
    executor: Executor, given: Any, outputs: dict[Any, Variable], as_numpy: bool
) -> dict[Any, Any]:
    wanted = tuple(outputs.values())
    values = executor.evaluate(wanted, given)
    if executor.checked:
        for x in wanted:
            _check(x, values[x])
    return {key: to_user(x, values[x], as_numpy) for key, x in outputs.items()}


def forward(
    executor: Executor,
    given: Any,
    outputs: dict[Any, Variable],
    kept: Iterable[Variable],
    as_numpy: bool,
) -> tuple[Tape, dict[Any, Any]]:
    plan, feeds = executor.prepare(tuple(dict.fromkeys([*outputs.values(), *kept])), given)
    # The tape outlives this call, so it must not share memory with the caller either way.
    copies = {x: data._replace(array=data.array.copy()) for x, data in feeds.items()}
    tape = plan.forward(copies, training=True, retain=True)
    values = {key: tape.value(x) for key, x in outputs.items()}
    return tape, {
        key: to_user(outputs[key], data._replace(array=data.array.copy()), as_numpy)
        for key, data in values.items()
    }


def backward(
    tape: Any, root_gradients: Mapping[Any, Any], wrt: dict[Any, Variable], as_numpy: bool
) -> dict[Any, Any]:
    if not isinstance(tape, Tape):
        raise ValueError("backward() needs the state from forward(..., keep_for_backward=outputs).")
    _check_wrt(wrt.values())
    seeds = {}
    for key, root in keyed(root_gradients).items():
        if tape.plan.graph.resolve(root) not in tape.plan.graph.wanted:
            raise ValueError(f"{root} was not in keep_for_backward when forward() ran.")
        value, seed = tape.value(root).dense(), bind(root, root_gradients[key]).dense()
        if seed.array.shape != value.array.shape:
            shapes = f"{seed.array.shape}, and the value has {value.array.shape}"
            raise ValueError(f"The gradient given for {root} has the shape {shapes}.")
        seeds[root] = value._replace(array=seed.array)
    found = tape.plan.backward(tape, seeds, tuple(wrt.values()))
    return {key: gradient_to_user(x, found[x], as_numpy) for key, x in wrt.items()}


def gradients(
    executor: Executor,
    given: Any,
    root: Variable,
    wrt: dict[Any, Variable],
    outputs: dict[Any, Variable],
    as_numpy: bool,
) -> tuple[dict[Any, Any], dict[Any, Any]]:
    _check_wrt(wrt.values())
    points, shown = tuple(dict.fromkeys(wrt.values())), tuple(outputs.values())
    plan, feeds = executor.prepare((root, *shown, *points), given)
    results = plan.run(Job(shown, True, roots=(root,), wrt=points), feeds)
    return (
        {key: gradient_to_user(x, results.gradients[x], as_numpy) for key, x in wrt.items()},
        {key: to_user(x, results.values[x], as_numpy) for key, x in outputs.items()},
    )


def _check_wrt(variables: Iterable[Variable]) -> None:
    for variable in variables:
        if variable.is_output:
            raise ValueError(
                f"{variable} is computed, and gradients are for inputs and parameters. "
                "Clone the function with an input in its place."
            )
        if not variable.needs_gradient:
            raise ValueError(f"{variable} has no gradient. Declare it with needs_gradient=True.")


def gradient_to_user(variable: Variable, gradient: Gradient, as_numpy: bool) -> Any:
    if as_numpy or not isinstance(gradient, Rows) or not gradient.sparse:
        return to_user(variable, dense_gradient(variable, gradient), as_numpy)
    size, inside = variable.shape[0], gradient.indices < variable.shape[0]
    picks = sparse.csr_matrix(
        (np.ones(inside.sum(), variable.dtype), (gradient.indices[inside], np.flatnonzero(inside))),
        (size, len(inside)),
    )
    matrix = picks @ sparse.csr_matrix(gradient.rows.reshape(len(inside), -1))
    return Value(NDArrayView._of(matrix, matrix.shape).as_shape(variable.shape))
