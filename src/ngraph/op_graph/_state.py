"""Tensors that hold values, assignments to them, and the order in which those happen."""

from collections.abc import Iterable
from typing import Any

import numpy as np

from ngraph._errors import refuse
from ngraph.op_graph._base import Op, TensorOp
from ngraph.op_graph._views import IndexOp, broadcast, tensor_slice
from ngraph.op_graph.axes import Axes, Axis


class AssignableTensorOp(TensorOp):
    """A constant, placeholder, variable or other stored tensor."""

    is_state_op = True

    def __init__(
        self,
        initial_value: Any = None,
        is_constant: bool = False,
        is_input: bool = False,
        is_persistent: bool = False,
        is_trainable: bool = False,
        is_placeholder: bool = False,
        const: Any = None,
        **kwargs: Any,
    ) -> None:
        super().__init__(**kwargs)
        self.is_constant, self.is_input, self.is_persistent = is_constant, is_input, is_persistent
        self.is_trainable, self.is_placeholder, self.const = is_trainable, is_placeholder, const
        if callable(initial_value):
            initial_value = initial_value(self.axes)
        if isinstance(initial_value, Op):
            if not initial_value.is_constant:
                fix = "Pass an array, a constant or a function of the axes, or use ng.assign."
                raise refuse("An initial value cannot be computed.", [initial_value], fix)
            initial_value = initial_value.const
        self.initial_value = None if initial_value is None else np.array(initial_value, self.dtype)

    def add_control_dep(self, dep: Op) -> None:
        fix = "Use ng.sequential([dep, tensor])."
        raise refuse("A stored tensor cannot wait for an op.", [self], fix)


class ControlBlockOp(Op):
    """An op that only arranges other ops."""


class ValueOp(TensorOp, ControlBlockOp):
    """An op whose value is that of another, its `value_tensor`."""

    def __init__(self, tensor: Any, **kwargs: Any) -> None:
        self.value_tensor, self._tensor = tensor, tensor.tensor
        self.is_tensor_op = tensor.is_tensor_op
        self.is_constant, self.const = tensor.is_constant, tensor.const
        super().__init__(getattr(tensor, "dtype", None), getattr(tensor, "axes", None), **kwargs)

    @property
    def tensor(self) -> Any:
        return self._tensor


class TensorValueOp(ValueOp):
    """One reading of a stored tensor. Each use of the tensor makes its own."""


class SequentialOp(ValueOp):
    is_sequencing_op = True

    def __init__(self, ops: Iterable[Any], **kwargs: Any) -> None:
        self.ops = list(as_ops(ops))
        if not self.ops:
            raise refuse("sequential has nothing to run.", fix="Pass a list of ops.")
        super().__init__(self.ops[-1], **kwargs)
        self.control_deps.update(self.ops)


class ParallelOp(ControlBlockOp):
    is_sequencing_op = True

    def __init__(self, all: Iterable[Any], **kwargs: Any) -> None:
        ops = as_ops(all)
        super().__init__(**kwargs)
        self.control_deps.update(ops)


class AssignOp(Op):
    """Store `val` in `tensor`, which may also be a slice or other view of a stored tensor."""

    has_side_effects = True

    def __init__(self, tensor: Any, val: Any, **kwargs: Any) -> None:
        stored = tensor.tensor
        while isinstance(stored, IndexOp):
            stored = stored.args[0].tensor
        if not stored.is_state_op or stored.is_constant:
            fix = "Assign to a variable, persistent tensor or temporary, or to a slice of one."
            raise refuse("Only stored tensors can be assigned to.", [tensor], fix)
        if not isinstance(val, Op):
            val = constant(val, tensor.axes, tensor.dtype)
        if not val.axes.is_sub_set(tensor.axes):
            fix = "The value may only have axes that the tensor has. Reduce or cast the others."
            raise refuse(f"Cannot assign along ({val.axes - tensor.axes}).", [tensor, val], fix)
        super().__init__(args=(tensor, broadcast(val, tensor.axes)), **kwargs)


