"""Pictures. They need the extra "plot"."""

from typing import Any

from neupy import plots
from neupy.layers import views
from neupy.plots import error_plot, hinton
from neupy.v06 import layers
from neupy.v06.layers.connections import extract_connection

__all__ = ["error_plot", "hinton", "layer_structure", "saliency_map"]


def layer_structure(
    connection: Any, ignore_layers: Any = None, filepath: Any = None, show: bool = True
) -> None:
    """Draw the network with Graphviz, without the layers of the classes in `ignore_layers`."""
    hidden = layers.ResidualConnection, *(ignore_layers or ())
    picture = views.picture(extract_connection(connection), hidden)
    picture.render(filepath or views.scratch_file(), view=show)


def saliency_map(connection: Any, image: Any, *args: Any, **kwargs: Any) -> Any:
    return plots.saliency_map(extract_connection(connection), image, *args, **kwargs)
