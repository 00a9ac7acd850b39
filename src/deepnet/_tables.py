"""The files of one named piece of data, as a table with one example in each row."""

import glob
import math
import os
import re
from typing import Any

import numpy as np
import scipy.sparse
from numpy.typing import NDArray

from deepnet import _files, _matlab, _pickles
from deepnet._places import Place, choices
from regrad.io import arrays
from regrad.io.text import read_text

Rows = NDArray[np.float32]
Indices = NDArray[np.intp]

_MOST_EMPTY_ROWS = 10**8
# It would pass for a comment, and its row would be lost.
_FAILED_CELL = re.compile(r"^[^#\n]*+(#N/A|#NAME\?|#[A-Z/0]+!)", re.MULTILINE)

# What NumPy and SciPy raise for arrays that do not fit together.
DAMAGE = (ValueError, TypeError, LookupError, AttributeError, MemoryError, NotImplementedError)


def _checked_rows(matrix: Any) -> Any:
    # SciPy trusts a matrix's indices, and would write outside its arrays.
    if hasattr(matrix, "check_format"):
        matrix.check_format()
        if (np.diff(matrix.indptr) < 0).any():  # Its own check skips this for an empty matrix.
            raise ValueError("its sparse indices are damaged. Copy it again.")
    if matrix.shape[0] > max(_MOST_EMPTY_ROWS, matrix.nnz):
        raise ValueError(
            f"it claims {matrix.shape[0]} rows for {matrix.nnz} values. Copy it again."
        )
    return scipy.sparse.csr_matrix(matrix)


def load_sparse(path: Any) -> Any:
    file = arrays.read_npz(path)
    if "format" in file:
        return _checked_rows(scipy.sparse.load_npz(path))
    if missing := {"data", "indices", "indptr", "shape"} - set(file):
        raise ValueError(f"it has no {min(missing)}, so it is not a sparse matrix.")
    parts = file["data"], file["indices"], file["indptr"]
    return _checked_rows(scipy.sparse.csr_matrix(parts, shape=tuple(file["shape"])))


def _load_text(path: str) -> Rows:
    """Numbers apart by spaces or tabs, with comments after #."""
    text = read_text(path)
    if failed := _FAILED_CELL.search(text):
        number = text.count("\n", 0, failed.start()) + 1
        raise ValueError(
            f"line {number}: {failed[1]} is a spreadsheet's error. Write a number there."
        )
    lines = text.split("\n")
    try:
        return np.loadtxt(lines, np.float32, ndmin=2, quotechar='"')
    except ValueError as error:
        problem = str(error)
    # NumPy's message counts rows of numbers, and not the file's lines.
    width = 0
    for number, line in enumerate(lines, 1):
        cells = line.partition("#")[0].replace('"', "").split()
        width = width or len(cells)
        try:
            if cells and len(np.array(cells, float)) != width:
                raise ValueError(f"it has {len(cells)} values, and the first row has {width}")
        except ValueError as error:
            problem = f"line {number}: {error!s:.200}"
            break
    raise ValueError(f"{problem}. Write numbers with decimal points, apart by spaces or tabs.")


def _entry(contents: Any, key: str) -> Any:
    if not isinstance(contents, dict):
        raise ValueError("it holds no named arrays. Remove the field key.")
    if key not in contents:
        known = [name for name in map(str, contents) if not name.startswith("__")]
        raise ValueError(f'it has no array "{key}". Name one in key. {choices(key, known)}')
    return contents[key]


def read_file(path: str, key: str = "", mapped: bool = False) -> Any:
    """An array or a sparse matrix."""
    kind = os.path.splitext(path)[1].lower()
    if kind == ".npy":
        return arrays.read_npy(path, mapped)
    if kind == ".npz":
        return load_sparse(path)
    if kind == ".txt":
        return _load_text(path)
    if kind == ".mat":
        return _entry(_matlab.read(path, key), key)
    if kind in (".p", ".spec"):
        contents = _pickles.read(path)[0]
        # Named arrays have one example in each column.
        return _entry(contents, key).T if key or isinstance(contents, dict) else contents
    raise ValueError("a data file's name ends in .npy, .npz, .txt, .mat, .p or .spec.")


