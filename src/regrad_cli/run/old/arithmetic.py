"""Operands, prepared so that today's operators give the results of NumPy 1 and Python 2.

This is on the path of every sum in a program, so each function looks at Python's own types first.
NumPy is not imported here: a program that has arrays has imported it.
"""

import builtins
import operator
import re
import sys
from numbers import Integral
from typing import Any

from regrad_cli.run.old.files2 import as_bytes

_PLAIN = frozenset((int, float, bool, str, list, tuple, dict))
_NUMBERS = (int, float, complex)
_RANKS = {"b": 0, "u": 1, "i": 1, "f": 2, "c": 2}


def _is_array(x: Any) -> bool:
    return "numpy" in sys.modules and isinstance(x, sys.modules["numpy"].ndarray)


def _is_single(x: Any) -> bool:
    return _is_array(x) and x.size == 1 and x.ndim > 0


def promoted(a: Any, b: Any) -> tuple[Any, Any]:
    """Before NumPy 2, scalars widened each other, and widened an array only for their value."""
    if type(a) in _PLAIN and type(b) in _PLAIN:
        return a, b
    try:
        kind_a, kind_b = _KINDS[type(a)], _KINDS[type(b)]
    except KeyError:
        kind_a, kind_b = _kind(a), _kind(b)
    if not kind_a or not kind_b or (kind_a == kind_b and kind_a != "narrow"):
        return a, b
    if kind_a == "array" and a.ndim:
        return a, _for_array(a, b)
    if kind_b == "array" and b.ndim:
        return _for_array(b, a), b
    if (kind_a == "wide" and kind_b == "python") or (kind_a == "python" and kind_b == "wide"):
        return a, b
    np = sys.modules["numpy"]
    first, second = np.asarray(a).dtype, np.asarray(b).dtype
    if first == second or first.kind not in _RANKS or second.kind not in _RANKS:
        return a, b
    common = np.promote_types(first, second).type
    return common(a), common(b)


_KINDS: dict[type, str] = {int: "python", float: "python", bool: "python"}


def _kind(x: Any) -> str:
    np, kind = sys.modules.get("numpy"), ""
    if type(x) in _KINDS:
        return _KINDS[type(x)]
    if np and isinstance(x, np.ndarray):
        kind = "array"
    elif np and isinstance(x, np.number | np.bool_):
        kind = "wide" if type(x) in (np.float64, np.int64) else "narrow"
    if len(_KINDS) < 1000:  # a program may make classes without end
        _KINDS[type(x)] = kind
    return kind


def _for_array(array: Any, scalar: Any) -> Any:
    np, dtype = sys.modules["numpy"], array.dtype
    if type(scalar) in _NUMBERS and dtype.kind == "f" and -6e4 < scalar < 6e4:
        return scalar
    own = np.asarray(scalar).dtype
    if own == dtype or _RANKS.get(own.kind, 3) > _RANKS.get(dtype.kind, -1):
        return scalar
    least = np.min_scalar_type(scalar)
    if dtype.kind == "i" and least.kind == "u":
        least = np.min_scalar_type(-int(scalar) - 1)
    if dtype.kind in "fc" and least.kind not in "fc":
        least = dtype
    return np.promote_types(dtype, least).type(scalar)


def update(current: Any, operand: Any) -> Any:
    """The right side of `current += operand`."""
    if type(current) in _PLAIN and type(operand) in _PLAIN:
        return operand
    return promoted(current, operand)[1]


def _is_whole(x: Any) -> bool:
    if isinstance(x, int | float):
        return isinstance(x, int)
    np = sys.modules.get("numpy")
    if np and isinstance(x, np.ndarray | np.generic | list | tuple):
        return np.asarray(x).dtype.kind in "biu"
    return False


def divided(a: Any, b: Any, promote: bool) -> tuple[Any, ...]:
    """Python 2's `/`, as the operator and its operands."""
    operation = operator.floordiv if _is_whole(b) and _is_whole(a) else operator.truediv
    return (operation, *promoted(a, b)) if promote else (operation, a, b)


def divided_in_place(a: Any, b: Any) -> tuple[Any, ...]:
    whole = _is_whole(b) and _is_whole(a)
    return operator.ifloordiv if whole else operator.itruediv, a, update(a, b)


