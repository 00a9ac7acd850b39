"""Engine graphs as ONNX models."""

from regrad.export.onnx.files import write
from regrad.export.onnx.model import FROZEN, translate
