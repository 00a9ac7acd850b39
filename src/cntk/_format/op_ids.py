"""The numbers by which files name ops, and the types of their attributes."""

from typing import Any

from cntk._format.codec import Dimensions, Single, Size

OP_NAMES = (
    "Negate Sigmoid Tanh ReLU Exp Log Sqrt Floor Abs Reciprocal "
    "Softmax Hardmax TransposeAxes Where Slice Dropout Reshape Pooling SumAll Plus "
    "Minus ElementTimes Equal NotEqual Less LessEqual Greater GreaterEqual PackedIndex "
    "GatherPacked "
    "ScatterPacked Times TransposeTimes Convolution SquaredError CrossEntropyWithSoftmax "
    "ClassificationError PastValue FutureValue ReduceElements "
    "BatchNormalization Clip Select Splice Combine RandomSample RandomSampleInclusionFrequency "
    "ROIPooling Logistic OptimizedRNNStack "
    "ReconcileDynamicAxis LogSoftmax LogPlus CosDistance Sin Cos Pass Block Unpooling LambdaRank "
    "NDCG EditDistanceError NoOp LabelsToGraph StopGradient ELU ForwardBackward "
    "CosDistanceWithNegativeSamples OneHotOp Pow "
    "ToSequenceOp ToSequenceLikeOp UnpackSequenceOp Assign Gather StableSigmoid RandomDistribution "
    "Sinh Cosh UnpackBatchAxis "
    "ToBatchAxis Asin Acos Pad Crop Atanh Asinh TopK Squeeze ConstantOp "
    "LatticeSequenceWithSoftmax Cast EyeLikeOp CustomProxyOp StraightThrough Tan Atan "
    "ConvolutionSequenceShape"
).split()
OP_IDS = {name: number for number, name in enumerate(OP_NAMES)}

# Every other integer is unsigned, and every other number is a double.
_SIGNED = set(
    "beginIndex endIndex sliceStrides beginIndexVec endIndexVec sliceStridesVec newDataType "
    "inferInputRankToMap newSequenceAxisLengthAdditiveFactor DelayConstraint".split()
)
_SINGLE = {"SubstitutionPenalty", "DeletionPenalty", "InsertionPenalty"}
_REVERSED = ("autoPadding", "sharing", "newDynamicAxes")


def _typed(key: str, value: Any) -> Any:
    if isinstance(value, list):
        return [_typed(key, item) for item in value]
    if isinstance(value, tuple):
        return Dimensions(value)
    if type(value) is int and key not in _SIGNED and value >= 0:
        return Size(value)
    return Single(value) if key in _SINGLE else value


def to_file(attributes: dict[str, Any]) -> dict[str, Any]:
    return {k: _typed(k, v[::-1] if k in _REVERSED else v) for k, v in attributes.items()}


def from_file(attributes: dict[str, Any]) -> dict[str, Any]:
    def plain(key: str, value: Any) -> Any:
        if isinstance(value, tuple):
            return tuple(value)
        return value[::-1] if key in _REVERSED else int(value) if isinstance(value, Size) else value

    return {key: plain(key, value) for key, value in attributes.items()}
