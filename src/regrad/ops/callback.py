"""Python code inside a loop. Outside loops, front ends cut the program instead."""

import threading
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any

from numpy.typing import NDArray

from regrad.graph import Node, Type, items, primitive
from regrad.ops.shape import zeros

Arrays = Sequence[NDArray[Any]]


class Host:
    """A differentiable function in Python. It may be asked for one result more than once."""

    def __init__(self) -> None:
        self._turn = threading.Lock()
        self.failure: BaseException | None = None  # XLA's threads leave it here

    def forward(self, inputs: Arrays) -> Arrays:
        raise NotImplementedError

    def backward(self, inputs: Arrays, cotangents: Arrays) -> Arrays:
        """A gradient for each input that is a float."""
        raise NotImplementedError

    @contextmanager
    def serving(self) -> Iterator[None]:
        """Serve one call of a program, and then raise what this host raised in it."""
        with self._turn:
            self.failure = None
            yield
            if self.failure:
                raise self.failure


@primitive()
def callback(*inputs: Type, host: Host, types: tuple[Type, ...]) -> list[Type]:
    """The results of `host`, which have the given types."""
    return list(types)


@primitive()
def callback_slopes(*both: Type, host: Host, count: int) -> list[Type]:
    """The host's gradients, from its `count` inputs and the gradients of its results."""
    return [x for x in both[:count] if x.dtype.kind == "f"]


@callback.slope
def _(
    index: int, g: Sequence[Node | None], y: None, *inputs: Node, host: Host, types: Sequence[Type]
) -> Node:
    given = (part or zeros(kind) for part, kind in zip(g, types))
    found = items(callback_slopes(*inputs, *given, host=host, count=len(inputs)))
    return found[sum(x.dtype.kind == "f" for x in inputs[:index])]
