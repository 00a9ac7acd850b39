"""Working out tests of a library's version from their syntax. None of the user's code is run."""

import ast
import operator
import re
from collections.abc import Callable
from typing import Any

_COMPARISONS: dict[type, Callable[[Any, Any], Any]] = {
    ast.Eq: operator.eq,
    ast.NotEq: operator.ne,
    ast.Lt: operator.lt,
    ast.LtE: operator.le,
    ast.Gt: operator.gt,
    ast.GtE: operator.ge,
    ast.In: lambda part, whole: part in whole,
    ast.NotIn: lambda part, whole: part not in whole,
}


def _parsed(version: str) -> tuple[int, ...]:
    return tuple(map(int, [*re.findall(r"\d+", version), 0, 0, 0][:4]))


_FUNCTIONS: dict[str, Callable[..., Any]] = {
    **{kind.__name__: kind for kind in (float, int, str, tuple, list)},
    **dict.fromkeys("LooseVersion StrictVersion Version parse parse_version".split(), _parsed),
}
_TEXT_METHODS = ("startswith", "endswith", "split", "strip", "rstrip")


def stops(guard: ast.If | ast.Assert, versions: dict[ast.AST, str]) -> bool:
    """Whether the program ends here, given the text that each mention of a version stands for."""
    try:
        holds = _value(guard.test, versions)
    except (ValueError, TypeError, LookupError, OverflowError, RecursionError):
        return False  # it depends on more than the version
    if isinstance(guard, ast.Assert):
        return not holds
    return any(map(_ends, guard.body if holds else guard.orelse))


def _ends(statement: ast.stmt) -> bool:
    match statement:
        case ast.Expr(ast.Call(ast.Name(name) | ast.Attribute(attr=name))):
            return name in ("exit", "quit", "_exit")
    return isinstance(statement, ast.Raise)


def _value(node: ast.AST | None, versions: dict[ast.AST, str]) -> Any:
    def value(part: ast.AST | None) -> Any:
        return _value(part, versions)

    match node:
        case None:
            return None
        case _ if node in versions:
            return versions[node]
        case ast.Constant(constant):
            return constant
        case ast.Tuple(items):
            return tuple(map(value, items))
        case ast.List(items) | ast.Set(items):
            return list(map(value, items))
        case ast.UnaryOp(ast.Not(), operand):
            return not value(operand)
        case ast.BoolOp(kind, operands):
            return (all if isinstance(kind, ast.And) else any)(map(value, operands))
        case ast.Compare(first, kinds, others):
            sides = list(map(value, [first, *others]))
            return all(_COMPARISONS[type(k)](a, b) for k, a, b in zip(kinds, sides, sides[1:]))
        case ast.Subscript(whole, index):
            return value(whole)[value(index)]
        case ast.Slice(start, stop, step):
            return slice(value(start), value(stop), value(step))
        case ast.Call(ast.Name("map"), [ast.Name("int"), parts]):
            return list(map(int, value(parts)))
        case ast.Call(ast.Attribute(text, method), arguments, []) if method in _TEXT_METHODS:
            return getattr(str, method)(value(text), *map(value, arguments))
        case ast.Call(ast.Name(name) | ast.Attribute(attr=name), [argument], []):
            return _FUNCTIONS[name](value(argument))
    raise ValueError("This is not known before the program runs.")
