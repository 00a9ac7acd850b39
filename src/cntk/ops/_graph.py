"""Operators that make variables, and that shape the graph without computing."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from cntk._base import axes
from cntk._base.legacy import deprecated
from cntk._base.types import DATA_TYPE_CODES, UNKNOWN_SHAPE, VariableType, as_dtype, as_shape
from cntk._graph import edit
from cntk.axis import UNKNOWN_AXES, Axis
from cntk.default_options import default_override_or, get_default_override
from cntk.ops._build import call, only_name, sanitize_input
from cntk.ops._function import Function
from cntk.variables import Constant, Kind, Parameter, Variable


def input_variable(
    shape: Any,
    dtype: Any = default_override_or(np.float32),
    needs_gradient: bool = False,
    is_sparse: bool = False,
    dynamic_axes: Sequence[Axis] = [Axis.default_batch_axis()],
    name: str = "",
) -> Variable:
    """An input that takes a batch of samples of this shape."""
    dtype = get_default_override(input_variable, dtype=dtype)
    return Variable(shape, dtype, needs_gradient, is_sparse, dynamic_axes, name)


def input(
    shape: Any,
    dtype: Any = default_override_or(np.float32),
    needs_gradient: bool = False,
    is_sparse: bool = False,
    dynamic_axes: Sequence[Axis] = [Axis.default_batch_axis()],
    name: str = "",
) -> Variable:
    """An older name for `input_variable`."""
    deprecated("input", "input_variable")
    return input_variable(shape, dtype, needs_gradient, is_sparse, dynamic_axes, name)


def placeholder(shape: Any = None, dynamic_axes: Any = None, name: str = "") -> Variable:
    """A stand-in for a variable that is supplied later, by a call or by `replace_placeholders`."""
    if isinstance(shape, str):
        shape, name = None, name or shape
    kind = VariableType(
        UNKNOWN_SHAPE if shape is None else as_shape(shape),
        None,
        UNKNOWN_AXES if dynamic_axes is None else axes.dynamic_axes(dynamic_axes),
    )
    return Variable._make(Kind.Placeholder, kind, name)


def output_variable(
    shape: Any, dtype: Any, dynamic_axes: Any, needs_gradient: bool = True, name: str = ""
) -> Variable:
    """Describe an output of a `UserFunction`."""
    known = None if dtype is None else as_dtype(dtype)
    kind = VariableType(as_shape(shape), known, axes.dynamic_axes(dynamic_axes))
    return Variable._make(Kind.Output, kind, name, bool(needs_gradient))


def parameter(
    shape: Any = None, init: Any = None, dtype: Any = None, device: Any = None, name: str = ""
) -> Parameter:
    """A value that learners train. `init` is a number, an array or an initializer."""
    return Parameter(shape, init, dtype, device, name)


def constant(
    value: Any = None, shape: Any = None, dtype: Any = None, device: Any = None, name: str = ""
) -> Constant:
    """A value that learners leave alone. A number is repeated to fill `shape`."""
    return Constant(value, shape, dtype, device, name)


def combine(*operands: Any, **kw_name: Any) -> Function:
    """One function with the outputs of all the operands, which may come as a list."""
    outputs: list[Variable] = []
    for operand in operands:
        for item in operand if isinstance(operand, list | tuple) else [operand]:
            outputs += item.outputs if isinstance(item, Function) else [sanitize_input(item)]
    return call("Combine", *outputs, name=only_name("combine", kw_name))


def alias(x: Any, name: str = "") -> Function:
    """The same value under another name."""
    return call("NoOp", x, name=name)


def as_composite(root_function: Function, name: str = "") -> Function:
    """The whole graph under a node."""
    return root_function._whole(name)


def as_block(
    composite: Function, block_arguments_map: Any, block_op_name: str, block_instance_name: str = ""
) -> Function:
    """Wrap a graph so that it looks like one node.

    The map pairs each of the graph's arguments with the variable that it is to stand for.
    """
    pairs = (
        block_arguments_map.items()
        if isinstance(block_arguments_map, dict)
        else block_arguments_map
    )
    mapping = [(sanitize_input(inner), sanitize_input(outer)) for inner, outer in pairs]
    holes = {inner: edit.fresh_like(inner, Kind.Placeholder) for inner, _ in mapping}
    body = edit.clone(composite._primitive, "share", holes)
    if loose := [x for x in edit.open_arguments(body) if x not in holes.values()]:
        raise ValueError(f"The block {block_op_name!r} leaves {loose} unmapped. Add it to the map.")
    bindings = [(holes[inner], outer) for inner, outer in mapping]
    return Function._wrap(edit.make_block(body, bindings, block_op_name, block_instance_name))


def assign(ref: Any, input: Any, name: str = "") -> Function:
    """Give `input`, and write it to a parameter or constant once the pass is over.

    >>> counter = C.constant(0)
    >>> step = C.assign(counter, counter + 1)
    >>> float(step.eval()), float(step.eval())
    (1.0, 2.0)
    """
    return call("Assign", ref, input, name=name)


def custom_proxy_op(
    custom_op: str, output_shape: Any, output_data_type: Any, *operands: Any, **kw_name: Any
) -> Function:
    """A marker for an op of some other runtime. It can be saved and loaded, but not evaluated."""
    return call(
        "CustomProxyOp",
        *operands,
        name=only_name("custom_proxy_op", kw_name),
        customOp=custom_op,
        outputShape=as_shape(output_shape),
        newDataType=DATA_TYPE_CODES[as_dtype(output_data_type)],
    )
