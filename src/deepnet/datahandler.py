"""Batches from data sets, and new data sets from batches."""

import glob
import math
import os
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from cudamat import CUDAMatrix
from deepnet import _files, _pickles, _places, _tables, util
from deepnet._inputs import Input, statistics_by_unit
from deepnet._tables import Indices, Rows, Table
from regrad.io.arrays import write_npy, write_npz
from regrad.io.files import write_bytes


def GetBytes(mem_str: str) -> int:
    """The bytes in a size such as "512", "100M" or "2.5G"."""
    unit = {"K": 2**10, "M": 2**20, "G": 2**30}.get(mem_str[-1:], 1)
    try:
        return int(float(mem_str[:-1] if unit > 1 else mem_str) * unit)
    except (ValueError, OverflowError):
        raise ValueError(f'"{mem_str}" is not a size. Write one like "100M" or "2.5G".') from None


class Disk:
    """The original's helpers for single files."""

    @staticmethod
    def LoadPickle(inputfile: str, key: str | None = None, verbose: bool = False) -> Any:
        contents = _pickles.read(inputfile)[0]
        if verbose:
            print(f"Read {inputfile}")
        return contents[key].T if key else contents

    @staticmethod
    def LoadSparse(inputfile: str, verbose: bool = False) -> Any:
        matrix = _tables.load_sparse(inputfile)
        if verbose:
            print(f"Read {inputfile}, of shape {matrix.shape}")
        return matrix

    @staticmethod
    def SaveSparse(outputfile: str, mat: Any, verbose: bool = False) -> None:
        path, csr = os.fspath(outputfile).removesuffix(".npz") + ".npz", mat.tocsr()
        write_npz(path, {x: getattr(csr, x) for x in ("data", "indices", "indptr", "shape")})
        if verbose:
            print(f"Wrote {path}, of shape {csr.shape}")


class DataSet:
    """A data .pbtxt file."""

    def __init__(self, path: str) -> None:
        self.proto = util.ReadData(path)
        self.place = _places.origin(self.proto)
        self.place.at("data_handler").require(
            self.proto.data_handler == "deepnet", 'only "deepnet" is supported. Remove this field.'
        )
        self.entries = {data.name: data for data in reversed(self.proto.data)}
        try:
            self.memory = GetBytes(self.proto.main_memory)
        except ValueError as error:
            raise self.place.at("main_memory").error(str(error)) from None

    @classmethod
    def of(cls, op: Any) -> "DataSet":
        place = _places.origin(op).at("data_proto")
        place.require(op.data_proto, "name the .pbtxt file that describes the data.")
        path = _files.joined(op.data_proto_prefix, op.data_proto)
        if not os.path.isfile(path):
            raise FileNotFoundError(place.describe(f"there is no file {path} in {os.getcwd()}."))
        return cls(path)

    def entry(self, name: str, asked_at: _places.Place | None = None) -> Any:
        if name not in self.entries:
            advice = _places.choices(name, self.entries)
            problem = f'{self.place.file} has no data "{name}". {advice}'
            raise asked_at.error(problem) if asked_at else ValueError(problem)
        return self.entries[name]

    def bytes_of(self, names: Sequence[str]) -> int:
        return sum(4 * x.size * math.prod(x.dimensions) for x in map(self.entry, names))

    def statistics(self, name: str, h: Any) -> list[Rows]:
        place = self.place.named("data", name)
        return statistics_by_unit(self.entry(name), self.proto.prefix, place, h)

    def table(self, name: str, mapped: bool) -> Table:
        return Table(self.entry(name), self.proto.prefix, self.place.named("data", name), mapped)


class DataHandler:
    """Endless batches of several pieces of data that line up row by row.

    It may keep `frac` of the data set's `main_memory`. Larger .npy files are read as needed.
    """

    def __init__(
        self,
        op: Any,
        data_name_list: Sequence[str],
        hyperparameter_list: Sequence[Any],
        frac: float = 1.0,
        training: bool | None = None,
    ) -> None:
        op = util.ReadOperation(op) if isinstance(op, str) else op
        data, place = DataSet.of(op), _places.origin(op).at("batchsize")
        mapped = data.bytes_of(data_name_list) > frac * data.memory
        training = "train" in data_name_list[-1] if training is None else training
        self.inputs = [
            Input(data.table(name, mapped), data.entry(name), data.proto.prefix, h, training)
            for name, h in zip(data_name_list, hyperparameter_list, strict=True)
        ]
        first, *others = (x.table for x in self.inputs)
        for table in others:
            table.place.at("size").require(
                table.size == first.size,
                f'it is {table.size}, and "{first.name}" has {first.size}.',
            )
        self.size, self.batchsize = first.size, op.batchsize
        self.get_last_piece = op.get_last_piece or not op.skip_last_piece
        self.randomize = op.randomize
        place.require(op.batchsize > 0, "it must be positive.")
        whole, rest = divmod(self.size, op.batchsize)
        self.num_batches = whole + bool(rest and self.get_last_piece)
        place.require(
            self.num_batches,
            f'"{first.name}" has only {self.size} examples. Lower this, or set get_last_piece.',
        )
        if op.verbose:
            where = "on disk" if mapped else "in memory"
            print(f"{', '.join(data_name_list)}: {self.num_batches} batches {where}")
        self._order: Indices | None = None
        self._next = 0

    def _new_order(self) -> Indices:
        """Each pass swaps random pairs of the last, so a seed gives the original's batches."""
        if not self.randomize:
            return np.arange(self.size)
        order = np.random.permutation(self.size) if self._order is None else self._order.copy()
        half, picks = self.size // 2, np.random.permutation(self.size)
        these, those = picks[:half], picks[half : 2 * half]
        order[these], order[those] = order[those], order[these]
        return order

    def next_indices(self) -> Indices:
        """Which examples make up the next batch."""
        if self._order is None or self._next == self.num_batches:
            self._order, self._next = self._new_order(), 0
        self._next += 1
        return self._order[(self._next - 1) * self.batchsize : self._next * self.batchsize]

    def skip(self, count: int) -> None:
        """Start where this many batches would have left off."""
        self._order, self._next = self._new_order(), count % self.num_batches

    def has_whole(self, count: int) -> bool:
        """Whether the next `count` batches all have the full size."""
        short = self.num_batches * self.batchsize > self.size
        return not short or self._next % self.num_batches + count < self.num_batches

    def GetCPUBatches(self) -> list[Rows]:
        """The next batch, as arrays with one example in each row."""
        indices = self.next_indices()
        return [x.rows(indices) for x in self.inputs]

    def Get(self) -> list[CUDAMatrix]:
        """The next batch, as matrices with one example in each column."""
        return [CUDAMatrix(x.T, copy_on_host=False) for x in self.GetCPUBatches()]


