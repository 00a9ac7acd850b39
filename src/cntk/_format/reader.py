"""From the dictionary of a version 2 model file to a graph."""

import re
import sys
from collections.abc import Sequence
from typing import Any

import numpy as np

from cntk._format import files, op_ids
from cntk._graph import edit, shapes, state
from cntk._graph.infer import infer_graph, infer_new
from cntk._graph.primitive import SWAPPED, Primitive, primitives, stored_leaves
from cntk._graph.types import DATA_TYPES, VariableType
from cntk.ops import _native
from cntk.ops.functions import Function, UserFunction
from cntk.variables import Constant, Kind, Parameter, Stored, Variable


def load(source: Any) -> Function:
    model = files.read_dictionary(source)
    if model.get("type") != "CompositeFunction":
        hint = "it holds a trainer's state" if "Learners" in model else "it holds no model"
        raise files.damaged(source, hint)
    reader = _Reader(source)
    try:
        for entries in model["inputs"]:
            reader.add_variable(entries)
        for entries in model["primitive_functions"]:
            reader.add_function(entries)
        root = reader.functions[model["root"]]
        infer_graph([root])
    except (KeyError, IndexError, TypeError, AttributeError, ZeroDivisionError) as error:
        if reader.in_user_code:
            raise
        raise files.damaged(source, f"an entry is missing or malformed ({error!r})") from None
    numbers = re.findall(r"\d{1,15}", " ".join([*reader.variables, *reader.functions]))
    state.reserve_uids(max(map(int, numbers), default=0))
    return Function._wrap(root, name=model.get("name", ""))


class _Reader:
    def __init__(self, source: Any) -> None:
        self.variables: dict[str, Variable] = {}
        self.functions: dict[str, Primitive] = {}
        self.in_user_code = False
        self._source = source
        self._users: dict[Variable, list[Primitive]] = {}

    def add_variable(self, entries: dict[str, Any]) -> None:
        kind, name = list(Kind)[entries["kind"]], entries.get("name", "")
        shape, dtype = tuple(entries["shape"]), DATA_TYPES[entries["data_type"]]
        variable: Variable
        if kind in (Kind.Parameter, Kind.Constant):
            value = entries["value"]
            if value.size != np.prod(shape):
                raise files.damaged(self._source, f"{name!r} has the wrong number of values")
            cls = Parameter if kind is Kind.Parameter else Constant
            variable = cls._holding(value.astype(dtype, copy=False).reshape(shape), name)
        else:
            axes = tuple(reversed(entries["dynamic_axis"]))
            declared = VariableType(shape, dtype, axes, entries["is_sparse"])
            variable = Variable._make(kind, declared, name, entries["needs_gradient"])
        variable._uid = entries["uid"]
        self.variables[variable.uid] = variable

    def add_function(self, entries: dict[str, Any]) -> None:
        inputs = [self.variables[uid] for uid in entries["inputs"]]
        if entries["type"] == "UserDefinedFunction":
            p = self._user_function(entries, inputs)
        else:
            p = self._builtin(entries, inputs)
        self.functions[entries["uid"]] = p
        for variable in p.inputs:
            if variable.is_placeholder:
                self._users.setdefault(variable, []).append(p)
        for index, output in enumerate(p.outputs):
            uid = f"{entries['uid']}_Output_{index}"
            # Functions that come earlier in the file have used a placeholder with this uid.
            stand_in = self.variables.get(uid)
            for user in self._users.pop(stand_in, ()) if stand_in else ():
                user.inputs = [output if x is stand_in else x for x in user.inputs]
            self.variables[uid] = output

    def _builtin(self, entries: dict[str, Any], inputs: list[Variable]) -> Primitive:
        number, name, uid = entries["op"], entries.get("name", ""), entries["uid"]
        op = op_ids.OP_NAMES[number] if number < len(op_ids.OP_NAMES) else f"number {number}"
        attributes = op_ids.from_file(entries["attributes"])
        custom = attributes.pop("customAttributes", {})
        if op == "Block":
            prefix = "block_function_composite"
            sides = (entries[f"{prefix}_arguments_map_{side}"] for side in ("keys", "values"))
            bindings = [(self.variables[a], self.variables[b]) for a, b in zip(*sides, strict=True)]
            body = self.functions[entries[prefix]["root"]]
            p = edit.make_block(
                body, bindings, entries["block_function_op_name"], name, attributes, uid
            )
        elif op in shapes.RULES or op == "Combine":
            p = infer_new(
                Primitive(op, inputs[::-1] if op in SWAPPED else inputs, attributes, name, uid)
            )
        else:
            raise NotImplementedError(
                f"{files.label(self._source)} uses the op {op}, which is not supported. "
                "In the original CNTK, save the part of the model that comes before it."
            )
        p.custom = custom
        return p

    def _user_function(self, entries: dict[str, Any], inputs: list[Variable]) -> Primitive:
        description, name = entries["user_defined_state"], entries.get("name", "")
        if entries.get("native"):
            return _native.restore(
                description["op"], inputs, description["user_defined_state"], name
            )._primitive
        make = Function._deserializers.get(description["op_name"])
        if make is None:
            # Only a class that the program has already imported is looked at.
            module = sys.modules.get(description["module"])
            found = getattr(module, "__dict__", {}).get(description["class"])
            if not (isinstance(found, type) and issubclass(found, UserFunction)):
                raise ValueError(
                    f"{files.label(self._source)} uses the user function {description['class']!r} "
                    f"of the module {description['module']!r}. Import that module first, or call "
                    f"Function.register_udf_deserialize_callback({description['op_name']!r}, ...)."
                )
            make = found.deserialize
        self.in_user_code = True
        p: Primitive = make(inputs, name, description["state"])._primitive
        self.in_user_code = False
        return p


def restore(function: Function, source: Any) -> None:
    """Copy the values of a saved model into a graph of the same form. A misfit changes nothing."""
    saved = load(source)
    pairs = _paired(source, function.parameters, saved.parameters, "parameters")
    # Plain numbers in formulas can only be told apart if the graphs agree op by op.
    ops = [[p.op for p in primitives(f._primitive, inside_blocks=True)] for f in (function, saved)]
    ours, theirs = (
        [
            x
            for x in stored_leaves(f._primitive)
            if x.is_constant and (ops[0] == ops[1] or x.name or np.prod(x.shape) != 1)
        ]
        for f in (function, saved)
    )
    for target, value in pairs + _paired(source, ours, theirs, "constants"):
        if target.is_parameter or not np.array_equal(target.value, value.value):
            target.value = value.value


def _paired(
    source: Any, ours: Sequence[Stored], theirs: Sequence[Stored], what: str
) -> list[tuple[Stored, Stored]]:
    if [x.shape for x in ours] != [x.shape for x in theirs]:
        raise ValueError(
            f"{files.label(source)} does not fit this model.\n"
            f"  The model's {what} have the shapes {[x.shape for x in ours]}.\n"
            f"  The file's have the shapes {[x.shape for x in theirs]}.\n"
            "Build the model as it was built when it was saved, or use load_model."
        )
    return list(zip(ours, theirs))
