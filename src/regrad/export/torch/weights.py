"""Weights as PyTorch lays them out: each a rearrangement of the model's own."""

from collections import defaultdict
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from regrad.export.sizes import Size
from regrad.export.torch.terms import Term, ordered
from regrad.graph import Cell

Array = NDArray[Any]
_REARRANGING = {"reshape", "transpose", "slice", "flip", "concatenate", "negative"}


def is_weight(x: Term) -> bool:
    """Whether it only rearranges stored numbers."""
    if not x.fixed:
        return False
    return all(
        y.op in ("read", "constant", "full", *_REARRANGING)
        and not any(isinstance(n, Size) for n in (*y.shape, y.attrs.get("value")))
        for y in ordered([x])
    )


def _leaves(x: Term) -> list[Term]:
    return [y for y in ordered([x]) if not y.args]


def is_trained(x: Term) -> bool:
    return any(y.op == "read" and not y["frozen"] for y in _leaves(x))


@dataclass(frozen=True)
class Weight:
    """An entry of the state dictionary."""

    term: Term

    @property
    def cells(self) -> list[Cell]:
        return [x["cell"] for x in _leaves(self.term) if x.op == "read"]

    @property
    def trainable(self) -> bool:
        return is_trained(self.term)

    @property
    def value(self) -> Array:
        found = self.arranged(lambda cell: cell.value)
        return np.array(found, self.term.dtype, order="C")

    def arranged(self, of_cell: Callable[[Cell], Array], signed: bool = True) -> Array:
        """Lay out like this weight what has the shape of each cell: a gradient, or a moment.

        A few weights have the opposite sign, which is ignored unless `signed`.
        """

        def of(x: Term) -> Array:
            shape: Any = x.shape
            args = list(map(of, x.args))
            match x.op:
                case "read":
                    return np.asarray(of_cell(x["cell"])).reshape(shape)
                case "constant" | "full":
                    return np.broadcast_to(np.asarray(x["value"], x.dtype), shape)
                case "transpose":
                    return args[0].transpose(x["order"])
                case "slice":
                    part = slice(x["start"], x["stop"], x["step"])
                    return args[0][(slice(None),) * x["axis"] + (part,)]
                case "flip":
                    return np.flip(args[0], x["axis"])
                case "concatenate":
                    return np.concatenate(args, x["axis"])
                case "negative":
                    return -args[0] if signed else args[0]
            return args[0].reshape(shape)

        return of(self.term)


def overused(weights: Iterable[Term]) -> set[Cell]:
    """The cells that would no longer train as they did if each of these were a parameter."""
    holders, found = defaultdict(list), set()
    for x in weights:
        leaves, weight = _leaves(x), Weight(x)
        if weight.trainable and any(y.op != "read" or y["frozen"] for y in leaves):
            found.update(weight.cells)
        for y in leaves:
            if y.op == "read" and not y["frozen"]:
                holders[y["cell"]].append(weight)
    for cell, held in holders.items():
        if len(held) == 1 and not any(y.op == "concatenate" for y in ordered([held[0].term])):
            continue

        def places(other: Cell, cell: Cell = cell) -> Array:
            size = int(np.prod(other.type.shape))
            return np.arange(1, size + 1) if other is cell else np.zeros(size, int)

        taken = np.concatenate([x.arranged(places, signed=False).ravel() for x in held])
        if np.bincount(taken.astype(int))[1:].max(initial=0) > 1:
            found.add(cell)
    return found
