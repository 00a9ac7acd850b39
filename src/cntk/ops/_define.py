"""Turning Python functions into graphs: the work behind @Function and @BlockFunction."""

from __future__ import annotations

import inspect
from collections.abc import Callable, Mapping, Sequence
from contextvars import ContextVar
from typing import TYPE_CHECKING, Any

from cntk._graph import edit
from cntk._graph.signatures import as_type
from cntk.default_options import default_options
from cntk.variables import Kind, Variable

if TYPE_CHECKING:
    from cntk.ops._function import Function

# The arguments of the definitions that are running. Inner functions may close over them.
under_construction: ContextVar[frozenset[Variable]] = ContextVar("arguments", default=frozenset())


def get_python_function_arguments(f: Callable[..., Any]) -> tuple[list[str], dict[str, Any]]:
    """The names of the parameters that have no default, and the annotations."""
    parameters = inspect.signature(f).parameters.values()
    names = [
        x.name for x in parameters if x.default is x.empty and x.kind <= x.POSITIONAL_OR_KEYWORD
    ]
    return names, dict(getattr(f, "__annotations__", {}))


def map_function_arguments(
    params: Sequence[Any], params_dict: Mapping[str, Any], *args: Any, **kwargs: Any
) -> dict[Any, Any]:
    """Match positional and keyword arguments to parameters, as a Python call would."""
    if len(args) + len(kwargs) != len(params):
        names = [getattr(x, "name", x) for x in params]
        raise TypeError(f"Expected {len(params)} arguments {names}, got {len(args) + len(kwargs)}.")
    result = dict(zip(params, args))
    for name, value in kwargs.items():
        if name not in params_dict or params_dict[name] in result:
            raise TypeError(f"The argument {name!r} is unknown, or is given twice.")
        result[params_dict[name]] = value
    return result


def _argument(name: str, annotation: Any) -> Variable:
    from cntk.ops import _graph as ops

    declared = isinstance(annotation, dict | Variable | tuple | int) or (
        isinstance(annotation, type) and annotation.__module__ in ("numpy", "builtins")
    )
    if not declared:
        return ops.placeholder(name=name)
    spec = as_type(annotation)
    if spec.get("shape") == (-2,):
        return ops.placeholder(dynamic_axes=spec.get("dynamic_axes"), name=name)
    return ops.input_variable(**spec, name=name)


def define(
    f: Callable[..., Any], op_name: str | None = None, name: str = "", make_block: bool = False
) -> Function:
    """The graph of `f`, as a block if `make_block` or `op_name` is given."""
    from cntk.ops import _graph as ops

    if make_block and op_name is None:
        op_name = getattr(f, "__name__", "Block")
    names, annotations = get_python_function_arguments(f)
    arguments = [_argument(key, annotations.get(key)) for key in names]
    enclosing = under_construction.get()
    token = under_construction.set(enclosing | frozenset(arguments))
    try:
        with default_options(pure=True):
            returned = f(*arguments)
    finally:
        under_construction.reset(token)
    result = _single_function(f, returned)
    used = [x for x in result.arguments if x not in enclosing]
    if strangers := [x for x in used if x not in arguments]:
        raise TypeError(
            f"{getattr(f, '__name__', f)} uses {strangers}, which is not among its arguments. "
            "Pass every input as an argument."
        )
    closed = {x: x for x in result.arguments if x in enclosing}
    if op_name is not None:
        bound = [*arguments, *closed]
        holes = [edit.fresh_like(x, Kind.Placeholder) for x in bound]
        body = edit.clone(result._primitive, "share", dict(zip(bound, holes)))
        return type(result)._wrap(edit.make_block(body, list(zip(holes, bound)), op_name, name))
    if used != arguments:
        together = edit.side_by_side(arguments)
        result = result.clone("share", closed | dict(zip(arguments, together.outputs)))
    return ops.as_composite(result, name)


def _single_function(f: Callable[..., Any], returned: Any) -> Function:
    from cntk.ops import _graph as ops

    if isinstance(returned, ops.Function):
        return ops.as_composite(returned)
    parts = list(returned) if isinstance(returned, tuple | list) else [returned]
    if not all(isinstance(x, ops.Function | Variable) for x in parts):
        raise TypeError(f"{getattr(f, '__name__', f)} returned {returned!r}, not CNTK expressions.")
    outputs = ops.combine(parts).outputs
    return ops.combine([ops.alias(x) if x in outputs[:i] else x for i, x in enumerate(outputs)])


def Signature(*args: Any, **kwargs: Any) -> Callable[[Callable[..., Any]], Callable[..., Any]]:
    """A decorator that annotates a function's arguments with types. Put it under @Function.

    >>> @C.Function
    ... @C.layers.Signature(C.layers.Tensor[3])
    ... def double(x):
    ...     return 2 * x
    >>> double.shape
    (3,)
    """

    def annotate(f: Callable[..., Any]) -> Callable[..., Any]:
        names, _ = get_python_function_arguments(f)
        f.__annotations__ = map_function_arguments(names, dict(zip(names, names)), *args, **kwargs)
        return f

    return annotate
