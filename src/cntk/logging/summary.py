"""What a model is made of: its layers, its weights by name, and the outputs that predict."""

from cntk import _export
from cntk._export import titles
from cntk._summary import Layer, full_shape, layers, predictions, shape_text
from cntk.ops._native import BUILT_IN_FACTORIES
from cntk.ops.functions import Function
from cntk.variables import Stored

__all__ = [
    "BUILT_IN_FACTORIES",
    "Layer",
    "full_shape",
    "layers",
    "predictions",
    "shape_text",
    "stored_names",
    "titles",
]


def stored_names(function: Function) -> dict[Stored, str]:
    """Each parameter and constant under a name such as "encoder.Dense.W". Names may repeat."""
    return _export.stored_names(function._primitive)
