"""Computing on the live positions of a ragged minibatch alone.

The sequences lie end to end in fewer rows of the same number of steps. One that does not fit into
the rest of a row begins in the next row and ends in this one, so its steps stay in order.
"""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from cntk._graph.primitive import Primitive
from cntk._lower.flatten import FlatGraph, Loop, Unit, members
from cntk._lower.tensor import INDEX, Layout, Tensor
from regrad import ops
from regrad.graph import Node


class Maps(NamedTuple):
    """Indices between the two forms. One past the end stands for nothing."""

    sources: Any  # (steps, rows): the padded position that lies here
    places: Any  # (steps, batch): where this padded position lies
    owners: Any  # (steps, rows): the sequence that lies here
    slots: Any  # (steps, batch): the row that holds this sequence at this step


def index_maps(lengths: NDArray[Any], steps: int, batch: int, rows: int) -> Maps:
    starts = np.cumsum(lengths) - lengths
    owner = np.repeat(np.arange(len(lengths)), lengths)
    row, step = np.divmod(np.arange(len(owner)), steps)
    spill = np.maximum(starts % steps + lengths - steps, 0)
    time = (np.arange(len(owner)) - (starts - spill)[owner]) % lengths[owner]
    sources, owners = (np.full((steps, rows), n, INDEX) for n in (steps * batch, batch))
    places, slots = (np.full((steps, batch), n, INDEX) for n in (steps * rows, rows))
    sources[step, row], places[time, owner] = time * batch + owner, step * rows + row
    owners[step, row], slots[step, owner] = owner, row
    return Maps(sources, places, owners, slots)


def _counts_positions(p: Primitive) -> bool:
    name = p.attributes.get("reductionOpName", "")
    return name.startswith("Arg") and not p.outputs[0].dynamic_axes


def can_pack(graph: FlatGraph, unit: Unit) -> bool:
    """Whether the unit treats all positions alike, and uses nothing that varies by sequence."""
    return all(
        p.info.sees.packs
        and not _counts_positions(p)
        and all(len(x.dynamic_axes) != 1 for x in (*graph.operands[p], *p.outputs))
        for p in (unit.body if isinstance(unit, Loop) else [unit])
    )


def work_per_position(graph: FlatGraph, units: Sequence[Unit]) -> dict[tuple[Any, ...], int]:
    """For each kind of sequence, about how many multiplications a dead position costs."""
    work: dict[tuple[Any, ...], int] = {}
    for p in (p for unit in units if can_pack(graph, unit) for p in members(unit)):
        if p.info.heavy and not any(x.is_sparse for x in p.inputs):
            axes = p.outputs[0].dynamic_axes
            sizes = [abs(math.prod(x.shape)) for x in graph.operands[p] if not x.dynamic_axes]
            work[axes] = work.get(axes, 0) + sum(sizes)
    return work


class Packing:
    """The packed form of a fed layout. Each tensor is moved at most once."""

    def __init__(self, padded: Layout, maps: Maps) -> None:
        self.padded, self.maps = padded, maps
        dims = maps.owners.shape
        mask = ops.less(maps.owners, padded.dims[1])
        self.layout = Layout(2, dims, mask, Layout(1, dims[1:]))
        self._packed: dict[Node, Node] = {}

    def covers(self, operands: Sequence[Tensor]) -> bool:
        return all(
            (x.layout is self.padded and not x.repeats) or not x.layout.level for x in operands
        )

    def gains(self, p: Primitive, operands: Sequence[Tensor]) -> bool:
        """A cheap op is not worth moving its operands for."""
        return p.info.heavy or any(x.node in self._packed for x in operands)

    def pack(self, x: Tensor) -> Tensor:
        def move(node: Node) -> Node:
            if node not in self._packed:
                self._packed[node] = ops.move(node, self.maps.sources, self.maps.places)
            return self._packed[node]

        return _each_part(x, self.layout, move) if x.layout is self.padded else x

    def unpack(self, x: Tensor) -> Tensor:
        """The padded form, which costs nothing unless something uses it."""

        def move(node: Node) -> Node:
            padded = ops.move(node, self.maps.places, self.maps.sources)
            self._packed[padded] = node
            return padded

        return _each_part(x, self.padded, move) if x.layout is self.layout else x


def _each_part(x: Tensor, layout: Layout, move: Callable[[Node], Node]) -> Tensor:
    return Tensor(move(x.node), layout, x.indices and move(x.indices), x.size)
