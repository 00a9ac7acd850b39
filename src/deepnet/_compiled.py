"""Methods that run as compiled programs.

A net is written as small methods on layers and edges, which scripts may call or override. Called
from outside, a method runs as a program of its own. Called while another is being traced, it
becomes part of that one, so a whole training step is a single program.
"""

import contextlib
import functools
import inspect
from collections.abc import Callable, Hashable, Mapping, Sequence
from typing import Any, TypeVar, cast

import numpy as np
from numpy.typing import NDArray

import cudamat
from deepnet import deepnet_pb2
from deepnet._slots import Slot
from deepnet._trace import FLOAT, STEP, Report, is_tracing, tracing
from regrad import ops
from regrad.graph import Node, argument, rewrite
from regrad.runtime import Program, Programs

Method = TypeVar("Method", bound=Callable[..., Any])
Class = TypeVar("Class", bound=type)

# What a step is made of. If a script replaces one of these, the step is run call by call.
_STEP_HOOKS = """
    AccumulateDeriv ApplyActivation BackwardPropagate CollectSufficientStatistics ComputeDeriv
    ComputeDown ComputeUp ForwardPropagate GetData GetLoss GetSparsityGradient InitializeNegPhase
    NegativePhase PositivePhase ResetState Sample SetPhase Update UpdateEdgeParams UpdateLayerParams
""".split()
# What happens between steps. If a script replaces one of these, steps are taken one at a time.
_LOOP_HOOKS = """
    EvalNow GetBatch GetTrainBatch SaveNow SetData Show ShowNow TrainOneBatch TrainStopCondition
""".split()
_own: set[Callable[..., Any]] = set()


def traceable(cls: Class) -> Class:
    """Mark a class whose methods can be part of a traced step, unlike those of a script."""
    _own.update(filter(inspect.isfunction, vars(cls).values()))
    return cls


def is_own(method: Any) -> bool:
    return getattr(method, "__func__", None) in _own


class Part:
    """A net, a layer or an edge. `_family` lists all the parts whose slots it may touch."""

    def __init__(self) -> None:
        self._family: list[Part] = [self]
        self._hooks = [
            [name for name in names if hasattr(type(self), name)]
            for names in (_STEP_HOOKS, _STEP_HOOKS + _LOOP_HOOKS)
        ]
        self._programs: Programs[Routine] = Programs()

    def _settings(self) -> Hashable:
        """Whatever decides the graphs that this part traces to."""
        raise NotImplementedError

    def _scope(self) -> contextlib.AbstractContextManager[None]:
        """Within it, new nodes belong to this layer or edge."""
        return contextlib.nullcontext()

    def _join(self, other: "Part") -> None:
        if other._family is not self._family:
            self._family.extend(other._family)
            for part in list(other._family):
                part._family = self._family

    def _is_scripted(self, loop: bool = False) -> bool:
        return any(
            not is_own(getattr(part, name)) for part in self._family for name in part._hooks[loop]
        )

    def _routine(
        self, method: Callable[..., Any], arguments: dict[str, Any], fed: Hashable = None
    ) -> "Routine":
        settings = tuple(part._settings() for part in self._family)
        key = method, tuple(arguments.items()), fed, settings
        return self._programs.get(
            key, lambda: Routine(lambda: self._within(method, **arguments), fed)
        )

    def _within(self, method: Callable[..., Any], /, *args: Any, **kwargs: Any) -> Any:
        with self._scope():
            return method(self, *args, **kwargs)


def _entry(method: Method, composite: bool) -> Method:
    signature = inspect.signature(method)

    @functools.wraps(method)
    def call(self: Part, *args: Any, **kwargs: Any) -> Any:
        if is_tracing() or (composite and self._is_scripted()):
            return self._within(method, *args, **kwargs)
        arguments = dict(signature.bind(self, *args, **kwargs).arguments)
        del arguments["self"]
        step = arguments.get("step", 0)
        if "step" in arguments:
            arguments["step"] = STEP
        return self._routine(method, arguments)([step])

    return cast(Method, call)


def compiled(method: Method) -> Method:
    """Mark a method that computes on slots, and calls nothing that a script might replace."""
    return _entry(method, composite=False)


def fused(method: Method) -> Method:
    """Mark a method that only calls others, so that it can also run as plain Python."""
    return _entry(method, composite=True)


