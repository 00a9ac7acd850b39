"""A loop whose state is fed back through one matrix, with a faster gradient than `scan` has."""

from collections.abc import Callable, Sequence
from typing import Any

import jax
import jax.numpy as jnp
from jax import Array, lax

from regrad.graph import Node, Type, ancestors, argument
from regrad.ops.control import scan, transform
from regrad.ops.elementwise import add
from regrad.ops.linear import contract
from regrad.ops.precision import product_precision

Cell = Callable[[Node, list[Node]], Sequence[Node]]


def _loop(cell: Any, x: Array, weights: Array, bias: Array, *first: Array, reverse: bool) -> Any:
    def run(x: Array, first: list[Array], weights: Array, bias: Array) -> Any:
        def step(states: list[Array], now: Array) -> tuple[list[Array], list[Array]]:
            new = cell(
                now + jnp.dot(states[0], weights, precision=product_precision()) + bias, *states
            )
            return new, new

        return lax.scan(step, first, x, reverse=reverse)

    def forward(x: Array, first: list[Array], weights: Array, bias: Array) -> Any:
        (last, every), pull = jax.vjp(lambda x, first: run(x, first, weights, bias), x, first)
        return (last, every), (pull, first[0][None], every[0])

    def backward(saved: Any, cotangents: Any) -> Any:
        # The gradient of x is that of the whole sum. So those of the weights and the bias are one
        # large product after the loop, in place of a small one and an addition in each step.
        pull, start, every = saved
        slopes, d_first = pull(cotangents)
        fed = jnp.concatenate([every[1:], start] if reverse else [start, every[:-1]])
        fed = jnp.pad(fed.reshape(-1, fed.shape[-1]), ((0, 0), (0, 1)), constant_values=1)
        both = jnp.dot(fed.T, slopes.reshape(len(fed), -1), precision=product_precision())
        return slopes, d_first, both[:-1], both[-1]

    function = jax.custom_vjp(run)
    function.defvjp(forward, backward)
    last, every = function(x, list(first), weights, bias)
    return *last, *every


def feed_back(
    cell: Cell,
    initial: Sequence[Node],
    x: Node,
    weights: Node,
    bias: Node,
    *,
    reverse: bool = False,
    differentiated: bool = True,
) -> tuple[list[Node], list[Node]]:
    """Run `states = cell(x[t] + states[0] @ weights + bias, states)` on x (time, batch, width).

    Returns the last states, and each state at all steps. Unless it will be `differentiated`, the
    result is a plain `scan`, which can be exported.
    """
    if differentiated:
        inputs = [argument(x.shape[1:], x.dtype), *(argument(y.shape, y.dtype) for y in initial)]
        outputs = cell(inputs[0], inputs[1:])
        # A gradient written by hand cannot reach values that the cell takes from outside.
        if all(y.op == "constant" for y in ancestors(outputs, set(inputs)) if not y.inputs):
            types = [y.single for y in initial]
            types += [Type((x.shape[0], *y.shape), y.dtype) for y in initial]
            operands = x, weights, bias, *initial
            found = transform(_loop, inputs, outputs, operands, types, reverse=reverse)
            return found[: len(initial)], found[len(initial) :]

    def step(states: list[Node], slices: list[Node]) -> tuple[Sequence[Node], Sequence[Node]]:
        new = cell(add(add(slices[0], contract(states[0], weights, count=1)), bias), states)
        return new, new

    return scan(step, initial, [x], reverse=reverse)
