"""From a graph to the dictionary of a version 2 model file."""

from typing import Any

from cntk._base import axes, state
from cntk._base.types import UNKNOWN_SHAPE
from cntk._format.attributes import to_file
from cntk._format.codec import Dimensions, Size
from cntk._graph.attributes import settled_attributes
from cntk._graph.infer import infer_graph
from cntk._graph.op_table import OPS
from cntk._graph.primitive import Primitive, primitives
from cntk.axis import Axis
from cntk.ops._native import ProposalLayer
from cntk.ops.functions import Function
from cntk.variables import Kind, Stored, Variable

_COMPOSITE_VERSION, _PRIMITIVE_VERSION = Size(3), Size(24)


def model_dictionary(function: Function) -> dict[str, Any]:
    root = function._primitive
    infer_graph([root])
    writer = _Writer()
    functions = [
        entries
        for p in primitives(root, inside_blocks=True)
        for entries in _runnable(p, writer.function(p))
    ]
    result = writer.composite(root, function.name)
    return result | {"inputs": list(writer.inputs.values()), "primitive_functions": functions}


def _named(entries: dict[str, Any], name: str) -> dict[str, Any]:
    return entries | {"name": name} if name else entries


class _Writer:
    def __init__(self) -> None:
        self.inputs: dict[Variable, dict[str, Any]] = {}
        self._written: set[Primitive] = set()
        self._uids: dict[Primitive | Variable, str] = {}
        self._taken: set[str] = set()

    def _uid(self, item: Primitive | Variable) -> str:
        """Models that were loaded from separate files may repeat each other's uids."""
        if isinstance(item, Variable) and item._producer:
            return f"{self._uid(item._producer)}_Output_{item._producer.outputs.index(item)}"
        if item not in self._uids:
            uid = item.uid
            while uid in self._taken:
                uid = state.new_uid(item.uid.rstrip("0123456789"))
            self._uids[item] = uid
            self._taken.add(uid)
        return self._uids[item]

    def _reference(self, variable: Variable) -> str:
        # An output that is used before its function is listed gets a placeholder with its uid.
        if variable._producer not in self._written and variable not in self.inputs:
            entries = {
                "version": Size(1),
                "type": "Variable",
                "uid": self._uid(variable),
                "kind": Size(Kind.Placeholder if variable.is_output else variable._kind),
                "data_type": Size(variable.get_data_type()),
                "shape": Dimensions(variable.shape),
                "dynamic_axis": list(reversed(variable.dynamic_axes)),
                "is_sparse": variable.is_sparse,
                "needs_gradient": variable.needs_gradient,
            }
            if isinstance(variable, Stored):
                entries["value"] = variable.value
            self.inputs[variable] = _named(entries, variable.name)
        return self._uid(variable)

    def composite(self, root: Primitive, name: str) -> dict[str, Any]:
        uid = state.new_uid("CompositeFunction")
        entries = {"version": _COMPOSITE_VERSION, "type": "CompositeFunction", "uid": uid}
        return _named(entries | {"root": self._uid(root)}, name)

    def function(self, p: Primitive) -> dict[str, Any]:
        entries: dict[str, Any] = {
            "uid": self._uid(p),
            "inputs": list(map(self._reference, p.operands(file_order=True))),
        }
        entries |= _user_entries(p) if p.op == "User" else _builtin_entries(p)
        if p.body:
            entries |= {
                "block_function_op_name": p.block_op,
                "block_function_composite": self.composite(p.body, p.body.name),
                "block_function_composite_arguments_map_keys": list(map(self._reference, p.holes)),
                "block_function_composite_arguments_map_values": list(map(self._uid, p.arguments)),
            }
        self._written.add(p)
        return _named(entries, p.name)


def _runnable(p: Primitive, entries: dict[str, Any]) -> list[dict[str, Any]]:
    """The original's reductions can drop only leading axes, so a Squeeze drops any others."""
    if p.op != "ReduceElements" or axes.keeps_reduced(p.attributes):
        return [entries]
    if not all(axis.is_static_axis for axis in axes.listed_axes(p.attributes)):
        return [entries]
    shape = p.inputs[0].shape
    gone = axes.reduced_positions(p.attributes, len(shape)) if shape != UNKNOWN_SHAPE else ()
    if gone == tuple(range(len(gone))):
        return [entries]
    uid, kept = state.new_uid(p.op), entries["attributes"] | {"reductionKeepDimensions": True}
    squeeze = {
        "op": Size(OPS["Squeeze"].id),
        "inputs": [f"{uid}_Output_0"],
        "attributes": {"axisVec": [Axis(len(shape) - 1 - place) for place in gone]},
    }
    return [entries | {"uid": uid, "name": "", "attributes": kept}, entries | squeeze]


def _builtin_entries(p: Primitive) -> dict[str, Any]:
    attributes = to_file(settled_attributes(p))
    if p.custom:
        attributes["customAttributes"] = p.custom
    return {
        "version": _PRIMITIVE_VERSION,
        "type": "PrimitiveFunction",
        "op": Size(p.info.id),
        "attributes": attributes,
    }


def _user_entries(p: Primitive) -> dict[str, Any]:
    function = p.function
    kind = {"version": Size(0), "type": "UserDefinedFunction"}
    if isinstance(function, ProposalLayer):  # in the form that the original's library reads
        module, factory = function._library
        native = {
            "type": "NativeUserDefinedFunction",
            "module": module,
            "deserialize_method": factory,
            "op": function.op_name,
            "user_defined_state": function.serialize(),
            "version": Size(1),
        }
        return kind | {"native": True, "user_defined_state": native}
    description = {
        "class": type(function).__name__,
        "module": type(function).__module__,
        "op_name": function.op_name,
        "state": function.serialize(),
        "version": 1,
    }
    return kind | {"native": False, "user_defined_state": description}
