"""The typed, immutable graph that every front end translates to."""

import regrad._load_jax
from regrad.graph.cell import STATE_LOCK, Cell
from regrad.graph.closed import Graph
from regrad.graph.errors import GraphError, explain, require
from regrad.graph.node import Node, Type, argument, constant, items
from regrad.graph.op import OPS, Example, Op, numerics, op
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
