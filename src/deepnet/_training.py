"""The training loop: steps, statistics and checkpoints."""

from __future__ import annotations

import math
import sys
from typing import TYPE_CHECKING, Any

import numpy as np

from deepnet import _scores, util
from deepnet._compiled import is_own, run_steps
from deepnet._tables import Rows
from deepnet.datahandler import DataHandler

if TYPE_CHECKING:
    from deepnet._net import Net

_LONGEST_RUN = 50
_MOST_RUN_BYTES = 8 * 2**20


def accumulate(totals: list[Any], stats: list[Any]) -> None:
    if not totals:
        totals.extend(stats)
        return
    for total, stat in zip(totals, stats):
        util.Accumulate(total, stat)


def _aligned(rows: int, width: int) -> Rows:
    """An array that XLA can read where it lies."""
    room = np.empty(rows * width + 16, np.float32)
    return room[-room.ctypes.data % 64 // 4 :][: rows * width].reshape(rows, width)


class Stepper:
    """Takes training steps, several in one program when nothing has to happen between them."""

    def __init__(self, net: Net) -> None:
        self._net, self._length = net, 1
        handler = net.train_data_handler
        if type(handler) is not DataHandler or net._is_scripted(loop=True):
            return
        if any(edge.conv for edge in net.edge):
            return  # XLA's CPU convolution gradients are over ten times slower inside a loop.
        self._handler = handler
        each = 4 * handler.batchsize * sum(x.width for x in handler.inputs)
        most = max(min(_LONGEST_RUN, _MOST_RUN_BYTES // each), 1)
        # A length that divides the intervals leaves no single steps, which would compile again.
        period = math.gcd(net.eval_now_steps, net.save_now_steps)
        even = max(n for n in range(1, most + 1) if period % n == 0)
        self._length = even if even >= 4 else min(most, 8, net.eval_now_steps, net.save_now_steps)
        self._buffers = [
            _aligned(self._length * handler.batchsize, x.width) for x in handler.inputs
        ]

    def _plan(self, steps: range) -> Any:
        """How to take these steps in one go, or None if they differ or are interrupted."""
        net = self._net
        if len(steps) == 1 or net.TrainStopCondition(steps[-1]):
            return None
        if net.batchsize != self._handler.batchsize:
            net.ResetBatchsize(self._handler.batchsize)
        interrupted = any(net.EvalNow(x) or net.SaveNow(x) for x in steps[1:])
        plan = net._step_plan(steps[0])
        even = self._handler.has_whole(len(steps)) and plan == net._step_plan(steps[-1])
        return plan if even and not interrupted else None

    def advance(self, step: int, totals: list[Any]) -> int:
        """Go on from `step`, add the statistics to `totals`, and return the next step's number."""
        net, steps = self._net, range(step, step + self._length)
        if (plan := self._plan(steps)) is None:
            net.GetTrainBatch()
            accumulate(totals, net.TrainOneBatch(step))
            return step + 1
        picks = np.concatenate([self._handler.next_indices() for _ in steps])
        arrays = [
            x.rows(picks, room).reshape(len(steps), -1, x.width)
            for x, room in zip(self._handler.inputs, self._buffers)
        ]
        feeds = net._feeds(arrays)
        accumulate(totals, run_steps(plan[0], steps, feeds, **plan[1]))
        return steps.stop


class _Best:
    """The model that has done best on the validation set."""

    def __init__(self, net: Net, criterion: str) -> None:
        self._net, self._criterion = net, criterion
        # A resumed run must beat the best of the one before, or it would replace a better model.
        resumed = net.t_op.current_step and net.net.HasField("best_valid_stat")
        self._loss = self._cost(net.net.best_valid_stat) if resumed else math.inf
        self._unsaved: tuple[Any, Any] | None = None
        net._place.at(f"hyperparams.select_model_using_{criterion}").require(
            net.validation_data_handler and not net.ValidationStopCondition(0),
            "this needs validation data, and an evaluation operation with a stopcondition.",
        )

    def _figure(self, stat: Any) -> float:
        if self._criterion == "map":
            return stat.MAP
        return (stat.error if self._criterion == "error" else stat.correct_preds) / max(
            stat.count, 1
        )

    def _cost(self, stat: Any) -> float:
        return self._figure(stat) * (1 if self._criterion == "error" else -1)

    def consider(self, step: int) -> None:
        model = self._net.net
        self._net._place.require(model.validation_stats, "no layer has a loss to select by.")
        valid = model.validation_stats[-1]
        loss = self._cost(valid)
        if loss < self._loss:
            self._loss, self._net.t_op.current_step = loss, step
            model.best_valid_stat.CopyFrom(valid)
            model.train_stat_es.CopyFrom(model.train_stats[-1])
            model.test_stat_es.CopyFrom(model.test_stats[-1] if model.test_stats else valid)
            self._unsaved = self._net._snapshot(), util.CopyOperation(self._net.t_op)

    def save(self) -> None:
        if self._unsaved:
            (model, op), self._unsaved = self._unsaved, None
            what = "MAP" if self._criterion == "map" else self._criterion
            valid, test = map(self._figure, (model.best_valid_stat, model.test_stat_es))
            print(f"Best valid {what} : {valid:.4f} Test {what} {test:.4f}")
            util.WriteCheckpointFile(model, op, best=True)


def _check_run(net: Net) -> None:
    if net.train_data_handler is None and not net._is_scripted(loop=True):
        place = net.datalayer[0]._place if net.datalayer else net._place.at("layer")
        raise place.at("data_field.train").error("no layer names any data to train on.")
    stop, place = net.train_stop_steps, net._t_place
    if net.t_op.current_step >= stop:
        place.at("stopcondition").warn(f"training is already at step {net.t_op.current_step}.")
    if net.show_now_steps and any(x.hyperparams.enable_display for x in (*net.layer, *net.edge)):
        place.at("show_after").warn("nothing is drawn, unless a subclass overrides Show.")


def train(net: Net) -> None:
    _check_run(net)
    h, step = net.net.hyperparams, net.t_op.current_step
    criteria = [x for x in ("error", "acc", "map") if getattr(h, f"select_model_using_{x}")]
    best = _Best(net, criteria[0]) if criteria else None
    ranked = any(_scores.are_wanted(x.proto) for x in net.output_datalayer) or criteria == ["map"]
    if step:
        # Otherwise every resumed run would repeat the first one's batches and noise.
        net._seed(step)
        if type(net.train_data_handler) is DataHandler:
            net.train_data_handler.skip(step)
    stepper, watched = Stepper(net), sys.stdout.isatty()
    stats: list[Any] = []
    done = net.TrainStopCondition(step)
    while not done:
        if watched:
            print(f"Train Step: {step}", end="\r", flush=True)
        step = stepper.advance(step, stats)
        if net.ShowNow(step):
            net.Show()
        if net.EvalNow(step):
            print(end=f"Step {step} " + "".join(util.GetPerformanceStats(x, "T") for x in stats))
            net.net.train_stats.extend(stats)
            stats = []
            batchsize = net.batchsize
            for validation in (True, False):
                net.Evaluate(validation=validation, collect_predictions=ranked)
            net.ResetBatchsize(batchsize)
            print(flush=True)
            if best:
                best.consider(step)
        done = net.TrainStopCondition(step)
        if net.SaveNow(step) or (done and is_own(net.SaveNow)):
            net.t_op.current_step = step
            util.WriteCheckpointFile(net._snapshot(), net.t_op)
            if best:
                best.save()
    net.CopyModelToCPU()
