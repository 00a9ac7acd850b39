"""The two kinds of Caffe layer that the original could read."""

import functools
import os
import warnings
from typing import Any

import ngraph as ng
from ngraph.frontends.common._positional import make_pos_axes
from ngraph.frontends.common._protobuf import messages, read

_MESSAGES = messages(
    "caffe",
    {
        "Shape": "1 *dim int64",
        "Filler": "1 type string, 2 value float",
        "DummyData": "1 *data_filler Filler, 6 *shape Shape",
        "Eltwise": "1 operation Operation, 2 *coeff float",
        "Layer": "1 name string, 2 type string, 3 *bottom string, 4 *top string, "
        "109 dummy_data_param DummyData, 110 eltwise_param Eltwise",
        "NetParameter": "100 *layer Layer",
        "SolverParameter": "24 net string",
    },
    {"Operation": {"SUM": 1, "PROD": 0, "MAX": 2}},
)
_COMBINE = {0: ng.multiply, 1: ng.add, 2: ng.maximum}


def _dummy_data(layer: Any, inputs: list[Any]) -> list[Any]:
    settings, count = layer.dummy_data_param, max(len(layer.top), 1)
    fillers = list(settings.data_filler) or [_MESSAGES["Filler"]()]
    if not settings.shape or any(x.type not in ("", "constant") for x in fillers):
        raise NotImplementedError(
            f"The layer {layer.name!r} cannot be imported. Give it a shape and constant fillers."
        )
    # One shape or filler serves all the tops.
    pairs = zip((list(settings.shape) * count)[:count], fillers * count)
    return [ng.constant(filler.value, make_pos_axes(shape.dim)) for shape, filler in pairs]


def _eltwise(layer: Any, inputs: list[Any]) -> list[Any]:
    settings = layer.eltwise_param
    if settings.coeff:
        inputs = [x * weight for x, weight in zip(inputs, settings.coeff, strict=True)]
    return [functools.reduce(_COMBINE[settings.operation], inputs)]


_RULES = {"DummyData": _dummy_data, "Eltwise": _eltwise}


def parse_prototxt(
    model_txt: Any = None, solver_txt: Any = None, caffemodel: Any = None, verbose: bool = False
) -> dict[str, Any]:
    """The op for each layer and blob of a net, or of the net that a solver names."""
    if caffemodel is not None:
        raise NotImplementedError("No layer with weights can be imported. Convert to ONNX first.")
    if solver_txt is not None:
        if model_txt is not None:
            warnings.warn("model_txt is not read: the solver names its own net.", stacklevel=2)
        model_txt = read(_MESSAGES["SolverParameter"], solver_txt, "net").net
        if not os.path.exists(model_txt):
            model_txt = model_txt.replace("\\", "/")
        if not os.path.exists(model_txt):
            raise FileNotFoundError(
                f"{solver_txt} names the net {model_txt!r}, which is not in {os.getcwd()}. "
                "A backslash there starts an escape, so write paths with /."
            )
    if model_txt is None:
        raise ValueError("There is nothing to parse. Pass model_txt or solver_txt.")
    blobs: dict[str, Any] = {}
    layers: dict[str, Any] = {}
    for layer in read(_MESSAGES["NetParameter"], model_txt, "layer").layer:
        if verbose:
            print(f"{layer.name} = {layer.type}({', '.join(layer.bottom)})")
        if layer.type not in _RULES:
            raise ValueError(
                f"The {layer.type} layer {layer.name!r} cannot be imported. Convert to ONNX first."
            )
        known = layers | blobs
        if layer.name in layers or not known.keys() >= set(layer.bottom):
            raise ValueError(
                f"The layer {layer.name!r} needs a name of its own, and {list(layer.bottom)} must "
                f"be made before it. Correct {model_txt}."
            )
        tops = _RULES[layer.type](layer, [known[name] for name in layer.bottom])
        layers[layer.name] = tops[0].named(layer.name)
        blobs.update(zip(layer.top, tops))
    return blobs | layers
