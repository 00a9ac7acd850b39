"""The steps that run in Python, between programs: user functions and `sequence.where`."""

import functools
import inspect
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from cntk._graph.primitive import Primitive
from cntk._lower.context import Context, rule
from cntk._lower.tensor import INDEX, Tensor
from cntk._run.feeds import Minibatch, bind, to_user
from cntk.device import use_default_device
from cntk.variables import Variable
from regrad import ops
from regrad.graph import Type, items
from regrad.ops.callback import Host

Arrays = Sequence[NDArray[Any]]


def where(condition: Minibatch) -> Minibatch:
    """Repeat each step's index until the count has caught up with the sum of the condition."""
    assert condition.lengths is not None
    weights = condition.dense().array
    rows = []
    for row, length in zip(weights.reshape(weights.shape[:2]), condition.lengths):
        counts = np.maximum.accumulate(np.ceil(np.cumsum(np.append(0, row[:length]), dtype=float)))
        rows.append(np.repeat(np.arange(length), np.diff(counts).astype(int)))
    lengths = np.array([len(row) for row in rows], np.int32)
    result = np.zeros((len(rows), max(lengths.max(), 1)))
    result[np.arange(result.shape[1]) < lengths[:, None]] = np.concatenate(rows)
    return Minibatch(result, lengths)


def _call(method: Callable[..., Any], *arguments: Any) -> Any:
    """Pass as many arguments as the method takes, since users leave out the later ones."""
    function = getattr(method, "__func__", method)  # so that the cache keeps no object alive
    count = _positions(function)
    return method(*arguments[: count and count - (function is not method)])


@functools.lru_cache(maxsize=256)
def _positions(function: Callable[..., Any]) -> int | None:
    parameters = inspect.signature(function).parameters.values()
    if any(x.kind is x.VAR_POSITIONAL for x in parameters):
        return None
    return sum(x.kind <= x.POSITIONAL_OR_KEYWORD for x in parameters)


def _bind_result(
    p: Primitive, variable: Variable, data: Any, like: Sequence[Minibatch]
) -> Minibatch:
    try:
        result = bind(variable, data)
    except (TypeError, ValueError) as error:
        problem = f"{type(p.function).__name__} returned unusable data. {error}"
        raise p.error(ValueError, problem) from None
    for source, given in zip(p.inputs, like):
        # An array that is as long as the padded input holds the input's sequences.
        same = source.dynamic_axes == variable.dynamic_axes and result.lengths is not None
        if same and result.array.shape[:2] == given.array.shape[:2]:
            return result._replace(lengths=given.lengths, starts=given.starts)
    return result


def forward(p: Primitive, inputs: Sequence[Minibatch], retain: bool) -> tuple[Any, list[Minibatch]]:
    """Call a user function. Returns its state and its outputs."""
    function: Any = p.function
    values = tuple(to_user(x, data, function.as_numpy) for x, data in zip(p.inputs, inputs))
    arguments = values[0] if len(values) == 1 else values
    rest = use_default_device(), set(p.outputs) if retain else set()
    outputs: dict[Variable, Any] = dict.fromkeys(p.outputs)
    if len(p.outputs) > 1:
        state = _call(function.forward, arguments, outputs, *rest)
    else:
        returned = _call(function.forward, arguments, *rest)
        if not isinstance(returned, tuple | list) or len(returned) != 2:
            raise p.error(
                TypeError, f"{type(function).__name__}.forward must return (state, result)."
            )
        state, outputs[p.outputs[0]] = returned
    if any(value is None for value in outputs.values()):
        fix = "With several outputs, forward(arguments, outputs) fills in that dictionary."
        raise p.error(RuntimeError, f"{type(function).__name__}.forward left out an output.", fix)
    return state, [_bind_result(p, x, outputs[x], inputs) for x in p.outputs]


