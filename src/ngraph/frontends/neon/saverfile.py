"""Weight files: NumPy's .npz, with an array for each tensor's name."""

import os
from collections.abc import Mapping
from typing import Any

import numpy as np

from regrad.io import arrays


class SaverFile:
    """The file `name`, with or without its .npz."""

    def __init__(self, name: Any) -> None:
        self.name = os.fspath(name).removesuffix(".npz")

    def write_values(self, tensors: Mapping[str, Any], compress: bool = False) -> None:
        arrays.write_npz(f"{self.name}.npz", tensors, compress)

    def read_values(self) -> dict[str, np.ndarray]:
        return arrays.read_npz(f"{self.name}.npz")
