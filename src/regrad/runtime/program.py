"""A graph with its state. A call runs directly in NumPy, or as one program of XLA."""

from __future__ import annotations

import contextlib
import functools
from collections.abc import Callable, Mapping, Sequence
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from regrad import ops
from regrad.direct.executor import Direct, can_run
from regrad.graph import STATE_LOCK, Cell, Graph, Node, Sizes, ancestors
from regrad.runtime import devices, guards
from regrad.runtime.ledger import Estimate, Ledger
from regrad.runtime.limits import require_within_limits
from regrad.runtime.programs import Programs
from regrad.runtime.state import State, Write

if TYPE_CHECKING:
    from regrad.xla.executable import Executable

Arrays = Sequence[NDArray[Any]]
Runner = Callable[[Arrays], list[NDArray[Any]]]
_always_compiling = False
_compilations = 0
# Equal graphs share their code, so a rebuilt or cloned model does not compile again.
_executables: Programs[Executable] = Programs()
_functions: Programs[Direct | None] = Programs()


def always_compile(on: bool | None = None) -> bool:
    """Set or ask whether every call is compiled, so that equal calls agree to the last bit."""
    global _always_compiling
    _always_compiling = _always_compiling if on is None else on
    return _always_compiling


def must_compile() -> bool:
    """Whether no program may run directly."""
    return _always_compiling or not devices.on_cpu()


def compilations() -> int:
    """How many programs this process has compiled, or taken from the disk cache."""
    return _compilations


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


def _is_number(node: Node) -> bool:
    """Zero does not count, since the executor has quicker ways with it."""
    scalar = node.op == "constant" and not node.shape and node.dtype.kind == "f"
    return scalar and bool(node.attributes["value"])


