"""Helpers that programs for releases before 0.8 import from here."""

from collections.abc import Iterator
from typing import Any

from neupy.utils import dimshuffle

__all__ = ["count_parameters", "dimshuffle", "find_variables", "iter_parameters"]


def iter_parameters(layers: Any, only_trainable: bool = True) -> Iterator[tuple[Any, str, Any]]:
    """(layer, name, variable) for each variable of a network, or of a list of its layers."""
    if hasattr(layers, "create_variables"):
        layers.create_variables()
    seen = set()
    for layer in layers:
        for name, variable in layer.variables.items():
            if variable not in seen and (
                getattr(variable, "trainable", False) or not only_trainable
            ):
                seen.add(variable)
                yield layer, name, variable


def find_variables(layers: Any, only_trainable: bool = False) -> list[Any]:
    return [variable for _, _, variable in iter_parameters(layers, only_trainable)]


def count_parameters(connection: Any) -> int:
    """The number of trainable values."""
    return sum(x.shape.num_elements() for x in find_variables(connection, only_trainable=True))
