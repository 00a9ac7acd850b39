"""Random tensors. Each evaluation draws anew, and a seed repeats the run.

The `_like` forms take their shape, type and dynamic axes from an operand.
"""

from typing import Any

import numpy as np

from cntk._base.state import AUTO_SEED
from cntk._base.types import DATA_TYPE_CODES, as_dtype, as_shape
from cntk.default_options import default_override_or, get_default_override
from cntk.ops._build import call
from cntk.ops._sampling import seeded
from cntk.ops.functions import Function

auto_select = AUTO_SEED


def _draw(
    kind: str, values: list[float], seed: int, name: str, *like: Any, **form: Any
) -> Function:
    valid = {
        "uniform": (values[0] < values[-1], "low must be under high"),
        "bernoulli": (0 <= values[0] <= 1, "the mean must be between 0 and 1"),
    }.get(kind, (values[-1] >= 0, "the scale must not be negative"))
    if not valid[0]:
        raise ValueError(f"The {kind} distribution cannot take {values}: {valid[1]}.")
    settings = {"randomDistributionType": kind, "randomDistributionArgs": list(map(float, values))}
    return call("RandomDistribution", *like, name=name, **settings, **form, **seeded(seed))


def _form(shape: Any, dtype: Any) -> dict[str, Any]:
    known = as_dtype(get_default_override(None, dtype=dtype))
    return {"newShape": as_shape(shape), "newDataType": DATA_TYPE_CODES[known]}


def uniform(
    shape: Any,
    dtype: Any = default_override_or(np.float32),
    low: float = 0.0,
    high: float = 1.0,
    seed: int = AUTO_SEED,
    name: str = "",
) -> Function:
    """Numbers spread evenly from `low` up to `high`."""
    return _draw("uniform", [low, high], seed, name, **_form(shape, dtype))


def uniform_like(
    x: Any, low: float = 0.0, high: float = 1.0, seed: int = AUTO_SEED, name: str = ""
) -> Function:
    """Numbers spread evenly from `low` up to `high`, shaped like `x`."""
    return _draw("uniform", [low, high], seed, name, x)


def normal(
    shape: Any,
    dtype: Any = default_override_or(np.float32),
    mean: float = 0.0,
    scale: float = 1.0,
    seed: int = AUTO_SEED,
    name: str = "",
) -> Function:
    """Normal numbers with this mean and standard deviation."""
    return _draw("normal", [mean, scale], seed, name, **_form(shape, dtype))


def normal_like(
    x: Any, mean: float = 0.0, scale: float = 1.0, seed: int = AUTO_SEED, name: str = ""
) -> Function:
    """Normal numbers with this mean and standard deviation, shaped like `x`."""
    return _draw("normal", [mean, scale], seed, name, x)


def gumbel(
    shape: Any,
    dtype: Any = default_override_or(np.float32),
    loc: float = 0.0,
    scale: float = 1.0,
    seed: int = AUTO_SEED,
    name: str = "",
) -> Function:
    """Gumbel numbers with this location and scale."""
    return _draw("gumbel", [loc, scale], seed, name, **_form(shape, dtype))


def gumbel_like(
    x: Any, loc: float = 0.0, scale: float = 1.0, seed: int = AUTO_SEED, name: str = ""
) -> Function:
    """Gumbel numbers with this location and scale, shaped like `x`."""
    return _draw("gumbel", [loc, scale], seed, name, x)


def bernoulli(
    shape: Any,
    dtype: Any = default_override_or(np.float32),
    mean: float = 0.5,
    seed: int = AUTO_SEED,
    name: str = "",
) -> Function:
    """Ones with the chance `mean`, and zeros otherwise."""
    return _draw("bernoulli", [mean], seed, name, **_form(shape, dtype))


def bernoulli_like(x: Any, mean: float = 0.5, seed: int = AUTO_SEED, name: str = "") -> Function:
    """Ones with the chance `mean`, and zeros otherwise, shaped like `x`."""
    return _draw("bernoulli", [mean], seed, name, x)
