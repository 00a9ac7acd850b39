"""The short way for a call like the last one, which is what a loop makes.

Finding the plan, the form of the feeds and the program takes as long as a small step itself.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from cntk._base import state
from cntk._lower.context import Pass
from cntk._run import timing
from cntk._run.feeds import is_csr, padded_rows
from cntk.variables import Variable
from regrad.graph import Shape
from regrad.runtime import Estimate, Ledger, Runner, can_compile, must_compile

Array = NDArray[Any]


def circumstances() -> tuple[Any, ...]:
    """All else that the choice of a program depends on."""
    return state.revision, timing.recording, timing.tracing, must_compile(), can_compile()


class Feed(NamedTuple):
    variable: Variable
    shape: Shape
    dtype: Any
    size: int  # of a sparse vector


class Repeat(NamedTuple):
    """A program whose arguments are unpadded feeds, its `extras`, and then any settings."""

    program: Runner
    feeds: Sequence[Feed]
    extras: Sequence[Callable[[Pass], Any]]
    account: tuple[Ledger, Estimate] | None = None  # if it may yet be compiled


class Shortcut:
    """A `Repeat` of one function, which holds while the circumstances are as `then`."""

    def __init__(
        self,
        repeat: Repeat,
        then: tuple[Any, ...],
        arguments: Sequence[Variable],
        new_pass: Callable[[], Pass],
    ) -> None:
        self._program, self._feeds, self._extras, self._account = repeat
        self._then, self._new_pass = then, new_pass
        self._only = arguments[0] if len(arguments) == 1 else None

    def bind(self, given: Any) -> list[Array] | None:
        """The feeds' arrays, if they are of the same kinds and for the same variables."""
        if type(given) is not dict:
            given = {self._only: given}
        if len(given) != len(self._feeds) or self._then != circumstances():
            return None
        if self._account and not Ledger.waits(*self._account):
            return None
        arrays: list[Array] = []
        for variable, shape, dtype, size in self._feeds:
            data = given.get(variable)
            if size:
                if not is_csr(data, size):
                    return None
                arrays += padded_rows(data, dtype)
                if arrays[-1].shape != shape:
                    return None
            elif type(data) is not np.ndarray or data.dtype.kind == "O":
                return None
            elif data.shape == shape:
                arrays.append(np.asarray(data, dtype))
            elif variable.dynamic_axes and (1, *data.shape) == shape:
                arrays.append(np.asarray(data, dtype)[None])
            else:
                return None
        return arrays

    def run(self, arrays: list[Array], settings: Sequence[Array] = ()) -> list[Array]:
        if self._account:
            Ledger.enter(*self._account)
        if self._extras:  # these move the random streams on, so they are asked last
            now = self._new_pass()
            arrays += [supply(now) for supply in self._extras]
        arrays += settings
        return self._program(arrays)
