"""Reading a protobuf message in either encoding."""

import os
from collections.abc import Callable
from typing import Any

from google.protobuf.message import DecodeError

from regrad.io import protobuf, text


def read(
    kind: Any, source: Any, filled: str, check: Callable[[Any], None] = lambda part: None
) -> Any:
    """A message with one of the fields `filled`, from a path, bytes or another's message.

    Of text with a mistake, `check` sees the part before it, and may raise a better error.
    """
    label = f"This {kind.__name__}"
    if isinstance(source, str | os.PathLike):
        label, data = os.fspath(source), text.contents(source)
    else:
        data = source if isinstance(source, bytes) else source.SerializeToString()
    problem = empty = f"it has no {filled.split()[0]}"
    try:
        if _has(message := kind.FromString(data), filled):
            return message
    except DecodeError as error:
        problem = str(error)
    if text.encoding_of(data):
        try:
            if _has(protobuf.merge_text(text.decode(data, label), message := kind()), filled):
                return message
            problem = empty
        except protobuf.TextError as error:
            problem = str(error)
        except text.NotText:
            message = kind()
        check(message)
    raise ValueError(
        f"{label} is not a whole {kind.__name__}, in binary or as text: {problem}. "
        "Correct it, or copy the right file again."
    )


def _has(message: Any, names: str) -> bool:
    return any(field.name in names.split() for field, _ in message.ListFields())
