"""Golden-section search, on tensors."""

import functools
from typing import Any

from neupy import tf
from neupy.algorithms.minsearch.wolfe import searched
from regrad import solvers


def fmin_golden_search(
    f: Any, minstep: float = 1e-5, maxstep: float = 50.0, maxiter: int = 1024, tol: float = 1e-5
) -> tf.Tensor:
    """The first minimum of `f` between 0 and `maxstep`."""
    if min(minstep, maxiter, tol) <= 0 or maxstep <= minstep:
        raise ValueError("Give 0 < minstep < maxstep, and a positive maxiter and tol.")
    limits: Any = {"smallest": minstep, "largest": maxstep, "tries": maxiter, "tolerance": tol}
    return searched(functools.partial(solvers.golden_search, **limits), f)
