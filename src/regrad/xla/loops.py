"""Running a `scan` node, with a faster gradient than JAX would give it.

JAX finds the gradient of a matrix that every step multiplies by with a small product and a large
addition in each step, and transposes the matrix each time. Here the steps only stack their
operands and slopes, so that the gradient is one large product after the loop.
"""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array, lax
from jax.custom_derivatives import SymbolicZero

from regrad import ops
from regrad.graph import Graph, Node, argument, rewrite
from regrad.passes.slices import join_slices
from regrad.xla.kernels import KERNELS
from regrad.xla.kernels.plain import contract as _contract
from regrad.xla.kernels.precision import product_precision

Arrays = Sequence[Any]


def run_scan(
    trace: Callable[..., list[Any]], operands: Arrays, body: Graph, **settings: Any
) -> tuple[Any, ...]:
    """The results of a `scan` node. `trace` evaluates a graph."""
    loop = _Loop(trace, Graph(body.parameters, join_slices(body.outputs)), **settings)
    if not loop.shared_products():
        return tuple(loop.run(operands))
    function = jax.custom_jvp(lambda *inputs: loop.run(inputs))
    function.defjvp(loop.with_slopes, symbolic_zeros=True)
    return tuple(function(*operands))


@dataclass(frozen=True)
class _Loop:
    trace: Callable[..., list[Any]]
    body: Graph
    states: int
    sequences: int
    reverse: bool

    def run(self, inputs: Arrays, more: Arrays = (), fixed: Arrays = ()) -> list[Any]:
        """A body with further parameters gets a step of each of `more`, and then `fixed`."""
        states, own = self.states, self.states + self.sequences

        def step(state: Arrays, slices: Sequence[Arrays]) -> tuple[Arrays, Arrays]:
            results = self.trace(self.body, *state, *slices[0], *inputs[own:], *slices[1], *fixed)
            return results[:states], results[states:]

        # Computing a step again in the backward pass is cheaper than stacking its intermediates.
        step = jax.checkpoint(step, prevent_cse=False, policy=jax.checkpoint_policies.dots_saveable)
        first, sequences = list(inputs[:states]), [inputs[states:own], more]
        last, stacked = lax.scan(step, first, sequences, reverse=self.reverse)
        return [*last, *stacked]

    def shared_products(self) -> list[Node]:
        """The products whose right operand is the same in every step."""
        if any(node.op == "grad" for node in self.body.nodes):
            return []
        shared = set(self.body.parameters[self.states + self.sequences :])
        return [
            node
            for node in self.body.nodes
            if node.op is ops.contract
            and node.inputs[1] in shared
            and not node.attributes.get("batch")
            and np.issubdtype(node.dtype, np.floating)
            and all(x.dtype == node.dtype and 0 not in x.shape for x in node.inputs)
        ]

    def with_slopes(self, inputs: Arrays, slopes: Arrays) -> tuple[list[Any], list[Any]]:
        """The matrices count as fixed, and their slopes reach the products as nudges."""
        products = self.shared_products()
        places = [self.body.parameters.index(node.inputs[1]) for node in products]
        matrices = [inputs[i].reshape(_matrix_shape(node)) for i, node in zip(places, products)]
        fixed = [*matrices, *(lax.optimization_barrier(x.T) for x in matrices)]
        moving = [i for i, x in enumerate(slopes) if not isinstance(x, SymbolicZero)]
        learned = [k for k, i in enumerate(places) if i in moving]
        zeros = [jnp.zeros((len(inputs[self.states]), *x.shape), x.dtype) for x in products]
        opened = replace(self, body=_opened(self.body, products))

        def run(chosen: Arrays, nudges: Arrays) -> tuple[Arrays, Arrays]:
            more = _replaced(zeros, learned, nudges)
            results = opened.run(_replaced(inputs, moving, chosen), more, fixed)
            return results[: -len(products)], results[-len(products) :]

        point = [inputs[i] for i in moving], [zeros[k] for k in learned]
        results, push, lefts = jax.linearize(run, *point, has_aux=True)
        nudges = [_contract(lefts[k], slopes[places[k]], **products[k].attributes) for k in learned]
        return results, push([slopes[i] for i in moving], nudges)


def _replaced(values: Arrays, places: list[int], new: Arrays) -> Arrays:
    changes = dict(zip(places, new))
    return [changes.get(place, x) for place, x in enumerate(values)]


def _matrix_shape(product: Node) -> tuple[int, int]:
    shape, count = product.inputs[1].shape, product.attributes["count"]
    return math.prod(shape[:count]), math.prod(shape[count:])


def _opened(body: Graph, products: list[Node]) -> Graph:
    """The body with a nudge, a matrix and its transpose for each product. It gives their lefts."""
    nudges = [argument(x.shape, x.dtype) for x in products]
    matrices = [argument(_matrix_shape(x), x.dtype) for x in products]
    turned = [argument(x.shape[::-1], x.dtype) for x in matrices]
    extras = dict(zip(products, zip(matrices, turned, nudges)))

    def rule(node: Node, inputs: list[Node]) -> Node:
        if node not in extras:
            return node.with_inputs(inputs)
        return Node("nudged product", (inputs[0], *extras[node]), {}, node.type)

    outputs = rewrite([*body.outputs, *(x.inputs[0] for x in products)], rule)
    return Graph([*body.parameters, *nudges, *matrices, *turned], outputs)


def _product(left: Array, right: Array, turned: Array, nudge: Array) -> Array:
    """`left @ right`, whose slope also has that of `nudge`. `turned` is `right` transposed."""
    return _contract(left.reshape(-1, len(right)), right, count=1).reshape(nudge.shape)


def _product_slope(point: Arrays, slopes: Arrays) -> tuple[Array, Array]:
    left, right, turned, nudge = point
    of_left, of_right, _, of_nudge = (None if isinstance(x, SymbolicZero) else x for x in slopes)
    terms = [] if of_nudge is None else [of_nudge]
    if of_left is not None:
        rows, axes = of_left.reshape(-1, len(right)), (((1,), (1,)), ((), ()))
        product = lax.dot_general(rows, turned, axes, precision=product_precision())
        terms.append(product.reshape(nudge.shape))
    if of_right is not None:  # only in a derivative of a higher order
        terms.append(_product(left, of_right, turned, nudge))
    return _product(*point), sum(terms[1:], terms[0]) if terms else jnp.zeros_like(nudge)


_nudged = jax.custom_jvp(_product)
_nudged.defjvp(_product_slope, symbolic_zeros=True)
KERNELS["nudged product"] = _nudged
