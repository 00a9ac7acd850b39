"""Protobuf's text format."""

import re
from typing import Any

# Protobuf's own limit for binary messages.
MOST_LEVELS = 100


class TextError(ValueError):
    """A mistake in protobuf text. The line and the column count from 1."""

    def __init__(self, problem: str, line: int, column: int) -> None:
        super().__init__(problem, line, column)
        self.problem, self.line, self.column = problem, line, column

    def __str__(self) -> str:
        return f"at line {self.line}, {self.problem}"


def merge_text(text: str, message: Any) -> Any:
    """Fill a message and return it. Of two values for one field, the later holds."""
    from google.protobuf import text_format

    line = 0

    def counted() -> Any:
        nonlocal line
        for line, content in enumerate(text.rstrip().split("\n"), 1):  # noqa: B007
            yield content

    try:
        return text_format.MergeLines(counted(), message, max_recursion_depth=MOST_LEVELS)
    except text_format.ParseError as error:
        cause = re.sub(r"^\d+(:\d+)? : ('.*?': )?", "", str(error)).rstrip(".")
        problem = "".join(filter(str.isprintable, cause[:200]))
        raise TextError(problem, error.GetLine() or line, error.GetColumn() or len(text)) from None
