"""`ng.metadata(device_id=..., parallel=axis)`: dividing an axis among devices."""

from ngraph._errors import refuse
from ngraph._lower.arranged import Arranged
from ngraph.op_graph._base import TensorOp
from ngraph.op_graph.axes import Axis
from regrad.runtime.devices import split


def placed(op: TensorOp, value: Arranged) -> Arranged:
    """The op's value, divided as its tags ask."""
    axis, given = op.metadata.get("parallel"), op.metadata.get("device_id")
    if axis is None or not isinstance(given, list | tuple):
        return value
    if not isinstance(axis, Axis) or not all(str(x).isdecimal() for x in given):
        problem = f"{op.name} has the tags device_id={given!r} and parallel={axis!r}."
        raise refuse(problem, [op], "Write ng.metadata(device_id=('0', '1'), parallel=N).")
    axes = list(op.axes)
    if axis not in axes or axes.index(axis) not in value.dims:
        return value
    dimension = value.dims.index(axes.index(axis))
    node = split(value.node, dimension, tuple(map(int, given)))
    return value if node is value.node else value.holding(node)
