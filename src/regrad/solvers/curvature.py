"""Jacobians, Hessians and Newton's method. Columns follow the weights, each flattened in turn."""

import math
from collections.abc import Callable, Sequence

import jax
import jax.numpy as jnp
from jax import Array, lax

from regrad.graph import Node, Type
from regrad.ops.control import transform
from regrad.solvers.dense import dense_hessian, find_layers
from regrad.solvers.matrices import (
    Function,
    block_size,
    jacobian_of,
    join,
    over_basis,
    solve_factored,
    split,
    vector_type,
)
from regrad.solvers.memory import require_memory

_NO_MATRIX = "Use a smaller model, or a method without a matrix: conjugate gradient or Adam."
_MOST_TRIES = 40


def require_square_matrix(weights: Sequence[Node], method: str, copies: int = 3) -> Type:
    """The type of a matrix with a row and a column for each weight, if `copies` of it fit."""
    (size,), dtype = vector_type(weights)
    task = f"{method} on {size:,} weights ({size:,} x {size:,} matrices)"
    require_memory(copies * size * size * dtype.itemsize, task, _NO_MATRIX)
    return Type((size, size), dtype)


def _jacobian(f: Function, *weights: Array, block: int) -> list[Array]:
    return [jacobian_of(lambda w: f(*w)[0].ravel(), weights, block)[1]]


def jacobian(values: Node, weights: Sequence[Node]) -> Node:
    """A row for each element of `values`."""
    (size,), dtype = vector_type(weights)
    rows = math.prod(values.shape)
    require_memory(2 * rows * size * dtype.itemsize, f"A {rows:,} x {size:,} Jacobian", _NO_MATRIX)
    block = block_size([values], weights)
    kind = Type((rows, size), dtype)
    return transform(_jacobian, weights, [values], weights, [kind], block=block)[0]


def _linearized(f: Function, weights: Sequence[Array]) -> tuple[Array, Callable[[Array], Array]]:
    """The gradient, and the product of the Hessian with a vector."""
    # Reverse mode twice, because ops with a gradient of their own have no forward mode.
    slopes, pull = jax.vjp(jax.grad(lambda w: f(*w)[0].sum()), list(weights))
    return join(slopes), lambda v: join(pull(split(v, weights))[0])


def _hessian(f: Function, *weights: Array, block: int) -> list[Array]:
    slope, times = _linearized(f, weights)
    return [over_basis(times, slope.size, slope.dtype, block), slope]


def hessian(loss: Node, weights: Sequence[Node], *, by_rows: bool = False) -> list[Node]:
    """The Hessian and the gradient of the sum of `loss`.

    `by_rows` promises a sum of terms that each depend on one row of the data alone.
    """
    types = [require_square_matrix(weights, "A Hessian"), vector_type(weights)]
    if by_rows and (layers := find_layers(loss, weights)):
        return dense_hessian(loss, layers, types)
    return transform(_hessian, weights, [loss], weights, types, block=block_size([loss], weights))


def _diagonal(f: Function, *weights: Array, block: int) -> list[Array]:
    slope, times = _linearized(f, weights)
    return [over_basis(lambda e: jnp.sum(e * times(e)), slope.size, slope.dtype, block)]


def hessian_diagonal(loss: Node, weights: Sequence[Node]) -> Node:
    """The exact diagonal. It takes the time of the whole Hessian, but not its memory."""
    types, block = [vector_type(weights)], block_size([loss], weights)
    return transform(_diagonal, weights, [loss], weights, types, block=block)[0]


def _newton(
    f: Function, matrix: Array, slope: Array, damping: Array, *weights: Array
) -> list[Array]:
    start, loss = join(weights), f(*weights)[0].sum()
    least = 1e-4 * jnp.max(jnp.abs(matrix)) + jnp.finfo(matrix.dtype).tiny

    def attempt(state: tuple[Array, ...]) -> tuple[Array, ...]:
        tries, damping, _, _ = state
        lower = jnp.linalg.cholesky(matrix + damping * jnp.eye(len(matrix), dtype=matrix.dtype))
        moved = start - solve_factored(lower, slope)
        better = f(*split(moved, weights))[0].sum() < loss
        return tries + 1, jnp.maximum(4 * damping, least), moved, better

    first: tuple[Array, ...] = (jnp.int32(0), damping.astype(start.dtype), start, jnp.array(False))
    *_, moved, better = lax.while_loop(lambda s: ~s[3] & (s[0] < _MOST_TRIES), attempt, first)
    return split(jnp.where(better, moved, start), weights)


def safeguarded_newton(
    loss: Node, weights: Sequence[Node], matrix: Node, slope: Node, damping: Node
) -> list[Node]:
    """The weights after a Newton step, with as much more damping as it takes to go downhill."""
    operands = [matrix, slope, damping, *weights]
    return transform(_newton, weights, [loss], operands, [x.single for x in weights])
