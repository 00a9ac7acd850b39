"""Keeping a training step's large values in buffers that last from step to step.

XLA's CPU runtime allocates all temporaries of a call as one block. From 32 MB on, the C library
takes such a block from the system each time, and its page faults cost a quarter of the step. Values
that are returned, and given back with the next call, stay out of that block.
"""

from collections.abc import Callable
from typing import Any

import numpy as np
from jax.extend.core import Literal, jaxpr_as_fun

# Their results exist in memory in any case, where XLA might fuse others away.
_STORED = (
    "conv_general_dilated",
    "dot_general",
    "ffi_call",
    "optimization_barrier",
    "scan",
    "scatter-add",
)
_SMALLEST = 2**17  # bytes
_LEFT = 2**23  # for the block, which also holds much that is not foreseen here
_MOST_FUSED = 8  # stored values that one loop is taken to read


def _bytes(variable: Any) -> int:
    return int(variable.aval.size * variable.aval.dtype.itemsize)


def _lives(jaxpr: Any) -> dict[Any, slice]:
    """The equations during which each large temporary is needed."""
    lives: dict[Any, slice] = {}
    behind: dict[Any, set[Any]] = {}  # what is read where a value is computed
    # XLA transposes a product for nothing, but only if the plain one is not wanted too.
    transposed = {id(x.invars[0]) for x in jaxpr.eqns if x.primitive.name == "transpose"}
    for at, equation in enumerate(jaxpr.eqns):
        operands = [x for x in equation.invars if not isinstance(x, Literal)]
        read = {source for x in operands for source in behind.get(x, ())}
        lives |= {x: slice(lives[x].start, at + 1) for x in read}
        name = equation.primitive.name
        if equation.params.get("target_name") == "regrad_blank":
            continue  # a loop fills these, and has them as its own results
        for x in equation.outvars:
            if name not in _STORED or (name == "dot_general" and id(x) in transposed):
                if _bytes(x) >= _SMALLEST // 4 and len(read) <= _MOST_FUSED:
                    behind[x] = read
            elif _bytes(x) >= _SMALLEST:
                lives[x], behind[x] = slice(at, at), {x}
    results = set(map(id, jaxpr.outvars))
    return {x: life for x, life in lives.items() if life.stop > life.start and id(x) not in results}


def _parts(jaxpr: Any) -> list[Any]:
    """Take values from wherever the block is fullest. They may add up to twice its peak."""
    lives, levels = _lives(jaxpr), np.zeros(len(jaxpr.eqns) + 1, np.int64)
    for x, life in lives.items():
        levels[life] += _bytes(x)
    waiting = sorted(lives, key=lambda x: _bytes(x) * (lives[x].start - lives[x].stop))
    parts, room = list[Any](), 2 * levels.max()
    while levels[peak := levels.argmax()] > _LEFT:
        x = next(x for x in waiting if lives[x].start <= peak < lives[x].stop)
        room -= _bytes(x)
        if room < 0:
            break
        levels[lives[x]] -= _bytes(x)
        waiting.remove(x)
        parts.append(x)
    return parts


def with_workspace(closed: Any) -> tuple[Callable[..., Any], list[Any]]:
    """A function that also returns the workspace, and the types of its parts."""
    parts = _parts(closed.jaxpr)
    info = closed.jaxpr.debug_info._replace(result_paths=None)
    jaxpr = closed.jaxpr.replace(outvars=[*closed.jaxpr.outvars, *parts], debug_info=info)
    return jaxpr_as_fun(closed.replace(jaxpr=jaxpr)), [x.aval for x in parts]
