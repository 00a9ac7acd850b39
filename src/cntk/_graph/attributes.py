"""Attributes as CNTK shows and stores them, with what was left open filled in."""

from typing import Any

from cntk._base import axes
from cntk._base.types import UNKNOWN_SHAPE
from cntk._graph import windows
from cntk._graph.primitive import Primitive
from cntk.axis import Axis
from cntk.core import NDArrayView


def settled_attributes(p: Primitive) -> dict[str, Any]:
    result = dict(p.attributes)
    if p.op in ("Block", "User") or not p.inputs or any(x.shape == UNKNOWN_SHAPE for x in p.inputs):
        return result
    shape = p.inputs[0].shape
    rank = len(shape)

    def counted(axis: Axis, rank: int) -> Axis:
        return Axis(rank - 1 - axes.position(axis, rank)) if axis.is_static_axis else axis

    if p.op in ("Slice", "Splice", "TransposeAxes", "OneHotOp"):
        rank = max(len(x.shape) for x in p.inputs) + (p.op == "OneHotOp")
        for key in result.keys() & {"axis", "axis1", "axis2", "onehotAxis"}:
            result[key] = counted(result[key], rank)
        if "axisVec" in result:
            result["axisVec"] = [counted(axis, rank) for axis in result["axisVec"]]
    elif p.op == "Reshape":
        begin, end = axes.reshaped_range(result, rank)
        result |= {"beginAxis": Axis(rank - end), "endAxis": Axis(rank - begin)}
    elif p.op in ("Convolution", "ConvolutionSequenceShape"):
        _settle_convolution(p, result)
    elif p.op == "Pooling" and result["poolingWindowShape"] == UNKNOWN_SHAPE:
        if min(shape, default=0) >= 0:
            result["poolingWindowShape"] = shape[1:] or shape
    elif p.op in ("Where", "ToSequenceOp"):
        result["newDynamicAxes"] = list(p.outputs[0].dynamic_axes)
    return result


def _settle_convolution(p: Primitive, result: dict[str, Any]) -> None:
    kernel, operand = p.inputs[0].shape, p.inputs[1].shape
    rank = len(operand) + (p.op != "Convolution")
    for key in result.keys() & {"strides", "dilation", "lowerPad", "upperPad"}:
        result[key] = tuple(windows.spread(result[key], rank))
    for key in result.keys() & {"sharing", "autoPadding"}:
        result[key] = windows.spread(result[key], rank)
    channels, *space = result["strides"]
    if result.get("transpose") and len(kernel) > rank:
        channels = kernel[1]
    result["strides"] = (operand[0] if channels < 0 else channels, *space)
    result["dilation"] = (1, *result.get("dilation", (1,) * rank)[1:])
    result["kernelShape"] = kernel[-rank:]


def shown(value: Any) -> Any:
    """An attribute in plain Python."""
    if isinstance(value, Axis):
        order = "ordered" if value.is_ordered else "non-ordered"
        if value.is_static_axis:
            return (order, "static", value.static_axis_index())
        return (order, "dynamic", value.name)
    if isinstance(value, NDArrayView):
        return value.asarray()
    if isinstance(value, dict):
        return {key: shown(item) for key, item in value.items()}
    return [shown(item) for item in value] if isinstance(value, list) else value
