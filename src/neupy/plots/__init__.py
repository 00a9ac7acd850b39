"""Pictures of weights and of what a network looks at. They need the extra "plot"."""

from neupy.algorithms.plots import error_plot
from neupy.plots.hinton import hinton
from neupy.plots.saliency_map import saliency_map, saliency_map_graph
from neupy.releases import lacking as _lacking

__getattr__ = _lacking(__name__, "layer_structure")
