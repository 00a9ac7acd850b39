"""Keeping convolutions off the slow paths of XLA's CPU backend.

- Inside a loop, XLA does not give a convolution the one layout that its fast kernel takes.
- If the kernel has more taps than the image, XLA swaps the two, which also loses that layout.
- The input gradient of a strided convolution multiplies the zeros between its inputs.

Gradients are the usual case of all three, so this works on the jaxpr, after differentiation.
"""

import math
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array, lax
from jax.extend.core import ClosedJaxpr, Jaxpr

from regrad.ops.correlation import Geometry, last_layout, spread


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
    swapped = taps > math.prod(types[0].shape[axis] for axis in space)
    if 0 in equation.outvars[0].aval.shape or not (in_loop or swapped or _has_phases(settings)):
        return equation

    @jax.jit
    def convolve(x: Array, kernel: Array) -> Array:
        x, kernel = x.transpose(batch, *space, channel), kernel.transpose(*window, into, out)
        changes: dict[str, Any] = {"dimension_numbers": last_layout(x.ndim)}
        if _has_phases(settings):
            y = _by_phases(x, kernel, **settings)
        else:
            if swapped:
                x = _padded(x, **settings)
                changes |= {"padding": ((0, 0),) * len(space), "lhs_dilation": (1,) * len(space)}
            y = primitive.bind(x, kernel, **settings | changes)
        return y.transpose(np.argsort([result[0], *result[2:], result[1]]))

    (call,) = jax.make_jaxpr(convolve)(*types).eqns
    if _has_phases(settings):
        call = _rewritten(call, False)
    return call.replace(invars=equation.invars, outvars=equation.outvars)


def _has_phases(settings: dict[str, Any]) -> bool:
    others = settings["feature_group_count"], settings["batch_group_count"]
    return max(settings["lhs_dilation"], default=1) > max(*others, *settings["window_strides"]) == 1


def _by_phases(
    x: Array, kernel: Array, padding: Any, lhs_dilation: Any, rhs_dilation: Any, **_: Any
) -> Array:
    reach = [(size - 1) * gap for size, gap in zip(kernel.shape, rhs_dilation)]
    crops = tuple((far - low, far - high) for far, (low, high) in zip(reach, padding))
    mirrored = jnp.flip(kernel, range(len(reach)))
    return spread(x, mirrored, Geometry(lhs_dilation, crops, rhs_dilation))


def _padded(x: Array, padding: Any, lhs_dilation: Any, **_: Any) -> Array:
    widths = [(low, high, gap - 1) for (low, high), gap in zip(padding, lhs_dilation)]
    whole = lax.pad(x, jnp.zeros((), x.dtype), [(0, 0, 0), *widths, (0, 0, 0)])
    return lax.optimization_barrier(whole)  # or XLA would fold the padding back in
