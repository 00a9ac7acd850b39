"""Evaluating a node without a context."""

from typing import Any

from cntk.v1._actions import evaluate
from cntk.v1.graph import ComputationNode


def eval(node: ComputationNode, clean_up: bool = True) -> list[Any]:
    """An array for each sequence, with time first. No file is written, so none is left."""
    return evaluate(node, None, "float")
