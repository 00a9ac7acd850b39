"""Engine graphs as ONNX models."""

from regrad.onnx.files import write
from regrad.onnx.model import FROZEN, translate
