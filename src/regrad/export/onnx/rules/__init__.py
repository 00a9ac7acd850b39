"""The ONNX form of each op. Importing a module here registers its rules."""

from regrad.export.onnx.rules import (
    elementwise,
    indexing,
    linear,
    placement,
    random,
    recurrent,
    reduce,
    shape,
    windows,
)
