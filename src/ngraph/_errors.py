"""Errors point past this package, to the line of the user's program."""

from collections.abc import Iterable
from pathlib import Path
from typing import Any

from regrad.graph import explain, hide_frames_under, user_line

hide_frames_under(Path(__file__).parent)


def refuse(
    problem: str, operands: Iterable[Any] = (), fix: str = "", kind: type[Exception] = ValueError
) -> Exception:
    """An error that shows the user's line, and the axes and origin of each operand."""
    found = [(f"{op.name} has axes ({op.axes})", op.source) for op in (x.tensor for x in operands)]
    return kind(explain(problem, user_line(), found, fix))
