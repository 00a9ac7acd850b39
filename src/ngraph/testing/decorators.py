"""NumPy's floating-point error settings, for the length of a call."""

from collections.abc import Callable
from typing import Any

import numpy as np


def with_error_settings(**new_settings: Any) -> Callable[..., Any]:
    return lambda function: np.errstate(**new_settings)(function)


def raise_all_numpy_errors(f: Callable[..., Any]) -> Callable[..., Any]:
    return with_error_settings(all="raise")(f)
