"""ONNX files to and from CNTK functions."""

from cntk._onnx.reader import load
from cntk._onnx.writer import save
