"""Measuring a metric over minibatches."""

from typing import Any

from cntk._graph.primitive import Primitive
from cntk._run.job import Job
from cntk._run.measure import as_writers
from cntk._run.plan import Executor
from cntk.ops import as_composite, combine
from cntk.ops._running import print_times
from cntk.ops.functions import Function
from cntk.variables import Variable
from regrad.distributed.world import world


def is_empty(arguments: Any) -> bool:
    """Whether a worker's minibatch is `{}`, or has arrays or lists without a sample."""
    if isinstance(arguments, dict):
        batched = [data for key, data in arguments.items() if getattr(key, "dynamic_axes", True)]
        return all(map(is_empty, batched)) if batched else not arguments
    if isinstance(arguments, list):
        return not arguments
    return bool(getattr(arguments, "shape", ())[:1] == (0,))


def as_function(given: Any) -> Function:
    if isinstance(given, Variable):
        owner = given.owner
        return as_composite(owner) if owner and len(owner.outputs) == 1 else combine([given])
    if not isinstance(given, Function):
        raise TypeError(f"Expected a function or a variable, not {given!r}.")
    return given


class Evaluator:
    """Averages a metric over minibatches, and reports to progress writers."""

    def __init__(self, eval_function: Any, progress_writers: Any = None) -> None:
        self._metric = None if eval_function is None else as_function(eval_function)
        self._writers = as_writers(progress_writers)
        self._measuring: Executor | None = None

    @property
    def evaluation_function(self) -> Function | None:
        """The metric."""
        return self._metric

    def progress_writers(self) -> tuple[Any, ...]:
        """The writers that this reports to."""
        return tuple(self._writers)

    def _root(self) -> Primitive:
        assert self._metric is not None
        return self._metric._primitive

    def _measure(self, arguments: Any, distributed: bool = False) -> tuple[float, int]:
        """The metric's sum and the number of samples."""
        total, samples = (0.0, 0) if distributed and is_empty(arguments) else self._own(arguments)
        if distributed:
            total, samples = world().meet("testing a minibatch", total, samples).sum(0).tolist()
        for writer in self._writers if samples else ():
            writer.update_test(int(samples), total)
        return total, int(samples)

    def _own(self, arguments: Any) -> tuple[float, int]:
        if self._metric is None:
            raise ValueError("There is no metric to test. Pass one as the criterion's second part.")
        if self._measuring is None:
            self._measuring = Executor(self._root())
        metric = self._metric.output
        # A metric that is already reduced counts the samples of its first operand, if that has any.
        root = metric._producer
        counted = (
            root.inputs[-len(root.holes)]
            if root and root.inputs and not metric.dynamic_axes
            else metric
        )
        plan, feeds = self._measuring.prepare((metric, counted), arguments)
        results = plan.run(Job(totals=(metric,), counts=(counted,)), feeds)
        return results.totals[0], results.counts[0]

    def test_minibatch(
        self, arguments: Any, device: Any = None, distributed: bool = False
    ) -> float:
        """The metric's average over one minibatch, or if `distributed` over those of all workers.

        Some of those may be empty. If all are, the average is 0.
        """
        total, samples = self._measure(arguments, distributed)
        return total / samples if samples else 0.0

    def summarize_test_progress(self) -> None:
        """Have the writers sum up the tests since the last summary."""
        for writer in self._writers:
            writer.write_test_summary()

    def print_node_timing(self) -> None:
        """Print the times of the programs that have run since `set_node_timing(True)`."""
        print_times()
