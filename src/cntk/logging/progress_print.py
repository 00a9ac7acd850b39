"""Progress reports for the console, for log files and for TensorBoard."""

from __future__ import annotations

import math
import os
import sys
import time
from collections.abc import Callable, Mapping
from typing import Any

import numpy as np

from cntk.logging._writer import ProgressWriter, Span
from regrad.extras import require_extra


def _never_if_none(frequency: int | None) -> int:
    return sys.maxsize if frequency is None else frequency


def _mean(total: Any, samples: Any) -> float:
    if isinstance(total, tuple):
        total, samples = total[1] - total[0], samples[1] - samples[0]
    return total / samples if samples else 0.0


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
            _never_if_none(freq),
            _never_if_none(test_freq),
            first,
        )
        exchanges = _never_if_none(distributed_freq), distributed_first
        super().__init__(self.freq, first, self.test_freq, test_first, *exchanges)
        self.tag, self.num_epochs = f"[{tag}] " if tag else "", num_epochs
        self.gen_heartbeat, self.metric_is_pct = gen_heartbeat, metric_is_pct
        self._last_heartbeat = -math.inf
        self.logfilename = None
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
                    (_mean(span[1], samples[1]), _mean(span, samples)) if span else (0, 0)
                )
            ]
            self.log(f" {'   '.join(cells)}    {samples[1]:10d}")
            return
        count = samples[1] - samples[0]
        parts = [f"loss = {_mean(loss, samples):.6f} * {count}"] if loss else []
        parts += [self._metric_text(_mean(metric, samples), count)] if metric else []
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
        text = f"loss = {_mean(aggregate_loss, samples):.6f} * {samples}"
        if self._with_metric:
            text += f", {self._metric_text(_mean(aggregate_metric, samples), samples)}"
        speed = _mean(samples, seconds)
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
        text = self._metric_text(_mean(aggregate_metric, samples), samples)
        self.log(f"Finished Evaluation [{summaries}]: Minibatch[1-{updates}]: {text};")

    # The older way, in which the program feeds the printer itself

    _with_metric = True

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
        result = self.avg_loss_since_start(), self.avg_metric_since_start(), self._training.now[0]
        self._with_metric = with_metric
        self.write_training_summary()
        return result

    def _since_last(self, index: int) -> float:
        spans = list(zip(self._training.written, self._training.now))
        return _mean(spans[index], spans[0])

    def avg_loss_since_start(self) -> float:
        """The average loss in this epoch."""
        return _mean(self._training.now[2], self._training.now[0])

    def avg_metric_since_start(self) -> float:
        """The average metric in this epoch."""
        return _mean(self._training.now[3], self._training.now[0])

    def avg_loss_since_last(self) -> float:
        """The average loss since the last line."""
        return self._since_last(2)

    def avg_metric_since_last(self) -> float:
        """The average metric since the last line."""
        return self._since_last(3)

    def reset_start(self) -> tuple[float, float, int]:
        """Start the epoch's averages anew. Returns the old ones and their samples."""
        result = self.avg_loss_since_start(), self.avg_metric_since_start(), self._training.now[0]
        self._training.now = self._training.written = (0, 0, 0.0, 0.0)
        return result

    def reset_last(self) -> tuple[float, float, int]:
        """Start the averages since the last line anew. Returns the old ones and their samples."""
        tally = self._training
        result = self._since_last(2), self._since_last(3), tally.now[0] - tally.written[0]
        tally.written = tally.now
        return result


class TensorBoardProgressWriter(ProgressWriter):
    """Writes event files to `log_dir`: every `freq` steps, at each summary, and the `model`."""

    def __init__(
        self,
        freq: int | None = None,
        log_dir: Any = ".",
        rank: int | None = None,
        model: Any = None,
    ) -> None:
        super().__init__(_never_if_none(freq), 0, sys.maxsize, 0)
        self._closed, self._events = False, None
        if not rank:
            self._events = require_extra("tensorboardX", "tensorboard").SummaryWriter(
                os.fspath(log_dir)
            )
            if model is not None:
                self._write_graph(model)

    def _write_graph(self, model: Any) -> None:
        from tensorboardX.proto import event_pb2, graph_pb2

        from cntk.logging.graph import depth_first_search

        graph = graph_pb2.GraphDef()
        for item in depth_first_search(model, lambda _: True):
            node = graph.node.add(name=item.uid)
            if hasattr(item, "root_function"):
                node.op = item.op_name
                node.input.extend(x.owner.uid if x.is_output else x.uid for x in item.inputs)
            else:
                node.op = item._kind.name
            node.attr["name"].s = item.name.encode()
        self._open().file_writer.add_event(event_pb2.Event(graph_def=graph.SerializeToString()))

    def _open(self) -> Any:
        if self._closed:
            raise RuntimeError("This writer has been closed.")
        return self._events

    def write_value(self, name: str, value: float, step: int) -> None:
        """Record one point of a curve."""
        if events := self._open():
            events.add_scalar(str(name), float(value), int(step))

    def write_image(self, name: str, data: Mapping[Any, Any], step: int) -> None:
        """Record the images in a dictionary from input variable to a batch of pixels up to 255."""
        for variable, batch in data.items() if self._open() else ():
            images = np.asarray(getattr(batch, "asarray", lambda b=batch: b)()).reshape(
                -1, *variable.shape
            )
            for index, image in enumerate(np.clip(images, 0, 255).astype(np.uint8)):
                self._open().add_image(f"{name}/image/{index}", image[::-1], int(step))  # from BGR

    def flush(self) -> None:
        """Write pending events to disk."""
        if events := self._open():
            events.flush()

    def close(self) -> None:
        """Finish the file."""
        if events := self._open():
            events.close()
        self._closed = True

    def on_write_training_update(
        self, samples: Span, updates: Span, aggregate_loss: Span, aggregate_metric: Span
    ) -> None:
        """Record the averages since the last time."""
        for name, total in (("loss", aggregate_loss), ("metric", aggregate_metric)):
            self.write_value(
                f"minibatch/avg_{name}", _mean(total, samples), self.total_training_updates()
            )

    def on_write_training_summary(
        self,
        samples: int,
        updates: int,
        summaries: int,
        aggregate_loss: float,
        aggregate_metric: float,
        elapsed_milliseconds: int,
    ) -> None:
        """Record an epoch's averages."""
        for name, total in (("loss", aggregate_loss), ("metric", aggregate_metric)):
            self.write_value(f"summary/avg_{name}", _mean(total, samples), summaries)
        self.flush()

    def on_write_test_summary(
        self,
        samples: int,
        updates: int,
        summaries: int,
        aggregate_metric: float,
        elapsed_milliseconds: int,
    ) -> None:
        """Record a test's average."""
        steps = self.total_training_updates()
        name = "minibatch/test_avg_metric" if steps else "summary/test_avg_metric"
        self.write_value(name, _mean(aggregate_metric, samples), steps or summaries)
        self.flush()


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
