"""Finding nodes and leaves, as users see them."""

import collections
from collections.abc import Callable
from typing import Any

from cntk._graph.primitive import Primitive
from cntk.variables import Variable


def depth_first_search(root: Any, visitor: Callable[[Any], Any], depth: int = 0) -> list[Any]:
    """The nodes and leaves for which `visitor` is true, from the root down, left to right.

    It enters `depth` blocks on any one path, or all of them for -1.
    """
    start = root if isinstance(root, Variable) else root._primitive
    pending = collections.deque([(start, depth)])
    seen: set[Primitive | Variable] = set()
    found = []
    while pending:
        item, levels = pending.popleft()
        item = item._producer or item if isinstance(item, Variable) else item
        if item in seen:
            continue
        seen.add(item)
        if isinstance(item, Primitive):
            if item.body and levels:
                seen.update(item.holes)
                pending.extend((x, levels - 1) for x in (*item.arguments, item.body))
            else:
                pending.extendleft((x, levels) for x in reversed(item.operands()))
            item = item.function
        if visitor(item):
            found.append(item)
    return found


def find_all_with_name(node: Any, node_name: str, depth: int = 0) -> list[Any]:
    """The nodes and leaves with this name."""
    return depth_first_search(node, lambda x: x.name == node_name, depth)


def _only(found: list[Any], key: str, how: str) -> Any:
    if not isinstance(key, str):
        raise ValueError(f"The {how} to look for is a string, not {key!r}.")
    if len(found) > 1:
        raise ValueError(f"{len(found)} nodes have the {how} {key!r}. Use find_all_with_name.")
    return found[0] if found else None


def find_by_name(node: Any, node_name: str, depth: int = 0) -> Any:
    """The one node or leaf with this name, or None."""
    return _only(find_all_with_name(node, node_name, depth), node_name, "name")


def find_by_uid(node: Any, node_uid: str, depth: int = 0) -> Any:
    """The node or leaf with this uid, or None."""
    return _only(depth_first_search(node, lambda x: x.uid == node_uid, depth), node_uid, "uid")
