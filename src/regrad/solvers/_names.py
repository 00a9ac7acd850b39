"""What the package offers."""

# ruff: noqa: F401
import regrad.xla
from regrad.solvers.curvature import (
    hessian,
    hessian_diagonal,
    jacobian,
    require_square_matrix,
    safeguarded_newton,
)
from regrad.solvers.directions import bfgs, bounded_reciprocal, conjugacy, dfp, psb, sr1
from regrad.solvers.least_squares import damped_gauss_newton, levenberg_marquardt
from regrad.solvers.line_search import (
    Wolfe,
    cubic_minimum,
    golden_search,
    quadratic_minimum,
    search_along,
    wolfe_search,
)
from regrad.solvers.rows import Residuals, gauss_newton_diagonal
