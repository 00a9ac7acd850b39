"""Gzipped pickles of arrays, from Python 2 as well. Reading one runs no code from it."""

import gzip
import pickle
import zlib
from typing import Any

import scipy.sparse

from regrad.io import pickles
from regrad.io.files import replacing


def _sparse(module: str, name: str) -> Any:
    if module.startswith("scipy.sparse.") and name in ("csr_matrix", "csc_matrix"):
        return getattr(scipy.sparse, name)
    # Protocols 0 and 1 make an object by way of these two.
    older = {("copy_reg", "_reconstructor"): lambda kind, *_: object.__new__(kind)}
    return object if (module, name) == ("__builtin__", "object") else older.get((module, name))


def read(path: Any) -> list[Any]:
    """Every object in the file."""
    found = []
    with gzip.open(path, "rb") as stream:
        try:
            while stream.peek(1):
                found.append(pickles.load(stream, "it", _sparse))
            if not found:
                raise EOFError("it is empty.")
        except (ValueError, EOFError, gzip.BadGzipFile, zlib.error) as error:
            cause = str(error).partition(". ")[0].rstrip(".")
            raise ValueError(
                f"{path} is not a gzipped pickle of plain arrays: {cause}. Save the data as .npy."
            ) from None
    return found


def write(path: Any, objects: list[Any]) -> None:
    with replacing(path) as file, gzip.GzipFile(fileobj=file, mode="wb", filename="") as stream:
        for item in objects:
            pickle.dump(item, stream, 2)
