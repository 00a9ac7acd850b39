"""What a program is asked to do, what it is given, and what it gives back."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple, Protocol

from numpy.typing import NDArray

from cntk._graph.primitive import Primitive
from cntk._lower.context import Pass
from cntk._run.feeds import Minibatch
from cntk._run.repeat import Repeat
from cntk.variables import Variable
from regrad.graph import Cell, Node
from regrad.runtime import Update

Array = NDArray[Any]


class Rows(NamedTuple):
    """The gradient of a table as some of its rows. Indices may repeat or lie past the end.

    `sparse` tells that CNTK's gradient is sparse too, which some learners treat differently.
    """

    indices: Any
    rows: Any
    sparse: bool


class Updater(Protocol):
    """A learner whose update can be compiled into the step."""

    def _updates(
        self, gradients: Mapping[Variable, Node | Rows], settings: Node
    ) -> dict[Cell, Update]: ...


class Job(NamedTuple):
    """What a program returns and changes.

    Gradients are those of the sum of `roots`, weighted by fed seeds if `seeded`. They go to the
    `learners` if there are any, and back to the caller otherwise.
    """

    outputs: tuple[Variable, ...] = ()
    training: bool = False
    totals: tuple[Variable, ...] = ()
    counts: tuple[Variable, ...] = ()
    roots: tuple[Variable, ...] = ()
    seeded: bool = False
    wrt: tuple[Variable, ...] = ()
    learners: tuple[Updater, ...] = ()
    tracks: bool = True  # moves running statistics, and keeps what a later minibatch needs
    assigns: bool = True
    modes: tuple[bool, ...] = ()  # whether each learner averages, on which its update depends


@dataclass
class Results:
    values: dict[Variable, Minibatch] = field(default_factory=dict)
    totals: list[float] = field(default_factory=list)
    counts: list[int] = field(default_factory=list)
    gradients: dict[Variable, Minibatch | Rows] = field(default_factory=dict)
    tails: dict[Primitive, Array] = field(default_factory=dict)
    repeat: Repeat | None = None


class Call(NamedTuple):
    """The data of one run. Feeds with equal batch sizes, or equal lengths too, share a group."""

    feeds: list[Minibatch]
    batches: list[int]
    sequences: list[Minibatch]
    seeds: Sequence[Minibatch]
    settings: Sequence[Array]
    now: Pass
