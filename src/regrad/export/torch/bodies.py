"""The body of a function: which values get a line and a name, and the loops around them."""

from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

from regrad.export.torch.gates import GATES
from regrad.export.torch.layers import own_name
from regrad.export.torch.terms import Term, ordered, users_of
from regrad.export.torch.text import ANY, ATOM, Namespace, global_names, literal_keys, wrapped

_LONGEST = 66  # characters of an expression, at a guess of how long its names are
_ACTIVATIONS = ("F.relu(", "torch.tanh(", "torch.sigmoid(", "F.leaky_relu(", "F.elu(")
_GENERAL = ("x", "y", "z")


class _Piece(NamedTuple):
    text: str
    level: int

    def __format__(self, level: str) -> str:
        return f"({self.text})" if self.level < int(level or ANY) else self.text


class _Line(NamedTuple):
    kind: str  # a "value", the "start" of a state, or the "head" or "end" of a loop
    term: Term
    depth: int


def is_activation(x: Term) -> bool:
    return x.op == "code" and x["text"].startswith(_ACTIVATIONS)


def _is_module(x: Term) -> bool:
    return x.op == "member" and not x["member"].is_tensor


def state_name(x: Term) -> str:
    return x.attrs.get("hint") or ("state" if x["index"] else "h")


def renewals(order: Sequence[Term]) -> dict[Term, Term]:
    """The state that each value is the next of."""
    return {
        new: old
        for x in order
        if x.op == "loop"
        for old, new in zip(x.args[: x["states"]], x.args[x["states"] :])
        if new.home == x["loop"]
    }


