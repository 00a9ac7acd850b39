"""Weight files: NumPy's .npz, with an array for each tensor's name."""

import os
import zipfile
from collections.abc import Mapping
from typing import Any

import numpy as np

from regrad.io.files import replacing


class SaverFile:
    """The file `name`, with or without its .npz."""

    def __init__(self, name: Any) -> None:
        self.name = os.fspath(name).removesuffix(".npz")

    def write_values(self, tensors: Mapping[str, Any], compress: bool = False) -> None:
        method = zipfile.ZIP_DEFLATED if compress else zipfile.ZIP_STORED
        # np.savez would take tensors named "file" or "allow_pickle" for its own arguments.
        with replacing(f"{self.name}.npz") as file, zipfile.ZipFile(file, "w", method) as archive:
            for name, value in tensors.items():
                with archive.open(f"{name}.npy", "w", force_zip64=True) as member:
                    np.save(member, value, allow_pickle=False)

    def read_values(self) -> dict[str, np.ndarray]:
        path = f"{self.name}.npz"
        with open(path, "rb") as file:
            try:
                return dict(np.lib.npyio.NpzFile(file, allow_pickle=False))
            except Exception as error:  # NumPy and zipfile have a dozen kinds for a damaged file.
                raise ValueError(
                    f"{path} is not a whole weight file: {error}. Use a file that Saver wrote."
                ) from None
