"""A graph with its state: one call is one compiled program."""

import contextlib
import math
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import jax
import numpy as np
from numpy.typing import NDArray

from regrad import ops
from regrad.graph import STATE_LOCK, Cell, Graph, Node, ancestors, numerics, rewrite
from regrad.runtime.compiler import Staged, stage
from regrad.runtime.devices import current_device
from regrad.runtime.guards import Uninterrupted, require_own_process
from regrad.runtime.interpreter import Interpreter
from regrad.runtime.limits import require_within_limits

_MOST_CALLS_IN_NUMPY = 16
_DISPATCH_SECONDS = 40e-6  # what XLA needs to start even an empty program
_always_compiling = False


def always_compile(on: bool | None = None) -> bool:
    """Set or ask whether every call is compiled, so that equal calls agree to the last bit."""
    global _always_compiling
    _always_compiling = _always_compiling if on is None else on
    return _always_compiling


def _calls_before_compiling(interpreter: Interpreter | None) -> float:
    """Spend up to half the time of a compilation on finding out whether it is needed."""
    if interpreter is None:
        return 0
    if interpreter.seconds < _DISPATCH_SECONDS:
        return math.inf
    compiling = 0.04 + 0.002 * interpreter.size
    return min(_MOST_CALLS_IN_NUMPY, compiling / 2 // interpreter.seconds)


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
        require_within_limits(self.graph)
        self._checks = [(check.error, check.message) for check in checks]
        self._outputs = len(outputs)
        used = {node.op for node in self.graph.walk()}
        hosts = {x.attributes["host"] for x in self.graph.walk() if x.op is ops.callback}
        self._hosts = sorted(hosts, key=id)
        self._repeatable = used.isdisjoint((ops.callback, *ops.RANDOM)) and not updates
        self._staged: Staged | None = None
        self._calls_in_numpy = 0.0  # how many are left
        self.tier = ""  # what ran the last call: "NumPy" or "XLA"

    def __call__(self, *arrays: NDArray[Any], compiled: bool = False) -> list[NDArray[Any]]:
        """Run on arrays of exactly the arguments' types. The results belong to the caller.

        Parts of a training step ask to be `compiled`, so that a resumed run repeats exactly.
        """
        require_own_process()
        staged = self._staged or self._stage()
        if self._calls_in_numpy > 0 and not (compiled or _always_compiling):
            self._calls_in_numpy, self.tier = self._calls_in_numpy - 1, "NumPy"
            values = self._interpret(staged.interpreter, arrays)
        else:
            self.tier = "XLA"
            values = self._execute(staged, arrays)
        for (error, message), holds in zip(self._checks, values[self._outputs :]):
            if not holds:
                raise error(message)
        return values[: self._outputs]

    def peak_memory(self) -> int:
        """The bytes that a call needs for state, arguments, results and temporaries, by XLA."""
        found = self._stage().executable.memory_analysis()
        held = found.argument_size_in_bytes + found.output_size_in_bytes - found.alias_size_in_bytes
        return int(held + found.temp_size_in_bytes)

    def _stage(self) -> Staged:
        if self._staged is None:
            # A callback may raise, and the old state must then still be there.
            donated = 0 if self._hosts else len(self._written)
            staged = stage(self.graph, donated, current_device())
            if self._repeatable and staged.device.platform == "cpu" and not _always_compiling:
                self._calls_in_numpy = _calls_before_compiling(staged.interpreter)
            self._staged = staged
        return self._staged

    def _interpret(self, interpreter: Any, arrays: Sequence[NDArray[Any]]) -> list[NDArray[Any]]:
        # The views of the state must be gone before another thread gives its buffers away.
        with STATE_LOCK, np.errstate(all="ignore"):
            inputs = [*(np.asarray(cell.buffer) for cell in self._cells), *map(np.asarray, arrays)]
            values = [np.array(x, order="C") for x in interpreter(inputs)]
            del inputs
        return values

    def _execute(self, staged: Staged, arrays: Sequence[NDArray[Any]]) -> list[NDArray[Any]]:
        _ = staged.executable  # compile outside the lock, where Ctrl-C works
        config = jax.config
        strict = config.jax_disable_jit or config.jax_debug_nans or config.jax_debug_infs
        # The whole of `numerics` would take a tenth of a small step.
        with (
            numerics()
            if strict or config.jax_transfer_guard_host_to_device
            else jax.enable_x64(True)
        ):
            run = self._run_with_callbacks if self._hosts else self._run
            results = run(staged, arrays)
            # Copying waits for the program, so the caller may change its feeds afterwards.
            values = [np.array(x) for x in results[len(self._written) :]]
        if not values:
            jax.block_until_ready(results)
        return values

    def _run(self, staged: Staged, arrays: Sequence[NDArray[Any]]) -> list[Any]:
        with STATE_LOCK:
            state = [cell.on_device(staged.place) for cell in self._cells]
            if not self._written:
                return staged(*state, *arrays)
            with Uninterrupted():
                results = staged(*state, *arrays)
                for cell, buffer in zip(self._written, results):
                    cell.buffer = buffer
        return results

    def _run_with_callbacks(self, staged: Staged, arrays: Sequence[NDArray[Any]]) -> list[Any]:
        # The callbacks may use the engine from XLA's threads, so the lock cannot be held meanwhile.
        with contextlib.ExitStack() as stack:
            for host in self._hosts:
                stack.enter_context(host.serving())
            results = jax.block_until_ready(staged(*[c.value for c in self._cells], *arrays))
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
