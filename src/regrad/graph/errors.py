"""Errors that name the user's line and the fix."""

from collections.abc import Iterable

from regrad.graph.source import Source


class GraphError(ValueError):
    """An op cannot be applied to its operands."""

    def __init__(self, message: str, fix: str = "") -> None:
        super().__init__(message)
        self.fix = fix


def require(condition: bool, problem: str, *, fix: str) -> None:
    """Refuse the operands of the op being built. The caller's line is added to the message."""
    if not condition:
        raise GraphError(problem, fix)


def explain(
    problem: str,
    source: Source | None,
    operands: Iterable[tuple[str, Source | None]] = (),
    fix: str = "",
) -> str:
    """Lay out what was found, where, where each operand came from, and what to do."""
    described = list(operands)
    width = max((len(text) for text, _ in described), default=0)
    origins = (f"  {text:{width}}   made at {at}" if at else f"  {text}" for text, at in described)
    here = f"  {source}     {source.text}".rstrip() if source else ""
    return "\n\n".join(part for part in (problem, here, "\n".join(origins), fix) if part)
