"""One operation in a graph, and the walks over them."""

from __future__ import annotations

from collections.abc import Callable, Hashable, Iterable, Iterator, Sequence
from typing import TYPE_CHECKING, Any, TypeVar

from cntk._base import state
from cntk._base.types import Shape, VariableType
from cntk._graph.op_table import OPS
from cntk.variables import Kind, Stored, Variable
from regrad.graph import Scope, explain, user_line

if TYPE_CHECKING:
    from cntk.ops._function import Function

Item = TypeVar("Item", bound=Hashable)


class Primitive:
    """An op with its inputs, in Python's order.

    A "Block" stands for the graph under `body`, whose placeholders `holes` take the values of the
    block's last inputs; its first inputs are the body's parameters and constants. A "User"
    primitive is computed by its `function`. A "Combine" only lists variables, and owns none.
    """

    def __init__(
        self,
        op: str,
        inputs: Sequence[Variable],
        attributes: dict[str, Any] | None = None,
        name: str = "",
        uid: str = "",
    ) -> None:
        if not isinstance(name, str):
            raise TypeError(f"A name is a string, not {name!r}. Check the order of the arguments.")
        self.op, self.inputs, self.attributes = op, list(inputs), attributes or {}
        self.info = OPS[op]
        self.name, self.uid = name, uid or state.new_uid(op)
        self.source, self.serial = user_line(), state.new_serial()
        self.scope: Scope = ()  # the layers around it that are no blocks, within its own block
        self.custom: dict[str, Any] = {}
        self.body: Primitive | None = None
        self.holes: list[Variable] = []
        self.block_op = ""
        # For a body that depends on its operands' shapes: what makes it, and the shapes it has.
        self.recipe: tuple[Callable[..., Function], list[Shape]] | None = None
        self.settled = False  # no placeholder feeds it and its types are complete
        self._outputs: list[Variable] = []
        self._function: Function | None = None

    @property
    def outputs(self) -> list[Variable]:
        return self.inputs if self.op == "Combine" else self._outputs

    def add_outputs(self, count: int) -> None:
        for index in range(len(self._outputs), count if self.op != "Combine" else 0):
            uid = f"{self.uid}_Output_{index}"
            output = Variable._make(Kind.Output, VariableType(), self.name, uid=uid)
            output._producer = self
            self._outputs.append(output)

    @property
    def arguments(self) -> list[Variable]:
        """What a block's holes stand for."""
        return self.inputs[len(self.inputs) - len(self.holes) :]

    def operands(self, file_order: bool = False) -> list[Variable]:
        """The inputs as users see them, or as files list them."""
        if file_order:
            return self.inputs[::-1] if self.info.swapped else self.inputs
        # A gather keeps its indices first, as files do, and shows its table first.
        swapped = self.op == "Gather" or self.block_op == "GatherOp"
        return self.inputs[::-1] if swapped else self.inputs

    @property
    def function(self) -> Function:
        """The object by which users see this primitive."""
        if self._function is None:
            from cntk.ops._function import Function

            self._function = Function._wrap(self, composite=False)
        return self._function

    def error(self, kind: type[Exception], problem: str, fix: str = "") -> Exception:
        """An exception that shows the user's line and this primitive's operands."""
        operands = [(describe(x), x._source) for x in self.inputs]
        return kind(explain(f"{self.block_op or self.op}: {problem}", self.source, operands, fix))


def describe(variable: Variable) -> str:
    label = variable.name or (
        f"the result of {variable._producer.block_op or variable._producer.op}"
        if variable._producer
        else f"an unnamed {variable._kind.name.lower()}"
    )
    return f"{label} has shape {variable.shape}"


def postorder(
    roots: Iterable[Item], children: Callable[[Item], Iterable[Item]]
) -> tuple[list[Item], bool]:
    """Items after their children, without recursion, and whether there was a cycle."""
    done: dict[Item, bool] = {}
    order: list[Item] = []
    cyclic = False
    stack: list[tuple[Item | None, Iterator[Item]]] = [(None, iter(roots))]
    while stack:
        item, pending = stack[-1]
        for child in pending:
            if child not in done:
                done[child] = False
                stack.append((child, iter(children(child))))
                break
            cyclic |= not done[child]
        else:
            stack.pop()
            if item is not None:
                done[item] = True
                order.append(item)
    return order, cyclic


def components(order: list[Item], children: Callable[[Item], Iterable[Item]]) -> list[list[Item]]:
    """A postorder in strongly connected groups, each after those that it depends on."""
    parents: dict[Item, list[Item]] = {item: [] for item in order}
    for item in order:
        for child in children(item):
            parents.get(child, []).append(item)
    leader: dict[Item, Item] = {}
    for item in reversed(order):
        if item not in leader:
            found = postorder([item], lambda x: [y for y in parents[x] if y not in leader])[0]
            leader.update(dict.fromkeys(found, item))
    groups: dict[Item, list[Item]] = {item: [] for item in order if leader[item] is item}
    for item in order:
        groups[leader[item]].append(item)
    return list(groups.values())


def producers(primitive: Primitive) -> list[Primitive]:
    return [x._producer for x in primitive.inputs if x._producer]


def primitives(root: Primitive, *, inside_blocks: bool = False) -> list[Primitive]:
    def children(primitive: Primitive) -> list[Primitive]:
        return producers(primitive) + ([primitive.body] if inside_blocks and primitive.body else [])

    return postorder([root], children)[0]


def leaves(root: Primitive, *, file_order: bool = False) -> list[Variable]:
    """The variables that no function produces, depth first and left to right."""
    found: dict[Variable, None] = {}

    def children(primitive: Primitive) -> Iterator[Primitive]:
        for variable in primitive.operands(file_order):
            if variable._producer:
                yield variable._producer
            else:
                found[variable] = None

    postorder([root], children)
    return list(found)


def stored_leaves(root: Primitive) -> list[Stored]:
    return [x for x in leaves(root, file_order=True) if isinstance(x, Stored)]
