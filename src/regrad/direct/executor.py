"""A graph as one Python function that calls NumPy, for any of its open sizes."""

import functools
from collections.abc import Iterable, Sequence
from types import CodeType
from typing import Any

import numpy as np
from numpy.typing import NDArray

from regrad.direct import cost, rules  # noqa: F401 - it fills the table
from regrad.direct.code import Value, lines, pruned
from regrad.direct.subnormals import flushing
from regrad.direct.threads import on_one_thread
from regrad.direct.writer import RULES, Writer
from regrad.graph import Graph, Node, Op, Sizes, ancestors, blame
from regrad.passes.gradients import without_gradients


def can_run(graph: Graph) -> bool:
    """A few rare primitives, and the second-order solvers, have XLA's kernels alone."""
    used = {node.op for node in graph.walk()}
    return "transform" not in used and all(
        op.composite or op in RULES for op in used if isinstance(op, Op)
    )


@functools.cache
def _keep_freed_memory() -> None:
    """glibc hands freed memory back at once, until it has seen a block of this size go.

    Page faults would otherwise take a third of a step on images.
    """
    np.empty(31 * 2**20, np.uint8)


@functools.lru_cache(maxsize=32)
def _compiled(source: str) -> CodeType:
    return compile(source, "<regrad program>", "exec")


class Direct:
    """The constants in `numbers` are not written in. Their values follow the arguments."""

    def __init__(self, graph: Graph, sizes: Sizes, numbers: Iterable[Node] = ()) -> None:
        _keep_freed_memory()
        # No error is expected from here on, so new nodes need not look for the user's line.
        with blame(next((x.source for x in graph.outputs if x.source), None)):
            outputs = without_gradients(graph.outputs)
            writer = Writer()
            given = {x: writer.value(*x.single) for x in (*graph.parameters, *numbers)}
            results = writer.write(ancestors(outputs, given), outputs, dict(given))
        block, owned = pruned(writer.blocks[0], set(results)), set[Value]()
        body = [f"{name} = {source}" for source, name in sizes.definitions.items()]
        body += lines(block, results, owned)
        handed = []
        for x in results:  # the caller gets arrays that share memory with nothing
            handed.append(f"np_{'asarray' if x in owned else 'array'}({x}, order='C')")
            owned.discard(x)
            owned.discard(x.reshapes)
        names = ", ".join([*sizes.names, *map(str, given.values())])
        body.append(f"return [{', '.join(handed)}]")
        self.source = "\n    ".join([f"def run({names}):", *body])
        exec(_compiled(self.source), writer.scope)
        self._run = np.errstate(all="ignore")(writer.scope.pop("run"))
        times, self.compiling = cost.estimate(block)
        self.estimate = sizes.function(times)

    def __call__(
        self, sizes: Sequence[int], arrays: Sequence[NDArray[Any]], threaded: bool
    ) -> list[NDArray[Any]]:
        """`threaded` leaves BLAS as it is. Otherwise the caller holds `STATE_LOCK`."""
        if threaded:
            return flushing(self._run, *sizes, *arrays)
        return on_one_thread(flushing, self._run, *sizes, *arrays)
