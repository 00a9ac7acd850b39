"""Indices and lengths. CNTK types them as the data, though float16 counts only to 2,048.

One that only serves as an index is held in float64 where need be. Any other must fit its type.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from cntk._graph.primitive import Primitive
from cntk._lower.context import Context
from cntk._lower.flatten import FlatGraph
from cntk._lower.tensor import INDEX, Tensor, cast
from regrad import ops

_FIX = "Convert the operand to a wider type with C.cast."


def _problem(dtype: np.dtype[Any]) -> str:
    return f"An index or length is too large for {dtype} to hold exactly."


def as_numbers(context: Context, p: Primitive, x: Tensor, limit: int) -> Tensor:
    """Integers of at most `limit`, as the primitive's last output."""
    output = p.outputs[-1]
    dtype = np.dtype(output.dtype)
    exact = 2 ** (np.finfo(dtype).nmant + 1)
    if limit > exact or (context.exporting and dtype == np.float16):  # exports take any size
        if context.graph.only_indexes(output):
            return x.like(cast(x.node, np.float64))
        if not context.exporting:
            live = x.layout.masked(x.node)
            same = ops.equal(cast(cast(live, dtype), INDEX), live)
            context.check(p, same, ValueError, _problem(dtype), _FIX)
    return x.like(cast(x.node, dtype))


def held(graph: FlatGraph, p: Primitive, indices: NDArray[Any]) -> NDArray[Any]:
    """The same for indices that were found outside a program."""
    result = indices.astype(np.float64 if graph.only_indexes(p.outputs[0]) else p.outputs[0].dtype)
    if not np.array_equal(result, indices):
        raise p.error(ValueError, _problem(result.dtype), _FIX)
    return result
