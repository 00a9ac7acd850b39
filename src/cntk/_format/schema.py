"""The protobuf messages of version 2 model files and checkpoints."""

from typing import Any

from google.protobuf import descriptor_pb2, descriptor_pool, message_factory

_Field = descriptor_pb2.FieldDescriptorProto

# Each field is (number, name, type). A leading * repeats it, and | puts it in the message's oneof.
# Packed floats are declared as bytes, which is the same on the wire and copies in one piece.
_MESSAGES = {
    "Shape": [(1, "*sizes", "uint64")],
    "Axis": [(1, "index", "int32"), (2, "name", "bytes"), (3, "ordered", "bool")],
    "Packed": [(1, "*chunks", "bytes")],
    "Integers": [(1, "*items", "sint32")],
    "Array": [
        (1, "dtype", "int32"),
        (2, "storage", "int32"),
        (3, "shape", "Shape"),
        (4, "|floats", "Packed"),
        (5, "|doubles", "Packed"),
        (6, "|bytes", "Packed"),
        (7, "|integers", "Integers"),
    ],
    "Vector": [(1, "*items", "Value")],
    "Entry": [(1, "key", "bytes"), (2, "value", "Value")],
    "Dictionary": [(1, "version", "uint64"), (2, "*entries", "Entry")],
    "Value": [
        (1, "version", "uint64"),
        (2, "tag", "int32"),
        (3, "|bool", "bool"),
        (4, "|int", "int32"),
        (5, "|size", "uint64"),
        (6, "|float", "float"),
        (7, "|double", "double"),
        (8, "|string", "bytes"),
        (9, "|shape", "Shape"),
        (10, "|axis", "Axis"),
        (11, "|vector", "Vector"),
        (12, "|dictionary", "Dictionary"),
        (13, "|array", "Array"),
    ],
}


def _build() -> descriptor_pool.DescriptorPool:
    file = descriptor_pb2.FileDescriptorProto(name="cntk.proto", package="cntk", syntax="proto3")
    for name, fields in _MESSAGES.items():
        message = file.message_type.add(name=name)
        for number, spelling, kind in fields:
            field = message.field.add(name=spelling.lstrip("*|"), number=number)
            field.label = _Field.LABEL_REPEATED if spelling[0] == "*" else _Field.LABEL_OPTIONAL
            if kind in _MESSAGES:
                field.type, field.type_name = _Field.TYPE_MESSAGE, f".cntk.{kind}"
            else:
                field.type = getattr(_Field, f"TYPE_{kind.upper()}")
            if spelling[0] == "|":
                if not message.oneof_decl:
                    message.oneof_decl.add(name="payload")
                field.oneof_index = 0
    pool = descriptor_pool.DescriptorPool()
    pool.Add(file)
    return pool


_POOL = _build()
DictionaryMessage: Any = message_factory.GetMessageClass(
    _POOL.FindMessageTypeByName("cntk.Dictionary")
)
ValueMessage: Any = message_factory.GetMessageClass(_POOL.FindMessageTypeByName("cntk.Value"))
