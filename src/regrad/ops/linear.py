"""Matrix products and linear systems."""

from regrad.graph import Example, Node, Type, primitive, require
from regrad.ops.elementwise import promoted
from regrad.ops.shape import transpose


@primitive(Example((2, 3, 4), (4, 5), count=1), Example((2, 3, 4), (2, 4), count=1, batch=1))
def contract(left: Type, right: Type, *, count: int, batch: int = 0) -> Type:
    """Sum the last `count` axes of `left` against the first of `right`, after `batch` axes."""
    split = left.ndim - count
    inner, other = left.shape[split:], right.shape[batch : batch + count]
    require(
        split >= batch and inner == other and left.shape[:batch] == right.shape[:batch],
        f"cannot contract axes of shape {inner} with axes of shape {other}",
        fix="The last axes of the left operand must match the first axes of the right one.",
    )
    shape = left.shape[:split] + right.shape[batch + count :]
    return Type(shape, promoted([left.dtype, right.dtype]))


def _turned(x: Node, batch: int, edge: int) -> Node:
    return transpose(x, order=(*range(batch), *range(edge, x.ndim), *range(batch, edge)))


def _of_left(g: Node, y: Node, left: Node, right: Node, *, count: int, batch: int = 0) -> Node:
    edge = batch + count
    return contract(g, _turned(right, batch, edge), count=right.ndim - edge, batch=batch)


def right_slope(g: Node, left: Node, *, count: int, batch: int = 0) -> Node:
    edge = left.ndim - count
    return contract(_turned(left, batch, edge), g, count=edge - batch, batch=batch)


contract.slopes(_of_left, lambda g, y, left, right, **sizes: right_slope(g, left, **sizes))


@primitive(Example([[2.0, 0.5], [-1.0, 3.0]], (2, 3)))
def solve(matrix: Type, right: Type) -> Type:
    """`x` with `matrix @ x == right`, by LU factors. A singular matrix gives non-finite values."""
    rows = right.shape[-2:][:1]
    require(matrix.shape[-2:] == rows * 2, "the sizes differ", fix="Pass a square matrix.")
    return Type(right.shape, promoted([matrix.dtype, right.dtype]))
