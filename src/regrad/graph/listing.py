"""A graph as text, a line for each node."""

from __future__ import annotations

import hashlib
from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

import numpy as np

from regrad.graph.node import Node

if TYPE_CHECKING:
    from regrad.graph.closed import Graph

_MOST_SHOWN = 8  # elements of a constant


def lines(graph: Graph, origins: bool) -> Iterator[str]:
    """Without `origins`, the lines say all that is computed, and nothing else."""
    names = {node: f"%{index}" for index, node in enumerate((*graph.parameters, *graph.nodes))}
    for node, name in names.items():
        settings = sorted(node.attributes.items())
        parts = [names[x] for x in node.inputs]
        parts += [f"{key}={_text(value)}" for key, value in settings if key != "body"]
        types = ", ".join(map(str, node.type)) if isinstance(node.type, list) else node.type
        yield f"{name}: {types} = {node.op}({', '.join(parts)})" + (_origin(node) * origins)
        if "body" in node.attributes:
            yield from ("    " + line for line in lines(node.attributes["body"], origins))
    yield "return " + ", ".join(names[x] for x in graph.outputs)


def _origin(node: Node) -> str:
    parts = node.name and repr(node.name), "/".join(map(str, node.scope)), node.source
    return "  # " + "  ".join(str(x) for x in parts if x) if any(parts) else ""


def _text(value: Any) -> str:
    if isinstance(value, np.ndarray):
        if value.size > _MOST_SHOWN:
            return f"<{hashlib.sha256(value.tobytes()).hexdigest()}>"
        return str(value.tolist())
    if isinstance(value, tuple):
        return f"({', '.join(map(_text, value))}{',' * (len(value) == 1)})"
    if isinstance(value, np.dtype):
        return value.name
    if isinstance(value, np.generic):
        return repr(value.item())
    if "<" not in getattr(value, "__qualname__", "<"):  # a module's own function or class
        return f"{value.__module__}.{value.__qualname__}"
    return repr(value)
