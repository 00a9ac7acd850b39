"""Ops on padded, time-major batches of sequences: (time, batch, ...) with lengths (batch,)."""

from regrad.graph import Example, Node, Type, op, primitive
from regrad.ops.elementwise import where
from regrad.ops.indexing import add_rows, take
from regrad.ops.shape import INDEX, iota, pad_axis, positions, reshape, zeros


@op(Example([2, 0, 3], steps=3))
def length_mask(lengths: Node, *, steps: int) -> Node:
    """Which (time, batch) positions hold data."""
    return positions(steps, 0, 2) < lengths


@op(Example((4, 2), offset=1), Example((2, 2), offset=-3))
def shift(x: Node, *, offset: int) -> Node:
    """Move later in time by `offset`, and fill with zeros."""
    return pad_axis(
        pad_axis(x, 0, max(offset, 0), max(-offset, 0)), 0, min(offset, 0), min(-offset, 0)
    )


def _places(steps: Node, length: int, batch: int) -> Node:
    return where(steps < 0, length, steps) * batch + iota(size=steps.shape[-1])


@op(Example((3, 2, 2), [[2, 0], [1, 3]]), Example((3, 2), [1, -1]))
def take_steps(x: Node, steps: Node) -> Node:
    """From each sequence, the steps named in its column. One outside the array gives zero."""
    length, batch, *rest = x.shape
    return take(reshape(x, shape=(length * batch, *rest)), _places(steps, length, batch))


@op(Example((2, 2, 2), [[2, 0], [2, 3]], length=3))
def put_steps(x: Node, steps: Node, *, length: int) -> Node:
    """The transpose of `take_steps`: add each step of `x` at its place in a new array."""
    batch, *rest = x.shape[steps.ndim - 1 :]
    empty = zeros(Type((length * batch, *rest), x.dtype))
    return reshape(add_rows(empty, _places(steps, length, batch), x), shape=(length, batch, *rest))


@primitive(Example([[False, True], [True, False], [True, True]]))
def true_positions(flags: Type) -> Type:
    """For each sequence, the steps at which the flag holds, followed by the others."""
    return Type(flags.shape, INDEX)
