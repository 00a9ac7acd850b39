"""What all ops have in common: names, metadata, operands and Python's operators."""

from __future__ import annotations

import functools
import itertools
import weakref
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any

import numpy as np

import ngraph  # `x + 1` makes ops whose classes derive from those here
from ngraph._errors import refuse
from ngraph.op_graph.axes import Axes, default_dtype
from ngraph.util._ordered import OrderedSet
from ngraph.util.names import ScopedNameableValue
from regrad.graph import current_scope, user_line

_recordings: ContextVar[tuple[list[Op], ...]] = ContextVar("recordings", default=())
_serials = itertools.count()
# Each of these has a list `ops`, which gets every op made while it lives.
watchers: weakref.WeakSet[Any] = weakref.WeakSet()


def operands_of(xs: Iterable[Any]) -> tuple[Any, ...]:
    """`as_ops`, for the classes that constants and readings are themselves made of."""
    return ngraph.as_ops(xs)


class Op(ScopedNameableValue):
    """A step of a computation. It runs after its `control_deps` and `args`, once in a call."""

    is_constant = is_input = is_persistent = is_trainable = is_placeholder = False
    is_tensor_op = is_commutative = is_sequencing_op = is_state_op = has_side_effects = False
    const: Any = None
    # An op that stands for many of the original's lists its operands as those met them.
    reading_order: tuple[Any, ...] = ()
    # For a layer's result in inference mode: what makes the result in training mode.
    in_training: Callable[[], Op] | None = None

    def __init__(
        self, args: Iterable[Any] = (), metadata: dict[str, Any] | None = None, **kwargs: Any
    ) -> None:
        if not isinstance(metadata, dict | None):
            raise refuse(f"The metadata {metadata!r} is not a dict.", fix="Pass a dict.")
        super().__init__(**kwargs)
        self.args: tuple[Any, ...] = operands_of(args)
        self.control_deps: OrderedSet[Any] = OrderedSet()
        self.metadata = dict(metadata or {})
        self.source, self.layers = user_line(), current_scope()
        self.serial = next(_serials)
        for ops in _recordings.get():
            ops.append(self)
        for watcher in watchers:
            watcher.ops.append(self)

    @staticmethod
    @contextmanager
    def all_ops(ops: list[Op] | None = None, isolate: bool = False) -> Iterator[list[Op]]:
        """Collect the ops made inside. With `isolate`, enclosing collections do not get them."""
        ops = [] if ops is None else ops
        token = _recordings.set((ops,) if isolate else (*_recordings.get(), ops))
        try:
            yield ops
        finally:
            _recordings.reset(token)

    @staticmethod
    def ordered_ops(roots: Iterable[Op]) -> list[Any]:
        """The roots and all that they need, each after its operands."""
        return list(run_order(roots, set()))

    @staticmethod
    def all_op_references(ops: Iterable[Op]) -> OrderedSet[Any]:
        """The ops, all that they need, and the tensors that they read."""
        order = Op.ordered_ops(ops)
        return OrderedSet([*order, *(op.tensor for op in order)])

    @staticmethod
    def visit_input_closure(roots: Iterable[Op], fun: Callable[[Op], object]) -> None:
        for op in Op.ordered_ops(roots):
            fun(op)

    @property
    def all_deps(self) -> OrderedSet[Any]:
        return OrderedSet([*self.args, *self.control_deps])

    def add_control_dep(self, dep: Op) -> None:
        """Make `dep` run before this op."""
        if dep is not self:
            self.control_deps.add(dep)

    def remove_control_dep(self, dep: Op) -> None:
        self.control_deps.discard(dep)

    @property
    def tensor(self) -> Any:
        """The op that holds this one's value."""
        return self

    @property
    def forwarded(self) -> Op:
        return self

    def _tensors_read(self) -> list[Any]:
        # The last operand is explored first, and the finds are then reversed. Optimizers make
        # their unnamed state in this order, and only that order identifies it in a weight file.
        seen: set[Op] = set()
        leaves: list[Op] = []
        pending: dict[Op, None] = {self: None}
        while pending:
            op = pending.popitem()[0]
            if op not in seen:
                seen.add(op)
                pending.update(dict.fromkeys((*(op.reading_order or op.args), *op.control_deps)))
                if op.tensor.is_state_op and not op.is_sequencing_op:
                    leaves.append(op.tensor)
        return leaves[::-1]

    def variables(self) -> OrderedSet[Any]:
        """The trainable tensors that this op depends on."""
        return OrderedSet(x for x in self._tensors_read() if x.is_trainable)

    def placeholders(self) -> OrderedSet[Any]:
        """The placeholders that this op depends on."""
        return OrderedSet(x for x in self._tensors_read() if x.is_placeholder)

    def __str__(self) -> str:
        return self.graph_label

    def __repr__(self) -> str:
        return f"<{type(self).__name__}({self.name})>"


