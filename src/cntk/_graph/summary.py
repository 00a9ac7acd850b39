"""A model as a table of layers, and the part of a training graph that predicts."""

from __future__ import annotations

import html
import math
from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING, NamedTuple

from cntk._base.types import Shape
from cntk._graph.primitive import Primitive, primitives
from cntk.variables import Stored, Variable

if TYPE_CHECKING:
    from cntk.ops.functions import Function

_CRITERIA = (
    "BinaryCrossEntropy ClassificationError CrossEntropyWithSoftmax EditDistanceError LambdaRank "
    "ForwardBackward LatticeSequenceWithSoftmax Logistic NCE NDCG SquaredError"
).split()
_MOST_ROWS = 200


class Layer(NamedTuple):
    name: str
    kind: str
    shapes: list[tuple[int | str, ...]]
    parameters: int


def full_shape(x: Variable) -> tuple[int | str, ...]:
    """With the dynamic axes in front, and words for the sizes that are not fixed."""
    dynamic = ("time" if axis.is_sequence_axis else "batch" for axis in x.dynamic_axes)
    return (
        *(dynamic if x._type.complete else ()),
        *(n if n >= 0 else "free" if n == -3 else "?" for n in x.shape),
    )


def _count(shape: Shape) -> int:
    return math.prod(shape) if min(shape, default=0) >= 0 else 0


def layers(function: Function) -> list[Layer]:
    """The top-level nodes, inputs first. A shared parameter counts where it is first used."""
    seen: set[Variable] = set()
    rows = []
    for p in primitives(function._primitive):
        own = {x for x in p.inputs if x.is_parameter} - seen
        seen |= own
        if p.op != "Combine" or own:
            shapes, total = list(map(full_shape, p.outputs)), sum(_count(x.shape) for x in own)
            rows.append(Layer(p.name or p.uid, p.block_op or p.op, shapes, total))
    return rows


def stored_names(function: Function) -> dict[Stored, str]:
    """Each parameter and constant under a name such as "encoder.Dense.W". Names may repeat."""
    found: dict[Stored, str] = {}
    pending = [(function._primitive, "")]
    for inner, prefix in pending:
        for p in primitives(inner):
            for x in p.inputs:
                if isinstance(x, Stored) and (not p.body or x in p.arguments):
                    found.setdefault(x, prefix + (x.name or x._kind.name.lower()))
            if p.body:
                pending.append((p.body, f"{prefix}{p.name or p.block_op}."))
    return found


def shape_text(shape: tuple[int | str, ...]) -> str:
    return " x ".join(map(str, shape)) or "scalar"


def as_html(function: Function) -> str:
    rows = [Layer(x.name, x._kind.name, [full_shape(x)], 0) for x in function.arguments]
    rows += layers(function)
    cells = [
        (x.name, x.kind, ", ".join(map(shape_text, x.shapes)), f"{x.parameters:,}") for x in rows
    ]
    if len(cells) > _MOST_ROWS:
        cells[_MOST_ROWS // 2 : -_MOST_ROWS // 2] = [
            (f"{len(cells) - _MOST_ROWS} more", "", "", "")
        ]
    cells.append(("Total", "", "", f"{sum(x.parameters for x in rows):,}"))
    head = "".join(f"<th>{title}</th>" for title in ("Name", "Operation", "Shape", "Parameters"))
    body = "".join(
        "<tr>" + "".join(f"<td>{html.escape(text)}</td>" for text in row) + "</tr>" for row in cells
    )
    return f"<table><thead><tr>{head}</tr></thead><tbody>{body}</tbody></table>"


def _is_criterion(p: Primitive) -> bool:
    if p.op in _CRITERIA or p.block_op in _CRITERIA:
        return True
    return p.body is not None and any(map(_is_criterion, primitives(p.body)))


def _sources(order: Sequence[Primitive], ends: Iterable[Variable]) -> set[Variable]:
    """The inputs that these variables depend on."""
    made = {y: p for p in order for y in p.outputs}
    pending = list(ends)
    seen = set(pending)
    for y in pending:
        new = set(made[y].inputs) - seen if y in made else set()
        pending += new
        seen |= new
    return {x for x in seen if x.is_input}


def predictions(function: Function) -> list[Variable]:
    """The outputs that no loss or metric feeds, or else what the losses judge."""
    order = primitives(function._primitive)
    judged: dict[Variable, None] = {}
    compared: set[Variable] = set()
    scored: set[Variable] = set()
    learned: set[Variable] = set()
    for p in order:
        if p.op == "Combine":
            continue
        if any(x.is_parameter or x in learned for x in p.inputs):
            learned.update(p.outputs)
        if any(x in scored for x in p.inputs):
            scored.update(p.outputs)
        elif _is_criterion(p):
            scored.update(p.outputs)
            judged.update(dict.fromkeys(x for x in p.inputs if x in learned))
            compared.update(p.inputs)
    if not scored:
        return list(function.outputs)
    # A metric made of plain operators shows itself by reading the labels too.
    scored |= _sources(order, compared) - _sources(order, judged)
    for p in order:
        if p.op != "Combine" and any(x in scored for x in p.inputs):
            scored.update(p.outputs)
    kept = [x for x in function.outputs if x in learned and x not in scored]
    return kept or list(judged) or list(function.outputs)