class Body:
    """`given` names the parameters, and the members as `self.name`.

    For a cell, `renews` tells which of its parameters each result is the next value of.
    """

    def __init__(
        self,
        given: Mapping[Term, str],
        results: Sequence[Term],
        statements: Sequence[Term],
        taken: Sequence[str] = (),
        renews: Mapping[Term, Term] | None = None,
    ) -> None:
        self._names, self._results = dict(given), results
        checks = [x for x in statements if "named_operands" not in x.attrs]
        self._order = ordered([*checks, *results, *statements], given)
        self._users = users_of(self._order)
        self._renews = renewals(self._order) if renews is None else renews
        self._space = Namespace([*global_names(), *taken])
        for name in given.values():
            self._space.new(name)
        self._parameters, self._free = set(given.values()), set[str]()
        self._kept: set[Term] = set()  # their names are taken until their loop ends
        self._kept.update(x for x in given if x in self._renews.values())
        self._inline: set[Term] = set()
        self._choose_inline()
        self._lines = list(self._laid(0, 0))
        self._ends = self._last_uses()
        self._dying = sorted(self._ends, key=self._ends.__getitem__, reverse=True)

    def text(self, indent: int, keys: Sequence[str] = ()) -> list[str]:
        """With `keys`, the results are returned in a dictionary."""
        rows = []
        for place, line in enumerate(self._lines):
            for row in getattr(self, f"_{line.kind}")(line.term, place):
                plain = row.lstrip(" ")
                rows += wrapped(plain, indent + 4 * line.depth + len(row) - len(plain))
        values = [self._piece(x).text for x in self._results]
        result = literal_keys(keys, values) if keys else ", ".join(values)
        return rows + wrapped(f"return {result}", indent)

    def _choose_inline(self) -> None:
        """Nest expressions until a line would be too long, or call too many layers."""
        inline, lengths, layers = self._inline, dict[Term, int](), dict[Term, int]()

        def length(x: Term) -> int:
            sizes = (lengths[y] if y in inline else len(self._names.get(y, "name")) for y in x.args)
            targets = ", ".join(x.attrs.get("hints", ()))
            return len(targets + x["text"].format(*(_Piece("_" * n, ATOM) for n in sizes)))

        def calls(x: Term) -> int:
            return sum(layers[y] if y in inline else _is_module(y) for y in x.args)

        for x in (x for x in self._order if x.op == "code"):
            movable = [y for y in x.args if y in inline and "small" not in y.attrs]
            if x.args and _is_module(x.args[0]):  # a layer's line ends with its activation
                inline.difference_update(y for y in movable if is_activation(y) and layers[y])
            movable = sorted((y for y in movable if y in inline), key=lengths.__getitem__)
            while movable and (length(x) > _LONGEST - 4 * len(x.loops) or calls(x) > 2):
                inline.discard(movable.pop())
            lengths[x], layers[x] = length(x), calls(x)
            in_head = any(y.op == "step" for y in self._users[x]) and lengths[x] > _LONGEST // 2
            if "small" in x.attrs or (self._fits_in(x) and not in_head):
                inline.add(x)

    def _fits_in(self, x: Term) -> bool:
        """Whether it can be written where it is used."""
        users = self._users[x]
        if "results" in x.attrs or "statement" in x.attrs or self._label(x):
            return False
        if "fresh" in x.attrs and users and all(y.op == "state" for y in users):
            return x not in self._results
        if len(users) + self._results.count(x) != 1 or x.attrs.get("hint") in GATES:
            return False
        if not users and len(self._results) > 1 and x in self._renews:
            return False
        if not users:
            return "statement" not in self._order[-1].attrs  # an update may change what it reads
        (user,) = users
        if user.op in ("state", "step"):
            return True
        return (
            user.op == "code"
            and user.home == x.home
            and not {"small", "named_operands"} & {*user.attrs}
        )

    def _label(self, x: Term) -> str:
        """The user's name for a value, unless its layer has that."""
        name = "" if x in self._results else own_name(x.label)
        return "" if f"self.{name}" in self._space else name

    def _laid(self, home: int, depth: int) -> Iterator[_Line]:
        top = frozenset().union(*(x.loops for x in self._results))  # a cell is itself in a loop
        for x in self._order:
            if max(x.loops - top, default=0) != home or x in self._inline:
                continue
            if x.op == "code":
                yield _Line("value", x, depth)
            elif x.op == "loop":
                yield from (_Line("start", y, depth) for y in x.args[: x["states"]])
                yield _Line("head", x, depth)
                yield from self._laid(x["loop"], depth + 1)
                yield _Line("end", x, depth + 1)

    def _mentions(self, x: Term) -> Iterator[Term]:
        if x in self._inline:
            for y in x.args:
                yield from self._mentions(y)
        else:
            yield x

    def _steps(self, loop: Term) -> list[Term]:
        return [x for x in self._order if x.op == "step" and x["loop"] == loop["loop"]]

    def _last_uses(self) -> dict[Term, int]:
        """The last line that needs each named value. A loop needs its operands to its end."""
        ends: dict[Term, int] = {}
        closing = {line.term["loop"]: i for i, line in enumerate(self._lines) if line.kind == "end"}
        for place, (kind, x, _) in enumerate(self._lines):
            operands = x.args[x["states"] :] if kind == "end" else x.args
            loops = x.loops | {x["loop"]} if kind == "end" else x.loops - {x.attrs.get("loop")}
            if kind == "head":
                operands = (
                    *(y.args[0] for y in self._steps(x)),
                    *x.args[-1:] * ("counted" in x.attrs),
                )
            for y in (y for operand in operands for y in self._mentions(operand)):
                around = [closing[loop] for loop in loops - y.loops if loop in closing]
                ends[y] = max([place, ends.get(y, 0), *around])
        for x in (y for result in self._results for y in self._mentions(result)):
            ends[x] = len(self._lines)
        return ends

    def _piece(self, x: Term) -> _Piece:
        if x not in self._inline:
            return _Piece(self._names[x], ATOM)
        return self._written(x)

    def _written(self, x: Term) -> _Piece:
        return _Piece(x["text"].format(*map(self._piece, x.args)), x["level"])

    def _release(self, place: int) -> None:
        """Free the names that no later line needs."""
        while self._dying and self._ends[self._dying[-1]] <= place:
            x = self._dying.pop()
            if x.op != "member" and x not in self._kept:
                self._free.add(self._names[x])

    def _name(self, x: Term, wishes: Sequence[str]) -> str:
        """The first of the wishes that is to be had, or else a numbered one."""
        name = next((n for n in wishes if n in self._free or n not in self._space), "")
        if not name:
            numbered = (n for n in sorted(self._free) if n.rstrip("0123456789") == wishes[0])
            name = next(numbered, "")
        if name in self._free:
            self._free.remove(name)
        else:
            name = self._space.new(name or wishes[0])
        self._names[x] = name
        return name

    def _wishes(self, x: Term, hint: str, place: int) -> Sequence[str]:
        if label := self._label(x):
            return [label]
        if any(y.op == "step" for y in self._users[x]) and not hint:
            return ["inputs"]
        brief = x.dtype.kind == "f" and self._ends.get(x, 0) <= place + 1 and not x.loops
        if hint in ("", "x") or (brief and "x" in self._free):
            return ["index"] if x.dtype.kind == "i" else _GENERAL
        return [hint]

    def _value(self, x: Term, place: int) -> list[str]:
        text = self._written(x).text
        self._release(place)
        if "statement" in x.attrs:
            return text.split("\n")
        if "results" not in x.attrs:
            if not self._takes_over(x, place):
                self._name(x, self._wishes(x, x.attrs.get("hint", ""), place))
            return [f"{self._names[x]} = {text}"]
        targets, hints = ["_"] * x["results"], x.attrs.get("hints") or [""] * x["results"]
        for item in sorted((y for y in self._users[x] if y.op == "item"), key=lambda y: y["index"]):
            if not self._takes_over(item, place):
                self._name(item, self._wishes(item, hints[item["index"]], -2))
            targets[item["index"]] = self._names[item]
        return [f"{', '.join(targets) if targets[1:] else f'({targets[0]},)'} = {text}"]

    def _takes_over(self, x: Term, place: int) -> bool:
        """Give the new value of a state the name of the old, if that is no longer needed."""
        old = self._renews.get(x)
        if old is None or old not in self._names or self._ends.get(old, 0) > place:
            return False
        self._free.discard(self._names[old])
        self._kept.update((old, x))
        self._names[x] = self._names[old]
        return True

    def _start(self, state: Term, place: int) -> list[str]:
        text = self._piece(state.args[0]).text
        self._release(place)
        self._kept.add(state)
        return [f"{self._name(state, [state_name(state)])} = {text}"]

    def _outputs(self, loop: Term) -> list[tuple[Term, Term]]:
        """The items of a loop that are lists, each with what is added to it."""
        items = (x for x in self._users[loop] if x.op == "item" and x["index"] >= loop["states"])
        return [(x, loop.args[loop["states"] + x["index"]]) for x in items]

    def _head(self, loop: Term, place: int) -> list[str]:
        rows = [f"{self._name(x, ['outputs'])} = []" for x, _ in self._outputs(loop)]
        steps = self._steps(loop)
        if not steps:
            return [*rows, f"for _ in range({self._piece(loop.args[-1]).text}):"]
        sources = [
            f"{self._piece(x.args[0]):{ATOM}}.unbind({x['axis']}){'[::-1]' * loop['reverse']}"
            for x in steps
        ]
        hints = (
            "live" if x.dtype.kind == "b" else "t" if x.dtype.kind == "i" else "step" for x in steps
        )
        self._free -= self._parameters - set(_GENERAL)  # linters mind a loop over a parameter
        names = ", ".join(self._name(x, [hint]) for x, hint in zip(steps, hints))
        self._kept.update(steps)
        self._release(place)
        source = f"zip({', '.join(sources)}, strict=True)" if sources[1:] else sources[0]
        return [*rows, f"for {names} in {source}:"]

    def _end(self, loop: Term, place: int) -> list[str]:
        n = loop["states"]
        rows = [f"{self._names[x]}.append({self._piece(y).text})" for x, y in self._outputs(loop)]
        pairs = [
            (self._names[old], self._piece(new).text)
            for old, new in zip(loop.args[:n], loop.args[n:])
        ]
        if pairs := [pair for pair in pairs if pair[0] != pair[1]]:
            rows.append(" = ".join(", ".join(side) for side in zip(*pairs)))
        self._release(place)
        self._free.update(self._names[x] for x in self._steps(loop))
        finals = {x["index"]: x for x in self._users[loop] if x.op == "item" and x["index"] < n}
        for index, state in enumerate(loop.args[:n]):
            if index in finals:
                self._names[finals[index]] = self._names[state]
            else:
                self._free.add(self._names[state])
        return rows
