"""One node on its way into a graph, and the table of rules that take it there."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

from cntk import ops
from cntk._base.registry import registrar
from cntk._base.types import Shape
from cntk._format import upgrades
from cntk._format.v1 import names
from cntk._format.v1.network import NetworkNode
from cntk.ops._build import block
from cntk.variables import Stored, Variable


@dataclass
class Site:
    """`inputs` are in the file's order. `private` are those that no other node uses."""

    node: NetworkNode
    version: int
    inputs: list[Variable]
    private: Sequence[Variable]

    def __getitem__(self, field: str) -> Any:
        return self.node.fields[field]

    @property
    def name(self) -> str:
        return names.uid_and_name(self.node.name)[1]

    def primitive(self, op: str, *operands: Variable, **attributes: Any) -> Variable:
        """The node as one op, on these operands or else on its own inputs."""
        places = names.OPERAND_PLACES.get(op, ())
        inputs = list(operands) or [self.inputs[i] for i in places] + self.inputs[len(places) :]
        uid, name = names.uid_and_name(self.node.name)
        return upgrades.primitive(op, inputs, attributes, name, uid).outputs[0]

    def block(self, body: Callable[..., Any], *operands: Variable) -> Variable:
        """The node as a block of several ops, which keeps the node's kind as its name."""
        return block(self.node.kind, body, *(operands or self.inputs), name=self.name).output

    def refused(self, shape: Shape, what: str = "") -> Variable:
        """A stand-in that cannot be evaluated, so that the rest of the model can."""
        dtype, label = self.node.dtype.type, what or self.node.kind
        return ops.custom_proxy_op(label, shape, dtype, *self.inputs, name=self.name).output

    def stored(self, cls: type[Stored], array: Any) -> Variable:
        variable = cls._holding(array.astype(self.node.dtype.type), self.name)
        variable._uid = names.uid_and_name(self.node.name)[0]
        return variable

    def shaped(self, x: Variable, shape: Shape) -> Variable:
        """Old models keep tensors as matrices. A parameter takes the true shape if it can."""
        if x.shape == shape:
            return x
        if math.prod(x.shape) != math.prod(shape):
            raise ValueError(f"{x.name or x.uid!r} has the shape {x.shape}, and needs {shape}")
        if not (isinstance(x, Stored) and x in self.private):
            return ops.reshape(x, shape).output
        twin = x._holding(x._cell.buffer.reshape(shape), x.name)
        twin._uid = x.uid
        return twin


Rule = Callable[[Site], Variable]
RULES: dict[str, Rule] = {}


rule = registrar(RULES)
