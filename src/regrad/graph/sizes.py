"""Sizes that are left open, so that a graph is prepared once for all of them.

A `Dim` stands where an int would. It has the value that the first call gave it, so any question
about it can be answered. Each answer is noted as a condition, and the graph serves all sizes that
meet the conditions. Code that needs the number itself gets it, and so fixes that size.
"""

from __future__ import annotations

import functools
import math
import operator
from collections.abc import Callable, Iterable, Sequence
from typing import Any

import numpy as np

Terms = dict[tuple[str, ...], int]  # a polynomial: the factor of each product of names
Shape = tuple[int, ...]  # to the type checker a Dim is an int


class Sizes:
    """The open sizes of one graph. What is known of them is kept as Python source."""

    def __init__(self, values: Sequence[int]) -> None:
        self.names = [f"s{index}" for index in range(len(values))]
        self.values = dict(zip(self.names, values))
        self.definitions: dict[str, str] = {}  # quotients, and the name of each
        self.conditions: dict[str, None] = {}
        self.closed = False
        self.dims: list[Any] = [Dim(self, {(x,): 1}) if n else 0 for x, n in self.values.items()]
        for name, value in self.values.items():
            self.note(f"{name} > 0" if value else f"{name} == 0")

    def note(self, condition: str) -> None:
        if self.closed and condition not in self.conditions:
            raise RuntimeError(f"The graph was finished before it asked whether {condition}.")
        self.conditions[condition] = None

    def quotient(self, above: Any, below: Any) -> Dim:
        # Every quotient is computed before the conditions are tested, so none may raise.
        divisor = f"({below.source} or 1)" if isinstance(below, Dim) else int(below)
        source = f"({source_of(above)}) // {divisor}"
        name = self.definitions.setdefault(source, f"q{len(self.definitions)}")
        self.values[name] = hint(above) // hint(below)
        return Dim(self, {(name,): 1})

    def function(self, result: str) -> Callable[..., Any]:
        """From the sizes to the value of an expression."""
        steps = "".join(f"    {name} = {source}\n" for source, name in self.definitions.items())
        return _defined(f"def function({', '.join(self.names)}):\n{steps}    return {result}")

    def close(self) -> Callable[..., bool]:
        """The test of whether the finished graph serves some sizes."""
        self.closed = True
        return self.function(" and ".join(self.conditions) or "True")


@functools.lru_cache(maxsize=256)
def _defined(source: str) -> Callable[..., Any]:
    scope: dict[str, Any] = {}
    exec(source, scope)
    return scope["function"]


def _comparison(symbol: str, opposite: str, test: Callable[[int, int], bool]) -> Any:
    def compare(self: Dim, other: Any) -> Any:
        if isinstance(other, float):
            return test(int(self), other)  # type: ignore[arg-type]
        gap = self.__sub__(other)
        if gap is NotImplemented:
            return gap
        holds = test(hint(gap), 0)
        if isinstance(gap, Dim):
            self.sizes.note(f"{gap.source} {symbol if holds else opposite} 0")
        return holds

    return compare


def _as_number(function: Callable[[Any, Any], Any]) -> tuple[Any, Any]:
    return lambda self, x: function(int(self), x), lambda self, x: function(x, int(self))


