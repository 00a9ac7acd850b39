"""The state of one translation, and the table of rules."""

from __future__ import annotations

import math
from collections.abc import Callable, Mapping, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from cntk._base.registry import registrar
from cntk._graph.primitive import Primitive
from cntk._lower.flatten import FlatGraph, Unit, is_fixed
from cntk._lower.packing import Packing, can_pack
from cntk._lower.tensor import Layout, Tensor, broadcast, cast, with_steps
from cntk.variables import Stored, Variable
from regrad import ops
from regrad.graph import Cell, Node, argument, blame, constant, current_scope, explain
from regrad.runtime import Check

Rule = Callable[..., Tensor | list[Tensor]]
RULES: dict[str, Rule] = {}
_GOLDEN = 0x9E3779B97F4A7C15  # its multiples lie far apart in 64 bits

rule = registrar(RULES)  # for `function(context, primitive, *operands)`


@dataclass
class Pass:
    """What one pass over a minibatch knows besides its feeds. A backward pass reuses it."""

    token: int = 0
    extras: dict[Any, Any] = field(default_factory=dict)
    history: dict[Primitive, NDArray[Any]] = field(default_factory=dict)


class Context:
    """Collects the engine graph for one signature, with its effects and its extra arguments."""

    def __init__(
        self, graph: FlatGraph, training: bool, differentiating: bool, exporting: bool = False
    ) -> None:
        self.graph, self.training, self.differentiating = graph, training, differentiating
        self.exporting = exporting  # the graph cannot be cut, and nothing supplies extras
        self.marking = False  # whether an export wants inference and training in one graph
        self.labels: Mapping[Variable, Sequence[str]] = {}
        self.tensors: dict[Variable, Tensor] = {}
        self.layouts: dict[tuple[Any, ...], Layout] = {}  # by dynamic axes
        self.packings: list[Packing] = []
        self.extras: list[tuple[Node, Callable[[Pass], NDArray[Any]]]] = []
        self.statistics: dict[Cell, Node] = {}
        self.assignments: dict[Cell, Node] = {}
        self.checks: list[Check] = []
        self.tails: dict[Primitive, Node] = {}  # what a later minibatch needs to go on
        self.sparse_tables: set[Node] = set()
        self.new_stream: Callable[[], Node] | None = None  # from whoever runs an exported graph
        self._scope = current_scope()

    def at(self, p: Primitive) -> AbstractContextManager[None]:
        """Attribute new nodes to the line and the layers that made the primitive."""
        return blame(p.source, self._scope + self.graph.scopes[p])

    def tensor(self, variable: Variable) -> Tensor:
        if variable not in self.tensors:
            assert isinstance(variable, Stored)
            users = self.graph.users.get(variable)
            scope = self.graph.scopes[users[0]] if users else ()
            with blame(variable._source, self._scope + scope):
                node = constant(variable.value) if is_fixed(variable) else variable._cell.read()
            self.tensors[variable] = Tensor(node)
        return self.tensors[variable]

    def apply(self, p: Primitive, operands: Sequence[Tensor]) -> list[Tensor]:
        with self.at(p):
            if not p.info.sparse:
                operands = [x.dense() for x in operands]
            if not p.info.mixed:
                operands = [
                    x if place == p.info.indices else self.converted(p, x)
                    for place, x in enumerate(operands)
                ]
            results = RULES[p.attributes.get("onnxRule", p.op)](self, p, *operands)
            results = results if isinstance(results, list) else [results]
            return list(map(self._labelled, p.outputs, results)) if self.labels else results

    def packing(self, unit: Unit, operands: Sequence[Tensor]) -> Packing | None:
        """The packed form in which the unit can be computed, if there is one."""
        found = next((x for x in self.packings if x.covers(operands)), None)
        ragged = found and any(x.layout.level for x in operands)
        return found if ragged and can_pack(self.graph, unit) else None

    def _labelled(self, variable: Variable, x: Tensor) -> Tensor:
        for name in self.labels.get(variable, ()) if x.indices is None else ():
            x = x.like(ops.label(x.node, name=name))
        return x

    def converted(self, p: Primitive, x: Tensor) -> Tensor:
        dtype = p.outputs[0].dtype
        if x.node.dtype == dtype:
            return x
        if (x.node.dtype, dtype) == (np.float64, np.float32) and x.node.op in ("read", "constant"):
            fix = "Create the constant with dtype=np.float32."
            raise p.error(ValueError, "A float64 constant meets float32 values.", fix)
        return replace(x, node=cast(x.node, dtype), repeats=None)

    def extra(self, shape: Sequence[int], dtype: Any, supply: Callable[[Pass], Any]) -> Node:
        """An argument whose value each pass supplies."""
        self.extras.append((argument(shape, dtype), supply))
        return self.extras[-1][0]

    def setting(self, key: Any, shape: Sequence[int], dtype: Any, read: Callable[[], Any]) -> Node:
        """A value that is read once in each pass, so that the backward pass sees the same."""
        if self.exporting:
            return constant(read(), dtype)

        def supply(now: Pass) -> NDArray[Any]:
            if key not in now.extras:
                now.extras[key] = np.asarray(read(), dtype)
            return now.extras[key]

        return self.extra(shape, dtype, supply)

    def stream(self, p: Primitive, layout: Layout, shape: Sequence[int]) -> Node:
        """The primitive's random stream, for a draw of `shape` at each position of the layout."""
        if self.exporting and not self.new_stream:
            return constant([0, 0], np.uint64)
        free = min(p.outputs[0].shape, default=0) < 0
        count, stride = 1 if free else int(math.prod(shape)), _GOLDEN if layout.level or free else 1

        def advance() -> list[int]:
            # The padded size depends on earlier calls, which a checkpoint lacks. So a minibatch
            # counts as one sample, and has a stretch of the stream to itself.
            offset = p.attributes.get("rngOffset", 0)
            p.attributes["rngOffset"] = offset + count
            return [p.attributes.get("rngSeed", 0), offset * stride % 2**64]

        if self.new_stream:
            stream = self.new_stream()
        else:
            stream = self.setting((p, "stream"), (2,), np.uint64, advance)
        return stream if layout.step is None else ops.substream(stream, layout.step)

    def check(
        self, p: Primitive, holds: Node, kind: type[Exception], problem: str, fix: str
    ) -> None:
        message = explain(f"{p.op}: {problem}", p.source, fix=fix)
        self.checks.append(Check(holds, kind, message))

    def merge(self, p: Primitive, layouts: Sequence[Layout]) -> Layout:
        """The layout of a result, once its operands are known to have the same sizes."""
        top = max(layouts, key=lambda x: (x.level, x.group is not None))
        for other in layouts:
            if other is top or not other.level:
                continue
            first, second = top.batch, other.batch
            both_fed = first.group is not None and second.group is not None
            if first is not second and (both_fed or first.dims != second.dims):
                fix = "Feed every input the same number of samples or sequences."
                raise p.error(ValueError, "The operands differ in their batch size.", fix)
            if other.level == 2:
                problem = "The operands' sequences differ in length."
                fix = "Give inputs whose lengths differ their own sequence_axis."
                if other.group is not None and not self.exporting:
                    raise p.error(ValueError, problem, fix)
                self.check(p, ops.equal(top.lengths, other.lengths), ValueError, problem, fix)
        return top

    def fit(self, x: Tensor, layout: Layout, rank: int) -> Node:
        """The node of `x`, ready to broadcast against `layout` with `rank` static axes."""
        if x.layout.level == layout.level:
            return with_steps(x.node, layout.dims[0]) if len(layout.dims) == 2 else x.node
        if self.differentiating and x.node.op != "constant":
            # Otherwise NaN from a dead position would enter the gradient that is summed for `x`.
            return layout.masked(x.node, rank=rank)
        return x.node

    def spread(self, x: Tensor, layout: Layout) -> Tensor:
        """`x` repeated over the dynamic axes that it lacks."""
        return Tensor(broadcast(self.fit(x, layout, len(x.shape)), layout.dims + x.shape), layout)

    def align(self, p: Primitive, operands: Sequence[Tensor]) -> tuple[Layout, list[Node]]:
        """Nodes that broadcast against each other as the variables do."""
        layout = self.merge(p, [x.layout for x in operands])
        rank = max(len(x.shape) for x in operands)
        return layout, [self.fit(x.ranked(rank) if x.lead else x, layout, rank) for x in operands]

    def guarded(self, x: Tensor) -> Tensor:
        """Zero the dead positions around an op whose gradient combines positions."""
        return x.like(x.layout.masked(x.node)) if self.differentiating else x
