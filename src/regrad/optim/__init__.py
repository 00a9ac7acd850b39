"""Update rules and second-order solvers, without hidden state."""

import regrad._load_jax
from regrad.optim.conditioning import add_decay, clip_elements, clip_norm, shrink
from regrad.optim.curvature import (
    hessian,
    hessian_diagonal,
    jacobian,
    require_square_matrix,
    safeguarded_newton,
)
from regrad.optim.directions import CONJUGATE_RULES, bfgs, bounded_reciprocal, conjugacy, dfp, sr1
from regrad.optim.least_squares import damped_gauss_newton, levenberg_marquardt
from regrad.optim.line_search import (
    Wolfe,
    cubic_minimum,
    golden_search,
    quadratic_minimum,
    search_along,
    wolfe_search,
)
from regrad.optim.rows import Residuals, gauss_newton_diagonal
from regrad.optim.rules import (
    adadelta,
    adagrad,
    adam,
    adamax,
    fsadagrad,
    late_rate_momentum,
    late_rate_nesterov,
    momentum,
    momentum_rmsprop,
    nesterov,
    rmsprop,
    rprop,
    sgd,
)
