"""Keeping a training step's saved activations in buffers that last from step to step.

XLA's CPU runtime allocates all temporaries of a call as one block. From 32 MB on, the C library
takes such a block from the system each time, and its page faults cost a fifth of the step. Values
that are returned, and given back with the next call, stay out of that block.
"""

import itertools
from collections.abc import Callable
from typing import Any

from jax.extend.core import Literal, jaxpr_as_fun

# Their results exist in memory in any case, where XLA might fuse others away.
_STORED = ("conv_general_dilated", "optimization_barrier", "dot_general", "scan")
_SMALLEST, _WORTHWHILE = 2**17, 2**23


def _bytes(variable: Any) -> int:
    return int(variable.aval.size * variable.aval.dtype.itemsize)


def _live_at_peak(jaxpr: Any) -> list[Any]:
    """The large values that are all needed at one time, so keeping them takes no more memory."""
    born, needed = dict[Any, int](), dict[Any, int]()
    # XLA transposes a product for nothing, but only if the plain one is not wanted too.
    transposed = {id(x.invars[0]) for x in jaxpr.eqns if x.primitive.name == "transpose"}
    for at, equation in enumerate(jaxpr.eqns):
        needed |= {x: at for x in equation.invars if not isinstance(x, Literal) and x in born}
        name = equation.primitive.name
        if name in _STORED and not (
            name == "dot_general" and id(equation.outvars[0]) in transposed
        ):
            born |= {x: at for x in equation.outvars if _bytes(x) >= _SMALLEST}
    changes = [0] * len(jaxpr.eqns)
    for x, last in needed.items():
        changes[born[x]] += _bytes(x)
        changes[last] -= _bytes(x)
    levels = list(itertools.accumulate(changes))
    if max(levels, default=0) < _WORTHWHILE:
        return []
    peak = levels.index(max(levels))
    return [x for x, last in needed.items() if born[x] <= peak < last]


def with_workspace(closed: Any) -> tuple[Callable[..., Any], list[Any]]:
    """A function that also returns the workspace, and the types of its parts."""
    parts = _live_at_peak(closed.jaxpr)
    info = closed.jaxpr.debug_info._replace(result_paths=None)
    jaxpr = closed.jaxpr.replace(outvars=[*closed.jaxpr.outvars, *parts], debug_info=info)
    return jaxpr_as_fun(closed.replace(jaxpr=jaxpr)), [x.aval for x in parts]
