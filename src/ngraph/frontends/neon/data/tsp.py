"""The travelling salesman tours that came with the Pointer Networks paper."""

import os
from typing import Any

import numpy as np

from ngraph.frontends.neon.data._files import text_of

_FORM = "x1 y1 ... xn yn output, and then the tour as n + 1 city numbers from 1"


def _tours(path: str) -> tuple[np.ndarray, np.ndarray]:
    points: list[np.ndarray] = []
    tours = []
    for number, line in enumerate(text_of(path).split("\n"), 1):
        if not line.strip():
            continue
        try:
            cities, tour = (part.split() for part in line.split("output"))
            points.append(np.array(cities, float).reshape(-1, 2))
            tours.append(np.array(tour[:-1], int) - 1)
            count = len(points[0])
            if len(points[-1]) != count or sorted(tours[-1]) != list(range(count)):
                raise ValueError(f"it is not a tour of {count} cities")
        except ValueError as error:
            raise ValueError(f"{path}, line {number}: {error}. A line holds {_FORM}.") from None
    if not points:
        raise ValueError(f"{path} is empty. Each line should hold {_FORM}.")
    return np.array(points), np.array(tours)


class TSP:
    def __init__(self, train_filename: str, test_filename: str, path: str = ".") -> None:
        self.path = path
        self.filemap = {"train": {"filename": train_filename}, "test": {"filename": test_filename}}

    def load_data(self) -> dict[str, Any]:
        """For train and test: the cities "inp_txt", the tour "tgt_txt", and "teacher_tgt"."""
        self.data_dict = {}
        for part, entry in self.filemap.items():
            path = os.path.join(os.path.expanduser(self.path), entry["filename"])
            if not os.path.exists(path):
                raise FileNotFoundError(
                    f"There is no {path}. Unpack the Pointer Networks data there; it cannot be "
                    f"downloaded from a script. Each line holds {_FORM}."
                )
            points, tours = _tours(path)
            # The original's teacher is the city numbered one lower, and models were trained so.
            teacher = points[np.arange(len(tours))[:, None], tours - 1]
            self.data_dict[part] = {"inp_txt": points, "tgt_txt": tours, "teacher_tgt": teacher}
        return self.data_dict
