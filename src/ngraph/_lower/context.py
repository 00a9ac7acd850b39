"""One pass over a computation's ops, in which ordered assignments become data dependencies."""

import math
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Sequence
from typing import Any

import numpy as np

from ngraph._errors import refuse
from ngraph._lower.arranged import Arranged, number, plain
from ngraph._lower.sharding import placed
from ngraph.op_graph._base import Op, TensorOp, run_order
from ngraph.op_graph._deriv import DerivOp
from ngraph.op_graph._state import AssignableTensorOp, AssignOp, TensorValueOp
from ngraph.op_graph._views import TensorSliceOp
from ngraph.op_graph.axes import Axis
from regrad import ops
from regrad.graph import Cell, Node, argument, blame, constant, explain
from regrad.runtime import Check

_RULES: dict[type, Callable[..., Any]] = {}
# Larger constants are passed to the program, because XLA is slow to compile them in.
_MOST_EMBEDDED = 1024


def rule(*kinds: type) -> Callable[[Callable[..., Any]], Callable[..., Any]]:
    """Register `function(lowering, op, *operand values)` for these ops and their subclasses."""

    def register(function: Callable[..., Any]) -> Callable[..., Any]:
        _RULES.update(dict.fromkeys(kinds, function))
        return function

    return register


def rule_for(op: Op) -> Callable[..., Any]:
    kind = type(op)
    for base in kind.__mro__:
        if base in _RULES:
            return _RULES[base]
    fix = "Compose it from the ng functions."
    raise refuse(f"There is no way to compute {kind.__name__}.", fix=fix, kind=NotImplementedError)


def fitted(value: Any, shape: tuple[int, ...], tensor: TensorOp) -> np.ndarray:
    """`value` as the contents of `tensor`, broadcast and converted as NumPy's assignment would."""
    try:
        array = np.asarray(value)
        if array.dtype.kind not in "biuf":
            array = np.array([float(x) for x in array.flat]).reshape(array.shape)
    except (TypeError, ValueError) as error:
        raise refuse(f"This value is not numeric: {error}", [tensor], "Pass an array.") from None
    if array.shape == shape:
        return np.asarray(array, tensor.dtype)
    result = np.empty(shape, tensor.dtype)
    try:
        result[...] = array
    except ValueError:
        fix = f"Give it an array of shape {shape}."
        raise refuse(f"A value of shape {array.shape} does not fit.", [tensor], fix) from None
    return result


def lengths(op: TensorOp, batch: int | None = None) -> tuple[int, ...]:
    def length(axis: Axis) -> int:
        if axis.is_flattened:
            return math.prod(map(length, axis.axes))
        if axis.length is None:
            fix = "Set axis.length before making the computation."
            raise refuse(f"The axis {axis.name} has no length.", [op], fix)
        return batch if batch and axis.is_batch else axis.length

    return tuple(map(length, op.axes))


class Store(dict[AssignableTensorOp, Cell]):
    """The values that a transformer holds. Each starts from its tensor's initial value."""

    def __missing__(self, tensor: AssignableTensorOp) -> Cell:
        start = 0 if tensor.initial_value is None else tensor.initial_value
        with blame(tensor.source):
            self[tensor] = Cell(fitted(start, lengths(tensor), tensor), tensor.name)
        return self[tensor]


