"""Translating CNTK graphs to engine graphs. Importing a module here registers its rules."""

from cntk._lower import (
    criteria,
    crop,
    elementwise,
    images,
    linear,
    loops,
    onnx,
    refused,
    sequences,
    shapes,
)
from cntk._lower.context import Context
from cntk._lower.loops import translate
