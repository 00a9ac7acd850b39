"""Random fills and samples, all from one seeded generator."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import numpy as np

from cudamat._device import Array, quiet, scratch, xp
from cudamat._operands import flat, in_place, values

if TYPE_CHECKING:
    from cudamat._matrix import CUDAMatrix

    Target = CUDAMatrix | None

_generator: Any = None
_HALF_STEP = 2.0**-25


def init_random(seed: int = 0) -> None:
    """Start the stream that all draws come from."""
    global _generator
    _generator = xp.random.default_rng(int(seed) % 2**64)


def _stream() -> Any:
    if _generator is None:
        init_random()
    return _generator


def _uniform(out: Array) -> Array:
    """Strictly between 0 and 1, so that logarithms of it are finite and not zero."""
    _stream().random(dtype=np.float32, out=flat(out))
    return xp.maximum(out, _HALF_STEP, out=out)


def _normal(out: Array) -> Array:
    _stream().standard_normal(dtype=np.float32, out=flat(out))
    return out


def fill_with_rand(self: CUDAMatrix) -> CUDAMatrix:
    """Fill with uniform numbers between 0 and 1."""
    _uniform(values(self))
    return self


def fill_with_randn(self: CUDAMatrix) -> CUDAMatrix:
    """Fill with standard normal numbers."""
    _normal(values(self))
    return self


def dropout(self: CUDAMatrix, dropprob: float, val: float = 0.0) -> CUDAMatrix:
    """Set each element to `val` with chance `dropprob`. The others are not rescaled."""
    x = values(self)
    dropped = xp.less(_uniform(scratch(x.shape)), float(dropprob), scratch(x.shape, 0, np.bool_))
    xp.copyto(x, float(val), where=dropped)
    return self


def sample_bernoulli(self: CUDAMatrix, target: Target = None) -> CUDAMatrix:
    """Write one with chance x, else zero. Like all the samplers, it returns self."""
    x, out, _ = in_place(self, target)
    xp.less(_uniform(scratch(x.shape)), x, out)
    return self


def sample_bernoulli_tanh(self: CUDAMatrix, target: Target = None) -> CUDAMatrix:
    """Write one with chance (1 + x) / 2, else minus one."""
    x, out, _ = in_place(self, target)
    noise = _uniform(scratch(x.shape))
    xp.less(xp.subtract(xp.add(noise, noise, noise), 1.0, noise), x, out)
    xp.subtract(xp.add(out, out, out), 1.0, out)
    return self


@quiet
def sample_gaussian(self: CUDAMatrix, mult: float = 1.0, target: Target = None) -> CUDAMatrix:
    """Write x plus normal noise whose standard deviation is `mult`."""
    x, out, _ = in_place(self, target)
    noise = _normal(scratch(x.shape))
    xp.add(x, xp.multiply(noise, float(mult), noise), out)
    return self


def sample_poisson(self: CUDAMatrix, target: Target = None) -> CUDAMatrix:
    """Write Poisson counts with mean x."""
    x, out, _ = in_place(self, target)
    out[...] = _stream().poisson(x)
    return self


def _exponential(shape: tuple[int, ...]) -> Array:
    noise = _uniform(scratch(shape))
    return xp.negative(xp.log(noise, noise), noise)


@quiet
def perturb_energy_for_softmax_sampling(self: CUDAMatrix, target: Target = None) -> CUDAMatrix:
    """Add Gumbel noise, so that each column's maximum is a draw from its softmax."""
    x, out, _ = in_place(self, target)
    noise = _exponential(x.shape)
    xp.subtract(x, xp.log(noise, noise), out)
    return self


@quiet
def perturb_prob_for_softmax_sampling(self: CUDAMatrix, target: Target = None) -> CUDAMatrix:
    """Divide by exponential noise, so that each column's maximum is a draw from the column."""
    x, out, _ = in_place(self, target)
    xp.divide(x, _exponential(x.shape), out)
    return self
