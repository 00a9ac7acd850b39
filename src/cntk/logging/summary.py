"""What a model is made of: its layers, its weights by name, and the outputs that predict."""

from cntk._graph.summary import Layer, full_shape, layers, predictions, shape_text, stored_names
from cntk._lower.blueprint import titles
from cntk.ops._native import BUILT_IN_FACTORIES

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
