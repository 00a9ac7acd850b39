"""Which pixels move a network's strongest output."""

from typing import Any

import numpy as np

from neupy import tf
from neupy.exceptions import InvalidConnection
from neupy.storage import extract_network
from regrad.extras import require_extra


def saliency_map_graph(network: Any) -> tuple[Any, Any, Any]:
    """The input placeholder, the gradient of the first image's largest output, and its index."""
    scores = network.outputs[0]
    best = tf.argmax(scores)
    return network.inputs, tf.gradients(scores[best], network.inputs)[0], best


def saliency_map(
    network: Any,
    image: Any,
    mode: str = "heatmap",
    sigma: float = 8,
    ax: Any = None,
    show: bool = True,
    **kwargs: Any,
) -> Any:
    """Draw the gradient's size, blurred by `sigma` unless the mode is "raw". Returns the axes."""
    if mode not in ("heatmap", "raw"):
        raise ValueError(f"{mode!r} is invalid value for mode argument. Use 'heatmap' or 'raw'.")
    network = extract_network(network)
    for role, found in (("output", network.output_layers), ("input", network.input_layers)):
        if len(found) > 1:
            raise InvalidConnection(
                f"Cannot build saliency map for the network that has more than one {role} layer."
            )
    if (rank := network.input_shapes[0].ndims) != 4:
        raise InvalidConnection(
            f"Input layer has to be 4 dimensions, but network expects {rank} dimensional input."
        )
    if np.ndim(image) not in (3, 4):
        raise ValueError(
            f"Invalid image shape. Image expected to be 3D, got {np.ndim(image)}D image."
        )
    from scipy.ndimage import gaussian_filter

    plt = require_extra("matplotlib.pyplot", "plot")
    x, slope, best = saliency_map_graph(network)
    slope, best = tf.Session().run([slope, best], {x: np.array(image, ndmin=4)})
    strength = np.abs(slope[0]).max(axis=0 if hasattr(network, "release") else -1)
    ax = ax or plt.gca()
    ax.set_title(f"Predicted output #{best} (0-based indices)")
    picture = gaussian_filter(strength, sigma) if mode == "heatmap" else strength
    ax.imshow(picture, **{"cmap": "jet" if mode == "heatmap" else "gray"} | kwargs)
    if show:
        plt.show()
    return ax
