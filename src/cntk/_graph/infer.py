"""Giving types to the outputs of primitives, through blocks and around cycles."""

from collections.abc import Iterable
from enum import IntEnum
from typing import Any

import numpy as np

from cntk._base import axes
from cntk._base.types import DATA_TYPES, UNKNOWN_SHAPE, Shape, VariableType
from cntk._graph import shapes
from cntk._graph.op_table import Form
from cntk._graph.primitive import Primitive, components, postorder, producers, stored_leaves
from cntk.axis import ALL, BATCH, UNKNOWN_AXES, Axis
from cntk.variables import Constant, Kind, Stored, Variable

Axes = tuple[Axis, ...]
_MOST_PASSES = 100


class Guess(IntEnum):
    """What constants may decide while other operands are unknown."""

    NOTHING = 0
    TYPES = 1
    SINGLE_VALUES = 2  # shapes of one element, but not those of initial states
    SHAPES = 3


def infer_new(primitive: Primitive) -> Primitive:
    """Type a primitive that has just been made."""
    _infer(primitive, Guess.TYPES)
    primitive.settled = _locally_settled(primitive) and all(p.settled for p in producers(primitive))
    return primitive


def infer_graph(roots: Iterable[Primitive], only: set[Primitive] | None = None) -> None:
    """Type again whatever may still change under the roots, or else the primitives in `only`."""

    def unsettled(found: Iterable[Primitive]) -> list[Primitive]:
        return [p for p in found if (not p.settled if only is None else p in only)]

    order, cyclic = postorder(unsettled(roots), lambda p: unsettled(producers(p)))
    _solve(order, cyclic, Guess.TYPES)
    members = set(order)
    if all(
        _locally_settled(p) and all(q.settled or q in members for q in producers(p)) for p in order
    ):
        for primitive in order:
            primitive.settled = True


def _locally_settled(primitive: Primitive) -> bool:
    return all(x._type.complete for x in primitive.outputs) and all(
        x._kind is not Kind.Placeholder and x._type.complete for x in primitive.inputs
    )


def _solve(order: list[Primitive], cyclic: bool, guess: Guess) -> None:
    if not cyclic:
        for primitive in order:
            _infer(primitive, guess)
        return
    # Each cycle is settled before anything reads from it, as its first shapes are provisional.
    outer = shapes.window_axes.get()
    try:
        for group in components(order, producers):
            if group[1:] or group[0] in producers(group[0]):
                _solve_cycle(group, guess)
                shapes.window_axes.set(shapes.gained_axes(group) or shapes.window_axes.get())
            else:
                _infer(group[0], Guess.SHAPES if guess else guess)
    finally:
        shapes.window_axes.set(outer)


def _solve_cycle(order: list[Primitive], guess: Guess) -> None:
    for primitive in order:
        for output in primitive._outputs:
            output._type = VariableType()
    # What comes from outside the cycle spreads first. Constants decide only what is then left.
    for guessing in (
        (Guess.NOTHING, Guess.SINGLE_VALUES, Guess.SHAPES) if guess else (Guess.NOTHING,)
    ):
        for _ in range(_MOST_PASSES):
            if not sum(_infer(primitive, guessing) for primitive in order):
                break
        else:
            raise order[-1].error(RuntimeError, "The shapes in this cycle keep growing.")


def _infer(p: Primitive, guess: Guess) -> bool:
    """Returns whether anything changed."""
    if p.op == "Combine":
        return False
    if p.op == "Block":
        found = _block_outputs(p, guess)
    elif p.op == "User":
        found = _user_outputs(p)
    else:
        try:
            types = _builtin_types(p, guess)
        except (ValueError, RuntimeError) as error:
            raise p.error(type(error), *error.args) from None
        found = [(kind, any(x._needs_gradient for x in p.inputs)) for kind in types]
    p.add_outputs(len(found))
    changed = False
    for output, now in zip(p.outputs, found):
        changed |= (output._type, output._needs_gradient) != now
        output._type, output._needs_gradient = now
    return changed


def _block_outputs(p: Primitive, guess: Guess) -> list[tuple[VariableType, bool]]:
    assert p.body is not None
    for hole, argument in zip(p.holes, p.arguments):
        hole._type, hole._needs_gradient = argument._type, argument._needs_gradient
        hole._behind, hole._name = argument, argument.name
    _refit(p)
    _solve(*postorder([p.body], producers), guess)
    return [(x._type, x._needs_gradient) for x in p.body.outputs]


