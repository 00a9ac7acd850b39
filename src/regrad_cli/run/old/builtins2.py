"""Python 2's built-ins, print statement and class protocol."""

import builtins
import contextlib
import functools
import importlib
import itertools
import math
import operator
import sys
from collections.abc import Callable
from importlib.util import decode_source
from types import FrameType
from typing import Any

from regrad_cli.run.old import arithmetic
from regrad_cli.run.old.files2 import File, as_bytes, as_text

file = File


def _str(x: Any) -> str:
    """A float had twelve digits, also in the names of files."""
    if type(x) is not float:
        return as_text(x, "utf-8") if type(x) is bytes else str(x)
    return format(x, ".12")


def print_statement(target: Any, ends_line: bool, *values: Any) -> None:
    target = sys.stdout if target is None else target
    for text in map(_str, values):
        space = " " * bool(getattr(target, "softspace", False))
        if not text.isascii() and not isinstance(target, File):
            text = as_bytes(text).decode(errors="replace")
        target.write(space + text)
        _expect_space(target, text[-1:] == " " or not text[-1:].isspace())
    if ends_line:
        target.write("\n")
        _expect_space(target, False)


def _expect_space(target: Any, expected: bool) -> None:
    with contextlib.suppress(AttributeError):
        target.softspace = expected


class _Float(float):
    def __str__(self) -> str:
        return _str(float(self))


def formatted(a: Any, b: Any, promote: bool) -> tuple[Any, Any]:
    if isinstance(a, str):
        kinds: dict[type, Callable[[Any], Any]] = {float: _Float, bytes: _str}
        parts = tuple(
            kinds[type(x)](x) if type(x) in kinds else x
            for x in (b if isinstance(b, tuple) else (b,))
        )
        b = parts if isinstance(b, tuple) else parts[0]
    return arithmetic.remainder(a, b) if promote else (a, b)


def _round(number: Any, ndigits: int = 0) -> float:
    """Halves go away from zero, and the result is a float."""
    import decimal

    x = float(arithmetic.converted(float, number)[1])
    if not math.isfinite(x) or ndigits > 400:
        return x
    context = decimal.Context(800, decimal.ROUND_HALF_UP)
    return float(context.quantize(decimal.Decimal(x), decimal.Decimal(1).scaleb(-int(ndigits))))


def _map(function: Any, *sequences: Any) -> list[Any]:
    if len(sequences) == 1:
        return list(
            map(_str if function is str else function, *sequences) if function else sequences[0]
        )
    rows = itertools.zip_longest(*sequences)
    return list(itertools.starmap(function, rows) if function else rows)


def _filter(function: Any, sequence: Any) -> Any:
    kept = filter(function, sequence)
    if isinstance(sequence, str):
        return "".join(kept)
    return tuple(kept) if isinstance(sequence, tuple) else list(kept)


def ordering(cmp: Any = None, key: Any = None, reverse: bool = False) -> dict[str, Any]:
    """The arguments of Python 2's sort, for Python 3's."""
    if cmp is None:
        return {"key": key, "reverse": reverse}
    by_comparison = functools.cmp_to_key(cmp)
    return {"key": (lambda x: by_comparison(key(x))) if key else by_comparison, "reverse": reverse}


def _sorted(iterable: Any, *arguments: Any, **options: Any) -> list[Any]:
    return sorted(iterable, **ordering(*arguments, **options))


def _ord(character: Any) -> int:
    code = character if isinstance(character, int) else ord(character)
    return code - 0xDC00 if 0xDC80 <= code <= 0xDCFF else code


def _isinstance(x: Any, kinds: Any) -> bool:
    """NumPy's usual integer was a subclass of int."""
    np = sys.modules.get("numpy")
    return isinstance(x, kinds) or bool(np and type(x) is np.int64 and issubclass(int, kinds))


def _max(*given: Any, **options: Any) -> Any:
    """None was the least value, and so the usual start of a search for the best."""
    if len(given) == 2 and not options and (given[0] is None or given[1] is None):
        return given[given[0] is None]
    return max(*given, **options)


def _min(*given: Any, **options: Any) -> Any:
    if len(given) == 2 and not options and (given[0] is None or given[1] is None):
        return None
    return min(*given, **options)


