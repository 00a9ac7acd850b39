"""Several networks, averaged with weights that a gate computes from the input."""

import functools
from typing import Any

from neupy import layers, tf


def _check(network: Any, index: int) -> None:
    if not isinstance(network, layers.BaseGraph):
        raise TypeError(
            f"Invalid input, Mixture of experts expects networks/layers: #{index} is {network!r}."
        )
    for role, found in (("input", network.input_layers), ("output", network.output_layers)):
        if len(found) > 1:
            raise ValueError(f"Network #{index} has more than one {role} layer.")
    if network.input_shape.ndims != 2:
        raise ValueError(
            "Each network from the mixture of experts has to process only 2-dimensional inputs. "
            f"Network #{index} does not. Input layer's shape: {network.input_shape}."
        )


def _common(shapes: list[tf.TensorShape], role: str) -> tf.TensorShape:
    try:
        return functools.reduce(tf.TensorShape.merge_with, shapes)
    except ValueError as error:
        raise ValueError(f"Networks have incompatible {role} shapes. {error}") from None


def mixture_of_experts(networks: Any, gating_layer: Any = None) -> layers.LayerGraph:
    """The gate has a unit for each network, and is a Softmax layer unless given."""
    if not isinstance(networks, list | tuple) or not networks:
        raise ValueError("The networks should be specified as a list.")
    for index, network in enumerate(networks):
        _check(network, index)
    features = _common([network.input_shape for network in networks], "input")[1].value
    _common([network.output_shape for network in networks], "output")
    if features is None:
        raise ValueError(
            "Cannot create mixture of experts model, because number of input features is unknown."
        )
    gate = layers.Softmax(len(networks)) if gating_layer is None else gating_layer
    if not isinstance(gate, layers.BaseLayer):
        raise ValueError(f"Invalid type of gating_layer: pass one layer, not {gate!r}.")
    return layers.Input(features) >> layers.parallel(gate, *networks) >> layers.GatedAverage()
