"""A graph as one Python function that calls NumPy, for any of its open sizes."""

import contextvars
import functools
from collections.abc import Callable, Iterable, Mapping, Sequence
from types import CodeType
from typing import Any

import numpy as np
from numpy.typing import NDArray

from regrad.direct import cost, rules, threads  # noqa: F401 - it fills the table
from regrad.direct.code import Value, lines, pruned
from regrad.direct.joining import write_joined
from regrad.direct.subnormals import flushing
from regrad.direct.writer import RULES, Writer
from regrad.graph import Graph, Node, Op, Sizes, ancestors, blame
from regrad.passes.gradients import without_gradients

# NumPy keeps its warnings' settings in the context, and this is quicker to enter than `errstate`.
_QUIET = contextvars.Context()
_QUIET.run(np.seterr, all="ignore")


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
    """The constants in `numbers` are not written in. Their values follow the arguments.

    `replaced` has, for the place of an output, that of the parameter whose next value it is. Such
    parameters may be joined into `vectors`. Those then come before the arguments, their next values
    follow the results, and None stands for the parts.
    """

    def __init__(
        self, graph: Graph, sizes: Sizes, numbers: Iterable[Node], replaced: Mapping[int, int]
    ) -> None:
        _keep_freed_memory()
        # No error is expected from here on, so new nodes need not look for the user's line.
        with blame(next((x.source for x in graph.outputs if x.source), None)):
            outputs = without_gradients(graph.outputs)
            writer = Writer()
            given = {x: writer.value(*x.single) for x in (*graph.parameters, *numbers)}
            replacing = {outputs[at]: graph.parameters[place] for at, place in replaced.items()}
            values = dict(given)
            joined = write_joined(writer, ancestors(outputs, given), outputs, values, replacing)
        places = {x: place for place, x in enumerate(graph.parameters)}
        self.vectors = [[places[x] for x in vector.parameters] for vector in joined]
        results = [*map(values.get, outputs), *(x.new for x in joined)]
        computed = [x for x in results if x]
        block, owned = pruned(writer.blocks[0], set(computed)), set[Value]()
        body = [f"{name} = {source}" for source, name in sizes.definitions.items()]
        body += lines(block, computed, owned)
        handed = []
        for x in results:  # the caller gets arrays that share memory with nothing
            handed.append(
                f"np_{'asarray' if x in owned else 'array'}({x}, order='C')" if x else "None"
            )
            owned -= {x, x and x.reshapes}
        names = ", ".join(map(str, [*sizes.names, *(x.old for x in joined), *given.values()]))
        body.append(f"return [{', '.join(handed)}]")
        self.source = "\n    ".join([f"def run({names}):", *body])
        exec(_compiled(self.source), writer.scope)
        self._run = writer.scope.pop("run")
        times, self.compiling = cost.estimate(block, len(places), sum(map(len, self.vectors)))
        self.estimate = sizes.function(times)
        self._largest = sizes.function(cost.largest(block))

    def at(self, sizes: Sequence[int]) -> Callable[..., list[NDArray[Any]]]:
        """The function of the arrays at these sizes. Its caller holds `STATE_LOCK`."""
        steps = () if self._largest(*sizes) < threads.TINY else (threads.on_one_thread,)
        return functools.partial(_quietly, *steps, flushing, self._run, *sizes)

    def with_callbacks(
        self, sizes: Sequence[int], arrays: Sequence[NDArray[Any]]
    ) -> list[NDArray[Any]]:
        """Users' code needs their context, and BLAS is left as it is."""
        with np.errstate(all="ignore"):
            return flushing(self._run, *sizes, *arrays)


def _quietly(*call: Any) -> Any:
    return _QUIET.copy().run(*call)
