"""From nodes to a graph of the 2.x interface."""

import itertools
import math
from collections.abc import Iterable
from typing import Any

import numpy as np

from cntk import ops
from cntk.axis import Axis
from cntk.v1 import _rules, graph
from cntk.v1.graph import ComputationNode, Input, Named, Weights
from regrad.graph.source import blame

_TYPES = {"float": np.float32, "double": np.float64}


def _operands(node: ComputationNode) -> list[ComputationNode]:
    given = (getattr(node, key) for key in node.params)
    flat = (x for one in given for x in (one if isinstance(one, list | tuple) else [one]))
    return [x for x in flat if isinstance(x, ComputationNode)]


def in_order(roots: Iterable[Any]) -> list[ComputationNode]:
    """Every node after its operands."""
    done: dict[ComputationNode, None] = {}
    stack = [(root, False) for root in roots][::-1]
    while stack:
        node, ready = stack.pop()
        if not isinstance(node, ComputationNode):
            raise ValueError(f"Pass nodes, and not a {type(node).__name__}.")
        if ready:
            done[node] = None
        elif node not in done:
            stack += [(node, True), *((x, False) for x in _operands(node)[::-1])]
    return list(done)


def name_all(nodes: list[ComputationNode]) -> dict[str, ComputationNode]:
    """The nodes by name. One without a name gets v0, v1 and so on, after its place."""
    named: dict[str, ComputationNode] = {}
    for node in nodes:
        if node.name and named.setdefault(node.name, node) is not node:
            raise ValueError(f"Two nodes are named {node.name!r}. Rename one.")
    for place, node in enumerate(nodes):
        if not node.name:
            free = (f"v{i}" for i in itertools.count(place) if f"v{i}" not in named)
            node.name = next(free)
            named[node.name] = node
    return named


class Network:
    """The variables for some nodes. Inputs are flat, as files hold them.

    `wrt` is an input or constant whose gradient is wanted. Unless `closed`, loops stay open.
    """

    def __init__(
        self, roots: Iterable[Any], precision: str, wrt: Any = None, closed: bool = True
    ) -> None:
        if precision not in _TYPES:
            raise ValueError(f'The precision is "float" or "double", not {precision!r}.')
        self.nodes = in_order(roots)
        self.named = name_all(self.nodes) if closed else {}
        self.wrt = self.find(wrt) if isinstance(wrt, str) else wrt
        self.leaves: dict[ComputationNode, Any] = {}
        self.per_sample: dict[ComputationNode, Any] = {}
        self._dtype = _TYPES[precision]
        self._made: dict[ComputationNode, Any] = {}
        self._loops: dict[Any, str] = {}
        self._axes: dict[Any, Axis] = {"": Axis.default_dynamic_axis()}
        for node in self.nodes:
            with blame(node._source):
                made = self._make(node)
            self._made[node] = made.output if isinstance(made, ops.Function) else made
        if closed and self._loops:
            ends = {hole: self[self.find(name)] for hole, name in self._loops.items()}
            whole = ops.combine([x for x in self._made.values() if x.is_output])
            whole.replace_placeholders(ends)

    def __getitem__(self, node: ComputationNode) -> Any:
        return self._made[node]

    def find(self, name: str) -> ComputationNode:
        if name not in self.named:
            raise ValueError(f"No node is named {name!r}. Name one, and list it among the roots.")
        return self.named[name]

    def rule_of(self, node: ComputationNode) -> Any:
        rule = node._rule or _rules.BRAINSCRIPT.get(node.op_name)
        if rule is None and not isinstance(node, Input | Weights):
            raise NotImplementedError(
                f"BrainScript's {node.op_name} is not available. Write it with cntk.ops."
            )
        return rule

    def _make(self, node: ComputationNode) -> Any:
        if isinstance(node, Input):
            flat = self.leaves[node] = ops.sequence.input_variable(
                math.prod(node.shape),
                self._dtype,
                needs_gradient=node is self.wrt,
                is_sparse=node.sparse and node is not self.wrt,
                sequence_axis=self._axis(node.axis),
                name=node.name or "",
            )
            return flat if flat.shape == node.shape else ops.reshape(flat, node.shape)
        if isinstance(node, Weights):
            weights = ops.parameter(node.shape, node.value, self._dtype, name=node.name or "")
            if not node.learningRateMultiplier and node is not self.wrt:
                return ops.constant(weights.value, dtype=self._dtype, name=weights.name)
            self.leaves[node] = weights
            return weights
        rule = self.rule_of(node)
        result = rule(*(self._operand(getattr(node, key)) for key in node.params))
        if not isinstance(rule, _rules.Criterion):
            return result
        self.per_sample[node] = result
        return _rules.total(result)

    def _operand(self, x: Any) -> Any:
        if isinstance(x, Named):
            hole = ops.placeholder()
            self._loops[hole] = str(x)
            return hole
        if isinstance(x, list | tuple):
            return [self._operand(item) for item in x]
        return self[x] if isinstance(x, ComputationNode) else x

    def _axis(self, given: Any) -> Axis:
        key = (given.name or given) if isinstance(given, graph.Axis) else given or ""
        if key not in self._axes:
            self._axes[key] = Axis.new_unique_dynamic_axis("axis")
        return self._axes[key]

    def by_sample(self, node: ComputationNode) -> Any:
        """A function of each sample, whose sum over a minibatch is that of the node."""
        if node in self.per_sample:
            return self.per_sample[node]
        value = ops.reduce_sum(self[node])
        if value.dynamic_axes:
            return ops.reshape(value, 1)
        # Such as a loss plus a penalty, which counts once in a minibatch.
        below = in_order([node])
        samples = [self.per_sample[x] for x in below if x in self.per_sample]
        samples += [self[x] for x in below if isinstance(x, Input)]
        if not samples:
            raise ValueError(f"The criterion {node.name!r} reads no input. Tag another node.")
        ones = ops.sequence.broadcast_as(1, samples[0])
        return ones * (value / _rules.total(ones))
