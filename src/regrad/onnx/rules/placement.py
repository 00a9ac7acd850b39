"""A model file says nothing about devices."""

from regrad.onnx.builder import Builder, Value
from regrad.onnx.walk import rule
from regrad.ops.placement import shard


@rule(shard)
def _shard(b: Builder, x: Value, *, axis: int, devices: tuple[int, ...]) -> Value:
    return x
