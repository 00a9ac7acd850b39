"""From the units of a flat graph to engine nodes."""

from collections.abc import Iterable

from cntk._graph.primitive import Primitive
from cntk._lower.context import Context
from cntk._lower.flatten import Loop, Unit, members
from cntk._lower.loops import Scan
from cntk._lower.tensor import Tensor


def translate(context: Context, units: Iterable[Unit]) -> None:
    """Add the tensors of these units to the context."""
    for unit in units:
        with context.at(members(unit)[0]):
            if isinstance(unit, Loop):
                Scan(context, unit).build()
            else:
                operands = [context.tensor(x) for x in context.graph.operands[unit]]
                context.tensors.update(zip(unit.outputs, _apply(context, unit, operands)))
        for output in (x for p in members(unit) for x in p.outputs):
            context.layouts.setdefault(output.dynamic_axes, context.tensors[output].layout)


def _apply(context: Context, p: Primitive, operands: list[Tensor]) -> list[Tensor]:
    packing = context.packing(p, operands)
    if packing is None or not packing.gains(p, operands):
        return context.apply(p, operands)
    return list(map(packing.unpack, context.apply(p, list(map(packing.pack, operands)))))
