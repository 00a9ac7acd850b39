"""How a direct call reads a program's cells, and writes them. The caller holds `STATE_LOCK`."""

import operator
from collections.abc import Sequence
from itertools import accumulate, pairwise, starmap
from typing import Any
from weakref import WeakValueDictionary

import numpy as np
from numpy.typing import NDArray

from regrad.direct.kernels import write_rows
from regrad.graph import Cell
from regrad.runtime.guards import Uninterrupted

# A cell, where its update is among the results, and if it is by rows, whether they are added.
Write = tuple[Cell, int, bool | None]


class _Vector:
    """Cells whose buffers are the parts of one array, for as long as nothing else replaces them."""

    def __init__(self, cells: Sequence[Cell]) -> None:
        self._cells, self._parts = cells, [object()] * len(cells)
        self.array: NDArray[Any] = np.empty(0)

    def gathered(self) -> NDArray[Any]:
        cells = self._cells
        if not all(map(operator.is_, map(_buffer, cells), self._parts)):
            array = np.concatenate([np.asarray(x.buffer) for x in cells], None)
            spans = pairwise(accumulate((x.buffer.size for x in cells), initial=0))
            parts = [array[a:b].reshape(x.type.shape) for x, (a, b) in zip(cells, spans)]
            self.array, self._parts = array, [*parts]
            for cell, part in zip(cells, parts):
                cell.buffer, cell.device = part, None
        return self.array


_buffer = operator.attrgetter("buffer")
# Programs that take turns on the same cells would otherwise gather them again at each turn.
_vectors: WeakValueDictionary[tuple[Cell, ...], _Vector] = WeakValueDictionary()


class State:
    """`vectors` has the places of the cells that the program takes and gives end to end."""

    def __init__(
        self, cells: Sequence[Cell], writes: Sequence[Write], vectors: Sequence[Sequence[int]]
    ) -> None:
        self._cells = cells
        groups = [tuple(cells[place] for place in places) for places in vectors]
        self._vectors = [_vectors.setdefault(group, _Vector(group)) for group in groups]
        joined = {cell for group in groups for cell in group}
        self._whole = [(x, at) for x, at, add in writes if add is None and x not in joined]
        self._rows = [(x, at, add) for x, at, add in writes if add is not None]
        self._moves = [(setattr, cell, "device", None) for cell, _ in self._whole]

    def read(self) -> list[NDArray[Any]]:
        """The vectors, and then all cells. They may be views of a device's buffers."""
        arrays = list(map(_Vector.gathered, self._vectors))
        for cell in self._cells:
            arrays.append(cell.buffer if cell.device is None else np.asarray(cell.buffer))
        return arrays

    def write(self, results: Sequence[NDArray[Any]]) -> None:
        """The results end with the vectors. Ctrl-C finds all of the state written, or none."""
        steps: list[tuple[Any, ...]] = [*self._moves]
        for cell, at in self._whole:
            steps.append((setattr, cell, "buffer", results[at]))
        for at, vector in enumerate(self._vectors, -len(self._vectors)):
            steps.append((operator.setitem, vector.array, ..., results[at]))
        storing = starmap(operator.call, steps)  # no Python runs between these, and so no handler
        if not self._rows:
            any(storing)
            return
        with Uninterrupted():
            for cell, at, add in self._rows:
                write_rows(cell.writable(), results[at], results[at + 1], add)
            any(storing)
