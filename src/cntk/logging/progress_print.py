"""Progress reports for the console and for log files."""

from __future__ import annotations

import math
import os
import time
from collections.abc import Callable
from typing import Any

from cntk.logging._tensorboard import TensorBoardProgressWriter as TensorBoardProgressWriter
from cntk.logging._writer import ProgressWriter, Span, average, never_if_none


def _tallied(place: int, since_last: bool = False) -> Any:
    """One of the epoch's running totals, as an attribute."""

    def get(printer: ProgressPrinter) -> Any:
        tally = printer._training
        return tally.now[place] - (tally.written[place] if since_last else 0)

    def put(printer: ProgressPrinter, value: Any) -> None:
        tally, side = printer._training, "written" if since_last else "now"
        totals = list(getattr(tally, side))
        totals[place] = tally.now[place] - value if since_last else value
        setattr(tally, side, tuple(totals))

    return property(get, put)


def _counted(name: str) -> Any:
    return property(
        lambda printer: getattr(printer._training, name),
        lambda printer, value: setattr(printer._training, name, value),
    )


class ProgressPrinter(ProgressWriter):
    """Prints the loss and the metric. Pass it to a `Trainer`.

    It prints every `freq` steps and after each of the `first` ones; with 0 at ever longer
    intervals, and with None only summaries. `test_freq` and `test_first` do the same for tests,
    and `distributed_freq` and `distributed_first` for the exchanges between workers.
    """

    def __init__(
        self,
        freq: int | None = None,
        first: int = 0,
        tag: str = "",
        log_to_file: Any = None,
        rank: int | None = None,
        gen_heartbeat: bool = False,
        num_epochs: int | None = None,
        test_freq: int | None = None,
        test_first: int = 0,
        metric_is_pct: bool = True,
        distributed_freq: int | None = None,
        distributed_first: int = 0,
    ) -> None:
        self.freq, self.test_freq, self.first = (
            never_if_none(freq),
            never_if_none(test_freq),
            first,
        )
        exchanges = never_if_none(distributed_freq), distributed_first
        super().__init__(self.freq, first, self.test_freq, test_first, *exchanges)
        self.tag, self.num_epochs = f"[{tag}] " if tag else "", num_epochs
        self.gen_heartbeat, self.metric_is_pct = gen_heartbeat, metric_is_pct
        self._last_heartbeat = -math.inf
        self.log_to_file, self.logfilename = log_to_file, None
        if log_to_file is not None:
            self.logfilename = os.fspath(log_to_file) + ("" if rank is None else f"rank{rank}")
            print(f"Redirecting log to file {self.logfilename}")
            with open(self.logfilename, "w", encoding="utf-8") as stream:
                print(self.logfilename, file=stream)
            epochs = 300 if num_epochs is None else num_epochs
            self.log(f"CNTKCommandTrainInfo: train : {epochs}")
            self.log(f"CNTKCommandTrainInfo: CNTKNoMoreCommands_Total : {epochs}")
            self.log("CNTKCommandTrainBegin: train")
        if freq == 0:
            self.log(" average      since    average      since      examples")
            self.log("    loss       last     metric       last              ")
            self.log(" " + "-" * 54)

    def log(self, message: Any) -> None:
        """Print a line, or add it to the log file."""
        if self.logfilename is None:
            print(message)
            return
        with open(self.logfilename, "a", encoding="utf-8") as stream:
            print(message, file=stream)

    def write(self, key: str, value: Any) -> None:
        """Log `key: value`."""
        self.log(f"{key}: {value}")

    def end_progress_print(self, msg: str = "") -> None:
        """Log the closing line, and `msg` too if there is a log file."""
        self.log("CNTKCommandTrainEnd: train")
        if msg and self.logfilename:
            self.log(msg)

    def _metric_text(self, mean: float, samples: int) -> str:
        return f"metric = {f'{mean:.2%}' if self.metric_is_pct else f'{mean:.6f}'} * {samples}"

    def on_training_update_end(self) -> None:
        """With `gen_heartbeat`, print a sign of life about once a second."""
        if self.gen_heartbeat and time.monotonic() - self._last_heartbeat > 1:
            self._last_heartbeat = time.monotonic()
            print("PROGRESS: 0.00%")

    def _log_update(
        self,
        title: str,
        frequency: int,
        samples: Span,
        updates: Span,
        loss: Span | None,
        metric: Span | None,
    ) -> None:
        if frequency == 0:
            cells = [
                f"{value:8.3g}" if span else " " * 8
                for span in (loss, metric)
                for value in (
                    (average(span[1], samples[1]), average(span, samples)) if span else (0, 0)
                )
            ]
            self.log(f" {'   '.join(cells)}    {samples[1]:10d}")
            return
        count = samples[1] - samples[0]
        parts = [f"loss = {average(loss, samples):.6f} * {count}"] if loss else []
        parts += [self._metric_text(average(metric, samples), count)] if metric else []
        self.log(f" {title}[{updates[0] + 1:4d}-{updates[1]:4d}]: {', '.join(parts)};")

    def on_write_training_update(
        self, samples: Span, updates: Span, aggregate_loss: Span, aggregate_metric: Span
    ) -> None:
        """Log the steps since the last such line."""
        metric = aggregate_metric if self._with_metric else None
        self._log_update("Minibatch", self.freq, samples, updates, aggregate_loss, metric)

    def on_write_test_update(self, samples: Span, updates: Span, aggregate_metric: Span) -> None:
        """Log the tests since the last such line."""
        self._log_update(
            "Evaluation Minibatch", self.test_freq, samples, updates, None, aggregate_metric
        )

    def on_write_distributed_sync_update(
        self, samples: Span, updates: Span, aggregate_metric: Span
    ) -> None:
        """Log the exchanges since the last such line."""
        syncs, count = updates[1] - updates[0], samples[1] - samples[0]
        self.log(f"Distributed training: #Syncs elapsed = {syncs}, #Samples elapsed = {count}")

    def on_write_training_summary(
        self,
        samples: int,
        updates: int,
        summaries: int,
        aggregate_loss: float,
        aggregate_metric: float,
        elapsed_milliseconds: int,
    ) -> None:
        """Log an epoch, unless `freq` is 0."""
        if self.freq == 0:
            return
        seconds = elapsed_milliseconds / 1000
        epoch = f"{summaries} of {self.num_epochs}" if self.num_epochs else summaries
        text = f"loss = {average(aggregate_loss, samples):.6f} * {samples}"
        if self._with_metric:
            text += f", {self._metric_text(average(aggregate_metric, samples), samples)}"
        speed = average(samples, seconds)
        self.log(
            f"Finished Epoch[{epoch}]: {self.tag}{text} {seconds:.3f}s ({speed:5.1f} samples/s);"
        )

    def on_write_test_summary(
        self,
        samples: int,
        updates: int,
        summaries: int,
        aggregate_metric: float,
        elapsed_milliseconds: int,
    ) -> None:
        """Log a test."""
        text = self._metric_text(average(aggregate_metric, samples), samples)
        self.log(f"Finished Evaluation [{summaries}]: Minibatch[1-{updates}]: {text};")

    # The older way, in which the program feeds the printer itself

    _with_metric = True
    samples_since_start, updates_since_start = _tallied(0), _tallied(1)
    loss_since_start, metric_since_start = _tallied(2), _tallied(3)
    samples_since_last, loss_since_last, metric_since_last = (_tallied(i, True) for i in (0, 2, 3))
    epochs, total_updates = _counted("summaries"), _counted("total_updates")

    def update(self, loss: float, minibatch_size: int, metric: float | None = None) -> None:
        """Count one step, given its averages."""
        self._with_metric = metric is not None
        self.update_training(minibatch_size, loss * minibatch_size, (metric or 0) * minibatch_size)

    def update_with_trainer(self, trainer: Any, with_metric: bool = False) -> None:
        """Count a trainer's last step."""
        if samples := trainer.previous_minibatch_sample_count:
            metric = trainer.previous_minibatch_evaluation_average if with_metric else None
            self.update(trainer.previous_minibatch_loss_average, samples, metric)

    def epoch_summary(self, with_metric: bool = False) -> tuple[float, float, int]:
        """Log the epoch and start the next. Returns its mean loss, mean metric and samples."""
        result = (
            self.avg_loss_since_start(),
            self.avg_metric_since_start(),
            self.samples_since_start,
        )
        self._with_metric = with_metric
        self.write_training_summary()
        return result

    def avg_loss_since_start(self) -> float:
        """The average loss in this epoch."""
        return average(self.loss_since_start, self.samples_since_start)

    def avg_metric_since_start(self) -> float:
        """The average metric in this epoch."""
        return average(self.metric_since_start, self.samples_since_start)

    def avg_loss_since_last(self) -> float:
        """The average loss since the last line."""
        return average(self.loss_since_last, self.samples_since_last)

    def avg_metric_since_last(self) -> float:
        """The average metric since the last line."""
        return average(self.metric_since_last, self.samples_since_last)

    def reset_start(self) -> tuple[float, float, int]:
        """Start the epoch's averages anew. Returns the old ones and their samples."""
        result = (
            self.avg_loss_since_start(),
            self.avg_metric_since_start(),
            self.samples_since_start,
        )
        self._training.now = self._training.written = (0, 0, 0.0, 0.0)
        return result

    def reset_last(self) -> tuple[float, float, int]:
        """Start the averages since the last line anew. Returns the old ones and their samples."""
        result = self.avg_loss_since_last(), self.avg_metric_since_last(), self.samples_since_last
        self._training.written = self._training.now
        return result


class TrainingSummaryProgressCallback(ProgressWriter):
    """Calls `callback(index, summed loss, summed metric, samples)` at each training summary.

    As in CNTK, the summaries set the pace: let `progress_frequency` be the `epoch_size`.
    """

    def __init__(self, epoch_size: int, callback: Callable[..., Any]) -> None:
        super().__init__(epoch_size, 0, epoch_size, 0)
        self._callback = callback

    def on_write_training_summary(
        self,
        samples: int,
        updates: int,
        summaries: int,
        aggregate_loss: float,
        aggregate_metric: float,
        elapsed_milliseconds: int,
    ) -> None:
        """Call the callback."""
        self._callback(summaries - 1, aggregate_loss, aggregate_metric, samples)


def log_number_of_parameters(model: Any, trace_level: int = 0) -> None:
    """Print how many values a model learns, and with a `trace_level` each parameter's shape."""
    shapes = [x.shape for x in model.parameters]
    known = all(min(shape, default=0) >= 0 for shape in shapes)
    count = sum(map(math.prod, shapes)) if known else "so far unspecified number of"
    print(f"Training {count} parameters in {len(shapes)} parameter tensors.")
    if trace_level > 0:
        print("".join(f"\n\t{shape}" for shape in shapes))
