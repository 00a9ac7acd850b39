"""NeuPy 0.6's losses as functions of arrays, which give plain numbers."""

import functools
from typing import Any

from neupy.v06 import errors
from neupy.v06.utils import format_data

__all__ = list(errors.__all__)


def _of_arrays(loss: Any) -> Any:
    @functools.wraps(loss, assigned=("__name__", "__qualname__", "__doc__"))
    def estimate(actual: Any, expected: Any, *args: Any, **kwargs: Any) -> float:
        return float(loss(format_data(actual), format_data(expected), *args, **kwargs).eval())

    return estimate


globals().update({name: _of_arrays(getattr(errors, name)) for name in __all__})
