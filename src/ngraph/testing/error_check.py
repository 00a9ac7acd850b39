"""Comparing results."""

from typing import Any

import numpy as np

from ngraph.transformers import Transformer


def assert_allclose(
    actual: Any,
    desired: Any,
    rtol: float = 1e-7,
    atol: float = 0,
    atol_multiplier: float = 1,
    equal_nan: bool = False,
    err_msg: str = "",
    verbose: bool = True,
    transformer_overwrite: bool = True,
) -> None:
    """NumPy's check. `transformer_overwrite` raises rtol to 1e-5 and atol to 1e-8 at least."""
    if transformer_overwrite:
        rtol, atol = max(rtol, Transformer.default_rtol), max(atol, Transformer.default_atol)
    atol *= atol_multiplier
    np.testing.assert_allclose(actual, desired, rtol, atol, equal_nan, err_msg, verbose)
