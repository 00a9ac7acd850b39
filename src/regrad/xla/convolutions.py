"""Keeping convolutions off the slow and the faulty paths of XLA's CPU backend.

- Inside a loop, XLA does not give a convolution the one layout that its fast kernel takes.
- If the kernel has more taps than the image, XLA swaps the two and loses that layout.
- The input gradient of a strided convolution multiplies the zeros between its inputs.
- With negative padding, the fast kernel can give wrong numbers.

Gradients are the usual case of all four, so this works on the jaxpr, after differentiation.
"""

import functools
import math
from collections.abc import Callable
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array, lax
from jax.extend.core import ClosedJaxpr, Jaxpr

from regrad.xla.kernels.correlation import Geometry, last_layout, spread


def on_fast_paths(jaxpr: Any, in_loop: bool = False) -> Any:
    """An equivalent jaxpr, or the same object if there is nothing to change."""
    if isinstance(jaxpr, Jaxpr):
        found = [_rewritten(equation, in_loop) for equation in jaxpr.eqns]
        same = all(new is old for new, old in zip(found, jaxpr.eqns))
        return jaxpr if same else jaxpr.replace(eqns=found)
    if isinstance(jaxpr, ClosedJaxpr):
        inner = on_fast_paths(jaxpr.jaxpr, in_loop)
        return jaxpr if inner is jaxpr.jaxpr else jaxpr.replace(jaxpr=inner)
    return jaxpr


def _rewritten(equation: Any, in_loop: bool) -> Any:
    primitive, settings = equation.primitive, equation.params
    if primitive.name != "conv_general_dilated":
        in_loop = in_loop or primitive.name == "scan"
        found = {key: on_fast_paths(value, in_loop) for key, value in settings.items()}
        same = all(found[key] is value for key, value in settings.items())
        return equation if same else equation.replace(params=found)

    types = [jax.ShapeDtypeStruct(x.aval.shape, x.aval.dtype) for x in equation.invars]
    (batch, channel, *space), (out, into, *window), result = settings["dimension_numbers"]
    taps = math.prod(types[1].shape[axis] for axis in window)
    plain = settings["feature_group_count"] == settings["batch_group_count"] == 1
    form: Callable[..., Array] | None = None
    if plain and max(settings["lhs_dilation"], default=1) > max(settings["window_strides"]) == 1:
        form = _by_phases
    elif any(side < 0 for sides in settings["padding"] for side in sides):
        form = _cropped
    elif plain and taps > math.prod(types[0].shape[axis] for axis in space):
        form = _swapped
    if not (form or in_loop) or any(0 in x.aval.shape for x in equation.invars + equation.outvars):
        return equation

    @jax.jit
    def convolve(x: Array, kernel: Array) -> Array:
        operands = x.transpose(batch, *space, channel), kernel.transpose(*window, into, out)
        y = (form or primitive.bind)(
            *operands, **settings | {"dimension_numbers": last_layout(x.ndim)}
        )
        return y.transpose(np.argsort([result[0], *result[2:], result[1]]))

    (call,) = jax.make_jaxpr(convolve)(*types).eqns
    call = _rewritten(call, False) if form else call
    return call.replace(invars=equation.invars, outvars=equation.outvars)


def _by_phases(
    x: Array, kernel: Array, padding: Any, lhs_dilation: Any, rhs_dilation: Any, **_: Any
) -> Array:
    reach = [(size - 1) * gap for size, gap in zip(kernel.shape, rhs_dilation)]
    crops = tuple((far - low, far - high) for far, (low, high) in zip(reach, padding))
    mirrored = jnp.flip(kernel, range(len(reach)))
    return spread(x, mirrored, Geometry(lhs_dilation, crops, rhs_dilation))


def _cropped(x: Array, kernel: Array, padding: Any, **settings: Any) -> Array:
    """Slice off what negative padding removes."""
    convolve = functools.partial(lax.conv_general_dilated_p.bind, **settings)
    kept, margins = [], []
    for n, step, (low, high) in zip(x.shape[1:], settings["lhs_dilation"], padding):
        before, after = (max(-(side // step), 0) for side in (low, high))
        if before + after >= n:
            y = jax.eval_shape(functools.partial(convolve, padding=padding), x, kernel)
            return jnp.zeros(y.shape, y.dtype)
        kept.append(slice(before, n - after))
        margins.append((low + before * step, high + after * step))
    return convolve(x[:, *kept], kernel, padding=tuple(margins))


def _swapped(
    x: Array, kernel: Array, padding: Any, lhs_dilation: Any, rhs_dilation: Any, **settings: Any
) -> Array:
    """Slide the image over the kernel, both mirrored. Batch and channels trade places."""
    rank = x.ndim - 2
    sizes = zip(x.shape[1:], lhs_dilation, kernel.shape, rhs_dilation, padding)
    margins = [
        tuple(side + (n - 1) * step - (size - 1) * gap for side in sides)
        for n, step, size, gap, sides in sizes
    ]
    y = lax.conv_general_dilated_p.bind(
        jnp.moveaxis(jnp.flip(kernel, range(rank)), -1, 0),
        jnp.flip(jnp.moveaxis(x, 0, -1), range(rank)),
        padding=tuple(margins),
        lhs_dilation=rhs_dilation,
        rhs_dilation=lhs_dilation,
        **settings,
    )
    return y.swapaxes(0, -1)
