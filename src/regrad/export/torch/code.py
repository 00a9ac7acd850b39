"""Terms that are pieces of Python, and the members of a module that they refer to."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from regrad.export.torch.terms import Term
from regrad.export.torch.text import ATOM
from regrad.export.torch.weights import Weight


class Setting(NamedTuple):
    """An argument of a constructor. One with a `default` goes by keyword, unless it equals that."""

    name: str
    value: str
    default: str | None = None


@dataclass(eq=False)
class Member:
    """A submodule, or with the `kind` "parameter" or "buffer", a tensor.

    It is called by the user's `name` for it, or else by its `role`.
    """

    kind: str
    role: str
    name: str = ""
    settings: Sequence[Setting] = ()
    weights: dict[str, Weight] = field(default_factory=dict)  # a tensor's key is ""
    children: dict[str, Member] = field(default_factory=dict)
    frozen: tuple[str, ...] = ()  # parameters that are not to be trained

    @property
    def is_tensor(self) -> bool:
        return self.kind in ("parameter", "buffer")

    def state(self, prefix: str) -> dict[str, Weight]:
        found = {".".join(filter(None, (prefix, key))): x for key, x in self.weights.items()}
        for name, child in self.children.items():
            found |= child.state(f"{prefix}.{name}")
        return found


def code(like: Term, text: str, *args: Term, level: int = ATOM, **attrs: Any) -> Term:
    """In `text`, {0} stands for the first operand, and {0:5} for it at that level of binding.

    `hint` suggests a name for the result. A `small` one is repeated wherever it is needed.
    """
    found = like.new("code", *args, text=text, level=level, **attrs)
    found.label = "" if attrs.get("small") else like.label
    return found


def member(like: Term, which: Member) -> Term:
    return like.new("member", member=which)


def literal(text: str) -> str:
    """Safe within the text of a piece of code."""
    return text.replace("{", "{{").replace("}", "}}")
