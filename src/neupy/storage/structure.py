"""The dict that every file format holds, and how its layers are matched with a network's."""

import json
import time
from collections.abc import Hashable
from typing import Any

import numpy as np

from neupy import layers, tf

# The release of NeuPy whose format this is.
FORMAT_VERSION = "0.8.2"


class ParameterLoaderError(Exception):
    """Stored weights do not fit the network."""


class InvalidFormat(Exception):
    """Data are not in NeuPy's storage format."""


def extract_network(instance: Any) -> layers.LayerGraph:
    network = getattr(instance, "network", instance)
    if not isinstance(network, layers.BaseGraph):
        raise TypeError(
            "Invalid input type. Input should be network or optimizer with network, "
            f"and is a {type(instance).__name__}. Connect a list of layers with layers.join."
        )
    return network if isinstance(network, layers.LayerGraph) else layers.join(network)


def save_dict(network: Any) -> dict[str, Any]:
    network = extract_network(network)
    network.create_variables()
    version = getattr(network, "release", FORMAT_VERSION)

    def describe(layer: Any) -> dict[str, Any]:
        parameters = {
            name: {
                "value": np.asarray(x.eval()),
                "trainable": getattr(x, "trainable", False),
            }
            for name, x in layer.variables.items()
        }
        configs = {name: x for name, x in layer.get_params().items() if name not in parameters}
        kind, shapes = type(layer).__name__, {}
        if version != FORMAT_VERSION:
            shapes = {"input_shape": layer.input_shape, "output_shape": layer.output_shape}
            # So that the file names no class of ours, and 0.6.5 can read it too.
            configs = json.loads(json.dumps(configs, default=repr))
        return shapes | {
            "class_name": kind,
            "name": layer.name,
            "parameters": parameters,
            "configs": configs,
        }

    created = time.strftime("%a, %d %b %Y %H:%M:%S GMT", time.gmtime())
    about = {"language": "python", "library": "neupy", "version": version}
    return {
        "metadata": about | {"created": created},
        "graph": network.layer_names_only(),
        "layers": [describe(layer) for layer in network],
    }


def validate_data_structure(data: Any) -> None:
    stored = data.get("layers") if isinstance(data, dict) else None
    if not isinstance(stored, list) or not stored:
        raise InvalidFormat("Expected a dict with a list of layers under 'layers'.")
    for index, layer in enumerate(stored):
        if not isinstance(layer, dict) or not isinstance(layer.get("name", []), Hashable):
            raise InvalidFormat(f"Stored layer #{index} is not a dict with a 'name'.")
        if not isinstance(layer.get("parameters"), dict):
            raise InvalidFormat(f"Stored layer `{layer['name']}` has no dict of 'parameters'.")
        for name, parameter in layer["parameters"].items():
            if not isinstance(name, str):
                raise InvalidFormat(f"A parameter of `{layer['name']}` has no name, but {name!r}.")
            if not isinstance(parameter, dict) or "value" not in parameter:
                raise InvalidFormat(f"`{name}` of `{layer['name']}` is not a dict with a 'value'.")


def _checked(layer: Any, stored: dict[str, Any]) -> list[tuple[tf.Variable, np.ndarray]]:
    pairs = []
    for name, parameter in stored["parameters"].items():
        variable = layer.variables.get(name, getattr(layer, name, None))
        if not isinstance(variable, tf.Variable):
            raise ParameterLoaderError(
                f"The file has `{name}` for `{layer.name}`, but there it is equal to {variable!r}, "
                "and not a variable. Build the layer as it was when saved."
            )
        value = parameter["value"]
        try:
            if fits := (shape := np.shape(value)) == variable.shape:
                pairs.append((variable, np.asarray(value, variable.dtype)))
        except (TypeError, ValueError, OverflowError, OSError) as error:
            raise InvalidFormat(f"`{name}` of `{layer.name}` is not an array: {error}") from None
        if not fits:
            raise ValueError(
                f"`{name}` of `{layer.name}` has the shape {variable.shape}, and the stored one "
                f"{shape}. Nothing was loaded. Build the network as it was when saved."
            )
    return pairs


def load_layer_parameter(layer: Any, layer_data: dict[str, Any]) -> None:
    for variable, value in _checked(layer, layer_data):
        variable.load(value)


def _by_names(ours: list[Any], stored: list[Any], ignore_missing: bool) -> list[tuple[Any, Any]]:
    named = {layer["name"]: layer for layer in stored}
    names = [layer.name for layer in ours]
    if len(named) < len(stored) or len(set(names)) < len(names):
        raise ParameterLoaderError("Some layers share a name. Pass load_by='order'.")
    pairs = [(layer, named[layer.name]) for layer in ours if layer.name in named]
    if not pairs or (len(pairs) < len(ours) and not ignore_missing):
        missing = [name for name in names if name not in named]
        raise ParameterLoaderError(f"The file has no layers called {missing}, only {list(named)}.")
    return pairs


def load_dict(
    network: Any,
    data: Any,
    ignore_missing: bool = False,
    load_by: str = "names_or_order",
    skip_validation: bool = True,
) -> None:
    """Set the weights of all matching layers, or of none if something is wrong.

    With `skip_validation`, stored layers need no names. What loading relies on is always checked.
    """
    if load_by not in ("names", "order", "names_or_order"):
        raise ValueError(
            f"Invalid value {load_by!r}: load by 'names', 'order' or 'names_or_order'."
        )
    if skip_validation and isinstance(data, dict) and isinstance(data.get("layers"), list):
        rows = enumerate(data["layers"])
        data = {"layers": [{"name": f"#{i}"} | x if isinstance(x, dict) else x for i, x in rows]}
    validate_data_structure(data)
    network = extract_network(network)
    network.create_variables()
    ours = [layer for layer in network if layer.variables]
    stored = [layer for layer in data["layers"] if layer["parameters"]]
    if len(ours) != len(stored) and not ignore_missing:
        raise ParameterLoaderError(
            f"The network has {len(ours)} layers with weights, and the file has {len(stored)}. "
            "Pass ignore_missing=True to load those that match."
        )
    pairs = list(zip(ours, stored))
    if load_by != "order" and ours:
        try:
            pairs = _by_names(ours, stored, ignore_missing)
        except ParameterLoaderError:
            if load_by == "names":
                raise
    for variable, value in [pair for layer, found in pairs for pair in _checked(layer, found)]:
        variable.load(value)