def _refit(p: Primitive) -> None:
    """Make a block's body anew if it was made for other shapes, such as those of placeholders."""
    if p.recipe is None:
        return
    (make, before), now = p.recipe, [x.shape for x in p.holes]
    if now != before and UNKNOWN_SHAPE not in now:
        body = make(*p.holes)._primitive
        # The blocks around this one list its constants, so those stay.
        same = dict(zip(stored_leaves(body), p.inputs[: -len(p.holes)], strict=True))
        for inner in postorder([body], producers)[0]:
            inner.inputs = [same.get(x, x) for x in inner.inputs]  # type: ignore[call-overload]
        p.body, p.recipe = body, (make, now)


def _user_outputs(p: Primitive) -> list[tuple[VariableType, bool]]:
    function: Any = p.function
    try:
        declared = function.infer_outputs()
    except Exception as error:
        if p.outputs and not all(x._type.complete for x in p.inputs):
            return [(VariableType(), False)] * len(p.outputs)  # it is asked again with full types
        problem = f"{type(function).__name__}.infer_outputs() raised {error!r}."
        raise p.error(RuntimeError, problem) from error
    p.add_outputs(len(declared))
    for output, given in zip(p.outputs, declared):
        output._name = given.name or p.name
    needed = any(x._needs_gradient for x in p.inputs)
    return [(x._type, x._needs_gradient and needed) for x in declared]


def _builtin_types(p: Primitive, guess: Guess) -> list[VariableType]:
    dtype, dynamic = _dtype(p, guess), _dynamic_axes(p)
    count = 1 if p.attributes.get("sequenceUnpackSuppressMaskOutput") else p.info.outputs
    unknown = [x.shape == UNKNOWN_SHAPE for x in p.inputs]
    found: Shape | list[Shape] = UNKNOWN_SHAPE
    if not any(unknown):
        found = shapes.RULES[p.op](p)
    elif dynamic != UNKNOWN_AXES and not all(unknown):
        found = _partly_known_shape(p, guess)
    sizes = found[:count] if isinstance(found, list) else [found] * count
    if len(sizes[0]) > shapes.MOST_AXES or max(sizes[0], default=0) >= 2**63:
        raise ValueError(f"The result has over {shapes.MOST_AXES} axes, or an axis beyond 2**63.")
    return [VariableType(shape, dtype, dynamic) for shape in sizes]


def _partly_known_shape(p: Primitive, guess: Guess) -> Shape | list[Shape]:
    if p.op == "ReconcileDynamicAxis":
        return p.inputs[0].shape
    if p.info.form is Form.BROADCAST:
        # A single number says nothing about the operands that it will be broadcast against.
        telling = any(size != 1 for x in p.inputs if x.shape != UNKNOWN_SHAPE for size in x.shape)
        usable = not p.info.delay and any(x.shape not in ((), UNKNOWN_SHAPE) for x in p.inputs)
        trusted = Guess.SINGLE_VALUES if usable else Guess.SHAPES
        return shapes.broadcast(p) if telling or guess >= trusted else UNKNOWN_SHAPE
    if p.op == "Times" and p.inputs[1].shape != UNKNOWN_SHAPE:
        return (
            p.inputs[1].shape[-p.attributes.get("outputRank", 1) :]
            if guess is Guess.SHAPES
            else UNKNOWN_SHAPE
        )
    return UNKNOWN_SHAPE


def _dtype(p: Primitive, guess: Guess) -> Any:
    if "newDataType" in p.attributes:
        return DATA_TYPES[p.attributes["newDataType"]]
    operands = p.inputs
    if p.info.first_type:
        operands = operands[:2] if isinstance(operands[0], Constant) else operands[:1]
    if p.op == "Gather" and operands[1].dtype is np.float16:  # its indices may be wider
        operands = operands[1:]
    kinds = {x.dtype for x in operands if not isinstance(x, Constant)}
    if len(kinds - {None}) > 1:
        names = " and ".join(sorted(np.dtype(kind).name for kind in kinds - {None}))
        raise ValueError(
            f"The operands are {names}.",
            "Convert one with C.cast, or build the model under C.default_options(dtype=...).",
        )
    dtype = next((kind for kind in kinds if kind is not None), None)
    if dtype is None and (guess or not kinds):
        known = [x.dtype for x in operands if x.dtype is not None]
        return max(known, key=lambda kind: np.dtype(kind).itemsize, default=None)
    for operand in p.inputs:
        if isinstance(operand, Stored) and operand.dtype is None:
            operand._type = operand._type._replace(dtype=dtype)
    return dtype


