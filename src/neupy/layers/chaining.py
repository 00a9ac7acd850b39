"""Connecting with `a > b > c`, which Python reads as `(a > b) and (b > c)`.

The truth test between the two comparisons leaves the first one's network here, for the second.
"""

from types import FrameType
from typing import Any, NamedTuple

_NEXT_INSTRUCTIONS = 16  # bytes
_waiting: dict[int, tuple[Any, Any]] = {}  # by id, because `b` may be a list


class Comparison(NamedTuple):
    """The right side of a comparison, and where in the program it was made."""

    right: Any
    line: tuple[int, int]
    instruction: int

    @classmethod
    def at(cls, caller: FrameType, right: Any) -> "Comparison":
        return cls(right, (id(caller), caller.f_lineno), caller.f_lasti)

    def hand_on(self, network: Any, caller: FrameType) -> None:
        """Keep the resulting `network`, if its truth is tested at once, as in a chain."""
        at_once = 0 < caller.f_lasti - self.instruction <= _NEXT_INSTRUCTIONS
        if at_once and (id(caller), caller.f_lineno) == self.line:
            _waiting[id(self.right)] = self.right, network


def chain_ending_in(left: Any) -> Any:
    """The network that the last comparison ended with `left`, or else `left` alone."""
    return _waiting.pop(id(left), (None, left))[1]
