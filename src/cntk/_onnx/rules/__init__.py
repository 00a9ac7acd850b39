"""The CNTK form of each ONNX operator. Importing a module here registers its rules."""

from cntk._onnx.rules import elementwise, images, indexing, loops, reduce, resize, shapes
