"""Searching and drawing graphs."""

import collections
import os
from collections.abc import Callable
from typing import Any

from cntk._graph.primitive import Primitive
from cntk.variables import Variable
from regrad.extras import require_extra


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


def _nodes(root: Any, depth: int = 0) -> list[Any]:
    return depth_first_search(root, lambda x: not isinstance(x, Variable), depth)


def get_node_outputs(node: Any, depth: int = 0) -> list[Variable]:
    """The outputs of every node."""
    return [output for function in _nodes(node, depth) for output in function.outputs]


def plot(root: Any, filename: Any = None) -> str:
    """Describe a graph as text, and draw it to a .dot, .svg, .pdf or .png file if one is named.

    All formats but .dot need Graphviz's `dot` program.
    """
    nodes = _nodes(root)
    if filename is not None:
        _draw(root, os.fspath(filename))
    return "\n".join(
        f"{f.op_name}({', '.join(x.uid for x in f.inputs)}) -> "
        f"{', '.join(y.uid for y in f.outputs)};\n"
        for f in reversed(nodes)
    )


def _draw(root: Any, filename: str) -> None:
    from regrad.io.files import replacing

    kind = os.path.splitext(filename)[1].lower()[1:]
    if kind not in ("dot", "svg", "pdf", "png"):
        raise ValueError(f"Cannot draw to {filename!r}. Use .dot, .svg, .pdf or .png.")
    graphviz = require_extra("graphviz", "plot")
    picture = graphviz.Digraph(node_attr={"fontname": "sans-serif", "style": "filled"})
    everything = depth_first_search(root, lambda _: True)
    ids = {item: str(index) for index, item in enumerate(everything)}
    for item in everything:
        leaf = isinstance(item, Variable)
        lines = [item._kind.name if leaf else item.op_name, item.name]
        colour = "lightgray" if not leaf else "palegreen" if item.is_parameter else "lightyellow"
        label = graphviz.nohtml("\\n".join(graphviz.escape(line) for line in lines if line))
        picture.node(ids[item], label, shape="box" if leaf else "ellipse", fillcolor=colour)
        for operand in () if leaf else item.inputs:
            picture.edge(ids[operand.owner or operand], ids[item], str(operand.shape))
    data = picture.source.encode() if kind == "dot" else picture.pipe(format=kind)
    with replacing(filename) as stream:
        stream.write(data)
