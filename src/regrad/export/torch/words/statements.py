"""Checks on the data, and what happens only in training."""

from regrad.export.torch.code import literal
from regrad.export.torch.phrases import Phrase
from regrad.export.torch.terms import Term
from regrad.export.torch.text import (
    CHOICE,
    COMPARISON,
    string,
)
from regrad.export.torch.words.table import words_for


@words_for("by_mode")
def _by_mode(p: Phrase, x: Term, usual: Term, training: Term) -> Term:
    return p.done(f"{p(training, COMPARISON)} if self.training else {p(usual, COMPARISON)}", CHOICE)


@words_for("check")
def _check(p: Phrase, x: Term, holds: Term) -> Term:
    error = next(kind for kind in x["error"].__mro__ if kind.__module__ == "builtins")
    text = f"if not {p(holds)}.all():\n    raise {error.__name__}({literal(string(x['message']))})"
    return p.done(text, statement=True)


@words_for("update")
def _update(p: Phrase, x: Term, *args: Term) -> Term:
    lines = [f"\n    {p(old)} = {p(new)}.detach()" for old, new in zip(args[::2], args[1::2])]
    return p.done("if self.training:" + "".join(lines), statement=True, named_operands=True)
