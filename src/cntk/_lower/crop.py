"""The rule for cropping, which may have to find where two images overlap."""

from cntk._graph import shapes, windows
from cntk._graph.primitive import Primitive
from cntk._lower.context import Context, rule
from cntk._lower.tensor import Tensor
from cntk.variables import Stored, Variable
from regrad import ops

Mapping = tuple[tuple[float, float], ...]  # (scale, shift) for the height and for the width


@rule("Crop")
def _crop(context: Context, p: Primitive, x: Tensor, like: Tensor, *_: Tensor) -> Tensor:
    offsets = p.attributes["offset"][::-1] if "offset" in p.attributes else _offsets(context, p)
    node = x.node
    for axis, start in zip((-2, -1), offsets):
        stop = start + like.shape[axis]
        if not 0 <= start < stop <= x.shape[axis]:
            raise p.error(RuntimeError, f"A crop at {tuple(offsets)} leaves the image.")
        node = ops.slice_axis(node, axis=node.ndim + axis, start=start, stop=stop)
    return x.like(node)


def _offsets(context: Context, p: Primitive) -> list[int]:
    """Where the referent's corner lies in the input, by way of an ancestor that they share."""
    source, like, *ancestors = context.graph.operands[p]
    first, second = _mappings(context, source), _mappings(context, like)
    shared = [tuple(ancestors)] if ancestors else [(x, x) for x in first if x in second]
    if not shared or shared[0][0] not in first or shared[0][1] not in second:
        fix = "Name corresponding ancestors with crop_automatic_with_ancestors, or use crop_manual."
        raise p.error(RuntimeError, "The operands have no common ancestor.", fix)
    pairs = zip(first[shared[0][0]], second[shared[0][1]])
    return [round((other - shift) / scale) for (scale, shift), (_, other) in pairs]


def _mappings(context: Context, start: Variable) -> dict[Variable, Mapping]:
    """For each ancestor, nearest first, how pixels of `start` map to its own."""
    found: dict[Variable, Mapping] = {start: ((1.0, 0.0),) * 2}
    queue = [start]
    for variable in queue:
        if (p := variable._producer) is None or p not in context.graph.operands:
            continue
        operands = context.graph.operands[p]
        for operand in (
            operands[1:] if p.op == "Convolution" else operands[:1] if p.op == "Crop" else operands
        ):
            if operand in found or isinstance(operand, Stored) or len(operand.shape) < 2:
                continue
            steps = zip(found[variable], _step(context, p, context.tensor(operand).shape))
            found[operand] = tuple((a * c, b * c + d) for (a, b), (c, d) in steps)
            queue.append(operand)
    return found


def _step(context: Context, p: Primitive, shape: tuple[int, ...]) -> Mapping:
    if p.op == "Crop":
        offsets = p.attributes["offset"][::-1] if "offset" in p.attributes else _offsets(context, p)
        return tuple((1.0, offset) for offset in offsets)
    backwards = p.op == "Convolution" and p.attributes.get("transpose")
    if backwards:
        shape, found = shapes.transposed_geometry(p, shape)
    elif p.op == "Convolution":
        found = windows.convolution_windows(p.inputs[0].shape, shape, p.attributes)
    elif p.op == "Pooling":
        found = windows.pooling_windows(shape, p.attributes)
    else:
        return ((1.0, 0.0),) * 2
    centres = [
        (w.stride, (w.span - 1) // 2 - w.padding(n)[0]) for w, n in zip(found[-2:], shape[-2:])
    ]
    return tuple((1 / a, -b / a) if backwards else (a, b) for a, b in centres)
