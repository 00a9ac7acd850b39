"""From terms to pieces of code."""

from collections.abc import Sequence

from regrad.export.sizes import Size
from regrad.export.torch.code import Member, member
from regrad.export.torch.layers import Layers
from regrad.export.torch.phrases import Phrase
from regrad.export.torch.terms import BOOL, Term, ordered, refusal
from regrad.export.torch.text import (
    ANY,
    identifier,
    sequence,
)
from regrad.export.torch.words import RULES

_RESIZING = (
    "count_up",
    "prefix",
    "conv",
    "pool",
    "pad",
    "pad_same",
    "slice",
    "concatenate",
    "fold",
)
_MOVES = "reshape transpose broadcast flip full cast slice index reverse channels_last".split()
_STRUCTURE = ("input", "state", "step", "loop", "item")
# Names for results that must outlive the next line.
_HINTS = {"sigmoid": "gate", "softmax": "weights", "reduce_mean": "mean", "reduce_sum": "total"} | {
    "length_mask": "mask",
    "iota": "positions",
    "draw": "noise",
    "reduce_max": "peak",
    "stack": "x",
}


class Speller:
    def __init__(self, roots: Sequence[Term], inputs: Sequence[Term], layers: Layers) -> None:
        self._layers, self._inputs = layers, inputs
        needed, pending = set[Term](), list(roots)
        while pending:
            if (x := pending.pop()) not in needed:
                needed.add(x)
                pending += layers.needed(x)
        self._needed = dict.fromkeys(x for x in ordered(roots) if x in needed)
        self._stepped = {x["loop"] for x in needed if x.op == "step"}
        self._spelled, self._visible = {x: x for x in inputs}, list[Term]()
        self._members: dict[Member, Term] = {}
        self._open: set[Term] = set()

    def spell(self, roots: Sequence[Term]) -> list[Term]:
        """The same terms as pieces of code."""
        for x in ordered(roots, self._spelled):
            if x in self._needed and x not in self._spelled:
                self._open.add(x)
                self._spelled[x] = self._one(x)
                self._open.remove(x)
                if not x.loops and not x.fixed and x.op not in ("check", "update"):
                    self._visible.append(x)
        return [self._spelled[x] for x in roots]

    def _bring(self, size: Size) -> bool:
        """Spell, ahead of its turn, a value whose operands give it this size."""
        for x in self._needed:
            if size in x.shape and x.args and not x.loops and x not in self._spelled:
                gives = x.op in _RESIZING or (
                    x.op != "spare" and any(size in y.shape for y in x.args)
                )
                if gives and self._open.isdisjoint(ordered([x], self._spelled)):
                    return bool(self.spell([x]))
        return False

    def _one(self, x: Term) -> Term:
        p, layers = Phrase(x, self._spelled, self._inputs, self._visible, self._bring), self._layers
        if x in layers.modules or x.op in ("read", "constant"):
            which = layers.modules.get(x) or layers.tensor(x)
            held = self._members.setdefault(which, member(x, which))
            return _call(p, x, held, *layers.needed(x)) if x.args else held
        if (
            x.op == "item"
            and "results" not in (whole := self._spelled[x.args[0]]).attrs
            and whole.op == "code"
        ):
            return p.done(f"{p.place(whole)}[{x['index']}]")
        if x.op in _STRUCTURE:
            args = [self._spelled[y] for y in x.args]
            if x.op == "loop" and x["loop"] not in self._stepped:
                return x.on(*args, p.done(p.size(x["length"]), ANY, small=True), counted=True)
            return x.on(*args)
        if x.op not in RULES:
            raise refusal(x, "PyTorch has no such operator")
        found = RULES[x.op](p, x, *x.args)
        piece = p.done(found) if isinstance(found, str) else found
        piece.attrs["trivial"] = x.op in _MOVES or x.dtype.kind != "f" or x.op == "check"
        if hint := self._hint(x):
            piece.attrs.setdefault("hint", hint)
        return piece

    def _hint(self, x: Term) -> str:
        core = x.args[0] if x.op == "reshape" else x
        several = sum(bool(y["port"].lengths_of) for y in self._inputs) > 1
        if several and core.op == "length_mask" and core.args[0].op == "input":
            return identifier(core.args[0]["port"].lengths_of, "input") + "_mask"
        return x.attrs.get("hint") or _HINTS.get(x.op, "mask" * (x.dtype == BOOL))


def _call(p: Phrase, x: Term, held: Term, data: Term, *others: Term) -> Term:
    module = p.place(held)
    if x.op == "embed":
        return p.done(f"embed({module}, {p(data, ANY)})")
    if x.op == "norm" and others:
        mask = p(others[0], ANY)
        return p.done(f"padded({module}({p(data)}[{mask}]), {p(others[0], ANY)})")
    if x.op != "recurrent":
        hint = "keys" * (held["member"].role == "to_keys")
        return p.done(f"{module}({p(data, ANY)})", hint=hint)
    first = [p(y, ANY) if y.op == "full" else f"{p(y)}.contiguous()" for y in others[: x["first"]]]
    state = sequence(first) if first[1:] else "".join(first)
    if x["whole"]:
        rest = [*(p(y, ANY) for y in others[x["first"] :]), *[f"state={state}"] * bool(first)]
        text = f"run_to_lengths({', '.join([module, p(data, ANY), *rest])})"
        return p.done(text, hints=("x", "h", "c"))
    return p.done(f"{module}({', '.join(filter(None, [p(data, ANY), state]))})", hints=("x", "h"))
