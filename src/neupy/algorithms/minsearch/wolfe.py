"""The strong Wolfe line search, on tensors."""

import functools
from collections.abc import Callable
from typing import Any

from neupy import tf
from neupy.tf.tensor import Body, StandIn, apply
from regrad import solvers
from regrad.graph import argument


def sequential_or(*conditions: Any) -> Any:
    return functools.reduce(tf.logical_or, conditions)


def sequential_and(*conditions: Any) -> Any:
    return functools.reduce(tf.logical_and, conditions)


def checked_settings(c1: float, c2: float, maxiter: int, robust: bool = False) -> "solvers.Wolfe":
    if not 0 < c1 <= c2 < 1:
        raise ValueError(f"The Wolfe conditions need 0 < c1 <= c2 < 1, and have {c1} and {c2}.")
    if maxiter < 1:
        raise ValueError(f"maxiter must be at least 1, and is {maxiter}.")
    return solvers.Wolfe(c1, c2, maxiter, crossed=not robust)


def searched(search: Callable[..., Any], *functions: Callable[[Any], Any]) -> tf.Tensor:
    """The result of an engine search over the argument of these functions."""
    step = StandIn(0.0)
    body = Body([step], [function(step) for function in functions])

    def rule(*captured: Any) -> Any:
        x = argument((), tf.float32)
        return search(x, *body(x, *captured))

    return tf.Tensor(rule, *body.captured)


def line_search(
    f: Any, f_deriv: Any, maxiter: int = 20, c1: float = 1e-4, c2: float = 0.9
) -> tf.Tensor:
    """A step at which `f` has fallen enough, and its slope `f_deriv` has flattened enough."""
    settings = checked_settings(c1, c2, maxiter)
    return searched(functools.partial(solvers.wolfe_search, settings=settings), f, f_deriv)


def _margin(share: float) -> float:
    if not 0 <= share < 1:
        raise ValueError(f"bound_size_ratio must be in [0, 1), and is {share}.")
    return share


def quadratic_minimizer(
    x_a: Any, y_a: Any, y_prime_a: Any, x_b: Any, y_b: Any, bound_size_ratio: float = 0.1
) -> tf.Tensor:
    points = x_a, y_a, y_prime_a, x_b, y_b
    return apply(solvers.quadratic_minimum, *points, margin=_margin(bound_size_ratio))


def cubic_minimizer(
    x_a: Any,
    y_a: Any,
    y_prime_a: Any,
    x_b: Any,
    y_b: Any,
    x_c: Any,
    y_c: Any,
    bound_size_ratio: float = 0.2,
) -> tf.Tensor:
    points = x_a, y_a, y_prime_a, x_b, y_b, x_c, y_c
    return apply(solvers.cubic_minimum, *points, margin=_margin(bound_size_ratio))
