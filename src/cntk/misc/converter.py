"""Replacing nodes throughout a graph."""

from collections.abc import Callable
from typing import Any

from cntk._graph import edit
from cntk._graph.primitive import Primitive, primitives, stored_leaves
from cntk.ops.functions import Function


def convert(
    root_func: Function,
    filter: Callable[[Function], Any],
    converter: Callable[[Function], Function],
) -> Function:
    """A copy in which each node that `filter` accepts is replaced by `converter(node)`.

    It reaches into blocks. The copy has the same inputs, and shares the parameters.
    """
    result = root_func.clone("share", {x: x for x in edit.open_arguments(root_func._primitive)})
    root = _converted(result._primitive, filter, converter)
    edit.retype(root)
    return Function._wrap(root, name=root_func.name)


def _converted(
    root: Primitive, accepts: Callable[[Function], Any], converter: Callable[[Function], Function]
) -> Primitive:
    for p in primitives(root):
        if accepts(p.function):
            # The replacement may use the old node, as a wrapper does, so only earlier users move.
            users = primitives(root)
            new = converter(p.function)._primitive
            replaced = dict(zip(p.outputs, new.outputs, strict=True))
            for user in users:
                user.inputs = [replaced.get(x, x) for x in user.inputs]
            root = new if p is root else root
        elif p.body:
            arguments, p.body = p.arguments, _converted(p.body, accepts, converter)
            p.inputs = [*stored_leaves(p.body), *arguments]
    return root
