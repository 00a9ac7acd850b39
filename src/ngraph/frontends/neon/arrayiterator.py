"""Batches from arrays in memory."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any, Self

import numpy as np

import ngraph as ng
from ngraph._errors import refuse
from ngraph.frontends.neon.axis import ax


def _count(arrays: Mapping[Any, Any], needed: int) -> int:
    counts = {key: len(array) for key, array in arrays.items()}
    if len(set(counts.values())) != 1:
        raise refuse(f"The arrays have the lengths {counts}.", fix="Give them all one length.")
    if not 0 < needed <= (count := max(counts.values())):
        problem = f"A batch takes {needed} rows, and the data has {count}."
        raise refuse(problem, fix="Use a smaller batch, or more data.")
    return count


class ArrayIterator:
    """Gives `total_iterations` batches, or one pass. The end of the data wraps round to its start.

    `data_arrays` is an array, a list of them, or `{key: {"data": array, "axes": names}}`.
    """

    def __init__(
        self,
        data_arrays: Any,
        batch_size: int,
        total_iterations: int | None = None,
        tgt_key: str = "label",
        shuffle: bool = False,
    ) -> None:
        if not isinstance(data_arrays, Mapping):
            arrays = data_arrays if isinstance(data_arrays, Sequence) else [data_arrays]
            data_arrays = {key: {"data": x, "axes": None} for key, x in enumerate(arrays)}
        if not all(
            isinstance(x, Mapping) and {"data", "axes"} <= set(x) for x in data_arrays.values()
        ):
            fix = 'Give {key: {"data": array, "axes": ("N", ...)}}.'
            raise refuse("The data does not name its axes.", fix=fix)
        self.data_arrays = {key: column["data"] for key, column in data_arrays.items()}
        self.axis_names = {key: column["axes"] for key, column in data_arrays.items()}
        self.keys, self.ndata = list(data_arrays), _count(self.data_arrays, batch_size)
        self.batch_size, self.tgt_key, self.shuffle = batch_size, tgt_key, shuffle
        self.total_iterations = self.nbatches if total_iterations is None else total_iterations
        self.reset()
        if shuffle:
            self.shuffle_data()

    @property
    def nbatches(self) -> int:
        return (self.ndata + self.batch_size - 1) // self.batch_size

    def make_placeholders(self, include_iteration: bool = False) -> dict[Any, Any]:
        """A placeholder for each key. It also sets the lengths of `ax.N` and `ax.REC`."""
        ax.N.length = self.batch_size
        inputs = {}
        for key, array in self.data_arrays.items():
            shape = np.shape(array[:1])
            names = self.axis_names[key] or [None] * len(shape)
            if len(names) < len(shape):
                problem = f"{key!r} has {len(shape)} axes, and the names {names}."
                raise refuse(problem, fix="Name each axis, starting with that of the examples.")
            axes = [ax.REC if name == ax.REC.name else ng.make_axis(name=name) for name in names]
            own = ng.make_axes(axes[1 : len(shape)])
            own.set_shape(shape[1:])
            inputs[key] = ng.placeholder(ax.N + own)
        return inputs | ({"iteration": ng.placeholder(())} if include_iteration else {})

    def reset(self) -> None:
        self.index = self.pos = self.start = 0

    def shuffle_data(self) -> None:
        order = np.random.permutation(self.ndata)
        self.data_arrays = {key: np.asarray(x)[order] for key, x in self.data_arrays.items()}

    def get_at_most(self, bsz: int) -> tuple[int, dict[Any, Any]]:
        """The count and the next rows, up to the end of the data."""
        start, stop = self.pos, min(self.pos + bsz, self.ndata)
        rows = {key: array[start:stop] for key, array in self.data_arrays.items()}
        self.pos = stop % self.ndata
        if self.shuffle and stop == self.ndata:
            self.shuffle_data()
        return stop - start, rows

    def __iter__(self) -> Self:
        return self

    def __next__(self) -> dict[Any, Any]:
        if self.index >= self.total_iterations:
            raise StopIteration
        count, batch = self.get_at_most(self.batch_size)
        if count < self.batch_size:
            rest = self.get_at_most(self.batch_size - count)[1]
            batch = {key: np.concatenate((rows, rest[key])) for key, rows in batch.items()}
        self.index += 1
        return batch | {"iteration": self.index}

    def next(self) -> dict[Any, Any]:
        return next(self)


class SequentialArrayIterator:
    """Batches (batch, time, ...) of windows on long sequences, `stride` steps apart.

    With `shuffle`, each row follows its own stretch of the data from batch to batch, so a kept
    state stays valid. Without, the rows of a batch are consecutive windows.
    """

    def __init__(
        self,
        data_arrays: Mapping[str, Any],
        time_steps: int,
        batch_size: int,
        total_iterations: int | None = None,
        reverse_target: bool = False,
        get_prev_target: bool = False,
        stride: int | None = None,
        include_iteration: bool = False,
        tgt_key: str = "tgt_txt",
        shuffle: bool = True,
    ) -> None:
        if not isinstance(data_arrays, Mapping):
            raise refuse("The sequences have no names.", fix="Pass a dict of arrays.")
        if (reverse_target or get_prev_target) and tgt_key not in data_arrays:
            raise refuse(f"The data has no target {tgt_key!r}.", fix="Name it with tgt_key=.")
        self.seq_len, self.batch_size, self.stride = time_steps, batch_size, stride or time_steps
        self.reverse_target, self.get_prev_target = reverse_target, get_prev_target
        self.include_iteration, self.tgt_key, self.shuffle = include_iteration, tgt_key, shuffle
        self.ndata = _count(data_arrays, self.stride * batch_size)
        self.ndata = self.used_samples
        self.data_arrays = {key: np.asarray(x)[: self.ndata] for key, x in data_arrays.items()}
        if get_prev_target:
            self.data_arrays["prev_tgt"] = self.data_arrays[tgt_key]
        self.reset()
        self.total_iterations = self.nbatches if total_iterations is None else total_iterations

    @property
    def used_samples(self) -> int:
        """The length of the data that fills whole batches."""
        return self.ndata - self.ndata % (self.stride * self.batch_size)

    @property
    def nbatches(self) -> int:
        return (self.ndata - self.start) // (self.stride * self.batch_size)

    def make_placeholders(self) -> dict[str, Any]:
        """A placeholder (N, REC) for each key. It also sets the lengths of those two axes."""
        ax.N.length, ax.REC.length = self.batch_size, self.seq_len
        return {key: ng.placeholder([ax.N, ax.REC]) for key in self.data_arrays}

    def reset(self) -> None:
        self.start = self.current_iter = 0

    def __iter__(self) -> Iterator[dict[str, Any]]:
        rows, steps = np.ogrid[: self.batch_size, : self.seq_len]
        while (done := self.current_iter) < self.total_iterations:
            if self.shuffle:
                first = (done + rows * self.nbatches) * self.stride
            else:
                first = (done * self.batch_size + rows) * self.stride
            places = (self.start + first + steps) % self.ndata
            batch: dict[str, Any] = {
                key: (x[:, 0] if x.shape[1:] == (1,) else x)[places]
                for key, x in self.data_arrays.items()
            }
            if self.reverse_target:
                batch[self.tgt_key] = batch[self.tgt_key][:, ::-1]
            if self.get_prev_target:
                batch["prev_tgt"] = np.roll(batch[self.tgt_key], 1, 1)
            self.current_iter += 1
            yield batch | ({"iteration": self.current_iter} if self.include_iteration else {})
