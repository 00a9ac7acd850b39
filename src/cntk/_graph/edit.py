"""Copying graphs, wrapping them in blocks, and filling their placeholders."""

import copy
from collections.abc import Container, Mapping, Sequence
from typing import Any

from cntk._graph.infer import infer_graph, infer_new
from cntk._graph.primitive import Primitive, leaves, postorder, producers, stored_leaves
from cntk.axis import BATCH
from cntk.variables import Constant, Kind, Parameter, Stored, Variable
from regrad.graph import Layer, blame, new_layer, user_line

Mapped = dict[Variable, Variable]


def make_block(
    body: Primitive,
    bindings: Sequence[tuple[Variable, Variable]],
    op_name: str,
    name: str = "",
    attributes: dict[str, Any] | None = None,
    uid: str = "",
) -> Primitive:
    """A block that takes ownership of `body` and of the placeholders in `bindings`."""
    inputs = [*stored_leaves(body), *(argument for _, argument in bindings)]
    block = Primitive("Block", inputs, attributes, name, uid)
    block.body, block.holes, block.block_op = body, [hole for hole, _ in bindings], op_name
    return infer_new(block)


def side_by_side(variables: Sequence[Variable], name: str = "") -> Primitive:
    """One node that passes these on. A graph built on its outputs meets them in this order."""
    holes = [fresh_like(x, Kind.Placeholder) for x in variables]
    body = infer_new(Primitive("Combine", holes))
    return make_block(body, list(zip(holes, variables)), "Tuple", name)


def enclose(root: Primitive, since: int, kind: str, name: str) -> None:
    """Count the primitives made after that serial number as one layer, which leaves no node."""
    layer = new_layer(kind, name)
    for p in postorder([root], lambda p: [q for q in producers(p) if q.serial > since])[0]:
        p.scope = (layer, *p.scope) if p.serial > since else p.scope


def fresh_like(variable: Variable, kind: Kind | None = None) -> Variable:
    kind = variable._kind if kind is None else kind
    return Variable._make(kind, variable._type, variable.name, variable._needs_gradient)


def clone(root: Primitive, method: str, substitutions: Mapping[Variable, Variable]) -> Primitive:
    """Copy the graph down to the substituted variables. Other inputs become new variables."""
    made: set[Primitive] = set()
    with blame(user_line()):
        new = dict(substitutions)
        for p in _above(root, new):
            for leaf in (x for x in p.inputs if not x._producer and x not in new):
                new[leaf] = _copy_leaf(leaf, method)
        if copies := {x: y for x, y in new.items() if x is not y and x not in substitutions}:
            new |= _moved_onto(copies, substitutions, made)
        twin = _copy(root, new, made)
    infer_graph([twin], only=made)
    return twin


def _above(root: Primitive, cut: Container[Variable]) -> list[Primitive]:
    """The primitives under the root, down to the variables in `cut`."""
    if root.op != "Combine" and all(x in cut for x in root.outputs):
        return []
    return postorder(
        [root], lambda p: [x._producer for x in p.inputs if x._producer and x not in cut]
    )[0]


def _moved_onto(
    copies: Mapped, substitutions: Mapping[Variable, Variable], made: set[Primitive]
) -> Mapped:
    """Substitutes that use leaves of the copied graph are to use the copies of those."""
    together = Primitive("Combine", list(substitutions.values()))
    order, affected, count = _above(together, ()), set(copies), 0
    while count != len(affected):  # more than one round only where there are cycles
        count = len(affected)
        for p in order:
            if not affected.isdisjoint(p.inputs):
                affected.update(p._outputs)
    kept = {x: x for p in order for x in p.inputs if x not in affected}
    return dict(zip(substitutions, _copy(together, kept | copies, made).inputs))


