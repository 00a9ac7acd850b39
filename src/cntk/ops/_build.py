"""What the operators share: turning operands into variables, and making primitives and blocks."""

import functools
from collections.abc import Callable, Sequence
from typing import Any, TypeVar, cast

import numpy as np

from cntk._base.types import as_dtype
from cntk._graph import edit
from cntk._graph.infer import infer_new
from cntk._graph.primitive import Primitive
from cntk.ops._function import Function
from cntk.variables import Constant, Kind, Variable

Operator = TypeVar("Operator", bound=Callable[..., Function])


def get_data_type(*args: Any) -> Any:
    """The type that operands share: that of the variables, or else of the NumPy values."""
    declared: set[Any] = set()
    given: set[Any] = set()
    for item in args:
        if isinstance(item, Function):
            declared.update(x.dtype for x in item.outputs[:1])
        elif isinstance(item, Variable):
            declared.add(item.dtype)
        else:
            own = getattr(item, "dtype", np.float32)
            given.add(np.dtype(own).type if own in (np.float16, np.float64) else np.float32)
    known = (declared - {None}) or given
    return max(known, key=lambda kind: np.dtype(kind).itemsize, default=None)


def sanitize_input(arg: Any, fallback_dtype: Any = np.float32, reshape: Any = None) -> Variable:
    """The variable for an operand. Numbers and arrays become constants."""
    if isinstance(arg, Variable):
        return arg
    if isinstance(arg, Function):
        return arg.output
    if arg is None or isinstance(arg, str) or (isinstance(arg, list) and not arg):
        raise ValueError(f"{arg!r} is not an operand. Pass a variable, a function or numbers.")
    constant = Constant(arg, dtype=as_dtype(fallback_dtype))
    return (
        constant
        if reshape is None
        else Constant(constant.value.reshape(reshape), dtype=constant.dtype)
    )


def variables(operands: Sequence[Any], op: str = "") -> list[Variable]:
    symbolic = [isinstance(x, Variable | Function) for x in operands]
    # CNTK makes a lone array float32, and programs rely on that to mix the result with weights.
    narrows = (len(operands) == 1 and op != "StopGradient") or op in ("Splice", "Select")
    settled = all(symbolic) or (narrows and not any(symbolic))
    dtype = None if settled else get_data_type(*operands)
    return [sanitize_input(x, dtype) for x in operands]


def call(op: str, *operands: Any, name: str = "", **attributes: Any) -> Function:
    return Function._wrap(infer_new(Primitive(op, variables(operands, op), attributes, name)))


def block(
    op_name: str, body: Callable[..., Function], *operands: Any, name: str = "", **attributes: Any
) -> Function:
    """An operator made of others, which looks like one from outside."""
    arguments = variables(operands)
    holes = [edit.fresh_like(x, Kind.Placeholder) for x in arguments]
    for hole, argument in zip(holes, arguments):
        hole._behind, hole._source = argument, argument._source
    inside = body(*holes)._primitive
    return Function._wrap(
        edit.make_block(inside, list(zip(holes, arguments)), op_name, name, attributes)
    )


def shaped_block(
    op_name: str, body: Callable[..., Function], *operands: Any, **settings: Any
) -> Function:
    """A `block` whose body reads the operands' shapes, and is made again when those change.

    Whatever the shapes, the body must use the same constants, and none within another block.
    """
    result = block(op_name, body, *operands, **settings)
    result._primitive.recipe = body, [x.shape for x in result._primitive.holes]
    return result


def associative_multi_arg(f: Operator) -> Operator:
    """Let an associative operator of two operands take any number."""

    @functools.wraps(f)
    def several(*operands: Any, **options: Any) -> Function:
        if len(operands) <= 2 or (isinstance(operands[-1], str) and len(operands) == 3):
            return f(*operands, **options)
        halves = operands[: len(operands) // 2], operands[len(operands) // 2 :]
        return f(*(x[0] if len(x) == 1 else several(*x) for x in halves), **options)

    return cast(Operator, several)


def only_name(function: str, options: dict[str, Any]) -> str:
    name = options.pop("name", "")
    if options:
        raise TypeError(f"{function}() has no argument {next(iter(options))!r}.")
    return name or ""
