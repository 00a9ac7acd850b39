"""Applying a node's rule, and giving its results their ONNX types."""

from dataclasses import replace

import numpy as np

from cntk import ops
from cntk._onnx.arithmetic import Tensor, exact, typed, wrapped
from cntk._onnx.node import FLAG, INT64, MOVING, RULES, Item, OnnxNode, is_plain, storage_type
from cntk._onnx.tensors import Unsupported

_TYPES = dict.fromkeys(
    "Equal Less LessOrEqual Greater GreaterOrEqual Not And Or Xor IsNaN IsInf".split(), FLAG
) | dict.fromkeys(("ArgMax", "ArgMin"), INT64)
# Their integers cannot overflow. Those of every other operator are checked.
_SELECTING = (
    *MOVING,
    *"Where Min Max Clip Split Tile Pad Trilu OneHot GatherElements GatherND TopK".split(),
    *"ArgMax ArgMin ReduceMax ReduceMin Sign Relu ConstantOfShape EyeLike If Scan".split(),
)
# A small result may hide partial sums that were rounded.
_ADDING = ("ReduceSum", "ReduceMean", "CumSum", "MatMul", "Gemm")
# These are right if an oversized constant counts as infinite.
_BOUNDING = (*MOVING, *_TYPES, "Where", "Min", "Max", "Clip")


def _usual_type(node: OnnxNode) -> np.dtype:
    if node.kind in _TYPES:
        return _TYPES[node.kind]
    first, *others = (x.dtype for x in node.inputs[int(node.kind == "Where") :] if x)
    # The original's files put flags and indices straight into arithmetic on floats.
    floats = [x for x in others if x.kind == "f"] if node.kind not in ("Pow", "Resize") else []
    return floats[0] if floats and first.kind in "iub" and node.kind != "Upsample" else first


def _magnitude(node: OnnxNode) -> Tensor:
    """The node's result for the absolute values of its operands, but a sum in place of a mean."""
    count = 3 if node.kind in ("MatMul", "Gemm") else 1
    inputs = [
        Item(x.dtype, ops.abs(node[i]), hint=x.hint) if x and i < count else x
        for i, x in enumerate(node.inputs)
    ]
    kind = node.kind.replace("Mean", "Sum")
    return RULES[kind](replace(node, kind=kind, inputs=inputs))


def results_of(node: OnnxNode) -> list[Item]:
    oversized = any(x.oversized for x in node.inputs if x)
    if oversized and node.kind not in (*_BOUNDING, "Cast", "CastLike", "Shape", "Size"):
        raise Unsupported("it computes with integers of 2**53 or more")
    returned = RULES[node.kind](node)
    results = [
        x if isinstance(x, Item) else Item(_usual_type(node), x)
        for x in (returned if isinstance(returned, list) else [returned])
    ]
    for item in (x for x in results if x.tensor is not None):
        if not is_plain(item.dtype) and node.kind not in MOVING:
            raise Unsupported(f"CNTK cannot round to {item.dtype}")
        x = item.tensor
        if item.dtype.kind in "iu" and node.kind not in _SELECTING:
            size = _magnitude(node) if node.kind in _ADDING else None
            x = wrapped(exact(typed(x, np.float64), node.title, size), item.dtype, node.title)
        elif item.dtype.kind in "iu" and oversized and node.kind != "Slice":
            x = exact(x, node.title)
        item.tensor = typed(x, storage_type(item.dtype))
    return results
