"""The files of one named piece of data, as a table with one example in each row."""

import glob
import math
import os
import zipfile
from typing import Any

import numpy as np
import scipy.io
import scipy.sparse
from numpy.typing import NDArray

from deepnet import _pickles
from deepnet._places import Place, choices

Rows = NDArray[np.float32]
Indices = NDArray[np.intp]


def load_sparse(path: Any) -> Any:
    with np.load(path) as file:
        if "format" in file:
            return scipy.sparse.csr_matrix(scipy.sparse.load_npz(path))
        if missing := {"data", "indices", "indptr", "shape"} - set(file):
            raise ValueError(f"it has no {min(missing)}, so it is not a sparse matrix.")
        parts = file["data"], file["indices"], file["indptr"]
        matrix = scipy.sparse.csr_matrix(parts, shape=tuple(file["shape"]))
    matrix.check_format()
    return matrix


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
        return np.load(path, mmap_mode="r" if mapped else None)
    if kind == ".npz":
        return load_sparse(path)
    if kind == ".txt":
        return np.loadtxt(path, np.float32, ndmin=2, encoding="utf-8-sig")
    if kind == ".mat":
        return _entry(scipy.io.loadmat(path), key)
    if kind in (".p", ".spec"):
        contents = _pickles.read(path)[0]
        # Named arrays have one example in each column.
        return _entry(contents, key).T if key or isinstance(contents, dict) else contents
    raise ValueError("a data file's name ends in .npy, .npz, .txt, .mat, .p or .spec.")


def _as_rows(part: Any, width: int) -> Any:
    if scipy.sparse.issparse(part):
        part = scipy.sparse.csr_matrix(part, dtype=np.float32)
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


class Table:
    """With `mapped`, .npy files stay on disk and are read as their rows are needed."""

    def __init__(self, data: Any, prefix: str, place: Place, mapped: bool) -> None:
        self.name, self.place, self.size = data.name, place, data.size
        place.at("size").require(data.size > 0, "give the number of examples.")
        self.width = math.prod(data.dimensions) * (1 if data.sparse else data.num_labels)
        pattern = os.path.join(prefix, data.file_pattern)
        paths = sorted(glob.glob(pattern))
        if not paths:
            problem = f"no file matches {pattern}, seen from {os.getcwd()}."
            raise FileNotFoundError(place.at("file_pattern").describe(problem))
        self._parts = [self._read(path, data.key, mapped) for path in paths]
        self._starts = np.cumsum([0, *(part.shape[0] for part in self._parts)])
        found = int(self._starts[-1])
        place.at("file_pattern").require(found, "these files hold no examples.")
        if found < data.size:
            place.at("size").warn(f"the files hold only {found} examples, so some are repeated.")
        if len(paths) > 1 and not mapped and all(isinstance(x, np.ndarray) for x in self._parts):
            self._parts = [np.concatenate(self._parts)]

    def _read(self, path: str, key: str, mapped: bool) -> Any:
        try:
            part = _as_rows(read_file(path, key, mapped), self.width)
        except (ValueError, EOFError, zipfile.BadZipFile, scipy.io.matlab.MatReadError) as error:
            raise self.place.at("file_pattern").error(f"cannot use {path}: {error}") from None
        if mapped or not isinstance(part, np.ndarray):
            return part
        return np.ascontiguousarray(part, np.float32 if part.itemsize > 4 else None)

    def rows(self, indices: Indices, out: Rows | None = None) -> Rows:
        if out is None:
            out = np.empty((len(indices), self.width), np.float32)
        indices = indices % self._starts[-1]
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
        indices = indices[:, None] % self._starts[-1]
        files = self._files(indices)
        around = indices + np.arange(-left, right + 1)
        return np.clip(around, self._starts[files], self._starts[files + 1] - 1).ravel()
