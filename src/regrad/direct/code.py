"""Straight-line Python: its values and statements, and how they are laid out as source."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from regrad.graph import Shape, is_open, source_of


@dataclass(slots=True, eq=False)
class Value:
    name: str
    shape: Shape
    dtype: np.dtype[Any]
    large: bool  # worth freeing early and writing over
    fixed: bool = False  # known before any call
    depth: int = 0  # the loops around it
    reshapes: Value | None = None
    repeats: Value | None = None
    negates: Value | None = None
    zero_unless: Value | None = None
    part_of: tuple[Value, dict[str, int]] | None = None  # an array, and how it was sliced
    step_of: tuple[Value, str] | None = None  # a sequence, and the index of its loop

    def __str__(self) -> str:
        return self.name


@dataclass(slots=True, eq=False)
class Statement:
    """`targets = text`. A `view` may share memory with its inputs.

    `ufunc` names the function, if the text is one that could write its result over an input.
    """

    targets: Sequence[Value]
    text: str
    inputs: Sequence[Value]
    view: bool = False
    ufunc: str = ""
    several: bool = False
    work: Sequence[tuple[Shape, float, float]] = ()  # see `direct.cost`


@dataclass(slots=True, eq=False)
class Loop:
    """`state` starts as `first`, and a step gives `results`: the new state, then stacked ones."""

    targets: Sequence[Value]
    first: Sequence[Value]
    state: Sequence[Value]
    index: str
    length: int
    reverse: bool
    body: list[Statement | Loop]
    results: Sequence[Value]
    inputs: Sequence[Value] = ()
    view: bool = True


Block = list[Statement | Loop]


def if_under(size: int, limit: int, small: str, large: str) -> str:
    """Source that chooses between two expressions, in each call if the size is open."""
    if is_open(size):
        return f"{small} if {source_of(size)} < {limit} else {large}"
    return small if size < limit else large


def pruned(block: Block, needed: set[Value]) -> Block:
    """Only the statements that lead to the `needed` values, to which their inputs are added."""
    kept: Block = []
    for step in reversed(block):
        if needed.isdisjoint(step.targets):
            continue
        if isinstance(step, Loop):
            pairs = enumerate(zip(step.targets, step.results))
            live = [pair for i, pair in pairs if i < len(step.state) or pair[0] in needed]
            step.targets, step.results = zip(*live)
            inner = set(step.results)
            step.body = pruned(step.body, inner)
            inner.difference_update(step.state, *(x.targets for x in step.body))
            step.inputs = [*step.first, *sorted(inner, key=str)]
        needed.update(step.inputs)
        kept.append(step)
    return kept[::-1]


def _names(values: Sequence[Value]) -> str:
    return "".join(x.name + ", " for x in values)


def lines(block: Block, results: Sequence[Value], owned: set[Value]) -> Iterator[str]:
    """The source of a block. `owned` gets the values whose memory is theirs alone."""
    last = {x: step for step in block for x in step.inputs}
    uses = Counter([x for step in block for x in step.inputs] + list(results))
    viewed = {x for step in block if step.view for x in step.inputs}
    for x in results:
        last.pop(x, None)
    own: set[Value] = set()
    for step in block:
        ending = [x for x in step.inputs if x.large and x in own and last.get(x) is step]
        if isinstance(step, Loop):
            yield from _loop(step)
            owned.update(step.targets[len(step.state) :])
        elif step.several:
            yield f"{_names(step.targets)}= {step.text}"
            owned.update(() if step.view else step.targets)
        else:
            (y,), text = step.targets, step.text
            for x in ending if step.ufunc else ():
                if x in owned and x not in viewed and _alike(x, y):
                    text = f"{step.ufunc}({_names(step.inputs)}out={x})"
                    break
            yield f"{y.name} = {text}"
            if not step.view or (y.reshapes in owned and uses[y.reshapes] == 1):
                owned.add(y)
        own.update(step.targets)
        if ending:
            yield "del " + ", ".join(dict.fromkeys(map(str, ending)))


def _alike(x: Value, y: Value) -> bool:
    return x.dtype == y.dtype and source_of(x.shape) == source_of(y.shape)


def _loop(loop: Loop) -> Iterator[str]:
    count = len(loop.state)
    stacks = list(zip(loop.targets[count:], loop.results[count:]))
    for stack, _ in stacks:
        yield f"{stack} = np_empty({source_of(stack.shape)}, np_{stack.dtype.name})"
    if count:
        yield f"{_names(loop.state)}= {_names(loop.first)}"
    steps = f"range({source_of(loop.length)})"
    yield f"for {loop.index} in {f'reversed({steps})' if loop.reverse else steps}:"
    yield from ("    " + line for line in lines(loop.body, loop.results, set()))
    yield from (f"    {stack}[{loop.index}] = {y}" for stack, y in stacks)
    if count:
        yield f"    {_names(loop.state)}= {_names(loop.results[:count])}"
        yield f"{_names(loop.targets[:count])}= {_names(loop.state)}"
