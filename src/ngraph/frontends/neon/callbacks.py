"""The training loop, and callbacks that share an HDF5 log."""

import time
from collections.abc import Iterable, Iterator
from enum import Enum
from typing import Any

import numpy as np
from tqdm import tqdm

from ngraph.frontends.neon.model import BoundComputation
from regrad.extras import require_extra
from regrad.io.files import replacing

CallbackPhase = Enum(
    "CallbackPhase",
    "train_pre_ train_post interval_pre_ interval_post minibatch_pre_ minibatch_post",
    start=0,
)


class Callback:
    """Called in each phase. The library's own callbacks have a method for each that they use."""

    def __call__(
        self, transformer: Any, callback_data: Any, phase: CallbackPhase, data: Any, idx: Any
    ) -> None:
        if handle := getattr(self, f"_at_{phase.name.rstrip('_')}", None):
            handle(callback_data, *((data, idx) if "minibatch" in phase.name else ()))


def _iterations(log: Any) -> int:
    return int(log["config"].attrs["total_iterations"])


class CallbackContainer:
    """Callbacks in order, and their log: the file `output_file`, or one in memory for None."""

    def __init__(
        self,
        transformer: Any,
        output_file: Any,
        total_iterations: int,
        callback_list: Iterable[Any] = (),
    ) -> None:
        h5py = require_extra("h5py", "ngraph")
        self.transformer, self._callbacks = transformer, list(callback_list)
        if output_file is None:
            self.callback_data = h5py.File(f"log{id(self)}", "w", "core", backing_store=False)
        else:
            # An earlier container may still hold the file open, and HDF5 would not truncate it.
            with replacing(output_file):
                pass
            self.callback_data = h5py.File(output_file, "w")
        self.callback_data.create_group("config").attrs["total_iterations"] = total_iterations

    def __iter__(self) -> Iterator[Any]:
        return iter(self._callbacks)

    def append(self, cb: Any) -> None:
        self._callbacks.append(cb)

    def insert(self, index: int, cb: Any) -> None:
        self._callbacks.insert(index, cb)

    def __call__(self, phase: CallbackPhase, data: Any = None, idx: int | None = None) -> None:
        for callback in self:
            callback(self.transformer, self.callback_data, phase, data, idx)
        if phase is CallbackPhase.train_post and self.callback_data:
            self.callback_data.flush()


class TrainCostCallback(Callback):
    """Runs the training step, and logs its "batch_cost" as cost/train."""

    def __init__(self, computation: Any) -> None:
        self.computation = computation

    def _at_train_pre(self, log: Any) -> None:
        self._costs = log.create_dataset("cost/train", (_iterations(log),), "f4")
        self._costs.attrs["time_markers"] = "minibatch"

    def _at_minibatch_post(self, log: Any, data: Any, idx: int) -> None:
        self._costs[idx] = self.computation(data)["batch_cost"]


class TrainLoggerCallback(Callback):
    """Prints the mean cost of every `frequency` steps."""

    def __init__(self, frequency: int) -> None:
        self.frequency = frequency

    def _at_minibatch_post(self, log: Any, data: Any, idx: int) -> None:
        if (done := idx + 1) % self.frequency == 0:
            cost = log["cost/train"][done - self.frequency : done].mean()
            tqdm.write(f"{_heading(done, self.frequency)}  Avg Train cost: {cost!s}")


def _heading(done: int, frequency: int) -> str:
    return f"Interval {done // frequency} Iteration {done} complete."


