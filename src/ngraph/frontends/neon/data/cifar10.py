"""CIFAR-10's small photographs."""

from typing import Any

import numpy as np

from ngraph.frontends.neon.data._files import labelled, pickles, reading


class CIFAR10:
    filename = "cifar-10-python.tar.gz"
    _folder, _labels = "cifar-10-batches-py", "labels"
    _parts: tuple[str, ...] = (*(f"data_batch_{number}" for number in range(1, 6)), "test_batch")

    def __init__(self, path: str = ".") -> None:
        self.path, self.url = path, "https://www.cs.toronto.edu/~kriz"

    def load_data(self) -> tuple[Any, Any]:
        """The training and the test set, each with "image" (N, C, H, W) and "label"."""
        names = [f"{self._folder}/{part}" for part in self._parts]
        parts = pickles(self.path, names, self.filename, self.url)
        with reading(self._folder):
            self.train_set, self.valid_set = self._joined(parts[:-1]), self._joined(parts[-1:])
        return self.train_set, self.valid_set

    def _joined(self, parts: list[Any]) -> dict[str, Any]:
        images, labels = (np.concatenate([x[key] for x in parts]) for key in ("data", self._labels))
        return labelled("image", images.reshape(len(labels), 3, 32, 32), tuple("NCHW"), labels)
