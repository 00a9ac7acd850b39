"""Layers made of other layers."""

import functools
import inspect
from collections.abc import Callable, Iterable
from types import FunctionType, MethodType
from typing import Any

from cntk.layers._shared import identity, named
from cntk.ops.functions import Function
from cntk.variables import Variable


def Sequential(layers: Any, name: str = "") -> Function:
    """Apply a list of functions one after the other.

    A tuple in the list applies its functions side by side, and a nested list is a sequence too.

    >>> model = C.layers.Sequential([C.layers.Dense(8, activation=C.relu), C.layers.Dense(2)])
    >>> model(C.input_variable(4)).shape
    (2,)
    """
    if not isinstance(layers, list):
        if not isinstance(layers, tuple):
            return named(Function(layers), name) if name else layers
        layers = [layers]

    def stage(layer: Any) -> Any:
        if isinstance(layer, tuple):
            return tuple(map(stage, layer))
        return Sequential(layer) if isinstance(layer, list) else layer

    start = identity.clone("share")
    if layers and isinstance(layers[0], Function) and len(layers[0].signature) > 1:
        start, layers = layers[0].clone("share"), layers[1:]
    return named(functools.reduce(lambda f, g: f >> stage(g), layers, start), name)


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
    return Sequential([constructor(i) if takes_item else constructor() for i in what_range], name)


def SequentialClique(functions: Iterable[Any], name: str = "") -> Function:
    """Apply functions in turn, each to the sum of the input and all earlier results."""

    def clique(x: Variable) -> Any:
        total: Any = x
        result: Any = x
        for function in functions:
            result = function(total)
            total = total + result
        return result

    return named(Function(clique), name)


def ResNetBlock(f: Any, name: str = "") -> Function:
    """`f(x) + x`."""
    return named(Function(lambda x: f(x) + x), name)
