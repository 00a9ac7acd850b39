"""The trainer."""

from __future__ import annotations

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

from cntk import ops
from cntk._base import state
from cntk._graph.primitive import Primitive, postorder
from cntk._run.feeds import Minibatch, refuse_nan, to_user
from cntk._run.job import Job, Results
from cntk._run.measure import counted_variable, fed_count
from cntk._run.plan import Executor, Plan
from cntk._run.repeat import Shortcut, circumstances
from cntk.axis import ALL
from cntk.eval.evaluator import Evaluator, as_function, is_empty
from cntk.learners._base import Learner
from cntk.learners._compiled import CompiledLearner
from cntk.learners._exchange import Exchange
from cntk.ops._evaluate import keyed
from cntk.ops._reduce import reduction
from cntk.ops.functions import Function
from cntk.train._team import Sums, team_of
from cntk.variables import Variable

if TYPE_CHECKING:
    from cntk.train._checkpoints import Pair
    from regrad.export.course import Course

Learners = tuple[Any, ...]
Variables = tuple[Variable, ...]
Feeds = dict[Variable, Minibatch]
_FUSABLE = CompiledLearner, Exchange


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
        self._last: Sums | None = None
        self._shortcut: tuple[Shortcut, int, tuple[bool, ...]] | None = None
        self._team = team_of(given, self._combined, self._writers)

    def _combine(self) -> Function:
        """Everything that a checkpoint holds, in CNTK's order."""
        outputs: list[Any] = [] if self._model is None else list(self._model.outputs)
        for criterion, name in zip(self._criteria, ("aggregateLoss", "aggregateEvalMetric")):
            outputs.append(criterion)
            if criterion.dynamic_axes:
                outputs.append(reduction("Sum", criterion, ALL, False, name, "axis"))
            elif name == "aggregateLoss":  # CNTK adds the variable whose samples it counts
                below = postorder([criterion], lambda x: () if x.dynamic_axes else _operands(x))[0]
                counted = [x for x in below if x.dynamic_axes][:1]
                outputs += [x for x in counted if x is not outputs[0]]
            else:
                outputs += _operands(criterion)[:1]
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

    def _regrad_course_(self) -> Course:
        from cntk.train._course import course

        loss = self._criteria[0]
        counted = counted_variable(self._executor.flat((loss,)), loss)
        return course(self._model, self._loss, self._given_learners, counted)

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
        With distributed learners, a worker without data still takes the step of the others.
        """
        if not outputs and self._again(arguments, bool(is_sweep_end)):
            return True
        shown = keyed(outputs) if outputs else {}
        if is_sweep_end is None:
            data = arguments.values() if isinstance(arguments, dict) else [arguments]
            is_sweep_end = any(getattr(item, "end_of_sweep", False) for item in data)
        team = self._team
        shared = team.begin() if team else None
        nothing = is_empty(arguments) if team else isinstance(arguments, dict) and not arguments
        step, updated, values = Sums(), False, dict.fromkeys(shown)
        if not (nothing and self._combined.arguments):
            results, updated = self._run(shared or self._learners, arguments, shown, is_sweep_end)
            metric = results.totals[1] if self._metric else 0.0
            step = Sums(results.totals[0], results.counts[0], metric)
            values = {key: to_user(x, results.values[x]) for key, x in shown.items()}
        if team and shared:
            step, updated = team.end_together(step, is_sweep_end)
            self._last = None
        elif team and step.samples:
            team.end_alone(step, is_sweep_end)
        self._record(step)
        return (updated, values) if outputs else updated

    def _again(self, arguments: Any, sweep_end: bool) -> bool:
        """Take the step as the last one was taken, if that is possible."""
        if not self._shortcut:
            return False
        shortcut, samples, modes = self._shortcut
        if (arrays := shortcut.bind(arguments)) is None:
            return False
        settings = []
        for learner, mode in zip(self._learners, modes):
            if learner._has_stopped() or learner.is_compatible_mode() != mode:
                return False
            settings.append(learner._settings(samples))
        totals = shortcut.run(arrays, settings)
        for learner in self._learners:
            learner._advance(samples, sweep_end)
        self._record(Sums(totals[0].item(), samples, totals[1].item() if totals[1:] else 0.0))
        return True

    def _record(self, step: Sums) -> None:
        if step.samples:
            self._last = step
            for writer in self._writers:
                writer.update_training(step.samples, step.loss, step.metric)
        if state.checked:
            refuse_nan(self._criteria[0], step.loss)

    def _run(
        self, learners: Learners, arguments: Any, shown: Mapping[Any, Variable], sweep_end: bool
    ) -> tuple[Results, bool]:
        if not self._counts:
            loss = self._criteria[0]
            self._counts = (counted_variable(self._executor.flat((loss,)), loss),)
        outputs = tuple(shown.values())
        wanted = self._criteria + self._counts + outputs + self._parameters
        plan, feeds = self._executor.prepare(wanted, arguments)
        compiled = all(isinstance(x, _FUSABLE) for x in learners)
        run = (
            self._fused
            if compiled and plan.whole and not plan.assigns_parameters
            else self._separate
        )
        return run(learners, plan, outputs, feeds, sweep_end)

    def _job(self, outputs: Variables, wrt: Variables, counts: Variables, fused: Learners) -> Job:
        criteria, modes = self._criteria, tuple([x.is_compatible_mode() for x in fused])
        return Job(outputs, True, criteria, counts, criteria[:1], False, wrt, fused, modes=modes)

    def _fused(
        self, given: Learners, plan: Plan, outputs: Variables, feeds: Feeds, sweep_end: bool
    ) -> tuple[Results, bool]:
        counts: list[Any] = [fed_count(plan, x, feeds) for x in self._counts]
        fed, before = None not in counts, circumstances()
        if not fed:  # the settings depend on the count, so a small program finds it first
            counts = plan.run(Job(counts=self._counts, tracks=False, assigns=False), feeds).counts
        learners, wrt = tuple([x for x in given if not x._has_stopped()]), self._parameters
        settings = [learner._settings(_positive(counts[0])) for learner in learners]
        if len(learners) < len(given):
            wrt = tuple(x for learner in learners for x in learner._parameters)
        job = self._job(outputs, wrt, (), learners)
        results = plan.run(job, feeds, settings)
        usual = fed and not (outputs or self._team) and learners == self._learners
        if usual and plan.is_current():
            shortcut = self._executor.shortcut(results, before)
            self._shortcut = (shortcut, counts[0], job.modes) if shortcut else None
        results.counts = counts
        for learner in learners:
            learner._advance(counts[0], sweep_end)
        return results, bool(learners)

    def _separate(
        self, learners: Learners, plan: Plan, outputs: Variables, feeds: Feeds, sweep_end: bool
    ) -> tuple[Results, bool]:
        results = plan.run(self._job(outputs, self._parameters, self._counts, ()), feeds)
        samples = _positive(results.counts[0])
        updated = [x._step(results.gradients, samples, sweep_end) for x in learners]
        return results, any(updated)

    def test_minibatch(self, arguments: Any, device: Any = None) -> float:  # type: ignore[override]
        """The metric's average over one minibatch, in inference mode."""
        return super().test_minibatch(arguments)

    def summarize_training_progress(self) -> None:
        """Have the writers sum up the steps since the last summary, as at the end of an epoch."""
        if self._team:
            self._team.end_epoch()
        for writer in self._writers:
            writer.write_training_summary()

    def save_checkpoint(self, filename: Any, external_state: Mapping[str, Any] = {}) -> None:
        """Write the model to `filename`, the learners and `external_state` to `filename.ckp`.

        With distributed learners every worker must call this, and rank 0 writes the files.
        """
        from cntk.train import _checkpoints

        learners = self._given_learners
        _checkpoints.save(filename, self._combined, learners, self._team, external_state or {})

    def restore_from_checkpoint(self, filename: Any) -> dict[str, Any]:
        """Go back to a checkpoint of a trainer built like this. Returns its external state."""
        from cntk.train import _checkpoints

        return self._restore(_checkpoints.find(filename))

    def _restore(self, files: Pair) -> dict[str, Any]:
        from cntk.train import _checkpoints

        return _checkpoints.restore(files, self._combined, self._given_learners, self._team)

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

    def _previous(self) -> Sums:
        if self._last is None:
            raise RuntimeError("There was no step, or it had no data. Call train_minibatch first.")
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
        return self._given_learners[0]._samples

    def total_number_of_units_seen(self, unit: int = 1) -> int:
        """The sweeps, samples or minibatches so far, as `DataUnit` numbers them."""
        learner = self._given_learners[0]
        return (learner._sweeps, learner._samples, learner._minibatches)[unit]


def _operands(x: Variable) -> list[Variable]:
    return x._producer.function._inputs(file_order=True) if x._producer else []


def _positive(samples: int) -> int:
    if samples < 1:
        raise ValueError("The loss has no samples in this minibatch. Check the sequence lengths.")
    return samples
