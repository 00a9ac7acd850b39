"""A loop whose stacked results are not filled with zeros first, which takes a tenth of a step."""

from typing import Any

import jax
from jax import Array, lax

from regrad.graph import Graph
from regrad.xla.kernels import KERNELS
from regrad.xla.native import library
from regrad.xla.trace import trace

LOOP = "native scan"


def _scan(*operands: Array, body: Graph, states: int, sequences: int, reverse: bool) -> Any:
    own, length = states + sequences, len(operands[states])

    def step(count: Array, carried: Any) -> Any:
        at = length - 1 - count if reverse else count
        inside: dict[str, Any] = {"axis": 0, "allow_negative_indices": False}
        slices = (lax.dynamic_index_in_dim(x, at, keepdims=False, **inside) for x in stepped)
        results = trace(body, *carried[0], *slices, *operands[own:])
        pairs = zip(carried[1], results[states:])
        return results[:states], [lax.dynamic_update_index_in_dim(*x, at, **inside) for x in pairs]

    stepped = operands[states:own]
    types = [jax.ShapeDtypeStruct((length, *x.shape), x.dtype) for x in body.outputs[states:]]
    first = list(operands[:states]), library.blank(types, after=operands)
    last, stacked = lax.fori_loop(0, length, step, first)
    return *last, *stacked


KERNELS[LOOP] = _scan
