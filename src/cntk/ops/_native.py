"""Built-in versions of the native functions that came with CNTK. No library is ever loaded."""

from __future__ import annotations

import re
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from cntk._base.types import FreeDimension
from cntk.ops._build import block
from cntk.ops._elementwise import straight_through_impl
from cntk.ops._function import Function
from cntk.ops._graph import as_composite, output_variable
from cntk.ops._images import convolution
from cntk.ops._reduce import times
from cntk.ops._user_function import UserFunction
from cntk.variables import Variable

Factory = Callable[[Sequence[Any], dict[str, Any], str], Function]


def _times(operands: Sequence[Any], attributes: dict[str, Any], name: str) -> Function:
    result = block("NativeUserTimesOp", lambda matrix, x: times(x, matrix), *operands, name=name)
    result._primitive.attributes = attributes
    return result


def _binary_convolution(operands: Sequence[Any], attributes: dict[str, Any], name: str) -> Function:
    stride, padded = attributes["stride"], attributes["padding"]

    def convolve(kernel: Variable, x: Variable) -> Function:
        signs = straight_through_impl(kernel), straight_through_impl(x)
        return convolution(*signs, (-1, stride, stride), auto_padding=[False, padded, padded])

    result = block("NativeBinaryConvolveFunction", convolve, *operands, name=name)
    result._primitive.attributes = attributes
    return result


class ProposalLayer(UserFunction):
    """Faster R-CNN's proposals: the best distinct boxes from anchors and their corrections."""

    _library = ("Cntk.ProposalLayerLib-2.7", "CreateProposalLayer")

    @property
    def op_name(self) -> str:
        return "ProposalLayerOp"

    def infer_outputs(self) -> list[Variable]:
        scores = self.inputs[0]
        return [
            output_variable(
                (FreeDimension, 4), scores.dtype, scores.dynamic_axes, False, "rpn_rois_raw"
            )
        ]

    def forward(self, arguments: Any, device: Any = None, outputs_to_retain: Any = None) -> Any:  # type: ignore[override]
        scores, deltas, frame = arguments
        if len(scores) != 1:
            raise ValueError("The proposal layer takes one image at a time.")
        phase = "train" if outputs_to_retain else "test"
        before, after, overlap, smallest = (
            self.attributes[f"{phase}_{key}"]
            for key in ("pre_nms_topN", "post_nms_topN", "nms_thresh", "min_size")
        )
        canvas, scaled, original = np.reshape(frame, (3, 2))
        margin = (canvas - scaled) / 2
        boxes = np.clip(self._boxes(deltas[0]), np.tile(margin, 2), np.tile(margin + scaled - 1, 2))
        chances = scores[0, len(scores[0]) // 2 :].transpose(1, 2, 0).ravel()
        large = np.flatnonzero(
            (boxes[:, 2:] - boxes[:, :2] + 1 >= smallest * scaled[0] / original[0]).all(1)
        )
        ranked = boxes[
            large[np.argsort(-chances[large], kind="stable")][: before if before > 0 else None]
        ]
        kept = _distinct(ranked, overlap, after)
        return None, np.pad(kept, ((0, max(after - len(kept), 0)), (0, 0)))[None]

    def _boxes(self, deltas: Any) -> Any:
        ratios, scales = np.array([[0.5], [1], [2]]), np.array(self.attributes["scales"])
        widths = np.round(np.sqrt(16 * 16 / ratios))
        sizes = np.stack([widths * scales, np.round(widths * ratios) * scales], -1).reshape(-1, 2)
        grid = np.indices(deltas.shape[1:])[::-1].reshape(2, -1, 1).transpose(1, 2, 0)
        moves = deltas.transpose(1, 2, 0).reshape(-1, len(sizes), 4)
        centres = grid * self.attributes["feat_stride"] + 8 + moves[..., :2] * sizes
        halves = np.exp(np.clip(moves[..., 2:], -10, 10)) * sizes / 2
        return np.concatenate([centres - halves, centres + halves], -1).reshape(-1, 4)

    def serialize(self) -> dict[str, Any]:
        return self.attributes

    @staticmethod
    def deserialize(inputs: Sequence[Variable], name: str, state: dict[str, Any]) -> Function:
        return _proposals(inputs, state, name)


def _distinct(boxes: Any, overlap: float, most: int) -> Any:
    """Greedy non-maximum suppression of boxes that are in order of merit."""
    kept: list[Any] = []
    while len(boxes) and (most <= 0 or len(kept) < most):
        kept.append(boxes[0])
        areas = (boxes[:, 2:] - boxes[:, :2] + 1).prod(1)
        sides = np.minimum(boxes[0, 2:], boxes[:, 2:]) - np.maximum(boxes[0, :2], boxes[:, :2]) + 1
        shared = np.maximum(sides, 0).prod(1)
        boxes = boxes[1:][(shared <= overlap * (areas[0] + areas - shared))[1:]]
    return np.reshape(kept, (-1, 4))


def _proposals(operands: Sequence[Any], attributes: dict[str, Any], name: str) -> Function:
    return as_composite(ProposalLayer(operands, attributes=attributes, name=name))


# By library and factory, each with the op name that its files carry.
_BUILT_IN: dict[tuple[str, str], tuple[str, Factory]] = {
    ("Cntk.ExtensibilityExamples", "CreateUserTimesFunction"): ("NativeUserTimesOp", _times),
    ("Cntk.BinaryConvolution", "CreateBinaryConvolveFunction"): (
        "NativeBinaryConvolveFunction",
        _binary_convolution,
    ),
    ("Cntk.ProposalLayerLib", "CreateProposalLayer"): ("ProposalLayerOp", _proposals),
}
BUILT_IN_FACTORIES = frozenset(factory for _, factory in _BUILT_IN)
_registered: dict[str, Factory] = {}


def _unavailable(what: str) -> NotImplementedError:
    return NotImplementedError(
        f"The native function {what} is not built in, and native libraries cannot be loaded. "
        "Write it in Python, as a subclass of UserFunction."
    )


def is_native_user_function_registered(op_id: str) -> bool:
    """Whether `register_native_user_function` has given this name to a function."""
    return op_id in _registered


def register(op_id: str, module_name: str, factory_name: str) -> None:
    library = re.sub(
        r"(-[\d.]+\+?d?)?(\.so|\.dll)?$", "", re.split(r"[\\/]", module_name)[-1], count=1
    )
    library = re.sub(r"^(Cntk.BinaryConvolution)Example$", r"\1", library)
    if (library, factory_name) not in _BUILT_IN:
        raise _unavailable(f"{factory_name} of {module_name}")
    _registered[op_id] = _BUILT_IN[library, factory_name][1]


def create(op_id: str, operands: Sequence[Any], attributes: dict[str, Any], name: str) -> Function:
    if op_id not in _registered:
        raise ValueError(
            f"No native function is called {op_id!r}. Use register_native_user_function."
        )
    return _registered[op_id](operands, attributes, name)


def restore(
    op_name: str, operands: Sequence[Any], attributes: dict[str, Any], name: str
) -> Function:
    factory = (dict(_BUILT_IN.values()) | _registered).get(op_name)
    if factory is None:
        raise _unavailable(op_name)
    return factory(operands, attributes, name)