def _range(*arguments: Any) -> list[int]:
    return list(range(*arguments))


def _zip(*sequences: Any) -> list[tuple[Any, ...]]:
    return list(zip(*sequences))


def _chr(code: int) -> str:
    return as_text(bytes([code]))


def _evaluate(
    mode: str, label: str, futures: Any, caller: FrameType, code: Any, *scopes: Any
) -> Any:
    from regrad_cli.run import hooks, rewrite

    outer, inner = (*scopes, None, None)[:2]
    code = code.read() if hasattr(code, "read") else code
    if isinstance(code, str):
        earlier = f"from __future__ import {', '.join(futures)}"
        text = code.strip() if mode == "eval" else code
        code = rewrite.compiled(text, label, hooks.era, earlier, mode)
    own = caller.f_code.co_varnames + caller.f_code.co_cellvars
    if outer is None and mode == "exec" and (lost := _assigned(code) & set(own)):
        raise NotImplementedError(
            f"exec cannot set {min(lost)}, a variable of this function, in Python 3. "
            f"Write: {min(lost)} = eval(...)"
        )
    if outer is None:
        outer, inner = caller.f_globals, caller.f_locals
    outer.setdefault("__regrad__", hooks)
    return eval(code, outer, inner)


def _assigned(code: Any) -> set[str]:
    import dis

    return {x.argval for x in dis.get_instructions(code) if x.opname == "STORE_NAME"}


def execfile(filename: str, *scopes: Any) -> None:
    with open(filename, "rb") as stream:
        _evaluate("exec", filename, (), sys._getframe(1), decode_source(stream.read()), *scopes)


def raw_input(prompt: Any = "") -> str:
    return input(prompt)


def _input(prompt: Any = "") -> Any:
    return _evaluate("eval", "<string>", (), sys._getframe(1), input(prompt))


def apply(function: Any, arguments: Any = (), options: Any = None) -> Any:
    return function(*arguments, **(options or {}))


def cmp(a: Any, b: Any) -> int:
    a, b = arithmetic.compared(a, b)
    return int(a > b) - int(a < b)


def reload(module: Any) -> Any:
    real = sys.modules[module.__name__]
    return module if real is sys else importlib.reload(real)


class _Text(type):
    def __instancecheck__(cls, x: Any) -> bool:
        return isinstance(x, str)


class unicode(str, metaclass=_Text):
    def __new__(cls, x: Any = "", encoding: str = "", errors: str = "strict") -> Any:
        if encoding or errors != "strict":
            return as_bytes(x).decode(encoding or "ascii", errors)
        return x.__unicode__() if hasattr(x, "__unicode__") else _str(x)


_OLD = {
    id(getattr(builtins, x.__name__.lstrip("_"))): x
    for x in (
        _chr,
        _filter,
        _input,
        _isinstance,
        _map,
        _max,
        _min,
        _ord,
        _range,
        _round,
        _sorted,
        _str,
        _zip,
    )
} | {id(open): File}


def builtin(value: Any, *futures: str) -> Any:
    """Python 2's version of a built-in. Anything else that has its name is left as it is."""
    if value is eval or value is exec:
        return lambda *given: _evaluate(
            value.__name__, "<string>", futures, sys._getframe(1), *given
        )
    return _OLD.get(id(value), value)


_RENAMED = {
    "next": "__next__",
    "__nonzero__": "__bool__",
    "__div__": "__truediv__",
    "__rdiv__": "__rtruediv__",
    "__idiv__": "__itruediv__",
}


def classic(cls: Any) -> Any:
    """Give a class the special methods that Python 3 looks for."""
    own = vars(cls)
    for old, new in _RENAMED.items():
        if callable(own.get(old)) and new not in own:
            setattr(cls, new, own[old])
    if "__eq__" in own and own.get("__hash__") is None:
        cls.__hash__ = cls.__mro__[1].__hash__
    if "__cmp__" in own:
        for name in "eq", "ne", "lt", "le", "gt", "ge":
            if f"__{name}__" not in own:
                setattr(cls, f"__{name}__", _by_cmp(getattr(operator, name)))
    return cls


def _by_cmp(holds: Callable[[Any, Any], bool]) -> Callable[[Any, Any], bool]:
    return lambda self, other: holds(self.__cmp__(other), 0)
