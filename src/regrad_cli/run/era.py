"""The releases that a program was written for."""

from pathlib import Path
from typing import NamedTuple

OUR_NAMES = ("cntk", "_cntk_py", "neupy", "ngraph", "cudamat", "deepnet")
HOME = Path(__file__).parents[2]  # the folder that holds them


class Era(NamedTuple):
    python: str = "3"
    numpy: str = "1"
    cntk: str = "2.7"
    neupy: str = ""  # empty if the program does not use it
    require_gpu: bool = False

    def title(self, field: str) -> str:
        name = {"python": "Python", "numpy": "NumPy", "cntk": "CNTK", "neupy": "NeuPy"}[field]
        return f"{name} {getattr(self, field).replace('beta', '2.0 beta')}"

    def has(self, condition: str) -> bool:
        """Whether a condition such as "python 2", "neupy" or "" holds."""
        field, _, release = condition.partition(" ")
        if not field:
            return True
        return getattr(self, field) == release if release else bool(getattr(self, field))
