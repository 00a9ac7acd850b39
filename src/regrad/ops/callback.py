"""Python code inside a compiled loop. Outside loops, front ends cut the program instead."""

from collections.abc import Callable, Sequence
from typing import Any, Protocol

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array, lax
from numpy.typing import NDArray

from regrad.graph import Type, op

Arrays = Sequence[NDArray[Any]]
_failures: list[BaseException] = []


class Host(Protocol):
    """A differentiable function in Python. It may be asked for one result more than once."""

    def forward(self, inputs: Arrays) -> Arrays: ...

    def backward(self, inputs: Arrays, cotangents: Arrays) -> Arrays:
        """A gradient for each input that is a float."""


def take_failure() -> BaseException | None:
    """The first exception that a callback raised since this was last asked."""
    first = _failures[0] if _failures else None
    _failures.clear()
    return first


def _call(function: Callable[[Arrays], Arrays], inputs: Sequence[Array], types: list[Type]) -> Any:
    # Callbacks run on XLA's threads, where 64-bit types are off, so doubles cross as word pairs.
    wide = [x.dtype == np.float64 for x in inputs]

    def run(*arrays: Any) -> list[NDArray[Any]]:
        given = [np.array(x).view(np.float64)[..., 0] if w else x for x, w in zip(arrays, wide)]
        results = [np.zeros(*kind) for kind in types]
        try:
            for result, value in zip(results, function([np.array(x) for x in given]), strict=True):
                result[...] = value
        except BaseException as error:  # XLA would swallow its type; the program raises it again
            _failures.append(error)
        return [x[..., None].view(np.uint32) if x.dtype == np.float64 else x for x in results]

    shapes = [
        jax.ShapeDtypeStruct(*(((*t.shape, 2), np.uint32) if t.dtype == np.float64 else t))
        for t in types
    ]
    words = [lax.bitcast_convert_type(x, jnp.uint32) if w else x for x, w in zip(inputs, wide)]
    results = jax.pure_callback(run, shapes, *words)
    return tuple(lax.bitcast_convert_type(x, t.dtype) for x, t in zip(results, types))


@op()
def callback(*inputs: Array, host: Host, types: tuple[Type, ...]) -> tuple[Array, ...]:
    """The results of `host`, which have the given types."""
    floats = [jnp.issubdtype(x.dtype, jnp.floating) for x in inputs]
    slopes = [Type(x.shape, x.dtype) for x, flag in zip(inputs, floats) if flag]

    @jax.custom_vjp
    def call(*arrays: Array) -> Any:
        return _call(host.forward, arrays, list(types))

    def backward(arrays: tuple[Array, ...], cotangents: tuple[Array, ...]) -> Any:
        def pull(both: Arrays) -> Arrays:
            return host.backward(both[: len(floats)], both[len(floats) :])

        found = iter(_call(pull, (*arrays, *cotangents), slopes))
        return tuple(next(found) if flag else None for flag in floats)

    call.defvjp(lambda *arrays: (call(*arrays), arrays), backward)
    return call(*inputs)
