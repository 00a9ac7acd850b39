"""Axes that are named for their place from the end: ..., POS_1, POS_0."""

from typing import Any

import ngraph as ng
from ngraph._errors import refuse
from ngraph.frontends.common._positional import cast_to_pos_axes as cast_to_pos_axes
from ngraph.frontends.common._positional import make_pos_axes as make_pos_axes

POS_AXIS_PREFIX = "POS_"


def make_pos_axis(length: int, pos: int, prefix: str = POS_AXIS_PREFIX) -> Any:
    return make_pos_axes([length], [pos], prefix)[0]


def reorder_pos_axes(x: Any, prefix: str = POS_AXIS_PREFIX) -> Any:
    """Put each axis in the place that it is named for."""
    names = make_pos_axes(x.axes.lengths, prefix=prefix).names
    if set(names) != set(x.axes.names):
        raise refuse(f"The axes are not named {names}.", [x], "Use cast_to_pos_axes.")
    return ng.axes_with_order(x, x.axes.get_by_names(*names))
