"""What the layers have in common."""

from collections.abc import Callable
from typing import Any

import numpy as np

from cntk import ops
from cntk._base import state
from cntk._base.types import InferredDimension
from cntk._graph import edit
from cntk.default_options import get_default_override
from cntk.initializer import initializer_with_rank
from cntk.ops.functions import Function
from cntk.variables import Constant

INFERRED = (InferredDimension,)
identity = Function(lambda keep: keep)


def options(layer: Callable[..., Any], **arguments: Any) -> list[Any]:
    """The arguments, with the defaults that are in force filled in."""
    return [get_default_override(layer, **{key: value}) for key, value in arguments.items()]


def activated(activation: Any, x: Any) -> Any:
    return x if activation is None or activation is identity else activation(x)


def ranked(init: Any, **ranks: int) -> Any:
    """Tell an initializer which axes are which. Numbers and arrays need no telling."""
    if init is None:
        raise ValueError("init is None. Pass a number, an array or an initializer.")
    return initializer_with_rank(init, **ranks) if isinstance(init, dict) else init  # type: ignore[arg-type]


def start(state: Any) -> Any:
    # CNTK's layers make a number a vector of one, so a sequence of scalars gains an axis.
    return Constant(state, shape=(1,)) if np.isscalar(state) else state


def per_axis(setting: Any, rank: int, what: str) -> tuple[Any, ...]:
    """One entry for each of the filter's axes, from one entry or from as many."""
    entries = tuple(np.ravel(setting).tolist())
    if len(entries) not in (1, rank):
        raise ValueError(
            f"{what} is {setting}. Give one value, or one for each of the {rank} axes."
        )
    return entries * (rank // len(entries))


def composed(kind: str, name: str, build: Callable[[], Function]) -> Function:
    """A layer that is no block, so that its nodes stay in sight. They carry it as their scope."""
    since = state.new_serial()
    function = named(build(), name)
    edit.enclose(function._primitive, since, kind, name)
    return function


def named(function: Function, name: str) -> Function:
    """The function under a name by which all its outputs can be found."""
    if not name:
        return function
    if len(function.outputs) == 1:
        return ops.alias(function, name)
    together = edit.side_by_side(function.outputs, name)
    for output, source in zip(together.outputs[1:], function.outputs[1:]):
        output._name = source.name
    return Function._wrap(together)