class _Number:
    """An array of one element, for a format that may want either a number or text."""

    def __init__(self, array: Any) -> None:
        self._array = array

    def __float__(self) -> float:
        return float(self._array.item())

    def __int__(self) -> int:
        return int(self._array.item())

    def __str__(self) -> str:
        return str(self._array)

    def __repr__(self) -> str:
        return repr(self._array)


def remainder(a: Any, b: Any) -> tuple[Any, Any]:
    if not isinstance(a, str):
        return promoted(a, b)
    if isinstance(b, tuple):
        return a, tuple(_Number(x) if _is_single(x) else x for x in b)
    return a, _Number(b) if _is_single(b) else b


def converted(function: Any, x: Any) -> tuple[Any, ...]:
    """An array of one element was a number. Python's `sum` began with a 64-bit zero."""
    if function is builtins.sum:
        if _is_array(x):
            narrow = x.ndim == 1 and x.size and _kind(x[0]) == "narrow"
            return (function, x, sys.modules["numpy"].int64(0)) if narrow else (function, x)
        return (function, x) if "numpy" not in sys.modules else (function, _widened(x))
    if type(x) not in _PLAIN and _is_single(x):
        home = getattr(function, "__module__", "") or ""
        if function in _NUMBERS or home == "math" or home.endswith(".library2"):
            return function, x.item()
    return function, x


def _widened(values: Any) -> Any:
    for x in values:
        yield x if type(x) in _PLAIN or _kind(x) != "narrow" else promoted(0, x)[1]


def compared(a: Any, b: Any) -> tuple[Any, Any]:
    """In Python 2, None was less than everything, and bytes were text."""
    if a is None or b is None:
        other = b if a is None else a
        if other is None or isinstance(other, int | float | str) or _kind(other) in _SCALARS:
            return a is not None, b is not None
    elif (isinstance(a, str) and _is_bytes(b)) or (isinstance(b, str) and _is_bytes(a)):
        return as_bytes(a), as_bytes(b)
    return a, b


def _is_bytes(x: Any) -> bool:
    return isinstance(x, bytes) or (_is_array(x) and x.dtype.kind == "S")


_SCALARS = ("narrow", "wide")


def whole(x: Any) -> Any:
    """Counts and indices, with any floats among them cut to whole numbers."""
    if type(x) in (tuple, list):
        return type(x)(map(whole, x))
    if isinstance(x, slice):
        return slice(*whole((x.start, x.stop, x.step)))
    return int(x) if isinstance(x, float) or (_kind(x) == "narrow" and x.dtype.kind == "f") else x


class _Lenient:
    """An array that takes floats and lists of slices as indices, and a batch of one as a value."""

    __slots__ = ("_array",)

    def __init__(self, array: Any) -> None:
        self._array = array

    def __getitem__(self, index: Any) -> Any:
        try:
            return self._array[index]
        except (IndexError, TypeError):
            pass
        return self._array[_index(index)]

    def __setitem__(self, index: Any, value: Any) -> None:
        try:
            self._array[index] = value
            return
        except (IndexError, TypeError, ValueError):
            pass
        self._array[_index(index)] = value.reshape(()) if _is_single(value) else value


def _index(index: Any) -> Any:
    if isinstance(index, list) and any(x is None or x is ... or type(x) is slice for x in index):
        index = tuple(index)
    return whole(index)


class _Keys:
    def __getitem__(self, index: Any) -> Any:
        return index


class _Positions:
    """A whole number was a position in a series whose labels are no numbers."""

    def __init__(self, series: Any) -> None:
        self._series = series

    def _by(self, key: Any) -> Any:
        index = self._series.index
        if isinstance(key, Integral) and not isinstance(key, bool) and key not in index:
            labels = getattr(index, "categories", index.get_level_values(0)).inferred_type
            if len(index) and not re.search("integer|float|interval", labels):
                return self._series.iloc
        return self._series

    def __getitem__(self, key: Any) -> Any:
        return self._by(key)[key]

    def __setitem__(self, key: Any, value: Any) -> None:
        self._by(key)[key] = value

    def __delitem__(self, key: Any) -> None:
        del self._series[key]


def indexed(container: Any = _Keys()) -> Any:
    """What to subscript in place of `container`. Without one, subscripting gives the index."""
    if type(container) in _PLAIN:
        return container
    if _is_array(container):
        return _Lenient(container)
    is_series = isinstance(container, getattr(sys.modules.get("pandas"), "Series", ()))
    return _Positions(container) if is_series else container
