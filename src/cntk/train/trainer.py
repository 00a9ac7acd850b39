"""The trainer."""

from __future__ import annotations

import os
from collections.abc import Mapping
from typing import Any, NamedTuple

from cntk import ops
from cntk._format import files, reader
from cntk._format.codec import Size
from cntk._graph.primitive import Primitive
from cntk._run.feeds import Minibatch, to_user
from cntk._run.job import Job, Results
from cntk._run.measure import counted_variable, fed_count
from cntk._run.plan import Executor, Plan
from cntk.axis import ALL
from cntk.eval.evaluator import Evaluator, as_function
from cntk.learners._base import Learner
from cntk.learners._compiled import CompiledLearner
from cntk.ops._evaluate import keyed
from cntk.ops._reduce import reduction
from cntk.ops.functions import Function
from cntk.variables import Variable


class _Step(NamedTuple):
    loss: float
    samples: int
    metric: float


class Trainer(Evaluator):
    """Minimises a loss. Forward pass, backward pass and update run as one compiled program.

    `criterion` is a loss, a pair of a loss and a metric, or a function with those outputs.

    >>> x, y = C.input_variable(1), C.input_variable(1)
    >>> model = C.layers.Dense(1, init=0, bias=False)(x)
    >>> trainer = C.Trainer(model, C.squared_error(model, y), C.sgd(model.parameters, 0.25))
    >>> trainer.train_minibatch({x: [[1]], y: [[4]]})
    True
    >>> trainer.previous_minibatch_loss_average, model.W.value.tolist()
    (16.0, [[2.0]])
    """

    def __init__(
        self, model: Any, criterion: Any, parameter_learners: Any, progress_writers: Any = None
    ) -> None:
        parts = (
            criterion.outputs
            if isinstance(criterion, Function) and criterion.outputs[1:]
            else criterion
        )
        parts = list(parts) if isinstance(parts, list | tuple) else [parts]
        if not 1 <= len(parts) <= 2:
            raise ValueError("The criterion is a loss, or a loss and a metric.")
        super().__init__(parts[1] if parts[1:] else None, progress_writers)
        self._model, self._loss = (
            None if model is None else as_function(model),
            as_function(parts[0]),
        )
        given = (
            parameter_learners
            if isinstance(parameter_learners, list | tuple)
            else [parameter_learners]
        )
        self._given_learners = tuple(given)
        self._learners: tuple[Any, ...] = tuple(getattr(x, "_local", x) for x in given)
        self._criteria = tuple(f.output for f in (self._loss, self._metric) if f is not None)
        self._combined = self._combine()
        self._parameters = tuple(x for learner in self._learners for x in learner._parameters)
        self._check_parameters()
        for learner in self._learners:
            learner.add_progress_writers(self._writers)
        self._executor = Executor(self._combined._primitive)
        self._counts: tuple[Variable, ...] = ()
        self._compiled = all(isinstance(x, CompiledLearner) for x in self._learners)
        self._last: _Step | None = None

    def _combine(self) -> Function:
        """Everything that a checkpoint holds, in CNTK's order."""
        outputs: list[Any] = [] if self._model is None else [self._model]
        for criterion, name in zip(self._criteria, ("aggregateLoss", "aggregateEvalMetric")):
            outputs.append(criterion)
            if criterion.dynamic_axes:
                outputs.append(reduction("Sum", criterion, ALL, False, name, "axis"))
        return ops.combine(outputs)

    def _check_parameters(self) -> None:
        if not self._learners or not all(isinstance(x, Learner) for x in self._learners):
            raise ValueError("A trainer needs one or more learners, such as C.sgd(...).")
        if len(set(self._parameters)) < len(self._parameters):
            raise ValueError("Two learners share a parameter. Give each parameter to one learner.")
        known = set(self._combined.parameters)
        if strangers := [x for x in self._parameters if x not in known]:
            raise ValueError(
                f"The learners have parameters that the model and criterion lack: {strangers}. "
                "Make the learners from the parameters of this model."
            )

    def _root(self) -> Primitive:
        return self._combined._primitive

    def train_minibatch(
        self,
        arguments: Any,
        outputs: Any = None,
        device: Any = None,
        is_sweep_end: bool | None = None,
    ) -> Any:
        """Take one step. Returns whether it did, and with `outputs` also a dict of their values.

        `arguments` is as for `Function.eval`. An empty dictionary, which a source gives when it
        has run out, changes nothing. Minibatches from a source tell the end of a sweep themselves.
        """
        shown = keyed(outputs) if outputs else {}
        if isinstance(arguments, dict) and not arguments and self._combined.arguments:
            return (False, dict.fromkeys(shown)) if outputs else False
        if is_sweep_end is None:
            data = arguments.values() if isinstance(arguments, dict) else [arguments]
            is_sweep_end = any(getattr(item, "end_of_sweep", False) for item in data)
        if not self._counts:
            loss = self._criteria[0]
            self._counts = (counted_variable(self._executor.flat((loss,)), loss),)
        wanted = (*self._criteria, *self._counts, *shown.values(), *self._parameters)
        plan, feeds = self._executor.prepare(wanted, arguments)
        job = Job(
            tuple(shown.values()),
            True,
            self._criteria,
            (),
            self._criteria[:1],
            False,
            self._parameters,
        )
        step = (
            self._fused
            if self._compiled and plan.whole and not plan.assigns_parameters
            else self._separate
        )
        results, updated = step(plan, job, feeds, is_sweep_end)

        metric = results.totals[1] if self._metric else 0.0
        self._last = _Step(results.totals[0], results.counts[0], metric)
        for writer in self._writers:
            writer.update_training(self._last.samples, self._last.loss, self._last.metric)
        if not outputs:
            return updated
        return updated, {key: to_user(x, results.values[x]) for key, x in shown.items()}

    def _fused(
        self, plan: Plan, job: Job, feeds: dict[Variable, Minibatch], sweep_end: bool
    ) -> tuple[Results, bool]:
        counts: list[Any] = [fed_count(plan, x, feeds) for x in self._counts]
        if None in counts:  # the settings depend on the count, so a small program finds it first
            counts = plan.run(Job(counts=self._counts, tracks=False, assigns=False), feeds).counts
        learners = tuple(x for x in self._learners if not x._has_stopped())
        settings = [learner._settings(_positive(counts[0])) for learner in learners]
        if len(learners) < len(self._learners):
            job = job._replace(wrt=tuple(x for learner in learners for x in learner._parameters))
        results = plan.run(job._replace(learners=learners), feeds, settings)
        results.counts = counts
        for learner in learners:
            learner._advance(counts[0], sweep_end)
        return results, bool(learners)

    def _separate(
        self, plan: Plan, job: Job, feeds: dict[Variable, Minibatch], sweep_end: bool
    ) -> tuple[Results, bool]:
        results = plan.run(job._replace(counts=self._counts), feeds)
        samples = _positive(results.counts[0])
        updated = [x._step(results.gradients, samples, sweep_end) for x in self._learners]
        return results, any(updated)

    def test_minibatch(self, arguments: Any, device: Any = None) -> float:  # type: ignore[override]
        """The metric's average over one minibatch, in inference mode."""
        return super().test_minibatch(arguments)

    def summarize_training_progress(self) -> None:
        """Have the writers sum up the steps since the last summary, as at the end of an epoch."""
        for writer in self._writers:
            writer.write_training_summary()

    def save_checkpoint(self, filename: Any, external_state: Mapping[str, Any] = {}) -> None:
        """Write the model to `filename`, the learners and `external_state` to `filename.ckp`."""
        state = {
            "Version": Size(1),
            "Learners": [learner.create_checkpoint() for learner in self._learners],
            "ExternalState": external_state or {},
            "DistributedState": {},
        }
        # Both files are complete before either takes the place of an older one.
        model, rest = files.serialized(self._combined.serialize()), files.serialized(state)
        with files.replacing(_state_path(filename)) as second, files.replacing(filename) as first:
            second.write(rest)
            second.flush()
            first.write(model)

    def restore_from_checkpoint(self, filename: Any) -> dict[str, Any]:
        """Go back to a checkpoint of a trainer built like this. Returns its external state."""
        state = files.read_dictionary(_state_path(filename))
        if not isinstance(state.get("Learners"), list):
            raise files.damaged(_state_path(filename), "it holds no learners")
        if len(state["Learners"]) != len(self._learners):
            counts = (
                f"{len(state['Learners'])} learners, and this trainer has {len(self._learners)}"
            )
            raise ValueError(f"{files.label(filename)} was saved with {counts}.")
        before = [learner.create_checkpoint() for learner in self._learners]
        try:
            for learner, saved in zip(self._learners, state["Learners"]):
                learner.restore_from_checkpoint(saved)
            reader.restore(self._combined, filename)
        except Exception:
            for learner, saved in zip(self._learners, before):
                learner.restore_from_checkpoint(saved)
            raise
        return dict(state.get("ExternalState", {}))

    @property
    def model(self) -> Function | None:
        """The model."""
        return self._model

    @property
    def loss_function(self) -> Function:
        """The loss."""
        return self._loss

    @property
    def parameter_learners(self) -> tuple[Any, ...]:
        """The learners."""
        return self._given_learners

    def _previous(self) -> _Step:
        if self._last is None:
            raise RuntimeError("Nothing has been trained yet. Call train_minibatch first.")
        return self._last

    @property
    def previous_minibatch_loss_average(self) -> float:
        """The loss per sample in the last step, before its update."""
        step = self._previous()
        return step.loss / step.samples

    @property
    def previous_minibatch_evaluation_average(self) -> float:
        """The metric per sample in the last step, before its update."""
        if self._metric is None:
            raise ValueError("There is no metric. Pass one as the criterion's second part.")
        step = self._previous()
        return step.metric / step.samples

    @property
    def previous_minibatch_sample_count(self) -> int:
        """The number of samples of the loss in the last step."""
        return self._last.samples if self._last else 0

    @property
    def total_number_of_samples_seen(self) -> int:
        """The samples of all steps so far."""
        return self._learners[0]._samples

    def total_number_of_units_seen(self, unit: int = 1) -> int:
        """The sweeps, samples or minibatches so far, as `DataUnit` numbers them."""
        learner = self._learners[0]
        return (learner._sweeps, learner._samples, learner._minibatches)[unit]


def _positive(samples: int) -> int:
    if samples < 1:
        raise ValueError("The loss has no samples in this minibatch. Check the sequence lengths.")
    return samples


def _state_path(filename: Any) -> str:
    return f"{os.fspath(filename)}.ckp"