class Dim:
    """A whole number that depends on open sizes."""

    __slots__ = ("_hash", "sizes", "source", "terms", "value")
    __array_ufunc__ = None

    def __init__(self, sizes: Sizes, terms: Terms) -> None:
        self.sizes, self.terms = sizes, terms
        self.value = sum(k * math.prod(map(sizes.values.__getitem__, x)) for x, k in terms.items())
        self.source = " + ".join(
            " * ".join(x if k == 1 and x else (str(k), *x)) for x, k in sorted(terms.items())
        )
        self._hash = hash((id(sizes), self.source))

    def _terms_of(self, other: Any) -> Terms | None:
        if isinstance(other, Dim):
            return other.terms if other.sizes is self.sizes else None
        return {(): int(other)} if isinstance(other, int | np.integer) else None

    def _from(self, pairs: Iterable[tuple[tuple[str, ...], int]]) -> Any:
        terms: Terms = {}
        for names, factor in pairs:
            terms[names] = terms.get(names, 0) + factor
        terms = {names: factor for names, factor in terms.items() if factor}
        return Dim(self.sizes, terms) if any(terms) else terms.get((), 0)

    def __add__(self, other: Any) -> Any:
        terms = self._terms_of(other)
        if terms is None:
            return int(self) + other if isinstance(other, float) else NotImplemented
        return self._from([*self.terms.items(), *terms.items()])

    def __sub__(self, other: Any) -> Any:
        if other is self:
            return 0
        return self.__add__(-other) if isinstance(other, _NUMBERS) else NotImplemented

    def __mul__(self, other: Any) -> Any:
        terms = self._terms_of(other)
        if terms is None:
            return int(self) * other if isinstance(other, float) else NotImplemented
        if terms == {(): 1}:
            return self
        return self._from(
            (tuple(sorted(a + b)), j * k) for a, j in self.terms.items() for b, k in terms.items()
        )

    def __floordiv__(self, other: Any) -> Any:
        if isinstance(other, Dim):
            return 1 if identical(self, other) else self.sizes.quotient(self, other)
        whole = self._from((names, k // int(other)) for names, k in self.terms.items())
        rest = self - whole * other
        return whole + (self.sizes.quotient(rest, other) if isinstance(rest, Dim) else 0)

    def __rfloordiv__(self, other: int) -> Any:
        return self.sizes.quotient(other, self)

    def __mod__(self, other: Any) -> Any:
        return self - self // other * other

    def __rmod__(self, other: int) -> Any:
        return other - other // self * self

    def __neg__(self) -> Any:
        return self * -1

    def __rsub__(self, other: Any) -> Any:
        return -self + other

    def __abs__(self) -> Any:
        return self if self >= 0 else -self

    __radd__, __rmul__ = __add__, __mul__
    __truediv__, __rtruediv__ = _as_number(operator.truediv)
    __pow__, __rpow__ = _as_number(operator.pow)
    __eq__, __ne__ = _comparison("==", "!=", operator.eq), _comparison("!=", "==", operator.ne)
    __lt__, __ge__ = _comparison("<", ">=", operator.lt), _comparison(">=", "<", operator.ge)
    __gt__, __le__ = _comparison(">", "<=", operator.gt), _comparison("<=", ">", operator.le)

    def __bool__(self) -> bool:
        return self != 0

    def __index__(self) -> int:
        self.sizes.note(f"{self.source} == {self.value}")
        return self.value

    def __array__(self, dtype: Any = None, copy: Any = None) -> Any:
        return np.array(int(self), dtype)

    def __format__(self, specification: str) -> str:
        return format(int(self), specification)  # the text may outlast this call

    def __repr__(self) -> str:
        return repr(self.value)

    def __hash__(self) -> int:
        return self._hash


_NUMBERS = (Dim, int, float, np.integer)


def hint(size: Any) -> int:
    """The value in the first call, for choices that change no result."""
    return size.value if isinstance(size, Dim) else size


def source_of(value: Any) -> str:
    """A size, or tuples of sizes and other plain values, as Python source."""
    if isinstance(value, tuple):
        return f"({''.join(source_of(x) + ', ' for x in value)})"
    if isinstance(value, Dim):
        return value.source
    return repr(value.item() if isinstance(value, np.generic) else value)


def is_open(value: Any) -> bool:
    return isinstance(value, Dim) or (isinstance(value, tuple) and any(map(is_open, value)))


def identical(a: Any, b: Any) -> bool:
    """Whether two sizes or shapes are equal whatever the open sizes are. It sets no condition."""
    if a is b:
        return True
    if isinstance(a, tuple):
        return len(a) == len(b) and all(map(identical, a, b))
    if isinstance(a, Dim) or isinstance(b, Dim):
        return isinstance(a, Dim) and isinstance(b, Dim) and a.source == b.source
    return bool(a == b)


def broadcast_shapes(*shapes: Shape) -> Shape:
    """NumPy's rule."""
    result = [1] * max(map(len, shapes), default=0)
    for shape in shapes:
        for axis, n in enumerate(shape, len(result) - len(shape)):
            known = result[axis]
            if identical(n, known) or identical(n, 1):
                continue
            if identical(known, 1) or (known != n and known == 1):
                result[axis] = n
            elif known != n and n != 1:
                raise ValueError(f"the shapes {' and '.join(map(str, shapes))} do not broadcast")
    return tuple(result)
