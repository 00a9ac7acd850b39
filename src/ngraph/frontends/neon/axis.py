"""The axes that models share, and the shadow axes that keep a layer's input and output apart."""

from collections.abc import Iterable
from types import SimpleNamespace
from typing import Any

import ngraph as ng
from ngraph._errors import refuse
from ngraph.op_graph.axes import Axis, IncompatibleAxesError

_SHADOW = "__NG_SHADOW"


class Namespace(SimpleNamespace):
    """A place to keep axes."""


ax = Namespace(**{name: Axis(name=name) for name in ("N", "REC", "Y", "C", "D", "H", "W")})


def make_shadow_axis(axis: Axis) -> Axis:
    return Axis(axis.length, axis.name + _SHADOW)


def is_shadow_axis(axis: Axis) -> bool:
    return axis.name.endswith(_SHADOW)


def shadow_axes_map(axes: Iterable[Axis]) -> dict[Axis, Axis]:
    """From a shadow of each axis back to the axis."""
    return {make_shadow_axis(axis): axis for axis in axes}


def assert_no_shadow_axes(axes: Any, variable_name: str = "axes") -> None:
    if shadows := ng.make_axes(filter(is_shadow_axis, ng.make_axes(axes))):
        fix = f"Names that end in {_SHADOW} are kept for weights."
        raise refuse(f"The {variable_name} include ({shadows}).", fix=fix)


def reorder_spatial_axes(tensor: Any, channel_axis: Any, spatial_axes: Iterable[Any]) -> Any:
    """`tensor` with the axes (channel, *spatial, batch). Those that it lacks get length one."""
    wanted = [x if isinstance(x, Axis) else Axis(1, x) for x in (channel_axis, *spatial_axes)]
    own, batch = tensor.axes, tensor.axes.batch_axis()
    absent = [axis for axis in wanted if axis not in own]
    if (
        batch is None
        or own - wanted - batch
        or not own & wanted[1:]
        or any((axis.length or 1) > 1 for axis in absent)
    ):
        names = ", ".join(axis.name for axis in wanted[1:])
        fix = (
            f"They need a batch axis and one or more of {names}, may have {wanted[0].name}, and "
            "can have no other. Name other axes with channel_axes= and spatial_axes=."
        )
        raise refuse("These axes do not describe images.", [tensor], fix, IncompatibleAxesError)
    axes = [own[own.index(axis)] if axis in own else axis.resized(1) for axis in wanted]
    return ng.broadcast(tensor, [*axes, batch])