def _common_axes(operands: list[Variable]) -> Axes:
    known = {x.dynamic_axes for x in operands} - {(), UNKNOWN_AXES}
    if not known:
        return UNKNOWN_AXES if any(x.dynamic_axes for x in operands) else ()
    longest = max(known, key=len)
    if not all(set(found) <= set(longest) for found in known):
        names = " and ".join(sorted(found[-1].name for found in known))
        raise RuntimeError(
            f"The operands lie on different sequence axes: {names}.",
            "If their lengths are equal, relabel one with C.reconcile_dynamic_axes.",
        )
    return longest


def _sequence_axis(operand: Variable, kind: type[Exception] = ValueError) -> Axis:
    if not operand.has_sequence_axis():
        raise kind("The operand is not a sequence.", "Declare it with C.sequence.input_variable.")
    return operand.dynamic_axes[-1]


def _dynamic_axes(p: Primitive) -> Axes:
    op, first = p.op, p.inputs[0].dynamic_axes if p.inputs else ()
    if p.info.form is Form.TOTAL or op.startswith("RandomSample"):
        return ()
    if op in ("ReconcileDynamicAxis", "PackedIndex", "GatherPacked", "ScatterPacked"):
        return p.inputs[-1].dynamic_axes
    if op == "ConvolutionSequenceShape":
        return UNKNOWN_AXES if p.inputs[1].dynamic_axes == UNKNOWN_AXES else (BATCH,)
    if op in _NEW_AXES:
        return first if first == UNKNOWN_AXES else _NEW_AXES[op](p)
    if op == "Times" and p.attributes.get("inferInputRankToMap") == -2:
        found = _common_axes(p.inputs)
        return found if found == UNKNOWN_AXES else (BATCH,)
    return _common_axes(p.inputs)


def _reduced_axes(p: Primitive) -> Axes:
    own, reduced = p.inputs[0].dynamic_axes, axes.listed_axes(p.attributes)
    if any(axis.is_sequence_axis for axis in reduced):
        raise ValueError("A sequence axis cannot be reduced here.", "Use C.sequence.reduce_sum.")
    if BATCH in reduced and own != (BATCH,):
        raise RuntimeError(
            "Only a value with a batch axis and no sequence axis can be reduced over the batch.",
            "Reduce over C.Axis.all_axes(), or over the sequence first.",
        )
    return () if ALL in reduced or BATCH in reduced else own


def _delayed_axes(p: Primitive) -> Axes:
    # Inside a cycle the batch axis may be known before the sequence axis is.
    if p.inputs[0]._producer is None or p.inputs[0]._producer.settled:
        _sequence_axis(p.inputs[0], RuntimeError)
    return p.inputs[0].dynamic_axes


def _selected_axes(p: Primitive) -> Axes:
    source = _sequence_axis(p.inputs[0])
    if "newSequenceAxisLengthScalingFactor" not in p.attributes:
        default = (BATCH, Axis(f"whereNodeDynamicAxis_conditionVar_{p.inputs[0]._origin().uid}"))
        return tuple(p.attributes.get("newDynamicAxes", default))
    scale = p.attributes["newSequenceAxisLengthScalingFactor"]
    shift = p.attributes.get("newSequenceAxisLengthAdditiveFactor", 0)
    return (
        (BATCH,) if (scale, shift) == (0, 1) else (BATCH, axes.derived_axis(source, scale, shift))
    )


def _packed_axes(p: Primitive) -> Axes:
    if p.inputs[0].dynamic_axes != (BATCH,):
        raise ValueError("The operand must have the batch axis and no sequence axis.")
    if p.op == "UnpackBatchAxis":
        return ()
    if p.op == "ToSequenceLikeOp":
        like = p.inputs[1]
        return UNKNOWN_AXES if like.dynamic_axes == UNKNOWN_AXES else (BATCH, _sequence_axis(like))
    default = (BATCH, Axis(p.attributes.get("sequenceAxis", "") + p.inputs[0]._origin().uid))
    return tuple(p.attributes.get("newDynamicAxes", default))


def _batched_axes(p: Primitive) -> Axes:
    if p.inputs[0].dynamic_axes:
        raise ValueError("The operand has a batch axis already.")
    return (BATCH,)


def _unpacked_axes(p: Primitive) -> Axes:
    _sequence_axis(p.inputs[0])
    return (BATCH,)


_NEW_AXES = {
    "ReduceElements": _reduced_axes,
    "PastValue": _delayed_axes,
    "FutureValue": _delayed_axes,
    "Where": _selected_axes,
    "ToSequenceOp": _packed_axes,
    "ToSequenceLikeOp": _packed_axes,
    "UnpackBatchAxis": _packed_axes,
    "ToBatchAxis": _batched_axes,
    "UnpackSequenceOp": _unpacked_axes,
}
