"""The primitives that JAX has, or nearly has."""

import functools
import math
from collections.abc import Callable
from itertools import pairwise
from typing import Any

import jax
import jax.numpy as jnp
from jax import Array, lax

from regrad import ops
from regrad.graph import OPS
from regrad.xla.kernels.precision import product_precision
from regrad.xla.kernels.table import KERNELS, kernel

Axes = tuple[int, ...]


def _inlined(function: Callable[..., Array]) -> Callable[..., Array]:
    """jax.numpy's functions are jitted, and JAX keeps their trace for every shape, for ever."""

    def inlined(*operands: Array) -> Array:
        with jax.disable_jit():
            return function(*operands)

    return inlined


def _with_slope(function: Callable[[Array], Array], slope: Callable[[Array], Array]) -> Any:
    result = jax.custom_jvp(function)
    result.defjvps(lambda dx, y, x: dx * slope(x))
    return result


def divide(x: Array, y: Array) -> Array:
    # XLA would multiply by the reciprocal of a constant or a broadcast, making floor(41 / 41) zero.
    # A choice that depends on x hides the divisor, and changes nothing, as NaN / NaN is NaN.
    dividend = x.astype(ops.elementwise.floating(ops.elementwise.promoted([x.dtype, y.dtype])))
    return dividend / jnp.where(jnp.isnan(dividend), lax.stop_gradient(dividend), y)


_ELEMENTWISE: dict[str, Callable[..., Array]] = {
    **{
        name: getattr(jnp, name)
        for name in "negative sign floor exp expm1 log log1p sqrt reciprocal sin cos tan asin acos "
        "atan sinh cosh tanh asinh atanh add subtract multiply floor_divide remainder power "
        "maximum minimum equal not_equal less less_equal greater greater_equal logical_and "
        "logical_or logical_not where".split()
    },
    "absolute": _with_slope(lambda x: jnp.abs(x), jnp.sign),
    "rsqrt": lambda x: lax.rsqrt(x.astype(ops.elementwise.floating(x.dtype))),
    "erf": lambda x: lax.erf(x.astype(ops.elementwise.floating(x.dtype))),
    "divide": divide,
    "log_add_exp": jnp.logaddexp,
    "xor": jnp.bitwise_xor,
    "shift_right": jnp.right_shift,
    "stop_gradient": lax.stop_gradient,
    "sigmoid": lambda x: lax.logistic(x.astype(ops.elementwise.floating(x.dtype))),
}
KERNELS.update({OPS[name]: _inlined(function) for name, function in _ELEMENTWISE.items()})

_SHORT: dict[str, Callable[..., Any]] = {
    "cast": lambda x, dtype: x.astype(dtype),
    "full": lambda shape, value, dtype: jnp.full(shape, value, dtype),
    "iota": lambda size: lax.iota(jnp.int32, size),
    "reshape": lambda x, shape, keep=0: x.reshape(x.shape[:keep] + shape),
    "transpose": lambda x, order: jnp.transpose(x, order),
    "broadcast": lambda x, shape: jnp.broadcast_to(x, shape),
    "flip": lambda x, axis: jnp.flip(x, axis),
    "slice_axis": lambda x, axis, start, stop, step=1: lax.slice_in_dim(x, start, stop, step, axis),
    "concatenate": lambda *parts, axis: jnp.concatenate(parts, axis),
    "split": lambda x, axis, edges: lax.split(
        x, [b - a for a, b in pairwise(edges)], axis % x.ndim
    ),
    "unstack": tuple,
    "take": lambda table, indices: jnp.take(table, indices, axis=0, mode="fill", fill_value=0),
    "add_rows": lambda table, indices, rows: table.at[indices].add(rows, mode="drop"),
    "set_rows": lambda table, indices, rows: table.at[indices].set(rows, mode="drop"),
    "take_along": lambda x, at, axis: jnp.take_along_axis(x, at, axis, mode="fill", fill_value=0),
    "top_k": lambda x, k: tuple(lax.top_k(x, k)),
    "search_sorted": lambda edges, points: jnp.searchsorted(edges, points, "right").astype("i4"),
    "true_positions": lambda flags: jnp.argsort(~flags, axis=0, stable=True).astype(jnp.int32),
    "cumulative_sum": lambda x, axis: jnp.cumsum(x, axis, x.dtype),
    "reduce_sum": lambda x, axes, keepdims=False: jnp.sum(x, axes, x.dtype, keepdims=keepdims),
    "reduce_prod": lambda x, axes, keepdims=False: jnp.prod(x, axes, x.dtype, keepdims=keepdims),
    "reduce_all": lambda x, axes, keepdims=False: jnp.all(x, axes, keepdims=keepdims),
    "softmax": lambda x, axes: jax.nn.softmax(x, axes),
    "log_softmax": lambda x, axes: jax.nn.log_softmax(x, axes),
    "solve": jnp.linalg.solve,
}
KERNELS.update({OPS[name]: function for name, function in _SHORT.items()})


