"""The JAX function of each primitive, and of the composite ops that JAX has a better form of."""

import functools
from collections.abc import Callable
from typing import Any, TypeVar

import jax
import numpy as np

from regrad.graph import Example, Op, Type, primitive
from regrad.xla.settings import numerics

Kernel = TypeVar("Kernel", bound=Callable[..., Any])
KERNELS: dict[Op | str, Callable[..., Any]] = {}


def kernel(op: Op) -> Callable[[Kernel], Kernel]:
    def register(function: Kernel) -> Kernel:
        KERNELS[op] = function
        return function

    return register


def compiled_op(*examples: Example) -> Callable[[Callable[..., Any]], Op]:
    """Define a primitive by a JAX function alone, for programs that are compiled in any case."""

    def define(function: Callable[..., Any]) -> Op:
        @functools.wraps(function)
        def types(*operands: Type, **attributes: Any) -> Type:
            with numerics():
                abstract = (jax.ShapeDtypeStruct(*kind) for kind in operands)
                result = jax.eval_shape(functools.partial(function, **attributes), *abstract)
            return Type(result.shape, np.dtype(result.dtype))

        op = primitive(*examples)(types)
        KERNELS[op] = function
        return op

    return define
