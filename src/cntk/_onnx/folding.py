"""Computing the values that are known while the file is read, shapes above all."""

import math
import operator
from fractions import Fraction
from typing import Any

import numpy as np
from numpy.typing import NDArray

from cntk._onnx.node import MOVING, OnnxNode, numpy_type
from cntk._onnx.tensors import Dim
from regrad.extras import require_extra

_MOST_FLOATS, _MOST_INTEGERS = 64, 1 << 20


def _quotient(x: Any, y: Any) -> Any:
    """Towards zero, as a `Dim` divides."""
    return x // y if isinstance(x, Dim) or isinstance(y, Dim) else int(Fraction(x, y))


_ARITHMETIC = {
    "Add": operator.add,
    "Sub": operator.sub,
    "Mul": operator.mul,
    "Div": np.frompyfunc(_quotient, 2, 1),
}
# These only ever serve to compute shapes and settings, and none makes a value much larger.
_FOLDED = (
    *MOVING,
    *_ARITHMETIC,
    *"Cast Neg Abs Min Max Mod Floor Ceil Sqrt Pow Equal Less Greater Not And Or Where".split(),
    *"ReduceProd ReduceSum Split ConstantOfShape Range".split(),
)


def _evaluated(proto: Any, opset: int, arrays: list[Any]) -> list[NDArray[Any]] | None:
    evaluator = require_extra("onnx.reference", "onnx").ReferenceEvaluator
    feeds = {name: array for name, array in zip(proto.input, arrays) if name}
    try:
        with np.errstate(all="ignore"):
            return [np.asarray(x) for x in evaluator(proto, opsets={"": opset}).run(None, feeds)]
    except (RuntimeError, TypeError, ValueError, IndexError):
        return None  # the rule will do it, or say what is wrong


def _size(kind: str, arrays: list[Any]) -> float:
    """A bound on the size of the result."""
    if kind == "Range":
        return abs((float(arrays[1].item()) - arrays[0].item()) / (arrays[2].item() or 1))
    given = math.prod(arrays[-1].ravel().tolist()) if kind in ("ConstantOfShape", "Expand") else 1
    return given * math.prod(max(x.size, 1) for x in arrays[:2] if x is not None)


def fold(proto: Any, node: OnnxNode) -> list[NDArray[Any]] | None:
    items = [x for x in node.inputs if x]
    if node.kind not in _FOLDED or any(x.array is None for x in items):
        return None
    arrays: list[Any] = [x and x.array for x in node.inputs]
    dividing = node.kind == "Div" and all(x.whole for x in items)  # onnx's own goes through floats
    if any(x.array is not None and x.array.dtype == object for x in items) or dividing:
        if not all(x.whole for x in items) or (dividing and _size("Div", arrays) > _MOST_INTEGERS):
            return None
        result = _with_dims(proto, node, arrays)
        if result is None:
            return None
        plain = not any(isinstance(n, Dim) for n in result.ravel())
        like = node.item(int(node.kind == "Where")).dtype
        dtype = numpy_type(node.get("to")) if node.kind == "Cast" else like
        return [result.astype(dtype) if plain and result.dtype == object else result]
    limit = _MOST_INTEGERS if all(x.whole for x in items) else _MOST_FLOATS
    return _evaluated(proto, node.opset, arrays) if _size(node.kind, arrays) <= limit else None


def _with_dims(proto: Any, node: OnnxNode, arrays: list[Any]) -> NDArray[Any] | None:
    if node.kind in _ARITHMETIC:
        return np.array(_ARITHMETIC[node.kind](*(x.astype(object) for x in arrays)), object)
    if node.kind == "Cast":
        return arrays[0] if node.get("to") in (6, 7) else None  # int32 and int64
    if node.kind == "Where" and arrays[0].dtype == bool:
        return np.where(*arrays)
    if node.kind == "Equal" and arrays[0].ndim and np.all(arrays[1] == -1):  # PyTorch's `expand`
        return np.array(arrays[0] == arrays[1], bool)
    data = len(arrays) if node.kind == "Concat" else 1
    if node.kind not in MOVING or any(x is not None and x.dtype == object for x in arrays[data:]):
        return None
    # ONNX's own implementation moves the indices of the entries, which are then looked up.
    entries = np.concatenate([x.astype(object).ravel() for x in arrays[:data]])
    starts = np.cumsum([0] + [x.size for x in arrays[:data]])
    handles = [np.arange(x.size).reshape(x.shape) + at for x, at in zip(arrays[:data], starts)]
    moved = _evaluated(proto, node.opset, [*map(np.asarray, handles), *arrays[data:]])
    return None if moved is None else np.array(entries[moved[0]], object)
