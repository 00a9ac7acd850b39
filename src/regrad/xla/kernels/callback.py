"""Python code inside a compiled loop."""

from collections.abc import Callable, Sequence
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array, lax
from numpy.typing import NDArray

from regrad import ops
from regrad.graph import Type
from regrad.ops.callback import Arrays, Host, callback_slopes
from regrad.xla.kernels.table import kernel


def _call(
    host: Host, function: Callable[[Arrays], Arrays], inputs: Sequence[Array], types: list[Type]
) -> Any:
    # Callbacks run on XLA's threads, where 64-bit types are off, so doubles cross as word pairs.
    wide = [x.dtype == np.float64 for x in inputs]

    def run(*arrays: Any) -> list[NDArray[Any]]:
        given = [np.array(x).view(np.float64)[..., 0] if w else x for x, w in zip(arrays, wide)]
        results = [np.zeros(*kind) for kind in types]
        try:
            if not host.failure:
                values = function([np.array(x) for x in given])
                for result, value in zip(results, values, strict=True):
                    result[...] = value
        except BaseException as error:  # XLA would swallow its type; the program raises it again
            host.failure = error
        return [x[..., None].view(np.uint32) if x.dtype == np.float64 else x for x in results]

    shapes = [
        jax.ShapeDtypeStruct(*(((*t.shape, 2), np.uint32) if t.dtype == np.float64 else t))
        for t in types
    ]
    words = [lax.bitcast_convert_type(x, jnp.uint32) if w else x for x, w in zip(inputs, wide)]
    results = jax.pure_callback(run, shapes, *words)
    return tuple(lax.bitcast_convert_type(x, t.dtype) for x, t in zip(results, types))


@kernel(callback_slopes)
def _slopes(*both: Array, host: Host, count: int) -> tuple[Array, ...]:
    types = [Type(x.shape, x.dtype) for x in both[:count] if jnp.issubdtype(x.dtype, jnp.floating)]
    return _call(host, lambda given: host.backward(given[:count], given[count:]), both, types)


@kernel(ops.callback)
def callback(*inputs: Array, host: Host, types: tuple[Type, ...]) -> tuple[Array, ...]:
    floats = [jnp.issubdtype(x.dtype, jnp.floating) for x in inputs]

    @jax.custom_vjp
    def call(*arrays: Array) -> Any:
        return _call(host, host.forward, arrays, list(types))

    def backward(arrays: tuple[Array, ...], cotangents: tuple[Array, ...]) -> Any:
        found = iter(_slopes(*arrays, *cotangents, host=host, count=len(arrays)))
        return tuple(next(found) if flag else None for flag in floats)

    call.defvjp(lambda *arrays: (call(*arrays), arrays), backward)
    return call(*inputs)
