"""One graph for both inference and training, as an export needs it."""

import numpy as np

from regrad.graph import Cell, Example, Node, op
from regrad.ops.shape import full


@op(Example((2, 3), (2, 3)))
def either(inference: Node, training: Node, *new: Node, cells: tuple[Cell, ...] = ()) -> Node:
    """The first operand. Training takes the second, and gives `cells` these `new` values."""
    return inference


@op(Example())
def fresh_stream() -> Node:
    """Stands for a random stream of its own, which whoever takes the export supplies."""
    return full(shape=(2,), value=0, dtype=np.dtype(np.uint64))
