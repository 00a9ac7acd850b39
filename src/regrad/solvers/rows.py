"""Residuals that are computed row by row, and their derivatives a chunk of rows at a time."""

import math
from collections.abc import Callable, Hashable, Sequence
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
from jax import Array, lax

from regrad.graph import GraphError, Node, Type, argument
from regrad.ops.control import transform
from regrad.solvers.matrices import Function, block_size, jacobian_of, product, vector_type

_CHUNK_BYTES = 2**22
_FEWEST_ROWS = 512  # a thinner chunk spends its time on adding to the total


class Residuals:
    """What a least-squares method drives to zero.

    `build` gets one row of each node of `data`, as a batch of one, and returns that row's
    residuals, computed from `weights`. If the rows affect each other, pass no `data` and return
    all the residuals: their Jacobian is then held whole.
    """

    def __init__(
        self, build: Callable[[list[Node]], Node], weights: Sequence[Node], data: Sequence[Node]
    ) -> None:
        lengths = {x.shape[0] if x.shape else 0 for x in data} or {1}
        if len(lengths) != 1 or 0 in lengths:
            raise GraphError(
                f"The data have shapes {[x.shape for x in data]}. "
                "Give them the same number of rows, and at least one."
            )
        self.weights, self.data = list(weights), list(data)
        self.vector = vector_type(weights)
        self._row = [argument((1, *x.shape[1:]), x.dtype) for x in data]
        self._values = build(self._row)
        self.rows, self.per_row = lengths.pop(), math.prod(self._values.shape)
        self.count, self.size = self.rows * self.per_row, self.vector.shape[0]
        fitting = max(_CHUNK_BYTES // (self.size * self.vector.dtype.itemsize), _FEWEST_ROWS)
        chunks = -(-self.rows // max(1, fitting // self.per_row))
        self.chunk = -(-self.rows // chunks)

    def apply(
        self,
        method: Callable[..., Sequence[Array]],
        operands: Sequence[Node],
        types: Sequence[Type],
        **settings: Hashable,
    ) -> list[Node]:
        """The results of the JAX function `method(rows, weights, *operands, **settings)`."""
        return transform(
            _enter,
            [*self.weights, *self._row],
            [self._values],
            [*self.weights, *self.data, *operands],
            types,
            method=method,
            counts=(len(self.weights), len(self.data)),
            chunk=self.chunk,
            block=block_size([self._values], self.weights),
            **settings,
        )


def _enter(
    f: Function,
    *arrays: Array,
    method: Callable[..., Sequence[Array]],
    counts: tuple[int, int],
    chunk: int,
    block: int,
    **settings: Any,
) -> Sequence[Array]:
    weights, data = arrays[: counts[0]], arrays[counts[0] : sum(counts)]
    rows = Rows(lambda w, row: f(*w, *row)[0].ravel().astype(w[0].dtype), data, chunk, block)
    return method(rows, list(weights), *arrays[sum(counts) :], **settings)


class Rows(NamedTuple):
    """`Residuals` as JAX functions of the weights."""

    one: Callable[[Sequence[Array], Sequence[Array]], Array]
    data: Sequence[Array]
    chunk: int
    block: int

    def squared(self) -> "Rows":
        return self._replace(one=lambda w, row: jnp.square(self.one(w, row)))

    def _each(self, function: Callable[[Sequence[Array]], Any], data: Sequence[Array]) -> Any:
        if not data:
            return jax.tree.map(lambda x: x[None], function(()))
        return jax.vmap(function)([x[:, None] for x in data])

    def _total(self, each: Callable[[Sequence[Array]], Any], summary: Callable[..., Any]) -> Any:
        """The sum over chunks of `summary` of the stacked results of `each` row."""
        rows = len(self.data[0]) if self.data else 1
        if rows <= self.chunk:
            return summary(*self._each(each, self.data))

        def part(first: Array) -> Any:
            # The last chunk reaches back over rows already counted, so that no padding is computed.
            start = jnp.minimum(first, rows - self.chunk)
            results = self._each(
                each, [lax.dynamic_slice_in_dim(x, start, self.chunk) for x in self.data]
            )
            if rows % self.chunk:
                new = start + jnp.arange(self.chunk) >= first
                results = [jnp.where(new.reshape(-1, *[1] * (x.ndim - 1)), x, 0) for x in results]
            return summary(*results)

        starts = jnp.arange(0, rows, self.chunk)
        zero = jax.tree.map(jnp.zeros_like, jax.eval_shape(part, starts[0]))
        return lax.scan(lambda t, at: (jax.tree.map(jnp.add, t, part(at)), None), zero, starts)[0]

    def _linear(self, weights: Sequence[Array]) -> Callable[[Sequence[Array]], Any]:
        return lambda row: jacobian_of(lambda w: self.one(w, row), weights, self.block)

    def squares(self, weights: Sequence[Array]) -> Array:
        return self._total(lambda row: (self.one(weights, row),), lambda r: jnp.sum(r * r))

    def jacobian(self, weights: Sequence[Array]) -> tuple[Array, Array]:
        """All the residuals, and their whole Jacobian."""
        values, slopes = self._each(self._linear(weights), self.data)
        return values.ravel(), slopes.reshape(values.size, -1)

    def normal_equations(self, weights: Sequence[Array]) -> tuple[Array, Array, Array]:
        """JᵀJ, Jᵀr and rᵀr."""

        def summary(r: Array, j: Array) -> tuple[Array, Array, Array]:
            r, j = r.ravel(), j.reshape(r.size, -1)
            return product(j.T, j), product(r, j), jnp.sum(r * r)

        return self._total(self._linear(weights), summary)

    def diagonal(self, weights: Sequence[Array]) -> list[Array]:
        return [self._total(self._linear(weights), lambda r, j: jnp.sum(j * j, (0, 1)))]


def gauss_newton_diagonal(residuals: Residuals) -> Node:
    """The diagonal of JᵀJ."""
    return residuals.apply(Rows.diagonal, [], [residuals.vector])[0]