class Program:
    """Computes `outputs` from `arguments`, then writes `updates`. All reads see the old state.

    With open `sizes` it can only run `directly`.
    """

    def __init__(
        self,
        arguments: Sequence[Node],
        outputs: Sequence[Node],
        updates: Mapping[Cell, Update] | None = None,
        checks: Sequence[Check] = (),
        sizes: Sizes | None = None,
    ) -> None:
        results = [*outputs, *(ops.all_hold(check.holds) for check in checks)]
        self._outputs, self._checks = len(outputs), [(x.error, x.message) for x in checks]
        self._writes: list[Write] = []
        for cell, update in (updates or {}).items():
            if isinstance(update, RowUpdate):
                self._writes.append((cell, len(results), update.add))
                results += update[:2]
            elif update.type == cell.type:
                self._writes.append((cell, len(results), None))
                results.append(update)
            else:
                name = cell.name or "A cell"
                raise ValueError(f"{name} holds {cell.type}, and cannot take {update!r}.")

        # Written cells come first, in the order of their new values, so each reuses its own buffer.
        reads: dict[Cell, list[Node]] = {cell: [] for cell, _, _ in self._writes}
        for node in ancestors(results):
            if node.op == "read":
                reads.setdefault(node.attributes["cell"], []).append(node)
        self._cells = list(reads)
        state = [nodes or [cell.read()] for cell, nodes in reads.items()]
        self.graph = Graph([*state, *arguments], results)
        require_within_limits(self.graph)
        hosts = {x.attributes["host"] for x in self.graph.walk() if x.op is ops.callback}
        self._hosts = sorted(hosts, key=id)
        self._sizes, self._ledger = sizes or Sizes(()), Ledger()
        self._numbers: dict[Node, NDArray[Any]] = {}
        self.tier = ""  # what ran the last call: "NumPy" or "XLA"

    def __call__(self, *arrays: NDArray[Any]) -> list[NDArray[Any]]:
        """Run on arrays of exactly the arguments' types. The results belong to the caller."""
        if must_compile() or not self.direct or self._ledger.switched(self._estimate, self.start):
            return self.compiled(arrays)
        return self._at_fixed_sizes(arrays)

    @functools.cached_property
    def _at_fixed_sizes(self) -> Runner:
        return self.at(())

    @functools.cached_property
    def direct(self) -> Direct | None:
        whole = {at: place for place, (_, at, add) in enumerate(self._writes) if add is None}
        replaced = {} if self._hosts else whole

        def write() -> Direct | None:
            graph = self.graph
            return Direct(graph, self._sizes, self._numbers, replaced) if can_run(graph) else None

        if self._sizes.names:
            return write()
        # A script that builds a graph in every step seldom changes more than some numbers in it.
        self._numbers = {x: x.attributes["value"] for x in self.graph.nodes if _is_number(x)}
        return _functions.get((self.graph.outline(self._numbers), *replaced.items()), write)

    @functools.cached_property
    def _estimate(self) -> Estimate:
        return self.estimate(())

    def estimate(self, sizes: Sequence[int]) -> Estimate:
        assert self.direct
        seconds, saved = self.direct.estimate(*sizes)
        return Estimate(seconds, saved, self.direct.compiling)

    def directly(self, sizes: Sequence[int], arrays: Arrays) -> list[NDArray[Any]]:
        return self.at(sizes)(arrays)

    def at(self, sizes: Sequence[int]) -> Runner:
        """`directly`, for many calls at the same sizes."""
        assert self.direct
        if self._hosts:
            return functools.partial(self._with_callbacks, sizes)
        return functools.partial(self._alone, self._state, self.direct.at(sizes))

    @functools.cached_property
    def _state(self) -> State:
        assert self.direct
        return State(self._cells, self._writes, self.direct.vectors)

    def _alone(self, state: State, run: Callable[..., Any], arrays: Arrays) -> list[NDArray[Any]]:
        self.tier = "NumPy"
        # The views of the state must be gone before another thread gives its buffers away.
        with STATE_LOCK:
            results = run(*state.read(), *arrays, *self._numbers.values())
            outputs = self._checked(results) if self._checks else results[: self._outputs]
            if self._writes:
                state.write(results)
        return outputs

    def _with_callbacks(self, sizes: Sequence[int], arrays: Arrays) -> list[NDArray[Any]]:
        assert self.direct
        self.tier = "NumPy"
        with self._turn():
            given = [*(x.value for x in self._cells), *arrays, *self._numbers.values()]
            results = self.direct.with_callbacks(sizes, given)
            outputs = self._checked(results)
            with STATE_LOCK:
                self._state.write(results)
        return outputs

    def compiled(self, arrays: Arrays) -> list[NDArray[Any]]:
        guards.require_own_process()
        executable = self.start()
        executable.wait()  # outside the lock, where Ctrl-C works
        self.tier, count = "XLA", len(self._writes)
        with executable.settings():
            if self._hosts:
                with self._turn():
                    results = executable.finished(*[x.value for x in self._cells], *arrays)
                with STATE_LOCK:
                    executable.store(self._cells, results[:count])
            else:
                with STATE_LOCK, guards.Uninterrupted() if count else contextlib.nullcontext():
                    results = executable(*executable.buffers(self._cells), *arrays)
                    executable.store(self._cells, results[:count])
            # Copying waits for the program, so the caller may change its feeds afterwards.
            values = [np.array(x) for x in results[count:]]
            if results and not values:
                results[0].block_until_ready()
        return self._checked(values)

    def start(self) -> Executable:
        """Begin to compile, unless that has been done."""
        return self._executable

    @functools.cached_property
    def _executable(self) -> Executable:
        from regrad.xla.executable import Executable

        def build() -> Executable:
            global _compilations
            _compilations += 1
            return Executable(*key)

        guards.require_own_process()
        # A callback may raise, and the old state must then still be there.
        key = self._pure(), 0 if self._hosts else len(self._writes), devices.current_device()
        return _executables.get(key, build)

    def peak_memory(self) -> int:
        """The bytes that a call needs for state, arguments, results and temporaries, by XLA."""
        return self.start().peak_memory()

    def _pure(self) -> Graph:
        """The whole new state, the outputs and the verdicts. The state is stored in any case."""
        found, shown = self.graph.outputs, self._outputs + len(self._checks)
        allowed = ops.all_hold(*found[self._outputs : shown]) if self._checks else None
        states = []
        for old, (_, at, add) in zip(self.graph.parameters, self._writes):
            if add is None:
                states.append(ops.where(allowed, found[at], old) if allowed else found[at])
            else:
                indices = ops.where(allowed, found[at], old.shape[0]) if allowed else found[at]
                states.append((ops.add_rows if add else ops.set_rows)(old, indices, found[at + 1]))
        return Graph(self.graph.parameters, [*states, *found[:shown]])

    def _turn(self) -> contextlib.ExitStack:
        """Callbacks may use the engine from other threads, so they run without the state's lock."""
        with contextlib.ExitStack() as stack:
            for host in self._hosts:
                stack.enter_context(host.serving())
            return stack.pop_all()

    def _checked(self, results: list[NDArray[Any]]) -> list[NDArray[Any]]:
        for at, (error, message) in enumerate(self._checks, self._outputs):
            if not results[at]:
                raise error(message)
        return results[: self._outputs]
