"""The typed, immutable graph that every front end translates to."""

from regrad.graph.cell import STATE_LOCK, Cell
from regrad.graph.closed import Graph
from regrad.graph.errors import GraphError, explain, require
from regrad.graph.node import OPS, Node, Type, argument, constant, items
from regrad.graph.op import Example, Op, expansion, op, primitive
from regrad.graph.sizes import (
    Dim,
    Shape,
    Sizes,
    broadcast_shapes,
    hint,
    identical,
    is_open,
    source_of,
)
from regrad.graph.source import (
    Layer,
    Scope,
    Source,
    blame,
    current_scope,
    hide_frames_under,
    inside,
    new_layer,
    user_line,
)
from regrad.graph.traversal import ancestors, dependents, rewrite
