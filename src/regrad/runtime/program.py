"""A graph with its state: one call is one compiled program."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import jax
import numpy as np
from numpy.typing import NDArray

from regrad import ops
from regrad.graph import STATE_LOCK, Cell, Graph, Node, ancestors, rewrite
from regrad.ops.callback import take_failure
from regrad.runtime.compiler import compile_graph, walk
from regrad.runtime.devices import current_device


class RowUpdate(NamedTuple):
    """Replace some rows of a cell, or add to them, without touching the rest."""

    indices: Node
    rows: Node
    add: bool = False


Update = Node | RowUpdate


class Check(NamedTuple):
    """A condition on the data. If it fails, the call raises and changes no state."""

    holds: Node
    error: type[Exception]
    message: str


class Program:
    """Computes `outputs` from `arguments`, then writes `updates`. All reads see the old state."""

    def __init__(
        self,
        arguments: Sequence[Node],
        outputs: Sequence[Node],
        updates: Mapping[Cell, Update] | None = None,
        checks: Sequence[Check] = (),
    ) -> None:
        updates = updates or {}
        verdicts = [ops.reduce_all(c.holds, axes=tuple(range(c.holds.ndim))) for c in checks]
        passed = None
        for verdict in verdicts:
            passed = verdict if passed is None else ops.logical_and(passed, verdict)
        states = [_new_value(cell, update, passed) for cell, update in updates.items()]
        results = [*states, *outputs, *verdicts]

        reads: dict[Cell, Node] = {}
        repeated = False
        for node in ancestors(results):
            if node.op == "read":
                repeated |= reads.setdefault(node.attributes["cell"], node) is not node
        if repeated:
            results = rewrite(
                results,
                lambda x, new: (
                    reads[x.attributes["cell"]] if x.op == "read" else x.with_inputs(new)
                ),
            )
        # Written cells come first, in the order of their new values, so each reuses its own buffer.
        self._written = list(updates)
        self._cells = self._written + [cell for cell in reads if cell not in updates]
        state = [reads.get(cell) or cell.read() for cell in self._cells]
        self.graph = Graph([*state, *arguments], results)
        self._checks = [(check.error, check.message) for check in checks]
        self._outputs = len(outputs)
        self._calls_back = any(node.op is ops.callback for node in walk(self.graph))
        self._executable: Any = None

    def __call__(self, *arrays: NDArray[Any]) -> list[NDArray[Any]]:
        """Run on arrays of exactly the arguments' types. The results belong to the caller."""
        if self._executable is None:
            self._compile()
        with jax.enable_x64(True):
            results = self._run_with_callbacks(arrays) if self._calls_back else self._run(arrays)
        # Copying waits for the program, so the caller may change its feeds afterwards.
        values = [np.array(x) for x in results[len(self._written) :]]
        if not values:
            jax.block_until_ready(results)
        for (error, message), holds in zip(self._checks, values[self._outputs :]):
            if not holds:
                raise error(message)
        return values[: self._outputs]

    def peak_memory(self) -> int:
        """The bytes that a call needs for state, arguments, results and temporaries, by XLA."""
        self._compile()
        found = self._executable.memory_analysis()
        held = found.argument_size_in_bytes + found.output_size_in_bytes - found.alias_size_in_bytes
        return int(held + found.temp_size_in_bytes)

    def _compile(self) -> None:
        # A callback may raise, and the old state must then still be there.
        donated = 0 if self._calls_back else len(self._written)
        self._device = current_device()
        self._executable = compile_graph(self.graph, donated, self._device)

    def _run(self, arrays: Sequence[NDArray[Any]]) -> list[Any]:
        with STATE_LOCK:
            results = self._executable(*[c.on_device(self._device) for c in self._cells], *arrays)
            for cell, buffer in zip(self._written, results):
                cell.buffer = buffer
        return results

    def _run_with_callbacks(self, arrays: Sequence[NDArray[Any]]) -> list[Any]:
        # The callbacks may use the engine from XLA's threads, so the lock cannot be held meanwhile.
        results = jax.block_until_ready(self._executable(*[c.value for c in self._cells], *arrays))
        if failure := take_failure():
            raise failure
        with STATE_LOCK:
            for cell, buffer in zip(self._written, results):
                cell.buffer = buffer
        return results


def _new_value(cell: Cell, update: Update, allowed: Node | None) -> Node:
    if isinstance(update, RowUpdate):
        indices = update.indices
        if allowed is not None:
            indices = ops.where(allowed, indices, cell.type.shape[0])
        return (ops.add_rows if update.add else ops.set_rows)(cell.read(), indices, update.rows)
    if update.type != cell.type:
        raise ValueError(f"{cell.name or 'A cell'} holds {cell.type}, and cannot take {update!r}.")
    return update if allowed is None else ops.where(allowed, update, cell.read())
