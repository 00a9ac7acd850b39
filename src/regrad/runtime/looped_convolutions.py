"""Giving the convolutions inside loops the one layout that XLA's fast CPU kernel takes.

XLA does so itself only outside loops, and computes the others with a naive loop. The gradient of a
convolution never has that layout, so this works on the jaxpr, after differentiation.
"""

from typing import Any

import jax
import numpy as np
from jax import Array, lax
from jax.extend.core import ClosedJaxpr, Jaxpr


def relay_in_loops(jaxpr: Any, inside: bool = False) -> Any:
    """An equivalent jaxpr. Any other value is returned as it is."""
    if isinstance(jaxpr, Jaxpr):
        return jaxpr.replace(eqns=[_relaid(equation, inside) for equation in jaxpr.eqns])
    if isinstance(jaxpr, ClosedJaxpr):
        return jaxpr.replace(jaxpr=relay_in_loops(jaxpr.jaxpr, inside))
    return jaxpr


def _relaid(equation: Any, inside: bool) -> Any:
    primitive, settings = equation.primitive, equation.params
    if not (inside and primitive.name == "conv_general_dilated"):
        inside = inside or primitive.name == "scan"
        return equation.replace(params={k: relay_in_loops(v, inside) for k, v in settings.items()})

    @jax.jit
    def convolve(x: Array, kernel: Array) -> Array:
        (batch, channel, *space), (out, into, *window), result = settings["dimension_numbers"]
        last = x.ndim - 1
        image = (0, last, *range(1, last))
        numbers = lax.ConvDimensionNumbers(image, (last, last - 1, *range(last - 1)), image)
        operands = x.transpose(batch, *space, channel), kernel.transpose(*window, into, out)
        y = primitive.bind(*operands, **settings | {"dimension_numbers": numbers})
        return y.transpose(np.argsort([result[0], *result[2:], result[1]]))

    types = [jax.ShapeDtypeStruct(x.aval.shape, x.aval.dtype) for x in equation.invars]
    (call,) = jax.make_jaxpr(convolve)(*types).eqns
    return call.replace(invars=equation.invars, outvars=equation.outvars)