@kernel(ops.pad)
def _pad(x: Array, *, widths: Any, mode: str = "constant", value: float = 0) -> Array:
    if mode == "constant":
        return lax.pad(x, jnp.asarray(value, x.dtype), [(low, high, 0) for low, high in widths])
    return jnp.pad(x, widths, mode)


def added_along(x: Array, values: Array, indices: Array, axis: int) -> Array:
    places = list(jnp.indices(indices.shape, indices.dtype, True))
    places[axis] = indices
    return x.at[tuple(places)].add(values, mode="drop")


@kernel(OPS["add_along"])
def _add_along(values: Array, indices: Array, *, axis: int, size: int) -> Array:
    shape = list(values.shape)
    shape[axis] = size
    return added_along(jnp.zeros(shape, values.dtype), values, indices, axis)


@kernel(OPS["unique"])
def _unique(indices: Array, *, size: int) -> tuple[Array, Array]:
    found, places = jnp.unique(indices, return_inverse=True, size=len(indices), fill_value=size)
    return found, places.ravel().astype(jnp.int32)


@functools.partial(jax.custom_jvp, nondiff_argnums=(1, 2))
def _extreme(x: Array, axes: Axes, largest: bool) -> Array:
    return (jnp.max if largest else jnp.min)(x, axes, keepdims=True)


@_extreme.defjvp
def _extreme_tangent(
    axes: Axes, largest: bool, primals: tuple[Array], tangents: tuple[Array]
) -> tuple[Array, Array]:
    # Every tied element gets the whole gradient, where JAX would share it out.
    y = _extreme(primals[0], axes, largest)
    return y, jnp.sum(jnp.where(primals[0] == y, tangents[0], 0), axes, keepdims=True)


def _tied(largest: bool, x: Array, *, axes: Axes, keepdims: bool = False) -> Array:
    y = _extreme(x, axes, largest)
    return y if keepdims else jnp.squeeze(y, axes)


def _position(find: Any, x: Array, *, axes: Axes, keepdims: bool = False) -> Array:
    axes = tuple(sorted(axis % x.ndim for axis in axes))
    rest = [axis for axis in range(x.ndim) if axis not in axes]
    shape = [x.shape[axis] for axis in rest]
    flat = x.transpose(*rest, *axes).reshape(*shape, math.prod(x.shape[a] for a in axes))
    index = find(flat, -1).astype(jnp.int32)
    return jnp.expand_dims(index, axes) if keepdims else index


KERNELS[ops.reduce_max] = functools.partial(_tied, True)
KERNELS[ops.reduce_min] = functools.partial(_tied, False)
KERNELS[ops.argmax] = functools.partial(_position, jnp.argmax)
KERNELS[ops.argmin] = functools.partial(_position, jnp.argmin)


@kernel(ops.contract)
def contract(left: Array, right: Array, *, count: int, batch: int = 0) -> Array:
    split = left.ndim - count
    lead, rows, columns = left.shape[:batch], left.shape[batch:split], right.shape[batch + count :]
    size, shared = math.prod(left.shape[split:]), tuple(range(batch))
    # Plain matrices are what the fast kernels take, in the gradient too.
    product = lax.dot_general(
        left.reshape(*lead, math.prod(rows), size),
        right.reshape(*lead, size, math.prod(columns)),
        (((batch + 1,), (batch,)), (shared, shared)),
        precision=product_precision(),
    )
    return product.reshape(lead + rows + columns)