def _as_rows(part: Any, width: int) -> Any:
    if scipy.sparse.issparse(part):
        part = _checked_rows(part).astype(np.float32, copy=False)
    else:
        part = np.asarray(part)
        if part.dtype.kind not in "biuf":
            raise ValueError(f"it holds values of type {part.dtype}, not numbers.")
        if part.ndim < 2 or (width == 1 and len(part) == 1):
            part = part.reshape((1, -1) if part.size == width else (-1, 1))
        part = part.reshape(len(part), math.prod(part.shape[1:]))
    if part.shape[1] != width:
        raise ValueError(
            f"it has shape {part.shape}, and dimensions and num_labels ask for rows of {width}. "
            "Labels stored as numbers need sparse: true."
        )
    return part


def width_of(data: Any) -> int:
    return math.prod(data.dimensions) * (1 if data.sparse else data.num_labels)


class Table:
    """With `mapped`, .npy files stay on disk and are read as their rows are needed."""

    def __init__(self, data: Any, prefix: str, place: Place, mapped: bool) -> None:
        self.name, self.place, self.size = data.name, place, data.size
        place.at("size").require(data.size > 0, "give the number of examples.")
        self.width = width_of(data)
        pattern = _files.joined(prefix, data.file_pattern)
        paths = self.paths = sorted(glob.glob(pattern))
        if not paths:
            problem = f"no file matches {pattern}, seen from {os.getcwd()}."
            raise FileNotFoundError(place.at("file_pattern").describe(problem))
        self._parts = [self._read(path, data.key, mapped) for path in paths]
        self._starts = np.cumsum([0, *(part.shape[0] for part in self._parts)])
        found = int(self._starts[-1])
        place.at("file_pattern").require(found, "these files hold no examples.")
        place.at("size").require(
            found >= data.size,
            f"the files hold only {found} examples. Add those that are missing, or lower this.",
        )
        if found > data.size:
            place.at("size").warn(f"the files hold {found} examples, so the last are not used.")
        if len(paths) > 1 and not mapped and all(isinstance(x, np.ndarray) for x in self._parts):
            self._parts = [np.concatenate(self._parts)]

    def _read(self, path: str, key: str, mapped: bool) -> Any:
        try:
            part = _as_rows(read_file(path, key, mapped), self.width)
        except OSError as error:
            problem = f"cannot read {path}: {error.strerror or error}."
            raise type(error)(self.place.at("file_pattern").describe(problem)) from None
        except DAMAGE as error:
            raise self.place.at("file_pattern").error(f"cannot use {path}: {error}") from None
        if mapped or not isinstance(part, np.ndarray):
            return part
        return np.ascontiguousarray(part, np.float32 if part.itemsize > 4 else None)

    def rows(self, indices: Indices, out: Rows | None = None) -> Rows:
        if out is None:
            out = np.empty((len(indices), self.width), np.float32)
        first = self._parts[0]
        if len(self._parts) == 1 and isinstance(first, np.ndarray) and first.dtype == out.dtype:
            return first.take(indices, 0, out, "clip")
        owners = self._files(indices) if len(self._parts) > 1 else np.zeros_like(indices)
        for number in np.unique(owners):
            found = self._parts[number][indices[owners == number] - self._starts[number]]
            out[owners == number] = found if isinstance(found, np.ndarray) else found.toarray()
        return out

    def _files(self, indices: Indices) -> Indices:
        return np.searchsorted(self._starts, indices, "right") - 1

    def windows(self, indices: Indices, left: int, right: int) -> Indices:
        """The rows around each index. Each file is a sequence, whose ends are repeated."""
        indices = indices[:, None]
        files = self._files(indices)
        around = indices + np.arange(-left, right + 1)
        return np.clip(around, self._starts[files], self._starts[files + 1] - 1).ravel()
