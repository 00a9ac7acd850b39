"""Layers made of other layers."""

import functools
import inspect
from collections.abc import Callable, Iterable
from types import FunctionType, MethodType
from typing import Any

from cntk.layers._shared import composed, identity
from cntk.ops.functions import Function
from cntk.variables import Variable


def Sequential(layers: Any, name: str = "") -> Function:
    """Apply a list of functions one after the other.

    A tuple in the list applies its functions side by side, and a nested list is a sequence too.

    >>> model = C.layers.Sequential([C.layers.Dense(8, activation=C.relu), C.layers.Dense(2)])
    >>> model(C.input_variable(4)).shape
    (2,)
    """
    return _chain("Sequential", layers, name)


def _chain(kind: str, layers: Any, name: str) -> Function:
    if not isinstance(layers, list | tuple):
        return composed(kind, name, lambda: Function(layers)) if name else layers
    stages: list[Any] = layers if isinstance(layers, list) else [layers]

    def stage(layer: Any) -> Any:
        if isinstance(layer, tuple):
            return tuple(map(stage, layer))
        return Sequential(layer) if isinstance(layer, list) else layer

    def build() -> Function:
        start, rest = identity, stages
        if stages and isinstance(stages[0], Function) and len(stages[0].signature) > 1:
            start, *rest = stages
        return functools.reduce(lambda f, g: f >> stage(g), rest, start.clone("share"))

    return composed(kind, name, build)


def For(what_range: Iterable[Any], constructor: Callable[..., Any], name: str = "") -> Function:
    """A `Sequential` of layers made by `constructor`, which may take the item of the range."""
    if not isinstance(constructor, FunctionType | MethodType | functools.partial):
        raise ValueError(
            "For needs a Python function that makes a layer, such as lambda: Dense(5)."
        )
    # As in CNTK, a parameter with a default gets the item too. CNTK took no partials.
    kinds = [
        x.kind
        for x in inspect.signature(constructor).parameters.values()
        if x.default is x.empty or not isinstance(constructor, functools.partial)
    ]
    takes_item = any(kind <= inspect.Parameter.POSITIONAL_OR_KEYWORD for kind in kinds)
    return _chain(
        "For", [constructor(i) if takes_item else constructor() for i in what_range], name
    )


def SequentialClique(functions: Iterable[Any], name: str = "") -> Function:
    """Apply functions in turn, each to the sum of the input and all earlier results."""

    def clique(x: Variable) -> Any:
        total: Any = x
        result: Any = x
        for function in functions:
            result = function(total)
            total = total + result
        return result

    return composed("SequentialClique", name, lambda: Function(clique))


def ResNetBlock(f: Any, name: str = "") -> Function:
    """`f(x) + x`."""
    return composed("ResNetBlock", name, lambda: Function(lambda x: f(x) + x))
