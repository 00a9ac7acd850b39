"""Turning methods that read and write slots, one after another, into one engine graph."""

import contextlib
from collections.abc import Callable, Iterator
from contextvars import ContextVar
from typing import Any, NamedTuple

import numpy as np

from deepnet._slots import Slot
from regrad import ops
from regrad.graph import Node, argument, constant

FLOAT = np.dtype("float32")

# Stands for the step number while tracing, so that one program serves every step.
STEP: Any = object()


class Report(NamedTuple):
    """The Metrics that a program will yield: those of `layer`, with these sums."""

    layer: Any
    examples: int
    sums: dict[str, Node]


class Trace:
    """What each slot holds so far, in terms of what it held when the program began."""

    def __init__(self) -> None:
        self.initial: dict[Slot, Node] = {}
        self.written: dict[Slot, Node] = {}
        self.settings: dict[Node, Callable[[int], float]] = {}
        self.seed = self.stream = argument((2,), np.uint64, "seed")
        self.draws = 0
        self.marking = False  # whether an export wants evaluation and training in one graph


_current: ContextVar[Trace | None] = ContextVar("trace", default=None)


@contextlib.contextmanager
def tracing() -> Iterator[Trace]:
    trace = Trace()
    token = _current.set(trace)
    try:
        yield trace
    finally:
        _current.reset(token)


def is_tracing() -> bool:
    return _current.get() is not None


def is_marking() -> bool:
    return _trace().marking


def _trace() -> Trace:
    trace = _current.get()
    assert trace is not None, "Only a method marked @compiled may use slots."
    return trace


def read(slot: Slot) -> Node:
    trace = _trace()
    if slot in trace.written:
        return trace.written[slot]
    return trace.initial.setdefault(slot, slot.cell.read())


def write(slot: Slot, value: Node) -> None:
    _trace().written[slot] = value


def consume(slot: Slot) -> Node:
    """Read a value for the last time, so that a program which made it need not store it."""
    value = read(slot)
    _trace().written.pop(slot, None)
    return value


def setting(step: int, schedule: Callable[[int], float]) -> Node:
    """A number that Python works out for each step."""
    if is_marking():
        return constant(schedule(0), FLOAT)
    node = argument((), FLOAT)
    _trace().settings[node] = schedule if step is STEP else lambda _: schedule(step)
    return node


def _new_stream() -> Node:
    trace = _trace()
    if trace.marking:
        return ops.fresh_stream()
    trace.draws += 1
    return ops.substream(trace.stream, constant(trace.draws, np.int64))


def draw(kind: str, shape: tuple[int, ...]) -> Node:
    """Fresh uniform, normal or Gumbel noise."""
    return ops.draw(_new_stream(), kind=kind, shape=shape, dtype=FLOAT)


def dropped(x: Node, rate: Node) -> Node:
    """deepnet scales when it evaluates, and not when it drops."""
    return ops.dropout(x, _new_stream(), rate, rescale=False)


def repeat(times: int, body: Callable[[], object]) -> None:
    """Run `body` several times. In a program that is a loop, whose compiling takes no longer."""
    trace = _current.get()
    if trace is None or times < 3:
        for _ in range(times):
            body()
        return
    before, stream = dict(trace.written), trace.stream
    body()
    carried = [slot for slot, node in trace.written.items() if before.get(slot) is not node]
    trace.written = before

    def turn(state: list[Node], slices: list[Node]) -> tuple[list[Node], list[Node]]:
        trace.written.update(zip(carried, state))
        trace.stream = ops.substream(stream, slices[0])
        body()
        return [read(slot) for slot in carried], []

    # Each turn's streams lie far from those of the draws around it.
    offsets = constant(np.arange(1, times + 1) << 32, np.int64)
    last, _ = ops.scan(turn, [read(slot) for slot in carried], [offsets])
    trace.written.update(zip(carried, last))
    trace.stream = stream


def zeros(shape: tuple[int, ...]) -> Node:
    return ops.full(shape=shape, value=0.0, dtype=FLOAT)


def as_float(x: Node) -> Node:
    return ops.cast(x, dtype=FLOAT)


def turned(x: Node) -> Node:
    return ops.transpose(x, order=(1, 0))


def scaled(x: Node, factor: float) -> Node:
    return x if factor == 1 else ops.multiply(x, factor)


def total(x: Node) -> Node:
    return ops.reduce_sum(x, axes=tuple(range(x.ndim)))


def sums(x: Node, axis: int) -> Node:
    return ops.reduce_sum(x, axes=(axis,), keepdims=True)
