"""The importer behind ONNX's backend interface."""

from collections.abc import Sequence
from typing import Any

import numpy as np

import ngraph as ng
from ngraph.frontends.onnx.onnx_importer.importer import import_onnx_model, onnx


class NgraphBackendRep:
    def __init__(self, outputs: Sequence[dict[str, Any]]) -> None:
        self.transformer = ng.transformers.make_transformer()
        results = [each["output"] for each in outputs]
        self.computation = self.transformer.computation(results, *outputs[0]["inputs"])

    def run(self, inputs: Sequence[Any]) -> list[np.ndarray]:
        return list(self.computation(*inputs))


class NgraphBackend:
    @classmethod
    def supports_device(cls, device: str) -> bool:
        return device == "CPU"

    @classmethod
    def prepare(cls, onnx_model: Any, device: str = "CPU") -> NgraphBackendRep:
        if not cls.supports_device(device):
            raise ValueError(f"There is no device {device}. Use CPU.")
        return NgraphBackendRep(import_onnx_model(onnx_model))

    @classmethod
    def run_model(cls, onnx_model: Any, inputs: Sequence[Any], device: str = "CPU") -> list[Any]:
        return cls.prepare(onnx_model, device).run(inputs)

    @classmethod
    def run_node(cls, onnx_node: Any, inputs: Sequence[Any], device: str = "CPU") -> list[Any]:
        helper, kind = onnx.helper, onnx.TensorProto.FLOAT
        pairs = zip(onnx_node.input, inputs)
        infos = [helper.make_tensor_value_info(name, kind, np.shape(x)) for name, x in pairs]
        graph = helper.make_graph([onnx_node], "node", infos, [])
        return cls.run_model(helper.make_model(graph), inputs, device)
