"""How a front end offers a model together with its training so far."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple, Protocol, runtime_checkable

from numpy.typing import NDArray

from regrad.export.interface import Blueprint
from regrad.graph import Cell


class Schedule(NamedTuple):
    """Each value holds until its end, and the last for ever.

    A value is meant for `unit` samples, or for any minibatch if that is 0.
    """

    values: Sequence[float]
    ends: Sequence[int]
    by_sweeps: bool
    unit: int


@dataclass(frozen=True)
class Learner:
    """A rule of `regrad.optim` at work. Its gradients are sums over samples, unless `averages`.

    A step clips each cell's gradient, adds L2, applies the rule, adds noise and shrinks by L1.
    `clipping`, `l1` and `l2` are meant for one sample. A rate of zero stops everything.
    """

    rule: str
    state: Mapping[Cell, Sequence[NDArray[Any]]]  # for each weight, in the rule's order
    schedules: Mapping[str, Schedule]  # "rate", "noise", and perhaps "momentum" and "variance"
    constants: Mapping[str, Any]  # the rule's attributes, and "unit_gain"
    averages: bool
    clipping: float
    clips_norm: bool
    l1: float
    l2: float
    unregularised: Collection[Cell]
    by_rows: Collection[Cell]  # tables of which only the rows in the minibatch are updated
    samples: int
    sweeps: int
    count: float  # of steps, or for "fsadagrad" the running mean of the samples in one


class Origin(NamedTuple):
    """A value by name: an "input" or "output" of the model, or further "data" for the loss."""

    kind: str
    name: str


@dataclass(frozen=True)
class Course:
    """A model, its loss summed over a minibatch, and its learners.

    `loss` has the output "loss". It is None if that is the model's only entry in `operands`, and
    "cross_entropy" if those are the scores, the labels and perhaps their lengths.
    `counted` has an array with the loss's batch, and for sequences their lengths. Without it, the
    loss has an output "samples" or else counts as one sample.
    """

    model: Blueprint
    loss: Blueprint | str | None
    operands: Mapping[str, Origin]  # for each input of the loss
    counted: Sequence[Origin]
    learners: Sequence[Learner]
    all_reached: bool  # whether every weight is sure to get a gradient


@runtime_checkable
class Trainable(Protocol):
    def _regrad_course_(self) -> Course: ...
