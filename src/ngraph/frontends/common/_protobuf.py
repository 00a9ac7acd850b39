"""Protobuf messages from short schemas, and reading them in either encoding."""

import os
from collections.abc import Mapping
from typing import Any

from google.protobuf import descriptor_pb2, descriptor_pool, message_factory, text_format
from google.protobuf.message import DecodeError

_Field = descriptor_pb2.FieldDescriptorProto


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


def read(kind: Any, source: Any, filled: str) -> Any:
    """A message with entries in the field `filled`, from a path, bytes or another's message."""
    label = f"This {kind.__name__}"
    if isinstance(source, str | os.PathLike):
        with open(source, "rb") as file:
            label, data = os.fspath(source), file.read()
    else:
        data = source if isinstance(source, bytes) else source.SerializeToString()
    problem: Any = "it is empty"
    try:
        if (message := kind.FromString(data)) and _has(message, filled):
            return message
    except (DecodeError, UnicodeDecodeError) as error:
        problem = error
    try:
        message = text_format.Parse(data.decode("utf-8-sig"), kind(), allow_unknown_field=True)
        if _has(message, filled):
            return message
        problem = f"it has no {filled}"
    except UnicodeDecodeError:
        pass
    except text_format.ParseError as error:
        problem = str(error)[:200] if b"\0" not in data else problem
    raise ValueError(
        f"{label} is not a whole {kind.__name__}, in binary or as text: {problem}. "
        "Check that it is the right file, and copy it again."
    )


def _has(message: Any, name: str) -> bool:
    return any(field.name == name for field, _ in message.ListFields())
