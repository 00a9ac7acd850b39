"""The travelling salesman tours that came with the Pointer Networks paper."""

import os
from typing import Any

import numpy as np

from regrad.io.text import read_text

_FORM = "x1 y1 ... xn yn output, and then the tour as n + 1 city numbers from 1"


def _tour(line: str, count: int | None) -> tuple[np.ndarray, np.ndarray]:
    cities, found, tour = line.partition("output")
    if not found:
        raise ValueError("it lacks the word output")
    numbers, order = np.array(cities.split(), float), np.array(tour.split()[:-1], int) - 1
    count = count or len(order)
    if not count or len(numbers) != 2 * count or sorted(order) != list(range(count)):
        raise ValueError(f"it is not a tour of {count} cities")
    if not np.isfinite(numbers).all():
        raise ValueError("a coordinate is not a finite number")
    return numbers.reshape(-1, 2), order


def _tours(path: str) -> tuple[np.ndarray, np.ndarray]:
    rows: list[tuple[np.ndarray, np.ndarray]] = []
    for number, line in enumerate(read_text(path).split("\n"), 1):
        if line.strip():
            try:
                rows.append(_tour(line, len(rows[0][1]) if rows else None))
            except (ValueError, OverflowError) as error:
                problem = f"{path}, line {number}: {error!s:.200}"
                raise ValueError(f"{problem}. A line holds {_FORM}.") from None
    if not rows:
        raise ValueError(f"{path} is empty. Each line should hold {_FORM}.")
    points, tours = map(np.array, zip(*rows))
    return points, tours


class TSP:
    def __init__(self, train_filename: str, test_filename: str, path: str = ".") -> None:
        self.path = path
        self.filemap = {"train": {"filename": train_filename}, "test": {"filename": test_filename}}

    def load_data(self) -> dict[str, Any]:
        """For train and test: cities "inp_txt", the tour "tgt_txt", its cities "teacher_tgt"."""
        self.data_dict = {}
        for part, entry in self.filemap.items():
            path = os.path.join(os.path.expanduser(self.path), entry["filename"])
            if not os.path.exists(path):
                raise FileNotFoundError(
                    f"There is no {path}. Unpack the Pointer Networks data there; it cannot be "
                    f"downloaded from a script. Each line holds {_FORM}."
                )
            points, tours = _tours(path)
            teacher = points[np.arange(len(tours))[:, None], tours]
            self.data_dict[part] = {"inp_txt": points, "tgt_txt": tours, "teacher_tgt": teacher}
        return self.data_dict
