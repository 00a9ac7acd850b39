"""From the dictionary of a model file to a graph."""

import copy
import math
import re
import sys
from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np

from cntk._base import state
from cntk._base.types import DATA_TYPES, FreeDimension, VariableType, same_order
from cntk._format import files, upgrades
from cntk._format.attributes import from_file
from cntk._format.v1 import reader as v1_reader
from cntk._format.v1.network import Network
from cntk._graph import edit
from cntk._graph.infer import infer_graph
from cntk._graph.op_table import BY_ID
from cntk._graph.primitive import (
    Primitive,
    postorder,
    primitives,
    producers,
    stored_leaves,
)
from cntk.axis import Axis
from cntk.ops import _native
from cntk.ops.functions import Function, UserFunction
from cntk.variables import Constant, Kind, Parameter, Stored, Variable

_DEEPEST_BLOCK = 64
_MALFORMED = (LookupError, TypeError, AttributeError, ArithmeticError, AssertionError)


def load(source: Any) -> Function:
    contents, reader = files.read(source, writable=False), _Reader(source)
    try:
        if isinstance(contents, Network):
            _reserve_uids(contents.nodes)
            return Function._wrap(v1_reader.build(contents))
        return reader.build(contents)
    except (*_MALFORMED, ValueError, RuntimeError) as error:
        if reader.in_user_code:
            raise
        cause = str(error).partition("\n")[0].rstrip(".")
        if isinstance(error, NotImplementedError):
            raise NotImplementedError(f"{files.label(source)} cannot be loaded. {error}") from None
        if isinstance(error, RecursionError):
            cause = "a block holds itself"
        elif isinstance(error, _MALFORMED):
            cause = f"an entry is missing or malformed ({error!r:.200})"
        raise files.damaged(source, cause) from error


def _reserve_uids(uids: Iterable[str]) -> None:
    numbers = re.findall(r"\d{1,15}", " ".join(uids))
    state.reserve_uids(max(map(int, numbers), default=0))


