"""NumPy's .npy and .npz files. They hold plain arrays, and never pickled objects."""

import zipfile
from collections.abc import Mapping
from typing import Any

import numpy as np

from regrad.io.files import replacing


def read(path: Any, mapped: bool = False) -> np.ndarray | dict[str, np.ndarray]:
    """The array of a .npy or the arrays of a .npz, whatever the file is called."""
    with open(path, "rb") as file:
        start = file.peek(6)[:6]
        try:
            if start.startswith(b"PK"):
                with np.lib.npyio.NpzFile(file) as archive:
                    found = {name: archive[name] for name in archive.files}
                if other := [name for name, x in found.items() if not isinstance(x, np.ndarray)]:
                    raise ValueError(f"{other[0]!r} in it is no array")
                return found
            if start != np.lib.format.MAGIC_PREFIX:
                raise ValueError("it is no .npy or .npz file" if start else "it is empty")
            return np.load(path, mmap_mode="r") if mapped else np.lib.format.read_array(file)
        except Exception as error:  # NumPy and zipfile have a dozen kinds for a damaged file.
            raise ValueError(
                f"{path} does not hold plain NumPy arrays: {str(error).rstrip('.'):.200}. "
                "Copy it again, or save arrays of numbers with np.save or np.savez."
            ) from None


def read_npy(path: Any, mapped: bool = False) -> np.ndarray:
    if isinstance(found := read(path, mapped), dict):
        raise ValueError(f"{path} is an archive of arrays. Save one array, with np.save.")
    return found


def read_npz(path: Any) -> dict[str, np.ndarray]:
    if not isinstance(found := read(path), dict):
        raise ValueError(f"{path} holds one array without a name. Save named ones, with np.savez.")
    return found


def write_npy(path: Any, array: Any) -> None:
    with replacing(path) as file:
        np.save(file, array, allow_pickle=False)


def write_npz(path: Any, arrays: Mapping[str, Any], compress: bool = False) -> None:
    method = zipfile.ZIP_DEFLATED if compress else zipfile.ZIP_STORED
    # np.savez would take arrays named "file" or "allow_pickle" for its own arguments.
    with replacing(path) as file, zipfile.ZipFile(file, "w", method) as archive:
        for name, array in arrays.items():
            with archive.open(f"{name}.npy", "w", force_zip64=True) as member:
                np.save(member, array, allow_pickle=False)
