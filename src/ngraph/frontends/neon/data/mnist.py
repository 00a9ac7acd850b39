"""MNIST's handwritten digits."""

import gzip
from typing import Any

from ngraph.frontends.neon.data._files import labelled, located, reading, unpickle


class MNIST:
    def __init__(self, path: str = ".") -> None:
        self.path, self.filename = path, "mnist.pkl.gz"
        self.url = "https://s3.amazonaws.com/img-datasets"

    def load_data(self) -> tuple[Any, Any]:
        """The training and the test set, each with "image" (N, H, W) and "label"."""
        path = located(self.path, self.filename, self.url)
        with reading(path), gzip.open(path) as file:
            self.train_set, self.valid_set = (
                labelled("image", images.reshape(len(labels), 28, 28), ("N", "H", "W"), labels)
                for images, labels in unpickle(file)
            )
        return self.train_set, self.valid_set
