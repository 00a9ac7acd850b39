"""When to compile: once the calls so far have cost about as much as compiling will.

A job then never takes much more than twice its best. All figures are estimates from the graph and
the sizes, never from a clock or the disk cache, so a script repeats its results.
"""

from collections.abc import Callable
from typing import NamedTuple

from regrad.runtime.guards import can_compile

_LOADING = 2.8  # seconds to import JAX, start its compiler and build the native kernels
_IN_THREAD = 0.4  # the share of a compilation that runs beside the direct calls
_LEAST_GAIN = 0.1  # of a call's time

_loaded = False


class Estimate(NamedTuple):
    seconds: float  # of a direct call
    saved: float  # by a compiled one
    compiling: float

    @property
    def gains(self) -> bool:
        return self.saved > _LEAST_GAIN * self.seconds


class Ledger:
    """The account of one program for one bucket of sizes."""

    lost = 0.0  # seconds that compiled calls would have saved

    def __init__(self) -> None:
        self._left: float | None = None  # seconds of direct calls until the switch

    def waits(self, call: Estimate) -> bool:
        """Whether compiling would still not have paid with this call."""
        price = call.compiling + _LOADING * (not _loaded)
        return self._left is None and self.lost + call.saved < price

    def enter(self, call: Estimate) -> None:
        self.lost += call.saved

    def switched(self, call: Estimate, start_compiling: Callable[[], object]) -> bool:
        """Whether this call is to run compiled. If not, it is entered as a direct one."""
        global _loaded
        if not can_compile() or not (call.gains or self._left):
            return False
        if self.waits(call):
            self.enter(call)
            return False
        if self._left is None:
            start_compiling()
            self._left, _loaded = _IN_THREAD * call.compiling, True
        self._left -= call.seconds
        return self._left < 0
