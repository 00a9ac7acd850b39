"""Checks on data, for graphs that run where no `Program` can raise an error."""

import functools

import numpy as np

from regrad.graph import Example, Node, constant, op
from regrad.ops.elementwise import logical_and, where
from regrad.ops.reduce import reduce_all

Failures = tuple[tuple[type[Exception], str], ...]


def all_hold(*flags: Node) -> Node:
    return functools.reduce(logical_and, (reduce_all(x, axes=tuple(range(x.ndim))) for x in flags))


@op(Example((2, 3), [True, True], failures=((ValueError, "It does not hold."),)))
def checked(x: Node, *holds: Node, failures: Failures) -> Node:
    """`x` if all the flags hold. Otherwise NaN, in the gradient too, or the type's lowest value.

    `failures` has an error and a message for each of `holds`, for an exporter that can raise them.
    """
    passed = all_hold(*holds)
    if x.dtype.kind == "f":
        return x * where(passed, 1, constant(np.nan, x.dtype))
    return x & passed if x.dtype == bool else where(passed, x, np.iinfo(x.dtype).min)