def run_steps(
    method: Any, steps: Sequence[int], feeds: Mapping[Slot, NDArray[Any]], **arguments: Any
) -> Any:
    """Call a bound, fused method for each step in one program, and add up its Metrics.

    `feeds` has the values of some slots for every step.
    """
    arrays = list({id(array): array for array in feeds.values()}.values())
    numbers = {id(array): number for number, array in enumerate(arrays)}
    fed = len(steps), tuple((slot, numbers[id(array)]) for slot, array in feeds.items())
    routine = method.__self__._routine(method.__wrapped__, {"step": STEP, **arguments}, fed)
    for slot, array in feeds.items():
        slot.feed(array[-1])
    return routine(steps, *arrays)


class Routine:
    """A traced call as a program. With `fed`, it is a loop over several steps."""

    def __init__(self, call: Callable[[], Any], fed: Any) -> None:
        with tracing() as trace:
            self._result = call()
        self._trace = trace
        self._reports = [x for x in self._listed(self._result) if x is not None]
        length, sources = fed or (1, ())
        settings = argument((length, len(trace.settings)), FLOAT)
        seeds = argument((length, 2), np.uint64)
        feeds = {n: argument((length, *slot.cell.type.shape), FLOAT) for slot, n in sources}

        def turn(state: list[Node], slices: list[Node]) -> tuple[list[Node], list[Node]]:
            given = dict(zip(trace.written, state)) | {slot: slices[2 + n] for slot, n in sources}
            return self._step(given, slices[0], slices[1])

        if fed:
            before = [slot.cell.read() for slot in trace.written]
            after, outputs = ops.scan(turn, before, [settings, seeds, *feeds.values()])
        else:
            after, outputs = turn(
                [], [ops.reshape(x, shape=x.shape[1:]) for x in (settings, seeds)]
            )
        updates = {slot.cell: node for slot, node in zip(trace.written, after)}
        self._program = Program([settings, seeds, *feeds.values()], outputs, updates)

    @staticmethod
    def _listed(result: Any) -> list[Any]:
        return result if isinstance(result, list) else [result]

    def _step(
        self, given: dict[Slot, Node], settings: Node, seed: Node
    ) -> tuple[list[Node], list[Node]]:
        """The written slots' new values, and all the reported sums as one vector."""
        trace = self._trace
        swaps = {node: given[slot] for slot, node in trace.initial.items() if slot in given}
        swaps[trace.seed] = seed
        for index, node in enumerate(trace.settings):
            one = ops.slice_axis(settings, axis=0, start=index, stop=index + 1)
            swaps[node] = ops.reshape(one, shape=())
        sums = [ops.reshape(x, shape=(1,)) for r in self._reports for x in r.sums.values()]
        wanted = [*trace.written.values(), *([ops.concatenate(*sums, axis=0)] if sums else [])]
        found = rewrite(wanted, lambda node, inputs: swaps.get(node) or node.with_inputs(inputs))
        return found[: len(trace.written)], found[len(trace.written) :]

    def __call__(self, steps: Sequence[int], *feeds: NDArray[Any]) -> Any:
        trace = self._trace
        schedules = trace.settings.values()
        settings = np.array([[at(step) for at in schedules] for step in steps], FLOAT)
        seeds = np.zeros((len(steps), 2), np.uint64)
        if trace.draws:
            # The seeds come from cudamat's stream, so that init_random governs these draws too.
            noise = cudamat.empty((2, len(steps))).fill_with_rand().asarray()
            seeds[:, :1] = noise.T.view(np.uint64)
        for slot in trace.initial:
            slot.collect()
        outputs = self._program(settings, seeds, *feeds)
        for slot in trace.written:
            slot.publish()
        sums = iter(outputs[0].reshape(len(steps), -1).sum(0, np.float64) if outputs else ())
        found = [_metrics(report, len(steps), sums) for report in self._reports]
        return found if isinstance(self._result, list) else next(iter(found), None)


def _metrics(report: Report, steps: int, sums: Any) -> Any:
    values = {name: float(next(sums)) for name in report.sums}
    metrics = deepnet_pb2.Metrics()
    metrics.CopyFrom(report.layer.proto.performance_stats)
    metrics.MergeFrom(deepnet_pb2.Metrics(count=report.examples * steps, **values))
    return metrics
