"""A model file says nothing about devices."""

from regrad.export.onnx.builder import Builder, Value
from regrad.export.onnx.walk import rule
from regrad.ops.placement import shard


@rule(shard)
def _shard(b: Builder, x: Value, *, axis: int, devices: tuple[int, ...]) -> Value:
    return x
