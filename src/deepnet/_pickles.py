"""Gzipped pickles of arrays, from Python 2 as well. Reading one runs no code from it."""

import codecs
import copyreg
import gzip
import pickle
import zlib
from typing import Any

import numpy as np
import scipy.sparse

from regrad.io.files import replacing

_ARRAY: Any = np.zeros(1)
_ALLOWED = {
    ("numpy", "ndarray"): np.ndarray,
    ("numpy", "dtype"): np.dtype,
    ("numpy", "_reconstruct"): _ARRAY.__reduce__()[0],
    ("numpy", "_frombuffer"): _ARRAY.__reduce_ex__(5)[0],
    ("numpy", "scalar"): _ARRAY[0].__reduce__()[0],
    ("scipy", "csr_matrix"): scipy.sparse.csr_matrix,
    ("scipy", "csc_matrix"): scipy.sparse.csc_matrix,
    ("_codecs", "encode"): codecs.encode,
    ("copy_reg", "_reconstructor"): vars(copyreg)["_reconstructor"],
    ("__builtin__", "object"): object,
    ("__builtin__", "bytes"): bytes,
}

_DAMAGE = (
    *(pickle.UnpicklingError, EOFError, gzip.BadGzipFile, zlib.error),
    # A damaged pickle can call the allowed names with anything.
    *(ValueError, TypeError, LookupError, AttributeError, OverflowError),
)


class _ArraysOnly(pickle.Unpickler):
    def find_class(self, module: str, name: str) -> Any:
        try:
            return _ALLOWED[module.partition(".")[0], name]
        except KeyError:
            raise pickle.UnpicklingError(f"it asks for {module}.{name}") from None


def read(path: Any) -> list[Any]:
    """Every object in the file."""
    found = []
    with gzip.open(path, "rb") as stream:
        try:
            while stream.peek(1):
                found.append(_ArraysOnly(stream, encoding="latin1").load())
            if not found:
                raise EOFError("it is empty")
        except _DAMAGE as error:
            raise ValueError(
                f"{path} is not a gzipped pickle of plain arrays: {error}. Save the data as .npy."
            ) from None
    return found


def write(path: Any, objects: list[Any]) -> None:
    with replacing(path) as file, gzip.GzipFile(fileobj=file, mode="wb", filename="") as stream:
        for item in objects:
            pickle.dump(item, stream, 2)
