"""JAX building blocks of the second-order methods: weights as one vector, blocks, and solves."""

import math
from collections.abc import Callable, Sequence
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array, lax

from regrad.graph import GraphError, Node, Type, ancestors, dependents

Function = Callable[..., list[Array]]
_BLOCK_BYTES = 2**20


def vector_type(weights: Sequence[Node]) -> Type:
    """The type of all the weights in a row."""
    if not weights:
        raise GraphError("There are no weights to train. Give the model a trainable parameter.")
    kinds = sorted({x.dtype.name for x in weights})
    if kinds not in (["float32"], ["float64"]):
        raise GraphError(
            f"Second-order methods need all weights in float32 or all in float64, not {kinds}. "
            "Build the model in one of these types."
        )
    return Type((sum(math.prod(x.shape) for x in weights),), weights[0].dtype)


def join(parts: Sequence[Array]) -> Array:
    return jnp.concatenate([x.ravel() for x in parts])


def split(vector: Array, like: Sequence[Array]) -> list[Array]:
    pieces = jnp.split(vector, np.cumsum([x.size for x in like])[:-1])
    return [piece.reshape(x.shape) for piece, x in zip(pieces, like)]


def product(left: Array, right: Array) -> Array:
    return jnp.matmul(left, right, precision=lax.Precision.HIGHEST)


def block_size(outputs: Sequence[Node], weights: Sequence[Node]) -> int:
    """How many directions to carry through a graph at once, so that they stay in the cache."""
    touched = dependents(ancestors(outputs), set(weights))
    sizes = (math.prod(x.shape) * x.dtype.itemsize for x in touched if isinstance(x.type, Type))
    return max(1, _BLOCK_BYTES // max(1, *sizes))


def over_basis(function: Callable[[Array], Any], size: int, dtype: Any, block: int) -> Any:
    """`function` of each unit vector, stacked. It sees at most `block` of them at once."""
    count = -(-size // block)
    if count == 1:
        return jax.vmap(function)(jnp.eye(size, dtype=dtype))
    block = -(-size // count)

    def some(start: Array) -> Any:
        return jax.vmap(function)(jax.nn.one_hot(start + jnp.arange(block), size, dtype=dtype))

    stacked = lax.map(some, jnp.arange(count) * block)
    return stacked.reshape(count * block, *stacked.shape[2:])[:size]


def jacobian_of(
    function: Callable[[list[Array]], Array], weights: Sequence[Array], block: int
) -> tuple[Array, Array]:
    """The values of a function with a vector result, and its (values, weights) Jacobian."""
    values, pull = jax.vjp(function, list(weights))
    size = sum(x.size for x in weights)
    if values.size <= size:
        return values, over_basis(lambda e: join(pull(e)[0]), values.size, values.dtype, block)
    # Ops with a gradient of their own have no forward mode, but a pullback can be transposed.
    _, push = jax.vjp(lambda e: pull(e)[0], values)
    return values, over_basis(lambda e: push(split(e, weights))[0], size, values.dtype, block).T


def factor(matrix: Array, damping: Array) -> Array:
    """The Cholesky factor of a positive semidefinite matrix with `damping` on its diagonal.

    Where rounding leaves that singular, the diagonal is raised by the least power of ten that
    helps, in proportion to each entry. Only a matrix that is not finite gives a factor that is not.
    """
    limits = jnp.finfo(matrix.dtype)
    diagonal = jnp.diagonal(matrix) + damping
    diagonal = jnp.where(diagonal < limits.tiny / limits.eps, 1, diagonal)
    on_diagonal = jnp.eye(len(matrix), dtype=bool)

    def attempt(state: tuple[Array, Array]) -> tuple[Array, Array]:
        raised = jnp.where(on_diagonal, diagonal * (1 + state[0]), matrix)
        lower = lax.linalg.cholesky(raised, symmetrize_input=False)
        return jnp.maximum(10 * state[0], 10 * limits.eps), lower

    def failed(state: tuple[Array, Array]) -> Array:
        return ~jnp.all(jnp.diagonal(state[1]) ** 2 > limits.eps * diagonal) & (state[0] < 10)

    return lax.while_loop(failed, attempt, (jnp.zeros((), matrix.dtype), jnp.zeros_like(matrix)))[1]


def solve_factored(lower: Array, right: Array) -> Array:
    return jax.scipy.linalg.cho_solve((lower, True), right)
