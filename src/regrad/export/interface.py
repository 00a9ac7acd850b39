"""How a front end offers a model to `to_onnx` and `to_jax`."""

from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple, Protocol, runtime_checkable

import numpy as np

from regrad import ops
from regrad.graph import Cell, Node, ancestors
from regrad.runtime import Check


class Port(NamedTuple):
    """An input. A word in its shape, such as "batch", stands for a size that may vary.

    `lengths_of` names the input whose sequence lengths this one holds. It may then be left out.
    A `sparse` input is declared so in the model. Its node is dense all the same.
    """

    name: str
    shape: tuple[int | str, ...]
    dtype: np.dtype[Any]
    lengths_of: str = ""
    sparse: bool = False


@dataclass(frozen=True)
class Blueprint:
    """A model in inference mode, at no particular size.

    `build` maps a node for each port, by name, to the outputs, by name. It is called at several
    sizes and must make the same nodes each time, or raise ValueError for sizes that cannot be.
    The cells that it reads are the weights. They go by their own names unless `names` has
    another, and are trainable unless `frozen`. `ops.label` names a value in between.

    `marked` is like `build`, with `ops.either` around each step that differs in training. Its
    rates are constants, and its streams `ops.fresh_stream`. Without it, the modes are alike.

    `timeless` gives the model without its sequence axes, or raises ValueError if it uses them.
    """

    inputs: Sequence[Port]
    build: Callable[[Mapping[str, Node]], Mapping[str, Node]]
    names: Mapping[Cell, str] = field(default_factory=dict)
    frozen: Collection[Cell] = ()
    marked: Callable[[Mapping[str, Node]], Mapping[str, Node]] | None = None
    timeless: Callable[[], "Blueprint"] | None = None

    def weights(self, outputs: Mapping[str, Node], *more: Node) -> dict[Cell, str]:
        """The cells that these outputs read, each with a name that nothing else has."""
        order = ancestors([*outputs.values(), *more])
        reads = (x.attributes["cell"] for x in order if x.op == "read")
        taken = Names([*(port.name for port in self.inputs), *outputs])
        return {c: taken.new(self.names.get(c) or c.name or "weight") for c in dict.fromkeys(reads)}


def with_checks(outputs: Mapping[str, Node], checks: Sequence[Check]) -> dict[str, Node]:
    """What a blueprint's `build` returns for a model that refuses some data."""
    holds, failures = [x.holds for x in checks], tuple((x.error, x.message) for x in checks)
    return {
        name: ops.checked(x, *holds, failures=failures) if checks else x
        for name, x in outputs.items()
    }


class Names:
    """Hands out each name once, and numbers the repeats."""

    def __init__(self, taken: Iterable[str] = ()) -> None:
        self._uses = dict.fromkeys(taken, 1)

    def new(self, wish: str) -> str:
        name = wish
        while name in self._uses:
            self._uses[wish] += 1
            name = f"{wish}_{self._uses[wish]}"
        self._uses[name] = 1
        return name


@runtime_checkable
class Exportable(Protocol):
    def _regrad_blueprint_(self) -> Blueprint: ...


def blueprint_of(model: Exportable | Blueprint, time: bool = True) -> Blueprint:
    """Without `time`, each sample stands for one step of a sequence."""
    if not isinstance(model, Blueprint | Exportable):
        raise TypeError(
            f"A {type(model).__name__} cannot be exported. Pass a CNTK Function, a NeuPy network, "
            "an ngraph computation or a deepnet model."
        )
    found = model if isinstance(model, Blueprint) else model._regrad_blueprint_()
    return found.timeless() if found.timeless and not time else found
