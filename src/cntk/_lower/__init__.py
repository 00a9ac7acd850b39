"""Translating CNTK graphs to engine graphs. Importing a module here registers its rules."""

from cntk._lower import (
    criteria,
    crop,
    elementwise,
    images,
    linear,
    onnx,
    refused,
    sequences,
    shapes,
)
from cntk._lower.context import Context
from cntk._lower.translation import translate