def evaluation(t_op: Any, e_op: Any) -> Any:
    """The operation for validation and test data: `e_op`, completed from `t_op`."""
    if t_op is None or e_op is None:
        return t_op or e_op
    op = util.LoadMissing(e_op, t_op)
    own = e_op.HasField("batchsize") or e_op.HasField("data_proto")
    _places.remember(op, _places.origin(e_op if own else t_op))
    if e_op.data_proto and not os.path.isfile(_files.joined(op.data_proto_prefix, op.data_proto)):
        # The original never opened it, so old files name paths that are long gone.
        place = _places.origin(e_op).at("data_proto")
        place.warn("there is no such file, so the training operation's data is evaluated.")
        op.data_proto, op.data_proto_prefix = t_op.data_proto, t_op.data_proto_prefix
    if e_op.stopcondition.all_processed and not e_op.HasField("get_last_piece"):
        op.get_last_piece = not e_op.HasField("skip_last_piece")
    return op


def GetDataHandles(
    op: Any,
    names: Sequence[Sequence[str]],
    hyp_list: Sequence[Any],
    verbose: bool = False,
    eval_op: Any = None,
) -> list[DataHandler | None]:
    """A handler for each list of names, or None for an empty one. The first is for training."""
    ops = [op] + [eval_op or op] * (len(names) - 1)
    sizes = [DataSet.of(x).bytes_of(part) if part else 0 for x, part in zip(ops, names)]
    if verbose:
        print(f"The data takes {sum(sizes)} bytes.")
    return [
        DataHandler(x, part, hyp_list, size / max(sum(sizes), 1), number == 0) if part else None
        for number, (x, part, size) in enumerate(zip(ops, names, sizes))
    ]


class DataWriter:
    """Writes rows to NAME-00001-of-0000N.npy, in files that together hold at most `memory`.

    They take the place of all such files from an earlier run.
    """

    def __init__(
        self,
        names: Sequence[str],
        output_dir: str,
        memory: str,
        numdim_list: Sequence[int],
        datasize: int | None = None,
    ) -> None:
        self.names, self.output_dir = list(names), output_dir
        self._capacity = max(GetBytes(memory) // (4 * sum(numdim_list)), 1)
        self._files = -(-datasize // self._capacity) if datasize else 1
        rows = min(self._capacity, datasize or self._capacity)
        self._buffers = [np.empty((rows, width), np.float32) for width in numdim_list]
        self._held = [0] * len(names)
        self.dump_count = [0] * len(names)
        self.data_written = [0] * len(names)
        os.makedirs(output_dir, exist_ok=True)

    def _path(self, i: int, number: int) -> str:
        name = f"{self.names[i]}-{number:05d}-of-{self._files:05d}.npy"
        return os.path.join(self.output_dir, name)

    def _earlier(self, i: int) -> set[str]:
        stem, digits = glob.escape(os.path.join(self.output_dir, self.names[i])), "[0-9]" * 5
        written = {self._path(i, number + 1) for number in range(self.dump_count[i])}
        return set(glob.glob(f"{stem}-{digits}-of-{digits}.npy")) - written

    def _flush(self, i: int) -> None:
        if self._held[i]:
            self.dump_count[i] += 1
            write_npy(self._path(i, self.dump_count[i]), self._buffers[i][: self._held[i]])
            if self.dump_count[i] == 1:
                # A run that is cut short must leave no mixture. Emptied files keep their modes.
                for path in self._earlier(i):
                    write_bytes(path, b"")
            self.data_written[i] += self._held[i]
            self._held[i] = 0

    def SubmitOne(self, i: int, d: NDArray[Any]) -> None:
        while len(d):
            room = self._buffers[i][self._held[i] :][: len(d)]
            room[...], d = d[: len(room)], d[len(room) :]
            self._held[i] += len(room)
            if self._held[i] == len(self._buffers[i]):
                self._flush(i)

    def Submit(self, data: Sequence[NDArray[Any]]) -> None:
        """Add rows for each name."""
        for i, rows in zip(range(len(self.names)), data, strict=True):
            self.SubmitOne(i, rows)

    def Commit(self) -> list[int]:
        """Write what is left, and return the number of rows for each name."""
        for i in range(len(self.names)):
            self._flush(i)
            for path in self._earlier(i):
                os.remove(path)
        return self.data_written
