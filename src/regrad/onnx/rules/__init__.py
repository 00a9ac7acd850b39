"""The ONNX form of each op. Importing a module here registers its rules."""

from regrad.onnx.rules import (
    elementwise,
    indexing,
    linear,
    placement,
    random,
    reduce,
    shape,
    windows,
)
