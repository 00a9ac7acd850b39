"""Protobuf messages from short schemas, and reading them in either encoding."""

import os
import re
from collections.abc import Mapping, MutableSequence
from typing import Any

from google.protobuf import descriptor_pb2, descriptor_pool, message_factory, text_format
from google.protobuf.message import DecodeError

from ngraph.util._text import contents, decoded, is_binary

_Field = descriptor_pb2.FieldDescriptorProto

# Protobuf stops binary messages at this depth, and text only when Python's stack is full.
_MOST_LEVELS = 100
_BRACKETS = re.compile(r"""[{}<>]|#.*|"(?:[^"\\\n]++|\\.)*+"?|'(?:[^'\\\n]++|\\.)*+'?""")


def messages(
    package: str, schema: Mapping[str, str], enums: Mapping[str, Mapping[str, int]] | None = None
) -> dict[str, Any]:
    """A class for each message. Its fields are "number name type", and `*name` is repeated."""
    file = descriptor_pb2.FileDescriptorProto(name=f"{package}.proto", package=package)
    for name, members in (enums or {}).items():
        enum = file.enum_type.add(name=name)
        for member, number in members.items():
            enum.value.add(name=member, number=number)
    for name, fields in schema.items():
        message = file.message_type.add(name=name)
        for place, spelling, kind in map(str.split, fields.split(",")):
            label = _Field.LABEL_REPEATED if spelling[0] == "*" else _Field.LABEL_OPTIONAL
            field = message.field.add(name=spelling.lstrip("*"), number=int(place), label=label)
            if kind[0].isupper():
                field.type = _Field.TYPE_MESSAGE if kind in schema else _Field.TYPE_ENUM
                field.type_name = f".{package}.{kind}"
            else:
                field.type = getattr(_Field, f"TYPE_{kind.upper()}")
    pool = descriptor_pool.DescriptorPool()
    pool.Add(file)
    found = {name: pool.FindMessageTypeByName(f"{package}.{name}") for name in schema}
    return {name: message_factory.GetMessageClass(each) for name, each in found.items()}


def _check_depth(text: str, label: str) -> None:
    depth = 0
    for match in _BRACKETS.finditer(text):
        first = text[match.start()]
        depth += (first in "{<") - (first in "}>")
        if depth > _MOST_LEVELS:
            line = text.count("\n", 0, match.start()) + 1
            raise ValueError(
                f"{label}, line {line}: messages nest more than {_MOST_LEVELS} deep. "
                "Close the brackets that are left open."
            )


def _check_strings(message: Any) -> None:
    """Protobuf gives a string that is not UTF-8 as bytes, and does not complain."""
    for field, value in message.ListFields():
        if field.type in (field.TYPE_STRING, field.TYPE_MESSAGE):
            for item in value if isinstance(value, MutableSequence) else [value]:
                if isinstance(item, bytes):
                    raise DecodeError(f"the {field.name} {item[:80]!r} is not text")
                if field.message_type:
                    _check_strings(item)


def read(kind: Any, source: Any, filled: str) -> Any:
    """A message with entries in the field `filled`, from a path, bytes or another's message."""
    label = f"This {kind.__name__}"
    if isinstance(source, str | os.PathLike):
        label, data = os.fspath(source), contents(source)
    else:
        data = source if isinstance(source, bytes) else source.SerializeToString()
    problem = f"it has no {filled}"
    try:
        if _has(message := kind.FromString(data), filled):
            _check_strings(message)
            return message
    except (DecodeError, UnicodeDecodeError) as error:
        problem = str(error)
    if not is_binary(data):
        text = decoded(data, label)
        _check_depth(text, label)
        try:
            if _has(message := text_format.Merge(text, kind(), allow_unknown_field=True), filled):
                return message
            problem = f"it has no {filled}"
        except text_format.ParseError as error:
            line = error.GetLine() or text.rstrip().count("\n") + 1
            cause = re.sub(r"^\d+(:\d+)? : ('.*?': )?", "", str(error)).rstrip(".")
            problem = f"at line {line}, " + "".join(filter(str.isprintable, cause[:200]))
    raise ValueError(
        f"{label} is not a whole {kind.__name__}, in binary or as text: {problem}. "
        "Check that it is the right file, and copy it again."
    )


def _has(message: Any, name: str) -> bool:
    return any(field.name == name for field, _ in message.ListFields())
