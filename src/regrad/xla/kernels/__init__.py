"""Each primitive in JAX."""

from regrad.xla.kernels import (
    alignment,
    callback,
    convolution,
    normalization,
    plain,
    pooling,
    ranking,
)
from regrad.xla.kernels.table import KERNELS, compiled_op
