"""Keeping the compiler from changing a model's arithmetic.

XLA would turn `1 - p + 1e-8` into `(1 + 1e-8) - p` and cancel `log(exp(x))`, and LLVM would add to
a product before rounding it. So each operand of arithmetic passes a fence, which hides how it was
made. So does its gradient. Unlike a barrier, a fence does not stop fusion.
"""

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


def _at_risk(node: Node, x: Node) -> bool:
    while x.op in (ops.reshape, ops.broadcast):
        x = x.inputs[0]
    if node.op is ops.multiply and x.op in (ops.add, ops.subtract):
        return False  # nothing multiplies out a bracket
    return x.dtype.kind == "f" and x.op not in _OPAQUE


def fenced(node: Node, operands: Sequence[Any]) -> Sequence[Any]:
    """The operands to apply a node's op to."""
    if not getattr(node.op, "elementwise", False) or node.op in _SAFE:
        return operands
    return [_fence.bind(y) if _at_risk(node, x) else y for x, y in zip(node.inputs, operands)]