class Fill(AssignOp):
    def __init__(self, tensor: Any, scalar: Any, **kwargs: Any) -> None:
        self.scalar = scalar.const if isinstance(scalar, Op) else scalar
        if self.scalar is None or np.ndim(self.scalar):
            raise refuse("fill takes one constant number.", fix="Use ng.assign for other values.")
        super().__init__(tensor, self.scalar, **kwargs)


def as_op(x: Any) -> Any:
    """`x` as an operand: a number or array becomes a constant, and a stored tensor is read."""
    if not isinstance(x, Op):
        x = constant(x)
    return TensorValueOp(x) if x.is_state_op else x


def as_ops(xs: Iterable[Any]) -> tuple[Any, ...]:
    return tuple([as_op(x) for x in xs])


def constant(const: Any, axes: Any = None, dtype: Any = None, **kwargs: Any) -> TensorOp:
    """A fixed value. A number is spread over `axes`; an array without axes gets unnamed ones."""
    array, axes = np.array(const, dtype), Axes(axes)
    if array.dtype.kind not in "biuf":
        raise refuse(f"{const!r} is not a number, an array or an op.", fix="Pass one of these.")
    own = axes if len(axes) == array.ndim else Axes(map(Axis, array.shape))
    if any(want not in (None, have) and have != 1 for want, have in zip(own.lengths, array.shape)):
        fix = "Give axes with the array's lengths."
        raise refuse(f"An array of shape {array.shape} does not fit ({axes}).", fix=fix)
    tensor = AssignableTensorOp(
        array,
        is_constant=True,
        is_persistent=True,
        const=array,
        axes=own,
        dtype=dtype,
        graph_label_type="Const",
        **kwargs,
    )
    return tensor if array.ndim else broadcast(tensor, axes)


def _stored(label: str, axes: Any, dtype: Any, value: Any, **kwargs: Any) -> AssignableTensorOp:
    kwargs.update(axes=axes, dtype=dtype, graph_label_type=label)
    return AssignableTensorOp(value, is_input=True, is_persistent=True, **kwargs)


def placeholder(
    axes: Any, dtype: Any = None, initial_value: Any = None, **kwargs: Any
) -> AssignableTensorOp:
    """A tensor whose value comes with each call, or else is `initial_value`."""
    return _stored("placeholder", axes, dtype, initial_value, is_placeholder=True, **kwargs)


def persistent_tensor(
    axes: Any, dtype: Any = None, initial_value: Any = None, **kwargs: Any
) -> AssignableTensorOp:
    """A tensor that keeps its value between calls, and that optimizers leave alone."""
    return _stored("Persistent", axes, dtype, initial_value, **kwargs)


def variable(
    axes: Any, dtype: Any = None, initial_value: Any = None, **kwargs: Any
) -> AssignableTensorOp:
    """A trainable tensor. `initial_value` is a number, an array, or a function of the axes."""
    return _stored("Variable", axes, dtype, initial_value, is_trainable=True, **kwargs)


def temporary(axes: Any, dtype: Any = None, **kwargs: Any) -> AssignableTensorOp:
    """Scratch space, which is zero at the start of each call."""
    return AssignableTensorOp(axes=axes, dtype=dtype, graph_label_type="Temp", **kwargs)


def assign(lvalue: Any, rvalue: Any) -> AssignOp:
    return AssignOp(lvalue, rvalue)


def fill(x: Any, scalar: Any) -> Fill:
    return Fill(x, scalar)


def set_item(tensor: Any, item: Any, value: Any) -> AssignOp:
    """Assign to the part of `tensor` that the indices and slices in `item` select."""
    return assign(tensor_slice(tensor, item, getattr(value, "axes", None) or None), value)


def sequential(ops: Iterable[Any] | None = None) -> SequentialOp:
    """Run the ops in order, and give the value of the last."""
    return SequentialOp(ops or ())


def doall(all: Iterable[Any]) -> ParallelOp:
    """Run all the ops. It is not simultaneous: each sees the assignments of those before it."""
    return ParallelOp(all)
