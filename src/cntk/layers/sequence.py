"""Layers that run along sequences."""

import inspect
from collections.abc import Callable, Sequence
from typing import Any

from cntk import ops
from cntk.default_options import default_override_or
from cntk.layers._shared import composed, options, start
from cntk.ops import sequence
from cntk.ops.functions import BlockFunction, Function
from cntk.variables import Variable


def Delay(T: int = 1, initial_state: Any = default_override_or(0), name: str = "") -> Function:
    """Shift a sequence `T` steps later, or earlier if `T` is negative."""
    (initial_state,) = options(Delay, initial_state=initial_state)
    first = start(initial_state)
    return BlockFunction("Delay", name)(lambda x: sequence.delay(x, first, T))


def PastValueWindow(
    window_size: int, axis: Any, go_backwards: Any = default_override_or(False), name: str = ""
) -> Function:
    """The last steps of a sequence, newest first, along a new static axis; and which are real.

    With `go_backwards` it takes the first steps instead.
    """
    (backwards,) = options(PastValueWindow, go_backwards=go_backwards)
    end, direction = (sequence.first, -1) if backwards else (sequence.last, 1)

    def window(x: Any, label: str) -> Function:
        steps = [end(sequence.delay(x, time_step=direction * i)) for i in range(window_size)]
        return ops.splice(*steps, axis=axis, name=label)

    @BlockFunction("PastValueWindow", name)
    def layer(x: Variable) -> tuple[Function, Function]:
        return window(x, "value"), window(sequence.broadcast_as(1, x), "valid")

    return layer


def _with_arguments(names: Sequence[str], body: Callable[..., Any]) -> Function:
    def function(*arguments: Variable) -> Any:
        return body(*arguments)

    parameters = [
        inspect.Parameter(name, inspect.Parameter.POSITIONAL_OR_KEYWORD) for name in names
    ]
    function.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
    return Function(function)


def _step_function(function: Any, other_arguments: int) -> Function:
    step = Function(function)
    if len(step.signature) != len(step.outputs) + other_arguments:
        raise TypeError(
            f"The step function takes {len(step.signature)} arguments and gives "
            f"{len(step.outputs)} results. It must take the states"
            f"{' and then the input' * other_arguments}, and give the new states."
        )
    return step


def _recur(step: Function, initial: Sequence[Any], x: Any, backwards: bool) -> tuple[Variable, ...]:
    states = [ops.placeholder() for _ in step.outputs]
    previous = [
        sequence.delay(s, first, -1 if backwards else 1) for s, first in zip(states, initial)
    ]
    new = step(*previous, x)
    _close(new, states)
    return new.outputs


def _close(new: Function, states: Sequence[Variable]) -> None:
    used = new.placeholders
    new.replace_placeholders({old: now for old, now in zip(states, new.outputs) if old in used})


def _initial_states(initial_state: Any, count: int) -> tuple[Any, ...]:
    if isinstance(initial_state, Function):
        initial_state = initial_state.outputs
    states = initial_state if isinstance(initial_state, tuple) else (initial_state,)
    if len(states) not in (1, count):
        raise ValueError(f"The step has {count} states, but {len(states)} initial ones were given.")
    return tuple(map(start, states)) * (count // len(states))


def RecurrenceFrom(
    step_function: Any,
    go_backwards: Any = default_override_or(False),
    return_full_state: bool = False,
    name: str = "",
) -> Function:
    """Like `Recurrence`, but a function of the initial states and then the sequence."""
    (backwards,) = options(RecurrenceFrom, go_backwards=go_backwards)
    step = _step_function(step_function, 1)
    count = len(step.outputs)
    names = ("h", "c")[:count] if count <= 2 else [f"s{i}" for i in range(count)]

    def run(*arguments: Variable) -> Any:
        states = _recur(step, arguments[:-1], arguments[-1], backwards)
        return states if return_full_state else states[0]

    return composed("RecurrenceFrom", name, lambda: _with_arguments([*names, "x"], run))


def Recurrence(
    step_function: Any,
    go_backwards: Any = default_override_or(False),
    initial_state: Any = default_override_or(0),
    return_full_state: bool = False,
    name: str = "",
) -> Function:
    """Run `step_function(*states, x) -> states` along a sequence, and give the state at each step.

    Only the first state is given, unless `return_full_state`.

    >>> x = C.sequence.input_variable(())
    >>> C.layers.Recurrence(C.plus)(x).eval([[1, 2, 3]])[0].tolist()
    [[1.0], [3.0], [6.0]]
    """
    backwards, initial = options(Recurrence, go_backwards=go_backwards, initial_state=initial_state)
    step = _step_function(step_function, 1)
    starts = _initial_states(initial, len(step.outputs))

    def run(x: Variable) -> Any:
        states = _recur(step, starts, x, backwards)
        return states if return_full_state else states[0]

    return composed("Recurrence", name, lambda: Function(run))


def Fold(
    folder_function: Any,
    go_backwards: Any = default_override_or(False),
    initial_state: Any = default_override_or(0),
    return_full_state: bool = False,
    name: str = "",
) -> Function:
    """Like `Recurrence`, but give only the final state."""
    backwards, initial = options(Fold, go_backwards=go_backwards, initial_state=initial_state)
    end = sequence.first if backwards else sequence.last

    def build() -> Function:
        states = Recurrence(folder_function, backwards, initial, return_full_state)
        return states >> ((end,) * len(states.outputs) if states.outputs[1:] else end)

    return composed("Fold", name, build)


def UnfoldFrom(
    generator_function: Any, until_predicate: Any = None, length_increase: float = 1, name: str = ""
) -> Function:
    """A function `(initial_state, dynamic_axes_like)` that feeds a generator its own output.

    The result is `length_increase` times as long as `dynamic_axes_like`, and ends early after
    the first step for which `until_predicate` holds. Further states of the generator start at 0.
    """
    generator = _step_function(generator_function, 0)

    def unfold(initial_state: Variable, dynamic_axes_like: Variable) -> Any:
        clock: Any = dynamic_axes_like
        if length_increase != 1:
            clock = sequence.where(sequence.broadcast_as(length_increase, clock))
        states = [ops.placeholder() for _ in generator.outputs]
        starts = [initial_state] + [None] * (len(states) - 1)
        made = generator(*(sequence.past_value(s, first) for s, first in zip(states, starts)))
        timed = ops.combine([ops.reconcile_dynamic_axes(y, clock) for y in made.outputs])
        _close(timed, states)
        output = timed.outputs[0]
        if until_predicate is None:
            return output
        ended = sequence.past_value(until_predicate(output))
        going = Recurrence(lambda so_far, stop: (1 - stop) * so_far, False, 1)(ended)
        return sequence.gather(output, going)

    return composed("UnfoldFrom", name, lambda: Function(unfold))