class Lowering:
    """Translates `results`, given a node for each tensor in `feeds`.

    `batch` replaces the length of the batch axis, and a graph that cannot follow is refused.
    With `marking`, layers that were built for inference also tell what they do in training.
    """

    def __init__(
        self,
        store: Store,
        results: Sequence[Op],
        feeds: dict[Op, Node],
        batch: int | None = None,
        marking: bool = False,
    ) -> None:
        self.store, self.batch, self.marking = store, batch, marking
        self.values: dict[Op, Any] = {}
        self.memo: dict[Any, Any] = {}
        self.draws: list[tuple[Node, Callable[[], np.ndarray]]] = []
        self.prints: list[tuple[str | None, Node]] = []
        self.conditions: dict[str, list[Node]] = defaultdict(list)
        # For each op that a derivative is taken for, the values it has been seen with.
        self.points: dict[Op, list[Arranged]] = {}
        self.picks: Counter[tuple[Op, int]] = Counter()
        self.other_checks: list[Check] = []
        self.written: dict[Op, Arranged] = {}
        self._feeds = feeds
        self._reads: dict[tuple[Op, Arranged | None], Arranged] = {}
        self._done: set[Op] = set()

        assigning = self._survey(results)
        # A list of results sets no order. What is not part of a result that assigns sees the
        # state from the start of the call, except that a bare variable is read at its end.
        self._visible = self.written
        self._run(x for x in results if x in assigning)
        self._visible = {}
        self._run(x for x in results if not isinstance(x, TensorValueOp))
        self._visible = self.written
        self._run(results)
        self.outputs = [self.values[x].dense() if x.is_tensor_op else None for x in results]

    def _survey(self, results: Sequence[Op]) -> set[Op]:
        """Note what the rules must know ahead, and return the ops that lead to an assignment."""
        assigning: set[Op] = set()
        for op in run_order(results, set()):
            if isinstance(op, AssignOp) or any(
                x in assigning for x in (*op.args, *op.control_deps)
            ):
                assigning.add(op)
            if isinstance(op, DerivOp):
                self.points[op.independent] = []
            elif isinstance(op, TensorSliceOp):
                indexed = (i for i, part in enumerate(op.slices) if not isinstance(part, slice))
                self.picks.update((op.args[0].tensor, i) for i in indexed)
        return assigning

    def _run(self, roots: Iterable[Op]) -> None:
        for op in run_order(roots, self._done):
            self.translate(op)

    def translate(self, op: Any) -> None:
        with blame(op.source, op.layers):
            value = rule_for(op)(self, op, *(self.values[x] for x in op.args))
            if op.is_tensor_op and not isinstance(op, TensorValueOp):
                if value.shape != self.shape(op):
                    problem = f"{op.name} comes out with the shape {value.shape}, not ({op.axes})."
                    raise refuse(problem, op.args, "Axes of one name must have one length.")
                value = self._watched(op, value.cast(op.dtype))
            if self.marking and op.in_training:
                value = self._marked(value, op.in_training())
        self.values[op] = value

    def _marked(self, value: Arranged, twin: Op) -> Arranged:
        before = dict(self.written)
        self._run([twin])
        new: dict[Any, Node] = {
            x: y.dense() for x, y in self.written.items() if before.get(x) is not y
        }
        self.written.clear()
        self.written.update(before)
        order, cells = value.order, tuple(map(self.store.__getitem__, new))
        both = value.dense(order), self.values[twin].dense(order)
        return Arranged(ops.either(*both, *new.values(), cells=cells), order, value.shape)

    def _watched(self, op: TensorOp, value: Arranged) -> Arranged:
        value = placed(op, value)
        if op.scale is not None:
            fixed = ops.stop_gradient(value.node)
            change = ops.multiply(ops.subtract(value.node, fixed), op.scale)
            value = value.holding(ops.add(fixed, change))
        if op in self.points:
            node = value.real().dense(value.order)
            # Other ops may share the node, and their uses must not count towards this one's.
            if node.op not in ("read", "argument") or not op.is_state_op:
                node = ops.label(node, name=op.name)
            value = Arranged(node, value.order, value.shape)
            self.points[op].append(value)
        return value

    def shape(self, op: TensorOp) -> tuple[int, ...]:
        return lengths(op, self.batch)

    def read(self, tensor: AssignableTensorOp) -> Arranged:
        """The value that a stored tensor has now. No derivative passes through an assignment."""
        key = tensor, self._visible.get(tensor)
        if key not in self._reads:
            value = key[1] or self._first_value(tensor)
            if key[1] and value.literal is None:
                value = value.holding(ops.stop_gradient(value.node))
            self._reads[key] = self._watched(tensor, value)
        return self._reads[key]

    def _first_value(self, tensor: AssignableTensorOp) -> Arranged:
        shape = self.shape(tensor)
        if tensor in self._feeds:
            return plain(self._feeds[tensor])
        if tensor.initial_value is None and (tensor.is_placeholder or not tensor.is_persistent):
            return number(0, tensor.dtype, shape)
        if tensor.is_constant and not shape:
            return number(tensor.initial_value, tensor.dtype)
        if tensor.is_constant and math.prod(shape) <= _MOST_EMBEDDED:
            return plain(constant(fitted(tensor.initial_value, shape, tensor)))
        if self.marking and not (shape or tensor.is_trainable):  # a rate
            return plain(constant(self.store[tensor].value))
        node = self.store[tensor].read()
        if node.shape != shape:
            fix = "Make a new transformer after changing the length of a variable's axis."
            raise refuse(f"The transformer holds a value of shape {node.shape}.", [tensor], fix)
        return plain(node)

    def updates(self) -> dict[Cell, Node]:
        """The new state: what was assigned, and what was fed to tensors that keep their value."""
        final = {tensor: plain(node) for tensor, node in self._feeds.items()} | self.written
        return {
            self.store[tensor]: value.dense()
            for tensor, value in final.items()
            if isinstance(tensor, AssignableTensorOp)
            and tensor.is_persistent
            and not tensor.is_placeholder
        }

    def indices(self, op: Op, x: Node, size: int) -> Node:
        """`x` as places on an axis. Negative ones count from its end. A stray one fails."""
        whole = ops.cast(x, dtype=np.dtype(np.int32)) if x.dtype != np.int32 else x
        holds = ops.logical_and(ops.greater_equal(whole, -size), ops.less(whole, size))
        message = explain(
            f"An index given to a {type(op).__name__} is outside its axis of length {size}.",
            op.source,
            fix="Count from zero, or lengthen the axis. No state was changed.",
        )
        self.conditions[message].append(ops.reshape(holds, shape=(-1,)))
        return ops.where(ops.less(whole, 0), ops.add(whole, size), whole)

    def supplied(self, shape: Sequence[int], dtype: Any, supply: Callable[[], Any]) -> Node:
        """An argument that `supply` gives a value on each call."""
        self.draws.append((argument(shape, dtype), lambda: np.asarray(supply(), dtype)))
        return self.draws[-1][0]

    def stream(self) -> Node:
        """A new random stream on each call, seeded from NumPy's global generator."""
        if self.marking:
            return ops.fresh_stream()
        return self.supplied(
            (2,), np.uint64, lambda: np.random.randint((2**63, 1), dtype=np.uint64)
        )

    def checks(self) -> list[Check]:
        return self.other_checks + [
            Check(ops.concatenate(*flags, axis=0), IndexError, message)
            for message, flags in self.conditions.items()
        ]

    def fix_batch(self) -> None:
        """Called by a rule whose result holds for the declared batch size only."""
        if self.batch:
            raise ValueError("This graph has one batch size.")
