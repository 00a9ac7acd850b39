"""The exact Hessian of dense layers, with a pass for each unit instead of each weight.

A weight (i, j) acts like a nudge to unit j, in each row as large as that row's input i. If rows do
not affect each other, one pass can nudge a unit in all rows at once, and each block of the Hessian
is then a sum over rows of products (Bishop, 1992).
"""

from collections import defaultdict
from collections.abc import Sequence
from typing import NamedTuple

import jax
import jax.numpy as jnp
from jax import Array, lax

from regrad import ops
from regrad.graph import Node, Type, ancestors, rewrite
from regrad.solvers.matrices import Function, join, product

_MOST_ELEMENTS = 2**27


class Dense(NamedTuple):
    inputs: Node
    units: Node  # before the activation
    biased: bool


def find_layers(loss: Node, weights: Sequence[Node]) -> list[Dense] | None:
    """The layers, if the weights are their matrices in order, each followed by any bias."""
    users: dict[Node, list[Node]] = defaultdict(list)
    for node in ancestors([loss]):
        for x in node.inputs:
            users[x].append(node)
    layers: list[Dense] = []
    for weight in weights:
        if len(users[weight]) != 1:
            return None
        user, last = users[weight][0], layers[-1] if layers else None
        if user.op is ops.contract and user.inputs[1] is weight:
            if not user.ndim == weight.ndim == user.inputs[0].ndim == 2:
                return None
            layers.append(Dense(user.inputs[0], user, False))
        elif last and not last.biased and user.op is ops.add and users[last.units] == [user]:
            if weight.shape != user.shape[1:] or user.shape != last.units.shape:
                return None
            layers[-1] = Dense(last.inputs, user, True)
        else:
            return None
    serials = [layer.units.serial for layer in layers]
    rows = {layer.units.shape[0] for layer in layers}
    widest = max(max(layer.inputs.shape[1] + 1, layer.units.shape[1]) for layer in layers)
    fits = max(rows) * widest * widest <= _MOST_ELEMENTS
    return layers if fits and len(rows) == 1 and serials == sorted(serials) else None


def _summed(left: Array, right: Array, tangents: Array) -> Array:
    """The sum over rows r of left[r, a] * right[r, b] * tangents[j, r, c], as [a, b, j, c]."""
    pairs = (left[:, :, None] * right[:, None, :]).reshape(len(left), -1)
    total = jnp.einsum("rp,jrc->pjc", pairs, tangents, precision=lax.Precision.HIGHEST)
    return total.reshape(left.shape[1], right.shape[1], *total.shape[1:])


def _hessian(f: Function, *zeros: Array, biased: tuple[bool, ...]) -> list[Array]:
    def both(nudges: list[Array]) -> tuple[list[Array], list[Array]]:
        def run(nudges: list[Array]) -> tuple[Array, list[Array]]:
            loss, *inputs = f(*nudges)
            return loss.sum(), inputs

        slopes, inputs = jax.grad(run, has_aux=True)(nudges)
        widths = [((0, 0), (0, int(flag))) for flag in biased]
        return slopes, [jnp.pad(x, width, constant_values=1) for x, width in zip(inputs, widths)]

    (slopes, inputs), push = jax.linearize(both, list(zeros))
    blocks: dict[tuple[int, int], Array] = {}
    for first, zero in enumerate(zeros):
        units = jnp.eye(zero.shape[1], dtype=zero.dtype)[:, None] + zero
        bends, moves = jax.vmap(lambda e, at=first: push([*zeros[:at], e, *zeros[at + 1 :]]))(units)
        # A layer's matrix also enters the gradients of earlier ones. Symmetry gives those blocks.
        for second in range(first, len(zeros)):
            block = _summed(inputs[first], inputs[second], bends[second]).transpose(0, 2, 1, 3)
            if second > first:
                block += _summed(inputs[first], slopes[second], moves[second]).transpose(0, 2, 3, 1)
            block = block.reshape(block.shape[0] * block.shape[1], -1)
            blocks[second, first], blocks[first, second] = block.T, block
    order = range(len(zeros))
    matrix = jnp.block([[blocks[a, b] for b in order] for a in order])
    return [matrix, join([product(x.T, slope) for x, slope in zip(inputs, slopes)])]


def dense_hessian(loss: Node, layers: Sequence[Dense], types: Sequence[Type]) -> list[Node]:
    nudges = {x.units: ops.full(shape=x.units.shape, value=0, dtype=x.units.dtype) for x in layers}

    def nudged(node: Node, inputs: list[Node]) -> Node:
        new = node.with_inputs(inputs)
        return ops.add(new, nudges[node]) if node in nudges else new

    outputs, zeros = rewrite([loss, *(x.inputs for x in layers)], nudged), list(nudges.values())
    biased = tuple(layer.biased for layer in layers)
    return ops.transform(_hessian, zeros, outputs, zeros, types, biased=biased)
