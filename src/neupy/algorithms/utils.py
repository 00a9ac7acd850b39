"""Helpers that optimizers written for releases before 0.8 import from here."""

from typing import Any

import numpy as np

from neupy.layers.utils import find_variables
from neupy.utils import count_samples, make_single_vector, setup_parameter_updates

__all__ = ["make_single_vector", "parameter_values", "setup_parameter_updates", "shuffle"]


def parameter_values(connection: Any) -> list[Any]:
    """The trainable variables of a network."""
    return find_variables(connection, only_trainable=True)


def shuffle(*arrays: Any) -> Any:
    """The arrays with their rows in one new order."""
    if all(x is None for x in arrays):
        return arrays
    order = np.random.permutation(count_samples(arrays))
    shuffled = tuple(None if x is None else x[order] for x in arrays)
    return shuffled[0] if len(arrays) == 1 else shuffled
