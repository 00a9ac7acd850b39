"""The graph that the writer works on: one for all sizes, with each loop's body laid open.

A loop's "state" and "step" terms stand for what changes from one turn to the next. Whatever depends
on them is in the loop, up to the "loop" term that closes it.
"""

from __future__ import annotations

import math
from collections.abc import Callable, Container, Hashable, Iterable, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from regrad.export.sizes import Dim, Size
from regrad.graph import Scope, Source, explain

Shape = tuple[Dim, ...]
BOOL, LONG = np.dtype(bool), np.dtype(np.int64)
_FIXED_LEAVES = ("read", "constant", "full", "number")


@dataclass(eq=False, repr=False)
class Term:
    op: str
    args: tuple[Term, ...]
    attrs: dict[str, Any]
    shape: Shape
    dtype: np.dtype[Any]
    scope: Scope = ()
    source: Source | None = None
    label: str = ""  # the user's name for this value
    loops: frozenset[int] = field(init=False)
    fixed: bool = field(init=False)  # whether the weights alone decide it
    depth: int = field(init=False)  # how many layers lie on the longest way to it

    def __post_init__(self) -> None:
        self.loops = frozenset().union(*(x.loops for x in self.args))
        if self.op in ("state", "step"):
            self.loops |= {self["loop"]}
        elif self.op == "loop":
            self.loops -= {self["loop"]}
        inner = bool(self.args) and all(x.fixed for x in self.args)
        self.fixed = (self.op in _FIXED_LEAVES or inner) and not self.loops
        self.fixed &= not any(isinstance(n, Size) for n in self.shape)

        layer = not self.fixed and any(_holds_weights(x) for x in self.args)
        self.depth = max((x.depth for x in self.args), default=0) + layer

    def __getitem__(self, name: str) -> Any:
        return self.attrs[name]

    def __repr__(self) -> str:
        return f"<{self.op} {self.dtype}{list(self.shape)}>"

    @property
    def ndim(self) -> int:
        return len(self.shape)

    @property
    def home(self) -> int:
        """The innermost loop that it is in, or 0."""
        return max(self.loops, default=0)

    def new(
        self, op: str, /, *args: Term, shape: Shape | None = None, dtype: Any = None, **attrs: Any
    ) -> Term:
        """A term with this one's origin, and unless told otherwise its type."""
        shape = self.shape if shape is None else tuple(shape)
        kind = self.dtype if dtype is None else np.dtype(dtype)
        return Term(op, args, attrs, shape, kind, self.scope, self.source)

    def on(self, *args: Term, shape: Shape | None = None, **attrs: Any) -> Term:
        """The same op on other operands."""
        shape = self.shape if shape is None else tuple(shape)
        return replace(self, args=args, shape=shape, attrs=self.attrs | attrs)


def _holds_weights(x: Term) -> bool:
    return not x["member"].is_tensor if x.op == "member" else x.fixed and x.ndim > 1


Rule = Callable[[Term], Term | None]


def refusal(x: Term, problem: str, fix: str = "") -> NotImplementedError:
    fix = fix or "Export the part of the model that comes before it, or replace this step."
    message = f"{x.op} cannot be written for PyTorch: {problem}."
    return NotImplementedError(explain(message, x.source, fix=fix))


def ordered(roots: Iterable[Term], known: Container[Term] = ()) -> list[Term]:
    """Operands first, the main path before side ones. The walk leaves out and stops at `known`."""
    done: dict[Term, None] = {}
    pending = [(x, False) for x in reversed(list(roots))]
    while pending:
        x, ready = pending.pop()
        if ready:
            done[x] = None
        elif x not in done and x not in known:
            deepest_first = sorted(x.args, key=lambda y: -y.depth)
            pending += [(x, True), *((y, False) for y in reversed(deepest_first))]
    return list(done)


def users_of(order: Iterable[Term]) -> dict[Term, list[Term]]:
    users: dict[Term, list[Term]] = {}
    for x in order:
        users.setdefault(x, [])
        for y in x.args:
            users.setdefault(y, []).append(x)
    return users


def _key(x: Term) -> Hashable:
    settings = (
        (name, value.tobytes() if isinstance(value, np.ndarray) else value)
        for name, value in sorted(x.attrs.items())
    )
    return x.op, x.args, x.shape, x.dtype, *settings


def rewrite(roots: Sequence[Term], *rules: Rule) -> list[Term]:
    """Apply the rules, operands first, until none has anything to say. Equal terms become one."""
    done: dict[Term, Term] = {}
    known: dict[Hashable, Term] = {}

    def settle(old: Term) -> Term:
        if old not in done:
            args = tuple(map(settle, old.args))
            x = old if args == old.args else old.on(*args)
            x = known.setdefault(_key(x), x)
            if x not in done:
                better = next(filter(None, (rule(x) for rule in rules)), None)
                done[x] = settle(better) if better else x
            core = done[old] = done[x]
            while core.op in ("transpose", "unfold"):
                core = core.args[0]
            core.label = core.label or old.label
        return done[old]

    for x in ordered(roots):
        settle(x)
    return [done[x] for x in roots]


def count(shape: Iterable[Dim]) -> Dim:
    return math.prod(shape)


def without_ones(shape: Shape) -> Shape:
    return tuple(n for n in shape if n != 1)


def reshaped(x: Term, shape: Iterable[Dim]) -> Term:
    shape = tuple(shape)
    return x if shape == x.shape else x.new("reshape", x, shape=shape)


def ranked(x: Term, ndim: int) -> Term:
    return reshaped(x, (1,) * (ndim - x.ndim) + x.shape)


def transposed(x: Term, order: Iterable[int]) -> Term:
    order = tuple(order)
    if order == tuple(range(x.ndim)):
        return x
    return x.new("transpose", x, shape=tuple(x.shape[i] for i in order), order=order)


def inverse(order: Sequence[int]) -> tuple[int, ...]:
    return tuple(map(order.index, range(len(order))))


def swapped(x: Term) -> Term:
    """From time first to batch first, or back."""
    return transposed(x, (1, 0, *range(2, x.ndim))) if x.ndim > 1 else x


def value_of(x: Term) -> Any:
    """The number that fills it, or None."""
    return x["value"] if x.op in ("full", "number") else None


def is_number(x: Term) -> bool:
    return isinstance(value_of(x), int | float)


def other_than(x: Term, op: str, wanted: Callable[[Term], bool]) -> tuple[Term, Term] | None:
    """The two operands of a commutative `op`, the `wanted` one first."""
    if x.op == op:
        for first, second in (x.args, x.args[::-1]):
            if wanted(first):
                return first, second
    return None


def is_one(x: Term) -> bool:
    return x.op == "number" and x["value"] == 1


def bare(x: Term) -> Term:
    """Before any change of shape or type."""
    while x.op in ("reshape", "cast"):
        x = x.args[0]
    return x