class _Reader:
    def __init__(self, source: Any) -> None:
        self.variables: dict[str, Variable] = {}
        self.functions: dict[str, Primitive] = {}
        self.in_user_code = False
        self._source = source
        self._users: dict[Variable, list[Primitive]] = {}
        self._holes: set[Variable] = set()
        self._nesting: dict[Primitive, tuple[int, int]] = {}  # a block's depth and unfolded size
        self._allowance = 20_000

    def build(self, model: dict[str, Any]) -> Function:
        if model.get("type") != "CompositeFunction":
            raise ValueError("it holds no model")
        functions = model["primitive_functions"]
        _reserve_uids(entries["uid"] for entries in [*model["inputs"], *functions])
        self._allowance += 300 * len(functions)
        for entries in model["inputs"]:
            self.add_variable(entries)
        for entries in functions:
            self.add_function(upgrades.with_state(entries, model))
        root = self.functions[model["root"]]
        infer_graph([root])
        return Function._wrap(root, name=model.get("name", ""))

    def add_variable(self, entries: dict[str, Any]) -> None:
        kind, name = list(Kind)[entries["kind"]], entries.get("name", "")
        shape, dtype = tuple(entries["shape"]), DATA_TYPES[entries["data_type"]]
        variable: Variable
        if kind in (Kind.Parameter, Kind.Constant):
            value = entries["value"]
            if value.size != math.prod(shape):
                raise ValueError(f"{name or entries['uid']!r} has the wrong number of values")
            cls = Parameter if kind is Kind.Parameter else Constant
            variable = cls._holding(value.astype(dtype, copy=False).reshape(shape), name)
        else:
            axes = tuple(reversed(entries["dynamic_axis"]))
            if min(shape, default=0) < FreeDimension or not set(map(type, axes)) <= {Axis}:
                raise ValueError(f"{name or entries['uid']!r} has impossible axes")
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
        if number not in BY_ID:
            raise NotImplementedError(
                f"It uses op number {number}, which CNTK 2.7 does not have. "
                "In the build that wrote it, save the part of the model that comes before that op."
            )
        op = BY_ID[number].name
        attributes = from_file(entries["attributes"])
        custom = attributes.pop("customAttributes", {})
        if op == "Block":
            prefix = "block_function_composite"
            sides = (entries[f"{prefix}_arguments_map_{side}"] for side in ("keys", "values"))
            bindings = [(self.variables[a], self.variables[b]) for a, b in zip(*sides, strict=True)]
            body = self.functions[entries[prefix]["root"]]
            nesting = self._checked_nesting(body, bindings)
            p = edit.make_block(
                body, bindings, entries["block_function_op_name"], name, attributes, uid
            )
            self._nesting[p] = nesting
        else:
            p = upgrades.primitive(
                op, inputs[::-1] if BY_ID[number].swapped else inputs, attributes, name, uid
            )
        p.custom = _writable(dict(custom))
        return p

    def _checked_nesting(
        self, body: Primitive, bindings: list[tuple[Variable, Variable]]
    ) -> tuple[int, int]:
        """Typing a block types all that is in it, so a few entries could ask for endless work."""
        self._holes.update(hole for hole, _ in bindings)
        if any(not hole.is_placeholder or given in self._holes for hole, given in bindings):
            raise ValueError("a block's arguments are wrongly bound")
        inside, cyclic = postorder([body], producers)
        depths, sizes = zip(*(self._nesting.get(p, (0, 1)) for p in inside))
        depth, size = max(depths) + 1, sum(sizes) * (8 if cyclic else 1)
        self._allowance -= size
        if depth > _DEEPEST_BLOCK or self._allowance < 0:
            raise ValueError(f"its blocks are nested too deeply ({depth} levels)")
        return depth, size

    def _user_function(self, entries: dict[str, Any], inputs: list[Variable]) -> Primitive:
        description, name = entries["user_defined_state"], entries.get("name", "")
        if entries.get("native"):
            op, settings = description["op"], description["user_defined_state"]
            return _native.restore(op, inputs, _writable(settings), name)._primitive
        make = Function._deserializers.get(description["op_name"])
        if make is None:
            # Only a class that the program has already imported is looked at.
            module = sys.modules.get(description["module"])
            found = getattr(module, "__dict__", {}).get(description["class"])
            if not (isinstance(found, type) and issubclass(found, UserFunction)):
                self.in_user_code = True  # the file is not at fault
                raise ValueError(
                    f"{files.label(self._source)} uses the user function {description['class']!r} "
                    f"of the module {description['module']!r}. Import that module first, or call "
                    f"Function.register_udf_deserialize_callback({description['op_name']!r}, ...)."
                )
            make = found.deserialize
        saved = _writable(description["state"])
        self.in_user_code = True
        p: Primitive = make(inputs, name, saved)._primitive
        self.in_user_code = False
        return p


def _writable(value: Any) -> Any:
    """A copy for the user: the file's own arrays are read-only."""
    return copy.deepcopy(value)


def restore(function: Function, source: Any) -> None:
    """Copy a file's values and random streams into a like graph. A misfit changes nothing."""
    saved = load(source)
    pairs = _paired(source, function.parameters, saved.parameters, "parameters")
    # Plain numbers in formulas can only be told apart if the graphs agree op by op.
    nodes = [primitives(f._primitive, inside_blocks=True) for f in (function, saved)]
    ops = [[p.op for p in side if p.op != "Squeeze"] for side in nodes]  # saving may add those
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
            target.value = value.value.reshape(target.shape)
    drawing = [[p for p in side if p.info.random] for side in nodes]
    if [p.op for p in drawing[0]] == [p.op for p in drawing[1]]:
        for p, earlier in zip(*drawing):
            p.attributes |= {key: earlier.attributes[key] for key in ("rngSeed", "rngOffset")}


def _paired(
    source: Any, ours: Sequence[Stored], theirs: Sequence[Stored], what: str
) -> list[tuple[Stored, Stored]]:
    # CNTK ignored the shape that came with an array, so a file may have that of the array.
    if len(ours) != len(theirs) or not all(
        same_order(y.shape, x.shape) for x, y in zip(ours, theirs)
    ):
        raise ValueError(
            f"{files.label(source)} does not fit this model.\n"
            f"  The model's {what} have the shapes {[x.shape for x in ours]}.\n"
            f"  The file's have the shapes {[x.shape for x in theirs]}.\n"
            "Build the model as it was built when it was saved, or use load_model."
        )
    return list(zip(ours, theirs))