def _copy(root: Primitive, new: Mapped, made: set[Primitive]) -> Primitive:
    if root.op != "Combine" and any(x in new for x in root.outputs):
        owner = new[root.outputs[0]]._producer if len(root.outputs) == 1 else None
        if owner and len(owner.outputs) == 1:
            return owner
        root = Primitive("Combine", root.outputs, name=root.name)

    twins: dict[Primitive, Primitive] = {}
    uses: dict[Layer, Layer] = {}  # a copy is another use of the same layers
    for old in _above(root, new):
        # In a cycle some inputs have no copy yet, so all are connected afterwards.
        twin = twins[old] = _copy_primitive(old, [new.get(x, x) for x in old.inputs])
        if old.scope:
            uses |= {x: new_layer(x.kind, x.name) for x in old.scope if x not in uses}
            twin.scope = tuple(uses[x] for x in old.scope)
        for before, after in zip(old._outputs, twin._outputs):
            after._name = before.name
            new.setdefault(before, after)
    for old, twin in twins.items():
        twin.inputs = [new[x] for x in old.inputs]
        if old.body:
            _copy_body(old, twin, new)
    made.update(twins.values())
    return twins[root]


def _copy_leaf(variable: Variable, method: str) -> Variable:
    if not isinstance(variable, Stored):
        return fresh_like(variable)
    if method == "share":
        return variable
    return variable._copy_as(Parameter if method == "clone" and variable.is_parameter else Constant)


def _copy_primitive(old: Primitive, inputs: list[Variable]) -> Primitive:
    if old.op == "User":
        function: Any = old.function
        classes = [type(x) for x in inputs]
        try:
            twin: Primitive = function.clone(inputs)._primitive
        finally:
            # The original passed bare handles, so people set `__class__ = C.Variable` on them.
            for x, kind in zip(inputs, classes):
                x.__class__ = kind
    else:
        twin = Primitive(old.op, inputs, dict(old.attributes), old.name)
        axis = old.attributes.get("newDynamicAxes", [BATCH])[-1]
        if axis != BATCH and (old.op != "Where" or axis.name.startswith("whereNode")):
            del twin.attributes["newDynamicAxes"]  # it is named after the operand, which is new
    twin.custom, twin.block_op = copy.deepcopy(old.custom) if old.custom else {}, old.block_op
    twin.add_outputs(len(old.outputs))
    return twin


def _copy_body(old: Primitive, twin: Primitive, outer: Mapped) -> None:
    assert old.body is not None
    arguments = twin.inputs[len(twin.inputs) - len(old.holes) :]
    twin.holes = [fresh_like(hole) for hole in old.holes]
    inner = dict(zip(old.holes, twin.holes))
    for variable in old.inputs[: len(old.inputs) - len(old.holes)]:
        inner[variable] = outer[variable]
        if not isinstance(outer[variable], Stored):  # a parameter gives way to a computed value
            inner[variable] = fresh_like(variable, Kind.Placeholder)
            twin.holes.append(inner[variable])
            arguments.append(outer[variable])
    twin.body = _copy(old.body, inner, set())
    twin.inputs = [*stored_leaves(twin.body), *arguments]
    twin.recipe = old.recipe if len(twin.holes) == len(old.holes) else None


def substitute(root: Primitive, substitutions: Mapping[Variable, Variable]) -> None:
    """Replace leaves in place, which may close cycles."""
    anywhere = not all(x.is_placeholder for x in substitutions)
    order = postorder([root], lambda p: [q for q in producers(p) if anywhere or not q.settled])[0]
    before = [(p, p.inputs) for p in order]
    for primitive in order:
        primitive.inputs = [substitutions.get(x, x) for x in primitive.inputs]
        primitive.settled = False
    try:
        infer_graph([root])
    except Exception:
        for primitive, inputs in before:
            primitive.inputs = inputs
        infer_graph([root])
        raise


def retype(root: Primitive) -> None:
    """Type the graph again after one of its inputs has been given a shape."""
    for primitive in postorder([root], producers)[0]:
        primitive.settled = False
    infer_graph([root])


def open_arguments(root: Primitive) -> list[Variable]:
    return [x for x in leaves(root) if not isinstance(x, Stored)]
