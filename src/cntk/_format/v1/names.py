"""How nodes, ops and axes are spelt in version 1."""

import re

from cntk._format.v1.wire import MOST_AXES
from cntk.axis import ALL, ALL_STATIC, BATCH, OPERAND_SEQUENCE, SEQUENCE, Axis

# The kinds of node that have no fields and are one primitive.
PLAIN = {
    **{
        kind: kind
        for kind in (
            "Abs Acos Asin Asinh Assign Atan Atanh ClassificationError Clip CosDistance "
            "CosDistanceWithNegativeSamples Cosh CrossEntropyWithSoftmax ElementTimes Equal Exp "
            "Floor GatherPacked Greater GreaterEqual Hardmax LabelsToGraph LambdaRank Less "
            "LessEqual Log Logistic LogPlus LogSoftmax Minus Negate NotEqual PackedIndex Pass Plus "
            "Pow Reciprocal ReconcileDynamicAxis ScatterPacked Sigmoid Sin Sinh Softmax Sqrt "
            "StableSigmoid StopGradient StraightThrough Tan Tanh Gather"
        ).split()
    },
    "Cosine": "Cos",
    "ExponentialLinearUnit": "ELU",
    "If": "Select",
    "NDCG1Eval": "NDCG",
    "RectifiedLinear": "ReLU",
    "SquareError": "SquaredError",
    "SumElements": "SumAll",
    "ToBatchAxisNode": "ToBatchAxis",
    "ToSequenceLike": "ToSequenceLikeOp",
    "UnpackBatchAxis": "UnpackBatchAxis",
}
# For each of an op's first operands, its place among the node's inputs.
OPERAND_PLACES = {
    **dict.fromkeys(
        (
            "Times TransposeTimes GatherPacked OptimizedRNNStack ClassificationError "
            "CrossEntropyWithSoftmax Logistic LambdaRank NDCG"
        ).split(),
        (1, 0),
    ),
    "Clip": (2, 0, 1),
    "ScatterPacked": (2, 1, 0),
}
_SPECIAL_AXES = {0: ALL_STATIC, -1: ALL, -2: OPERAND_SEQUENCE, -3: BATCH}
_SEQUENCE, _NO_SEQUENCE = "*", "__noSequenceAxis"


def node_name(uid: str, name: str) -> str:
    return f"__v2libuid__{uid}__v2libname__{name}"


def uid_and_name(text: str) -> tuple[str, str]:
    """A model that came from Python keeps both in a node's name."""
    found = re.fullmatch("__v2libuid__(.+?)__v2libname__(.*)", text, re.DOTALL)
    return (found[1], found[2]) if found else (text, text)


def axis(number: int) -> Axis:
    """Static axes count from 1, starting at Python's last one."""
    if not -3 <= number <= MOST_AXES:
        raise ValueError(f"there is no axis {number}")
    return Axis(number - 1) if number > 0 else _SPECIAL_AXES[number]


def axis_number(given: Axis) -> int:
    special = {axis: number for number, axis in _SPECIAL_AXES.items()}
    return special[given] if given in special else given.static_axis_index() + 1


def dynamic_axes(name: str) -> tuple[Axis, ...]:
    if name.startswith(_NO_SEQUENCE):
        return (BATCH,)
    return (BATCH, SEQUENCE if not name or name.startswith(_SEQUENCE) else Axis(name))


def dynamic_axes_name(axes: tuple[Axis, ...]) -> str:
    return {BATCH: _NO_SEQUENCE, SEQUENCE: _SEQUENCE}.get(axes[-1], axes[-1].name)
