"""The public names, in the module where the original has them."""

from cudamat._elementwise import absolute as abs
from cudamat._elementwise import (
    ceil,
    cos,
    exp,
    floor,
    gamma,
    lgamma,
    log,
    log_1_plus_exp,
    sigmoid,
    sin,
    soft_threshold,
    sqrt,
    tanh,
    where,
)
from cudamat._elementwise import power as pow
from cudamat._errors import CUDAMatException, generate_exception, get_last_cuda_error
from cudamat._linear import correlate, dot, mean, vdot
from cudamat._linear import total as sum
from cudamat._losses import correct_preds, cross_entropy, cross_entropy_bernoulli, softmax
from cudamat._matrix import CUDAMatrix, TransposedCUDAMatrix, empty, reformat
from cudamat._session import (
    MAX_ONES,
    cublas_init,
    cublas_shutdown,
    cuda_set_device,
    cuda_sync_threads,
)

init = cublas_init
shutdown = cublas_shutdown

__all__ = [
    "MAX_ONES",
    "CUDAMatException",
    "CUDAMatrix",
    "TransposedCUDAMatrix",
    "abs",
    "ceil",
    "correct_preds",
    "correlate",
    "cos",
    "cross_entropy",
    "cross_entropy_bernoulli",
    "cublas_init",
    "cublas_shutdown",
    "cuda_set_device",
    "cuda_sync_threads",
    "dot",
    "empty",
    "exp",
    "floor",
    "gamma",
    "generate_exception",
    "get_last_cuda_error",
    "init",
    "lgamma",
    "log",
    "log_1_plus_exp",
    "mean",
    "pow",
    "reformat",
    "shutdown",
    "sigmoid",
    "sin",
    "soft_threshold",
    "softmax",
    "sqrt",
    "sum",
    "tanh",
    "vdot",
    "where",
]
