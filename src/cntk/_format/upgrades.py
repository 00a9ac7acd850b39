"""What earlier releases wrote, in the form that the last one has."""

from typing import Any

from cntk._base import axes, state
from cntk._graph.infer import infer_new
from cntk._graph.op_table import OPS
from cntk._graph.primitive import Primitive
from cntk.axis import ALL, OPERAND_SEQUENCE
from cntk.ops import sequence
from cntk.variables import Constant, Variable

# Attributes that came later, with the values that stood for them before.
_LATER: dict[str, dict[str, Any]] = {
    "ROIPooling": {"poolingType": 0, "spatialScale": 1 / 16},
    "Times": {"inferInputRankToMap": -1},
    "UnpackSequenceOp": {"sequenceUnpackPaddingValue": 0.0},
}


def with_state(entries: dict[str, Any], model: dict[str, Any]) -> dict[str, Any]:
    """A function's entries with its random stream, which early models kept apart."""
    stream = model.get("state", {}).get(entries["uid"], {})
    names = {"rng_seed": "rngSeed", "rng_offset": "rngOffset"}
    found = {new: stream[old] for old, new in names.items() if old in stream}
    return entries | {"attributes": entries["attributes"] | found} if found else entries


def primitive(
    op: str, inputs: list[Variable], attributes: dict[str, Any], name: str, uid: str
) -> Primitive:
    """A typed primitive, from its operands in Python's order."""
    attributes = _LATER.get(op, {}) | attributes
    if OPS[op].random:
        attributes["rngSeed"] = state.pick_seed(attributes.get("rngSeed"))
        attributes.setdefault("rngOffset", 0)
    elif op == "BatchNormalization" and len(inputs) == 5:
        inputs = [*inputs, Constant(0, dtype=inputs[3].dtype)]
    elif op == "ReduceElements":
        axis, *others = axes.listed_axes(attributes)
        attributes.setdefault("reductionKeepDimensions", axis != ALL)
        if not others and (axis == OPERAND_SEQUENCE or axis.is_sequence_axis):
            if attributes["reductionOpName"] != "Sum":
                raise ValueError("only a sum can reduce a sequence axis")
            return sequence.reduce_sum(inputs[0], name=name)._primitive
    return infer_new(Primitive(op, inputs, attributes, name, uid))
