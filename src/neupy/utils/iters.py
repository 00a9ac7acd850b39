"""Going through data in batches. Data are an array, or nested lists of arrays and Nones."""

import sys
from collections.abc import Callable, Iterator, Sequence
from typing import Any

import numpy as np

from neupy.utils.misc import as_tuple


def _lengths(inputs: Any) -> list[int]:
    if isinstance(inputs, list | tuple):
        return [length for part in inputs for length in _lengths(part)]
    return [] if inputs is None else [inputs.shape[0]]


def count_samples(inputs: Any) -> int:
    lengths = _lengths(inputs)
    if len(set(lengths)) != 1:
        raise ValueError(
            f"The inputs and targets have {lengths} samples. Give each the same number."
        )
    return lengths[0]


def count_minibatches(inputs: Any, batch_size: int) -> int:
    return -(-count_samples(inputs) // batch_size)


def apply_slices(inputs: Any, indices: Any) -> Any:
    if isinstance(inputs, list | tuple):
        return [apply_slices(part, indices) for part in inputs]
    return None if inputs is None else inputs[indices]


def minibatches(inputs: Any, batch_size: int | None = None, shuffle: bool = False) -> Iterator[Any]:
    if batch_size is None and not shuffle:
        yield inputs
        return
    count = count_samples(inputs)
    size = batch_size or count
    order = np.random.permutation(count) if shuffle else None
    for start in range(0, count, size):
        part = slice(start, start + size)
        yield apply_slices(inputs, part if order is None else order[part])


def average_batch_errors(errors: Sequence[Any], n_samples: int, batch_size: int) -> float:
    """The mean over samples, where the last batch may be short."""
    if len(errors) == 1:
        return errors[0]
    last = n_samples - batch_size * (len(errors) - 1)
    return (sum(map(float, errors[:-1])) * batch_size + float(errors[-1]) * last) / n_samples


class Progress:
    """A bar on one line of a terminal, wiped at the end. Files and pipes get nothing."""

    def __init__(self, total: int) -> None:
        self.total, self.done, self.width = total, 0, 0

    def advance(self, error: Any = None) -> None:
        self.done += 1
        if self.total > 1 and sys.stderr.isatty():
            bar = "#" * (30 * self.done // self.total)
            note = "" if error is None else f" error: {float(error):.5f}"
            self._show(f"{self.done}/{self.total} |{bar:30}|{note}")

    def finish(self) -> None:
        if self.width:
            self._show("")

    def _show(self, text: str) -> None:
        print("\r" + text.ljust(self.width), end="\r", file=sys.stderr, flush=True)
        self.width = len(text)


def apply_batches(
    function: Callable[..., Any],
    inputs: Any,
    batch_size: int | None,
    show_progressbar: bool = False,
    show_output: bool = False,
    average_outputs: bool = False,
) -> Any:
    """The results of `function` for each batch, or their mean over the samples."""
    progress = Progress(count_minibatches(inputs, batch_size) if batch_size else 1)
    outputs = []
    for batch in minibatches(inputs, batch_size):
        outputs.append(function(*as_tuple(batch)))
        if show_progressbar:
            progress.advance(outputs[-1] if show_output else None)
    progress.finish()
    if average_outputs and batch_size:
        return average_batch_errors(outputs, count_samples(inputs), batch_size)
    return outputs[0] if average_outputs else outputs
