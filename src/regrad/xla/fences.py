"""Keeping the compiler from changing a model's arithmetic.

XLA would turn `1 - p + 1e-8` into `(1 + 1e-8) - p` and cancel `log(exp(x))`, and LLVM would add to
a product before rounding it. So each operand of arithmetic passes a fence, which hides how it was
made. So does its gradient. Unlike a barrier, a fence does not stop fusion.
"""

import math
from collections.abc import Sequence
from typing import Any

import jax.numpy as jnp
from jax import Array, lax
from jax.extend.core import Primitive
from jax.interpreters import ad, batching, mlir

from regrad import ops
from regrad.graph import Node

# No rewrite starts from the first, or looks into the second.
_SAFE = (ops.relu, ops.tanh, ops.floor, ops.stop_gradient, ops.label, ops.where)
_OPAQUE = (
    "constant",
    "argument",
    "native",
    "stored",
    ops.contract,
    ops.convolve,
    ops.convolve_transposed,
    ops.tanh,
)


def _hidden(x: Array) -> Array:
    return lax.select(lax.ne(x, x), lax.full_like(x, jnp.nan), x)


_fence = Primitive("fence")
_fence.def_impl(lambda x: x)
_fence.def_abstract_eval(lambda x: x)
ad.deflinear2(_fence, lambda slope, _: [_fence.bind(slope)])
batching.defvectorized(_fence)
mlir.register_lowering(_fence, mlir.lower_fun(_hidden, multiple_results=False))


def _size(x: Node) -> int:
    return math.prod(x.shape)


def _origin(x: Node) -> Node:
    while x.op in (ops.reshape, ops.broadcast):
        x = x.inputs[0]
    return x


def _is_opaque(x: Node) -> bool:
    if x.op is ops.reduce_sum:  # unless it is of one term, or of equal ones
        return _size(_origin(x.inputs[0])) == _size(x.inputs[0]) > _size(x)
    return x.op in _OPAQUE


def _at_risk(node: Node, x: Node) -> bool:
    x = _origin(x)
    if node.op is ops.multiply and x.op in (ops.add, ops.subtract):
        return False  # nothing multiplies out a bracket
    if node.op in (ops.add, ops.subtract) and x.op is ops.divide:
        return False  # nor regroups a quotient in a sum
    if node.op is x.op is ops.multiply:  # only constant and broadcast factors are regrouped
        whole = (y for y in map(_origin, node.inputs) if _size(y) == _size(node))
        if any(y.op != "constant" and _is_opaque(y) for y in whole):
            return False
    return x.dtype.kind == "f" and not _is_opaque(x)


def fenced(node: Node, operands: Sequence[Any]) -> Sequence[Any]:
    """The operands to apply a node's op to."""
    if not getattr(node.op, "elementwise", False) or node.op in _SAFE:
        return operands
    return [_fence.bind(y) if _at_risk(node, x) else y for x, y in zip(node.inputs, operands)]
