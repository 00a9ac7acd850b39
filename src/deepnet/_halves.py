"""Telling whether a model and an operation are the two halves of one checkpoint.

Both end in a field that the schema does not have, so the original passes over it.
"""

import os
import struct
import zlib
from typing import Any

from google.protobuf.unknown_fields import UnknownFieldSet

from deepnet._places import origin

_FIELD, _TAG = 1000, b"\xc1\x3e"  # its number, and its tag as a fixed64


def marked(model: Any, op: Any) -> list[bytes]:
    """The two messages' bytes, each with the step and the model's checksum."""
    halves = []
    for message in (model, op):
        if len(UnknownFieldSet(message)):
            message = type(message).FromString(message.SerializeToString())
            message.DiscardUnknownFields()
        halves.append(message.SerializeToString())
    mark = _TAG + struct.pack("<Ii", zlib.crc32(halves[0]), op.current_step)
    return [half + mark for half in halves]


def _mark(message: Any) -> int | None:
    fields = UnknownFieldSet(message)
    return next((x.data for x in fields if (x.field_number, x.wire_type) == (_FIELD, 1)), None)


def require_pair(model: Any, op: Any) -> None:
    """An operation from a text file, or whose step a script has set, goes with any saved model."""
    ours, theirs = _mark(model), _mark(op)
    if theirs is None:
        # A binary file without a mark is older than a model that has one.
        binary = os.path.isfile(origin(op).file) and not origin(op).children
        paired = ours is None or not binary or op.current_step in (0, ours >> 32)
    else:
        paired = ours == theirs or theirs >> 32 != op.current_step
    if paired:
        return
    step = "N" if ours is None else ours >> 32
    raise ValueError(
        f"{origin(model).file} and {origin(op).file} are halves of two checkpoints. To go on from "
        f"this model, pass the training .pbtxt file instead, with current_step: {step} in it."
    )
