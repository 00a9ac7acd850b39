"""The table of how each op is written, and what its entries share."""

from collections.abc import Callable
from typing import Any

import numpy as np

from regrad.export.torch.phrases import Phrase
from regrad.export.torch.terms import Term

Rule = Callable[..., Term | str]
RULES: dict[str, Rule] = {}


def words_for(*ops: str) -> Callable[[Rule], Rule]:
    """Register `function(phrase, term, *operands)`. Plain text counts as binding tightly."""

    def register(function: Rule) -> Rule:
        RULES.update(dict.fromkeys(ops, function))
        return function

    return register


def dim(x: Term, axis: int) -> int:
    return -1 if axis == x.ndim - 1 and axis > 1 else axis


def made(p: Phrase, x: Term, function: str, arguments: str, usual: Any = np.float32) -> str:
    kind = "" if x.dtype == usual else f", dtype=torch.{x.dtype.name}"
    return f"torch.{function}({arguments}{kind}{p.device()})"


def indexed(p: Phrase, a: Term, axis: int, index: str) -> str:
    before = "..., " if dim(a, axis) < 0 else ":, " * axis
    return f"{p(a)}[{before}{index}]"
