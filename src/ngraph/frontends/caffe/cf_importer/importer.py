"""The two kinds of Caffe layer that the original could read."""

import functools
import os
from typing import Any

import ngraph as ng
from ngraph.frontends.caffe.cf_importer import caffe_pb2
from ngraph.frontends.common._positional import bounded, make_pos_axes
from ngraph.frontends.common._protobuf import read

_COMBINE = {0: ng.multiply, 1: ng.add, 2: ng.maximum}


def _dummy_data(layer: Any, inputs: list[Any]) -> list[Any]:
    settings, count = layer.dummy_data_param, max(len(layer.top), 1)

    def each(name: str, default: Any = ()) -> list[Any]:
        given = list(getattr(settings, name) or default)
        if len(given) not in (1, count):
            raise ValueError(f"it needs one {name}, or one for each top")
        return (given * count)[:count]

    fillers = each("data_filler", [caffe_pb2.Filler()])
    if any(x.type != "constant" for x in fillers):
        raise NotImplementedError(
            f"The layer {layer.name!r} cannot be imported. Give it constant fillers."
        )
    sizes = "num", "channels", "height", "width"
    by_size = any(getattr(settings, name) for name in sizes)
    if inputs or (by_size and settings.shape):
        raise ValueError("it takes no bottom, and either a shape or the four sizes")
    shapes = zip(*map(each, sizes)) if by_size else (x.dim for x in each("shape"))
    return [ng.constant(x.value, make_pos_axes(bounded(n))) for x, n in zip(fillers, shapes)]


def _eltwise(layer: Any, inputs: list[Any]) -> list[Any]:
    settings = layer.eltwise_param
    if len({x.axes.lengths for x in inputs}) != 1 or len(layer.top) > 1:
        raise ValueError("it needs bottoms of one shape, and one top")
    if settings.coeff:
        if settings.operation != settings.SUM or len(settings.coeff) != len(inputs):
            raise ValueError("only a SUM takes a coeff, and then one for each bottom")
        inputs = [x * weight for x, weight in zip(inputs, settings.coeff)]
    return [functools.reduce(_COMBINE[settings.operation], inputs)]


_RULES = {"DummyData": _dummy_data, "Eltwise": _eltwise}


def _check_kinds(net: Any) -> None:
    if net.layers or net.input:
        raise ValueError("The fields input and layers cannot be imported. Convert to ONNX first.")
    for layer in net.layer:
        if layer.type and layer.type not in _RULES:
            raise ValueError(
                f"The {layer.type} layer {layer.name!r} cannot be imported. Convert to ONNX first."
            )


def _is_present(layer: Any, state: Any) -> bool:
    def holds(rule: Any) -> bool:
        return (
            (not rule.HasField("phase") or rule.phase == state.phase)
            and rule.min_level <= state.level <= rule.max_level
            and set(rule.stage) <= set(state.stage)
            and not set(rule.not_stage) & set(state.stage)
        )

    included = not layer.include or any(map(holds, layer.include))
    return included and not any(map(holds, layer.exclude))


def _training_net(solver_txt: Any, model_txt: Any) -> Any:
    fields = "net train_net net_param train_net_param"
    solver = read(
        caffe_pb2.SolverParameter, solver_txt, fields, lambda x: _check_kinds(x.net_param)
    )
    if solver.weights:
        raise NotImplementedError("No layer with weights can be imported. Convert to ONNX first.")
    net = solver.net_param if solver.HasField("net_param") else solver.train_net_param
    if path := solver.net or solver.train_net:
        path = path if os.path.exists(path) else path.replace("\\", "/")
        if not os.path.exists(path):
            raise FileNotFoundError(
                f"{solver_txt} names the net {path!r}, which is not in {os.getcwd()}. "
                "A backslash there starts an escape, so write paths with /."
            )
        net = read(caffe_pb2.NetParameter, path, "layer", _check_kinds)
    if model_txt is not None and not (path and os.path.samefile(path, model_txt)):
        raise ValueError(f"{solver_txt} names another net than {model_txt}. Pass only one of them.")
    if not net.state.HasField("phase"):
        net.state.phase = caffe_pb2.TRAIN
    net.state.MergeFrom(solver.train_state)
    return net


def parse_prototxt(
    model_txt: Any = None, solver_txt: Any = None, caffemodel: Any = None, verbose: bool = False
) -> dict[str, Any]:
    """The op for each layer and blob of a net, or of the net that a solver trains."""
    if caffemodel is not None:
        raise NotImplementedError("No layer with weights can be imported. Convert to ONNX first.")
    if solver_txt is not None:
        net = _training_net(solver_txt, model_txt)
    elif model_txt is not None:
        net = read(caffe_pb2.NetParameter, model_txt, "layer", _check_kinds)
    else:
        raise ValueError("There is nothing to parse. Pass model_txt or solver_txt.")
    _check_kinds(net)
    blobs: dict[str, Any] = {}
    layers: dict[str, Any] = {}
    for layer in (x for x in net.layer if _is_present(x, net.state)):
        if verbose:
            print(f"{layer.name} = {layer.type}({', '.join(layer.bottom)})")
        try:
            inputs = [blobs.get(name, layers.get(name)) for name in layer.bottom]
            if layer.name in layers or not layer.type or any(x is None for x in inputs):
                raise ValueError("it needs a type, a name of its own, and bottoms made before it")
            if len(flows := layer.propagate_down or [True] * len(inputs)) != len(inputs):
                raise ValueError("it needs one propagate_down for each bottom")
            inputs = [x if flow else ng.stop_gradient(x) for x, flow in zip(inputs, flows)]
            tops = _RULES[layer.type](layer, inputs)
        except ValueError as error:
            raise ValueError(
                f"The layer {layer.name!r} of {model_txt or solver_txt} is wrong: {error}."
            ) from None
        layers[layer.name] = tops[0].named(layer.name)
        blobs.update(zip(layer.top, tops))
    return blobs | layers
