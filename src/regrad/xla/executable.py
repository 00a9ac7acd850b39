"""A compiled graph: from the disk cache, or from a thread that works beside the script."""

from collections import OrderedDict
from collections.abc import Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from typing import Any

import jax
import numpy as np

from regrad import ops
from regrad.graph import Cell, Graph, Type
from regrad.xla import cache, compiler, settings, sharding

_SURELY_FREE = 2**25  # bytes
_MOST_WORKSPACES = 4  # programs that take turns, as those for several sequence lengths do

_workspaces: OrderedDict[object, Sequence[Any]] = OrderedDict()


class Executable:
    """It may reuse the buffers of its first `donated` arguments."""

    settings = staticmethod(settings.for_a_call)

    def __init__(self, graph: Graph, donated: int, device: jax.Device) -> None:
        spread = sharding.spread(graph.walk(), device)
        self._device, self._place = device, spread or device
        self._program: Any = None
        self._pending: Future[Any] = Future()
        # A callback is an address in this process, which another one could not use.
        portable = spread is None and not any(x.op is ops.callback for x in graph.walk())
        path = cache.entry(graph, donated, device) if portable else None
        found = path and cache.load(path, graph, device)
        if found:
            self._workspace: Sequence[Type] = found[1]
            self._pending.set_result(found[0])
            return
        # Tracing is Python, which another thread would only make slower.
        lowered, self._workspace, options = compiler.lower(graph, donated, device, spread)

        def finish() -> Any:
            program = compiler.compiled(lowered, options, device)
            if path:
                cache.store(path, program, self._workspace)
            return program

        thread = ThreadPoolExecutor(1, "regrad-compiler")
        self._pending = thread.submit(finish)
        thread.shutdown(wait=False)

    def wait(self) -> None:
        if self._program is None:
            program = self._pending.result()
            self._memory = found = program.memory_analysis()
            new = found.output_size_in_bytes - found.alias_size_in_bytes + found.temp_size_in_bytes
            self._new_bytes = int(new) if self._device.platform == "cpu" else 0
            self._program = program

    def peak_memory(self) -> int:
        self.wait()
        found = self._memory
        held = found.argument_size_in_bytes + found.output_size_in_bytes - found.alias_size_in_bytes
        return int(held + found.temp_size_in_bytes)

    def buffers(self, cells: Sequence[Cell]) -> list[jax.Array]:
        return [on_device(cell, self._place) for cell in cells]

    def store(self, cells: Sequence[Cell], buffers: Sequence[jax.Array]) -> None:
        for cell, buffer in zip(cells, buffers):
            cell.buffer, cell.device = buffer, self._place

    def __call__(self, *arrays: Any) -> list[Any]:
        """Start the program. The caller has waited for it, and has entered `settings`."""
        if self._new_bytes > _SURELY_FREE:
            _reserve(self._new_bytes)
        if not self._workspace:
            return self._program(*arrays)
        buffers = _workspaces.pop(self, None) or [
            jax.device_put(np.zeros(*kind), self._device, may_alias=False)
            for kind in self._workspace
        ]
        results = self._program(*arrays, *buffers)
        _workspaces[self] = results[-len(buffers) :]
        if len(_workspaces) > _MOST_WORKSPACES:
            _workspaces.popitem(last=False)
        return results[: -len(buffers)]

    def finished(self, *arrays: Any) -> list[Any]:
        return jax.block_until_ready(self(*arrays))


def on_device(cell: Cell, place: Any) -> jax.Array:
    """The cell's own buffer. The caller holds `STATE_LOCK` and has enabled 64-bit types."""
    if cell.device is not place:
        cell.buffer, cell.device = jax.device_put(cell.buffer, place, may_alias=False), place
    return cell.buffer


def _reserve(size: int) -> None:
    """See that `size` bytes can be had. XLA would find out after it has consumed the state."""
    try:
        np.empty(size, np.uint8)  # no page of it is touched
    except MemoryError:
        raise MemoryError(
            f"This call needs {size / 1e9:.1f} GB of memory more, which the process cannot get. "
            "Use a smaller minibatch. The model is unchanged."
        ) from None
