"""One term on its way to becoming an expression: its operands, and the sizes that it mentions."""

import itertools
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from typing import Any

from regrad.export.sizes import Dim, Size
from regrad.export.torch.code import code
from regrad.export.torch.terms import LONG, Term, refusal
from regrad.export.torch.text import ATOM, PRODUCT, SIGN, SUM, number

Place = tuple[Term, int]  # an axis of a value


class Phrase:
    """`spelled` has the code for each earlier term, and `visible` those that are in no loop.

    `bring` adds to them a later one that has some size, and tells whether there was one.
    """

    def __init__(
        self,
        x: Term,
        spelled: Mapping[Term, Term],
        inputs: Sequence[Term],
        visible: Sequence[Term],
        bring: Callable[[Size], bool],
    ) -> None:
        self.x, self._spelled, self._inputs, self._visible = x, spelled, inputs, visible
        self._bring = bring
        self.args: list[Term] = []

    def __call__(self, operand: Term, level: int = ATOM) -> str:
        """The place for an operand, which gets parentheses if it binds less tightly."""
        return self.place(self._spelled[operand], level)

    def place(self, piece: Term, level: int = ATOM) -> str:
        self.args.append(piece)
        return f"{{{len(self.args) - 1}:{level}}}"

    def listed(self, operands: Iterable[Term]) -> str:
        return ", ".join(self(x, 0) for x in operands)

    def done(self, text: str, level: int = ATOM, **attrs: Any) -> Term:
        if "results" in self.x.attrs:
            attrs["results"] = self.x["results"]
        return code(self.x, text, *self.args, level=level, **attrs)

    def _sources(self) -> Iterator[Term]:
        """The values whose sizes can be asked for, the nearest first."""
        near = list(self.x.args)
        for x in near:  # a layer does best with what it has
            if len(near) < 8 and x.scope and x.scope == self.x.scope and x.op != "loop":
                near += (y for y in x.args if not y.fixed and y.op not in ("state", "step"))
        for x in itertools.chain(near, self._inputs, reversed(self._visible)):
            whole = x.args[0] if x.op == "item" else x
            if (
                x in self._spelled
                and whole.op not in ("loop", "number")
                and "results" not in x.attrs
            ):
                yield x

    def _axis(self, source: Term, axis: int) -> str:
        text = "len({0})" if axis == 0 else f"{{0:{ATOM}}}.shape[{axis}]"
        return self.place(self._small(text, source))

    def _small(self, text: str, source: Term) -> Term:
        return code(source.new("", shape=(), dtype=LONG), text, self._spelled[source], small=True)

    def size(self, n: Dim, level: int = 0) -> str:
        if not isinstance(n, Size):
            return f"({n})" if n < 0 and level > SIGN else str(n)
        known: dict[Size, Place] = {}
        for source in self._sources():
            for axis, m in enumerate(source.shape):
                if m == n:
                    return self._axis(source, axis)
                if isinstance(m, Size):
                    known.setdefault(m, (source, axis))
        found = _formula(n, list(known)[:12])
        if found is None and self._bring(n):
            return self.size(n, level)
        if found is None:
            problem = "it depends on a free size in a way that cannot be followed"
            raise refusal(self.x, problem, "Give the inputs fixed sizes.")
        text, binding, parts = found
        text = text.format(*(self._axis(*known[m]) for m in parts))
        return f"({text})" if binding < level else text

    def starting_with(self, shape: Sequence[Dim]) -> Term | None:
        return next((x for x in self._sources() if x.shape[: len(shape)] == tuple(shape)), None)

    def sizes(self, shape: Iterable[Dim]) -> str:
        return ", ".join(map(self.size, shape))

    def value(self, value: Any) -> str:
        return self.size(value) if isinstance(value, Size) else number(value, self._float)

    @property
    def _float(self) -> Any:
        return self.x.dtype if self.x.dtype.kind == "f" else None

    def alike(self) -> Term | None:
        """A tensor of this term's type, if possible one that has its sizes."""
        free = {n for n in self.x.shape if isinstance(n, Size)}
        tensors = (x for x in self._sources() if x.dtype == self.x.dtype and not x.fixed)
        found = [x for x in itertools.islice(tensors, 20) if not _is_sparse(x)]
        return next((x for x in found if free <= {*x.shape}), next(iter(found), None))

    def latest_like(self) -> Term | None:
        """A recent tensor of this term's shape and type."""
        recent = (x for x in self._visible[:-9:-1] if x.op != "loop" and "results" not in x.attrs)
        tensors = (x for x in recent if x.op != "item" or x.args[0].op != "loop")
        return next(
            (x for x in tensors if (x.shape, x.dtype) == (self.x.shape, self.x.dtype)), None
        )

    def device(self) -> str:
        """As the last argument of a call."""
        free = {n for n in self.x.shape if isinstance(n, Size)}
        found = [x for x in itertools.islice(self._sources(), 20) if not x.fixed]
        source = next((x for x in found if free <= {*x.shape}), next(iter(found), None))
        return f", device={self.place(self._small('{0:9}.device', source))}" if source else ""


def _is_sparse(x: Term) -> bool:
    return x.op == "input" and x["port"].sparse


def _formula(n: Size, known: Sequence[Size]) -> tuple[str, int, Sequence[Size]] | None:
    """An expression in known sizes that has the right value in every build."""
    pairs = list(itertools.combinations_with_replacement(known, 2))
    bases: list[tuple[str, Any, Sequence[Size]]] = [("{}", m, [m]) for m in known]
    bases += [("{} * {}", a * b, [a, b]) for a, b in pairs]
    bases += [("{} * {} * {}", a * b * c, [a, b, c]) for a, b in pairs for c in known]
    for text, m, parts in bases:
        if m.values[1] != m.values[0]:
            factor = (n.values[1] - n.values[0]) // (m.values[1] - m.values[0])
            if isinstance(rest := n - m * factor, int) and factor:
                text = {1: text, -1: f"-{text}"}.get(factor, f"{factor} * {text}")
                text += f" {'-+'[rest > 0]} {abs(rest)}" if rest else ""
                return text, SUM if rest else PRODUCT, parts
    for a, b in itertools.permutations(known, 2):
        for sign, m in (("+", a + b), ("-", a - b)):
            if isinstance(rest := n - m, int):
                tail = f" {'-+'[rest > 0]} {abs(rest)}" if rest else ""
                return f"{{}} {sign} {{}}{tail}", SUM, [a, b]
    return None
