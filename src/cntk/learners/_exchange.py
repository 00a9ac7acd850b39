"""Summing the workers' gradients."""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from cntk._lower.tensor import INDEX, cast
from cntk._run.job import Rows
from cntk._run.plan import Gradient, dense_gradient
from cntk.variables import Variable
from regrad import ops
from regrad.distributed.group import Group
from regrad.graph import Cell, Node, constant, hint, items
from regrad.runtime import Update

_DENSE, _ROWS, _SPARSE_ROWS = range(3)


def vector_cell(parameter: Variable) -> Cell:
    """Room for a parameter's worth of numbers, in the form that workers exchange."""
    dtype = np.promote_types(parameter.dtype, np.float32)
    return Cell(np.zeros(math.prod(parameter.shape), dtype), copy=False)


class Exchange:
    """Takes a learner's place in a training step, and keeps the gradients on the device.

    The step needs no other worker, so each compiles it for the shapes of its own data. The
    gradient of a table travels as the rows that were touched.
    """

    def __init__(self, group: Group, parameters: Sequence[Variable], bits: int | None) -> None:
        self._group, self._parameters, self._bits = group, parameters, bits
        self._dense = {x: vector_cell(x) for x in parameters}
        self._tables: dict[tuple[Variable, int], tuple[Cell, Cell]] = {}
        # Each program writes the kind and the number of rows of each gradient that it leaves.
        self._written = Cell(np.zeros((len(parameters), 2), np.int64))
        self._rows: dict[Variable, Rows] = {}
        self._errors: list[Cell] = []

    # As a learner

    def _has_stopped(self) -> bool:
        return False

    def is_compatible_mode(self) -> bool:
        return False

    def _settings(self, samples: int) -> NDArray[Any]:
        return np.zeros(1)

    def _updates(
        self, gradients: Mapping[Variable, Node | Rows], settings: Node
    ) -> dict[Cell, Update]:
        updates: dict[Cell, Update] = {}
        written = np.zeros(*self._written.type)
        for place, (x, cell) in enumerate(self._dense.items()):
            gradient = gradients[x]
            if isinstance(gradient, Rows) and self._sends_rows(x, gradient):
                parts = _compact(gradient, x.shape[0])
                count = parts[0].shape[0]
                if (x, count) not in self._tables:
                    first, second = (Cell(np.zeros(*part.single)) for part in parts)
                    self._tables[x, count] = first, second
                updates |= dict(zip(self._tables[x, count], parts))
                written[place] = _ROWS + gradient.sparse, count
                continue
            if isinstance(gradient, Rows):
                zeros = ops.full(shape=x.shape, value=0, dtype=gradient.rows.dtype)
                gradient = ops.add_rows(zeros, gradient.indices, gradient.rows)
            updates[cell] = ops.reshape(cast(gradient, cell.type.dtype), shape=cell.type.shape)
        return updates | {self._written: constant(written)}

    def _sends_rows(self, table: Variable, gradient: Rows) -> bool:
        few = gradient.indices.shape[0] * self._group.size < table.shape[0]
        return not self._bits and (gradient.sparse or few)

    def _advance(self, samples: int, sweep_end: bool) -> None:
        for x, (kind, count) in zip(self._parameters, self._written.value.tolist()):
            if kind != _DENSE:
                indices, rows = (cell.value for cell in self._tables[x, count])
                self._keep(x, Rows(indices, rows, kind == _SPARSE_ROWS))

    def _step(self, gradients: Mapping[Variable, Gradient], samples: int, sweep_end: bool) -> bool:
        for x, cell in self._dense.items():
            gradient = gradients[x]
            if isinstance(gradient, Rows) and self._sends_rows(x, gradient):
                self._keep(x, gradient)
            else:
                cell.value = dense_gradient(x, gradient).array.ravel()
        return True

    def _keep(self, table: Variable, gradient: Rows) -> None:
        live = gradient.indices < table.shape[0]
        self._rows[table] = Rows(gradient.indices[live], gradient.rows[live], gradient.sparse)

    # Between the workers

    def has_rows(self) -> bool:
        return bool(self._rows)

    def total(self, present: NDArray[np.bool_], any_rows: bool) -> dict[Variable, Cell | Rows]:
        """The sums over the ranks that are `present`, which are those that have taken a step."""
        own, self._rows = self._rows, {}
        tables = self._total_rows(own, present) if any_rows else {}
        dense = {x: cell for x, cell in self._dense.items() if x not in tables}
        for x, cell in dense.items():
            if not present[self._group.rank]:
                cell.value = np.zeros(*cell.type)
            elif x in own:
                cell.value = dense_gradient(x, own[x]).array.ravel()
        cells = list(dense.values())
        if self._bits:
            self._errors = self._errors or self._group.new_errors(cells)
            self._group.add_up_roughly(cells, self._errors, self._bits)
        else:
            self._group.add_up(cells)
        return {**dense, **tables}

    def _total_rows(
        self, own: Mapping[Variable, Rows], present: NDArray[np.bool_]
    ) -> dict[Variable, Rows]:
        described = [
            (_ROWS + own[x].sparse, len(own[x].indices)) if x in own else (_DENSE, 0)
            for x in self._parameters
        ]
        everyone = self._group.gather(np.array(described, np.int64))[present]
        tables = {}
        for x, (kinds, counts) in zip(self._parameters, everyone.transpose(1, 2, 0)):
            if _DENSE not in kinds:
                room = 1 << max(int(counts.max()) - 1, 0).bit_length()
                sent = np.zeros(room, [("index", INDEX), ("row", x.dtype, x.shape[1:])])
                sent["index"] = x.shape[0]
                if x in own:
                    count = len(own[x].indices)
                    sent["index"][:count], sent["row"][:count] = own[x][:2]
                found = self._group.gather(sent).ravel()
                found = found[found["index"] < x.shape[0]]
                tables[x] = Rows(found["index"], found["row"], _ROWS not in kinds)
        return tables

    def forget_errors(self) -> None:
        """Drop what quantisation has held back."""
        self._errors = []


def _compact(gradient: Rows, size: int) -> list[Node]:
    """No more rows than the table has. Cells have fixed sizes, so there are few counts."""
    count = gradient.indices.shape[0]
    room = min(1 << (hint(count) - 1).bit_length(), size)
    if count <= room:
        indices = ops.pad(gradient.indices, widths=((0, room - count),), value=size)
        return [indices, ops.fit_length(gradient.rows, size=room)]
    merged = items(ops.merge_rows(gradient.indices, gradient.rows, size=size))
    return [ops.slice_axis(x, axis=0, start=0, stop=size) for x in merged]
