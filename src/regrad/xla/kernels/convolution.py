"""Convolutions, with the channels put last."""

from collections.abc import Callable
from typing import Any

import jax
import jax.numpy as jnp
from jax import Array

from regrad import ops
from regrad.xla.kernels.correlation import Geometry, correlate, spread
from regrad.xla.kernels.table import kernel


def _in_either_layout(function: Callable[[Array], Array], x: Array, channels_last: bool) -> Array:
    return function(x) if channels_last else jnp.moveaxis(function(jnp.moveaxis(x, 1, -1)), -1, 1)


@kernel(ops.convolve)
def _convolve(
    x: Array, filters: Array, *, groups: int = 1, channels_last: bool = False, **settings: Any
) -> Array:
    weights, geometry = jnp.moveaxis(filters, (1, 0), (-2, -1)), Geometry(**settings)
    return _in_either_layout(lambda x: correlate(x, weights, geometry, groups), x, channels_last)


@kernel(ops.convolve_transposed)
def _convolve_transposed(
    x: Array, filters: Array, *, groups: int = 1, channels_last: bool = False, **settings: Any
) -> Array:
    weights, geometry = jnp.moveaxis(filters, (0, 1), (-2, -1)), Geometry(**settings)

    def by_groups(x: Array) -> Array:
        pairs = zip(jnp.split(x, groups, -1), jnp.split(weights, groups, -2))
        return jnp.concatenate([spread(*pair, geometry) for pair in pairs], -1)

    function = by_groups if groups > 1 else lambda x: spread(x, weights, geometry)
    return _in_either_layout(function, x, channels_last)


@kernel(ops.convolution.kernel_slope)
def _kernel_slope(x: Array, g: Array, *, window: tuple[int, ...], **settings: Any) -> Array:
    axis = -1 if settings.get("channels_last") else 1
    empty = jnp.zeros((g.shape[axis], x.shape[axis] // settings.get("groups", 1), *window), x.dtype)
    return jax.vjp(lambda filters: _convolve(x, filters, **settings), empty)[1](g)[0]
