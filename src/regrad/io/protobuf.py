"""Protobuf's text format."""

import functools
import re
from collections.abc import Iterator
from typing import Any

# Protobuf's own limit for binary messages.
MOST_LEVELS = 100
_TOKEN = re.compile(r"""#.*|"(?:[^"\\\n]++|\\.)*+"?|'(?:[^'\\\n]++|\\.)*+'?|[{}<>]|\w+""")


class TextError(ValueError):
    """A mistake in protobuf text. The line and the column count from 1."""

    def __init__(self, problem: str, line: int, column: int) -> None:
        super().__init__(problem, line, column)
        self.problem, self.line, self.column = problem, line, column

    def __str__(self) -> str:
        return f"at line {self.line}, {self.problem}"


def _unread_fields(messages: Any) -> Iterator[str]:
    for message in messages:
        yield from (
            x.name for x in message.fields if getattr(x.message_type, "name", 0) == "Unread"
        )
        yield from _unread_fields(message.nested_types)


def _emptied(text: str, fields: set[str]) -> str:
    """The text with nothing but line ends inside the messages of these fields."""
    parts, field, depth, start = [], "", 0, 0
    for match in _TOKEN.finditer(text) if fields else ():
        token = match[0]
        if token in "{<" and (depth or field in fields):
            if (depth := depth + 1) == 1:
                parts.append(text[start : match.end()])
                start = match.end()
        elif token in "}>" and depth:
            if (depth := depth - 1) == 0:
                parts.append("\n" * text.count("\n", start, match.start()))
                start = match.start()
        elif not depth and token[0] != "#":
            field = token
    return "".join(parts) + ("\n" * text.count("\n", start) if depth else text[start:])


def merge_text(text: str, message: Any) -> Any:
    """Fill a message and return it. Of two values for one field, the later holds.

    An unknown field is refused, except inside a message whose type the schema calls `Unread`.
    """
    from google.protobuf import text_format

    schema = message.DESCRIPTOR.file.message_types_by_name.values()
    text, line = _emptied(text, set(_unread_fields(schema))), 0

    def counted() -> Iterator[str]:
        nonlocal line
        for line, content in enumerate(text.rstrip().split("\n"), 1):  # noqa: B007
            yield content

    try:
        return text_format.MergeLines(counted(), message, max_recursion_depth=MOST_LEVELS)
    except text_format.ParseError as error:
        cause = re.sub(r"^\d+(:\d+)? : ('.*?': )?", "", str(error)).rstrip(".")
        problem = "".join(filter(str.isprintable, cause[:200]))
        raise TextError(problem, error.GetLine() or line, error.GetColumn() or len(text)) from None


@functools.cache
def _foreign_pool() -> Any:
    """Apart from the usual one, which may hold regrad's own schema of the same name."""
    from google.protobuf import descriptor_pool

    return descriptor_pool.DescriptorPool()


def define_messages(schema: bytes, scope: dict[str, Any]) -> None:
    """Fill a module with the classes of a serialised `.proto` file, as protoc's output does."""
    from google.protobuf.internal import builder

    scope["DESCRIPTOR"] = file = _foreign_pool().AddSerializedFile(schema)
    builder.BuildMessageAndEnumDescriptors(file, scope)
    builder.BuildTopDescriptorsAndMessages(file, scope["__name__"], scope)