def run_order(roots: Iterable[Op], done: set[Any]) -> Iterator[Any]:
    """Each op that is not `done`, where it is first needed. It does not recurse."""
    stack: list[tuple[Op | None, Iterator[Op]]] = [(None, iter(roots))]
    while stack:
        op = next((x for x in stack[-1][1] if x not in done), None)
        if op is not None:
            done.add(op)
            stack.append((op, iter((*op.control_deps, *op.args))))
        elif (finished := stack.pop()[0]) is not None:
            yield finished


def _operator(name: str, reflected: bool = False) -> Any:
    def method(self: TensorOp, val: Any) -> TensorOp:
        return getattr(ngraph, name)(*((val, self) if reflected else (self, val)))

    return method


def _in_place(name: str) -> Any:
    def method(self: TensorOp, val: Any) -> Op:
        result = getattr(ngraph, name)(self, val)
        # Only state can change. For an expression, `loss += x` simply names the sum.
        return ngraph.assign(self, result) if self.tensor.is_input else result

    return method


class TensorOp(Op):
    """An op with a value. `scale` multiplies the derivative that passes through it."""

    is_tensor_op = True
    # Otherwise a NumPy number on the left of an operator would take the op for a sequence.
    __array_ufunc__ = None

    def __init__(
        self, dtype: Any = None, axes: Any = None, scale: float | None = None, **kwargs: Any
    ) -> None:
        self.axes, self.dtype, self.scale = Axes(axes), default_dtype(dtype), scale
        super().__init__(**kwargs)

    @property
    def shape(self) -> Axes:
        return self.axes

    @property
    def is_scalar(self) -> bool:
        return not self.axes

    @functools.cached_property
    def one(self) -> TensorOp:
        return ngraph.as_op(1)

    def mean(self, reduction_axes: Any = None, out_axes: Any = None) -> TensorOp:
        return ngraph.mean(self, reduction_axes, out_axes)

    def __axes__(self) -> Axes:
        return self.axes

    def __neg__(self) -> TensorOp:
        return ngraph.negative(self)

    def __pos__(self) -> TensorOp:
        return self

    def __abs__(self) -> TensorOp:
        return ngraph.absolute(self)

    __add__, __radd__ = _operator("add"), _operator("add", True)
    __sub__, __rsub__ = _operator("subtract"), _operator("subtract", True)
    __mul__, __rmul__ = _operator("multiply"), _operator("multiply", True)
    __div__ = __truediv__ = _operator("divide")
    __rdiv__ = __rtruediv__ = _operator("divide", True)
    __floordiv__, __rfloordiv__ = _operator("floordivide"), _operator("floordivide", True)
    __mod__, __rmod__ = _operator("mod"), _operator("mod", True)
    __pow__, __rpow__ = _operator("power"), _operator("power", True)
    __lt__, __le__ = _operator("less"), _operator("less_equal")
    __gt__, __ge__ = _operator("greater"), _operator("greater_equal")
    __iadd__, __isub__ = _in_place("add"), _in_place("subtract")
    __imul__, __idiv__ = _in_place("multiply"), _in_place("divide")

    def __getitem__(self, item: Any) -> TensorOp:
        given = list(item) if isinstance(item, tuple) else [item]
        at = next((i for i, x in enumerate(given) if x is Ellipsis), len(given))
        before, after = given[:at], given[at + 1 :]
        rest = [slice(None)] * (len(self.axes) - len(before) - len(after))
        return ngraph.tensor_slice(self, before + rest + after)

    def __setitem__(self, key: Any, val: Any) -> Any:
        """Make an assignment, and return it. Like any other, it runs only if a result needs it."""
        if key is not Ellipsis and key != slice(None):
            raise refuse(f"Cannot assign to the part {key}.", [self], "Use ng.set_item.")
        return ngraph.assign(self, val)

    def __iter__(self) -> Iterator[TensorOp]:
        fix = "Take its parts with ng.slice_along_axis."
        raise refuse("An op cannot be iterated over.", [self], fix, TypeError)

    def __array__(self, *args: Any, **kwargs: Any) -> np.ndarray:
        fix = "Evaluate it with transformer.computation, or combine ops with ng.stack."
        raise refuse("An op is not an array.", [self], fix, TypeError)


def _tag(ops: list[Op], tags: dict[str, Any]) -> None:
    for op in ops:
        op.metadata.update(op.tensor.metadata if isinstance(op, ngraph.TensorValueOp) else tags)


@contextmanager
def metadata(**metadata: Any) -> Iterator[None]:
    """Tag the ops made inside. Tags, `device` among them, do not change what is computed."""
    with Op.all_ops() as ops:
        yield
    _tag(ops, metadata)


def with_op_metadata(f: Callable[..., Any], metadata: dict[str, Any] | None = None) -> Any:
    """Decorate `f` so that its ops get these tags, and those of its class if it is a method."""

    @functools.wraps(f)
    def tagging(*args: Any, **kwargs: Any) -> Any:
        with Op.all_ops() as ops:
            result = f(*args, **kwargs)
        _tag(ops, (metadata or {}) | (getattr(type(args[0]), "metadata", {}) if args else {}))
        return result

    return tagging
