"""ONNX files in the form that the original wrote. The engine does the translation."""

from dataclasses import replace
from typing import Any

from cntk._graph.primitive import Primitive, primitives
from cntk._lower.blueprint import Export
from cntk.ops.functions import Function
from cntk.variables import Variable
from regrad import ops
from regrad.export import onnx

# In the original's files, whatever follows one of these has a batch of free size.
_ON_BATCHES = (
    "Pooling Convolution GlobalAveragePooling GlobalMaxPooling DepthToSpace SpaceToDepth Crop "
    "LocalResponseNormalization MeanVarianceNormalization LayerNormalization BatchNormalization "
    "ImageScaler"
).split()


def _follows_batch_op(x: Variable) -> bool:
    found = primitives(x._producer, inside_blocks=True) if x._producer else []
    return any(p.op in _ON_BATCHES or p.block_op in _ON_BATCHES for p in found)


def _inner_uids(x: Variable) -> list[str]:
    """The uid of an output, and of what it stands for inside blocks."""
    p: Primitive | None = x._producer
    return [x.uid, *(_inner_uids(p.body.outputs[p.outputs.index(x)]) if p and p.body else ())]


def save(function: Function, path: Any, external_data: bool) -> None:
    export = Export(function, single=True)
    blueprint, build = export.blueprint, export.blueprint.build
    free = {name for x, name in export.outputs.items() if _follows_batch_op(x)}
    if export.inputs:
        free &= {name for x, name in export.outputs.items() if len(x.dynamic_axes) == 1}
    else:  # such an op takes even a constant as a batch of one
        blueprint = replace(
            blueprint,
            build=lambda given: {
                name: ops.expand_dims(y, axes=(0,)) if name in free else y
                for name, y in build(given).items()
            },
        )
    model = onnx.translate(blueprint)
    for output in model.graph.output:
        if output.name in free:
            output.type.tensor_type.shape.dim[0].dim_param = "batch"
    pairs = (f"<<<{uid}, {name}>>>" for x, name in export.outputs.items() for uid in _inner_uids(x))
    model.graph.doc_string = "<<<Uid, ONNXNodeName>>> pair: " + "".join(pairs)
    onnx.write(model, path, external_data=external_data)