class LossCallback(Callback):
    """Evaluates on `dataset` every `frequency` steps and at the end."""

    def __init__(self, frequency: int, dataset: Any, interval_loss_comp: Any) -> None:
        self.frequency, self.dataset = frequency, dataset
        self.interval_loss_comp = interval_loss_comp

    def _report(self, heading: str) -> dict[str, Any]:
        losses = loop_eval(self.dataset, self.interval_loss_comp)
        shown = ", ".join(f"{name!r}: {loss!s}" for name, loss in losses.items())
        tqdm.write(f"{heading}  Avg losses: {{{shown}}}")
        return losses

    def _at_train_pre(self, log: Any) -> None:
        for name in ("time/loss", *(f"cost/{key}" for key in self.interval_loss_comp.output_keys)):
            log.create_dataset(name, (_iterations(log) // self.frequency,), "f4")

    def _at_minibatch_post(self, log: Any, data: Any, idx: int) -> None:
        if (idx + 1) % self.frequency == 0:
            started, row = time.perf_counter(), idx // self.frequency
            for name, loss in self._report(_heading(idx + 1, self.frequency)).items():
                log[f"cost/{name}"][row] = loss
            log["time/loss"][row] = time.perf_counter() - started

    def _at_train_post(self, log: Any) -> None:
        self._report("Training complete.")


class RunTimerCallback(Callback):
    """Logs when training starts and ends, under time/train."""

    def _stamp(self, log: Any, name: str) -> None:
        log.create_dataset(f"time/train/{name}", data=[time.time()]).attrs["units"] = "seconds"

    def _at_train_pre(self, log: Any) -> None:
        self._stamp(log, "start_time")

    def _at_train_post(self, log: Any) -> None:
        self._stamp(log, "end_time")


class ProgressCallback(Callback):
    def _at_train_pre(self, log: Any) -> None:
        self.tpbar = tqdm(desc="Overall", total=_iterations(log), unit="minibatches", ncols=80)

    def _at_minibatch_post(self, log: Any, data: Any, idx: int) -> None:
        self.tpbar.update()

    def _at_train_post(self, log: Any) -> None:
        self.tpbar.close()


def make_default_callbacks(
    transformer: Any,
    output_file: Any,
    frequency: int,
    train_computation: Any,
    total_iterations: int,
    eval_set: Any = None,
    loss_computation: Any = None,
    use_progress_bar: bool = True,
) -> CallbackContainer:
    """Callbacks that train, report the cost, evaluate on `eval_set` and show progress."""
    if eval_set is not None and loss_computation is None:
        raise ValueError("eval_set needs a loss_computation to evaluate it with. Pass one.")
    chosen: list[Callback] = [TrainCostCallback(train_computation), TrainLoggerCallback(frequency)]
    chosen += [] if eval_set is None else [LossCallback(frequency, eval_set, loss_computation)]
    chosen += [ProgressCallback()] if use_progress_bar else []
    return CallbackContainer(transformer, output_file, total_iterations, chosen)


def loop_train(dataset: Iterable[Any], computation: Any, callbacks: Any) -> None:
    """Take the callbacks through the batches.

    `TrainCostCallback` runs the step, or else one of the program's own callbacks may. If there is
    neither, the loop does.
    """
    chosen = list(callbacks) if isinstance(callbacks, CallbackContainer) else [callbacks]
    steps = [x.computation for x in chosen if isinstance(x, TrainCostCallback)]
    if steps and computation is not None and computation not in steps:
        raise ValueError("The callbacks train another computation. Give loop_train the same one.")
    unaided = not steps and all(type(x).__module__ == __name__ for x in chosen)
    callbacks(CallbackPhase.train_pre_)
    for index, batch in enumerate(dataset):
        callbacks(CallbackPhase.minibatch_pre_, batch, index)
        if unaided:
            computation(batch)
        callbacks(CallbackPhase.minibatch_post, batch, index)
    callbacks(CallbackPhase.train_post)


def loop_eval(dataset: Any, computation: Any) -> dict[str, Any]:
    """The mean of each result over the data set, without the rows that wrapped round."""
    dataset.reset()
    found: dict[str, list[Any]] = {}
    places = computation.batch_places if isinstance(computation, BoundComputation) else {}
    for batch in dataset:
        for name, rows in computation(batch).items():
            found.setdefault(name, []).append(np.atleast_1d(rows).swapaxes(0, places.get(name, 0)))
    return {name: np.concatenate(parts)[: dataset.ndata].mean() for name, parts in found.items()}
