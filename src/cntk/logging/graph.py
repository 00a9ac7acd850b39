"""Searching and drawing graphs."""

import os
from typing import Any

from cntk._graph.search import depth_first_search as depth_first_search
from cntk._graph.search import find_all_with_name as find_all_with_name
from cntk._graph.search import find_by_name as find_by_name
from cntk._graph.search import find_by_uid as find_by_uid
from cntk.variables import Variable
from regrad.extras import require_extra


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
