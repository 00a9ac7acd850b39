"""Small helpers."""

import random
from typing import Any

import numpy as np

from neupy import tf


def as_tuple(*values: Any) -> tuple[Any, ...]:
    """The arguments in a row, with lists and tuples among them spread out."""
    return tuple(x for v in values for x in (v if isinstance(v, tuple | list) else [v]))


def reproducible(seed: int = 0) -> None:
    """Seed Python's, NumPy's and the tensors' random numbers."""
    random.seed(seed)
    np.random.seed(seed)
    tf.set_random_seed(seed)


class _Missing(KeyError, AttributeError):
    """NeuPy raises KeyError here, and `hasattr`, `copy` and `pickle` expect AttributeError."""


class AttributeKeyDict(dict[str, Any]):
    """A dict whose keys are also attributes."""

    def __getattr__(self, name: str) -> Any:
        if name not in self:
            raise _Missing(name)
        return self[name]

    def __setattr__(self, name: str, value: Any) -> None:
        self[name] = value

    def __delattr__(self, name: str) -> None:
        del self[name]