def backward(
    p: Primitive, state: Any, inputs: Sequence[Minibatch], seeds: Sequence[Minibatch]
) -> Mapping[int, Minibatch]:
    """A user function's gradients, by the position of the input."""
    function: Any = p.function
    given = {x: to_user(x, seed, function.as_numpy) for x, seed in zip(p.outputs, seeds)}
    found: dict[Variable, Any] = {x: None for x in p.inputs if x.needs_gradient}
    root = given if len(given) > 1 else given[p.outputs[0]]
    returned = _call(function.backward, state, root, found)
    if len(found) == 1 and returned is not None and all(x is None for x in found.values()):
        found = dict.fromkeys(found, returned)
    gradients = {}
    for variable, data in found.items():
        if data is not None:
            place = p.inputs.index(variable)
            gradient = _bind_result(p, variable, _summed_to(variable, data), inputs).dense()
            if gradient.array.shape != inputs[place].dense().array.shape:
                problem = f"The gradient for {variable} has the shape {gradient.array.shape}."
                raise p.error(ValueError, problem, "Return one of the shape of that input's data.")
            gradients[place] = gradient
    return gradients


def _summed_to(variable: Variable, data: Any) -> Any:
    """A value without dynamic axes was used by every sample, and may get one gradient from each."""
    if variable.dynamic_axes or not isinstance(data, np.ndarray | list):
        return data
    array = (
        np.concatenate(data) if isinstance(data, list) and np.ndim(data[0]) else np.asarray(data)
    )
    return array.sum(tuple(range(array.ndim - len(variable.shape))))


class _Stepper(Host):
    """A user function inside a cycle. It sees the live sequences, one step at a time."""

    def __init__(self, p: Primitive, levels: list[int]) -> None:
        super().__init__()
        self._p, self._levels = p, levels
        self._token = -1
        self._steps: dict[int, tuple[Any, list[Minibatch]]] = {}

    def _rows(self, level: int, array: NDArray[Any], live: NDArray[Any]) -> Minibatch:
        if level < 2:
            return Minibatch(array[live] if level else array)
        return Minibatch(array[live][:, None], np.ones(live.sum(), np.int32))

    def _run(self, arrays: Arrays) -> tuple[list[Minibatch], Any, list[Minibatch]]:
        token, step, live, *values = arrays
        inputs = [self._rows(level, x, live) for level, x in zip(self._levels, values)]
        # The backward pass computes steps again, and a function with state must not notice.
        if int(token) != self._token:
            self._token, self._steps = int(token), {}
        if int(step) not in self._steps:
            self._steps[int(step)] = forward(self._p, inputs, True)
        return inputs, *self._steps[int(step)]

    @staticmethod
    def _scattered(data: Minibatch, level: int, live: NDArray[Any]) -> NDArray[Any]:
        if not level:
            return data.array
        rows = data.dense().array[:, 0] if level == 2 else data.array
        result = np.zeros((len(live), *rows.shape[1:]), rows.dtype)
        result[live] = rows
        return result

    def forward(self, inputs: Arrays) -> Arrays:
        return [self._scattered(y, 2, inputs[2]) for y in self._run(inputs)[2]]

    def backward(self, inputs: Arrays, cotangents: Arrays) -> Arrays:
        (given, state, _), live = self._run(inputs), inputs[2]
        found = backward(self._p, state, given, [self._rows(2, g, live) for g in cotangents])
        return [
            self._scattered(found[place], level, live) if place in found else np.zeros_like(x)
            for place, (level, x) in enumerate(zip(self._levels, inputs[3:]))
        ]


@rule("User")
def _in_loop(context: Context, p: Primitive, *operands: Tensor) -> list[Tensor]:
    now = context.merge(p, [x.layout for x in operands])
    assert now.step is not None
    if any(min(y.shape, default=0) < 0 for y in p.outputs):
        raise p.error(ValueError, "Inside a cycle, a user function must declare fixed shapes.")
    token = context.extra((), INDEX, lambda this: np.int32(this.token % 2**31))
    live = now.mask or ops.full(shape=now.dims, value=True, dtype=np.dtype(bool))
    types = tuple(Type(now.dims + y.shape, np.dtype(y.dtype)) for y in p.outputs)
    host = _Stepper(p, [x.layout.level for x in operands])
    nodes = (x.node for x in operands)
    results = ops.callback(token, now.step, live, *nodes, host=host, types=types)
    return [Tensor(y, now) for y in items(results)]
