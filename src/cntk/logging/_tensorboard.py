"""Progress reports for TensorBoard."""

import os
import sys
from collections.abc import Mapping
from typing import Any

import numpy as np

from cntk.logging._writer import ProgressWriter, Span, average, never_if_none
from cntk.logging.graph import depth_first_search
from regrad.extras import require_extra


class TensorBoardProgressWriter(ProgressWriter):
    """Writes event files to `log_dir`: every `freq` steps, at each summary, and the `model`."""

    def __init__(
        self,
        freq: int | None = None,
        log_dir: Any = ".",
        rank: int | None = None,
        model: Any = None,
    ) -> None:
        super().__init__(never_if_none(freq), 0, sys.maxsize, 0)
        self._closed, self._events = False, None
        if not rank:
            self._events = require_extra("tensorboardX", "tensorboard").SummaryWriter(
                os.fspath(log_dir)
            )
            if model is not None:
                self._write_graph(model)

    def _write_graph(self, model: Any) -> None:
        from tensorboardX.proto import event_pb2, graph_pb2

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
                f"minibatch/avg_{name}", average(total, samples), self.total_training_updates()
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
            self.write_value(f"summary/avg_{name}", average(total, samples), summaries)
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
        self.write_value(name, average(aggregate_metric, samples), steps or summaries)
        self.flush()
