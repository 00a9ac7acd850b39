"""The fields of each kind of node, by model version. One description serves both directions.

Nothing in a file says how long a node is, so a kind that is not listed here cannot be skipped.
"""

from collections.abc import Callable
from typing import Any, Protocol

from cntk._base.registry import registrar
from cntk._format.v1.wire import Kind, Repeated

LATEST = 31
INTERLEAVED, PLANAR = 0, 1  # how an image stores its channels
_FLAGS = Repeated("Q", "?")


class Fields(Protocol):
    """Reads or writes the next field of a node. Before version `since` it is `default`."""

    version: int

    def __call__(self, name: str, kind: Kind, since: int = 1, default: Any = 0) -> Any: ...

    def peek(self, kind: Kind) -> Any:
        """The next value, or zero while writing."""


Layout = Callable[[Fields], Any]
LAYOUTS: dict[str, Layout] = dict.fromkeys(
    (
        "Abs Acos Asin Asinh Assign Atan Atanh ClassBasedCrossEntropyWithSoftmax "
        "ClassificationError Clip CosDistance CosDistanceWithNegativeSamples Cosh Cosine CRF "
        "CrossEntropy CrossEntropyWithSoftmax Diagonal DiagTimes DummyCriterion DynamicAxis "
        "ElementTimes EpochAccumulator Equal Exp ExponentialLinearUnit Floor Gather GatherPacked "
        "GMMLogLikelihood Greater GreaterEqual Hardmax If KhatriRaoProduct LabelsToGraph "
        "LambdaRank Less LessEqual Log Logistic LogPlus LogSoftmax LookupTable MatrixL1Reg "
        "MatrixL2Reg Minus NDCG1Eval Negate NotEqual PackedIndex Pass PerDimMeanVarDeNormalization "
        "PerDimMeanVarNormalization Plus Pow Reciprocal ReconcileDynamicAxis RectifiedLinear "
        "ScatterPacked SequenceDecoder SequenceWithSoftmax Sigmoid Sin Sinh Softmax Sqrt "
        "SquareError StableSigmoid StopGradient StraightThrough SumColumnElements SumElements Tan "
        "Tanh ToBatchAxisNode ToSequenceLike UnpackBatchAxis"
    ).split(),
    lambda field: None,
)
OLD_NAMES = {
    **dict.fromkeys(("ColumnElementTimes", "RowElementTimes", "Scale"), "ElementTimes"),
    "Delay": "PastValue",
    "ErrorPrediction": "ClassificationError",
    "PerDimMeanVarDeNormalizationNode": "PerDimMeanVarDeNormalization",
    "PerDimMeanVarNormalizationNode": "PerDimMeanVarNormalization",
    "ReconcileMBLayout": "ReconcileDynamicAxis",
    "RNN": "OptimizedRNNStack",
    "RowSlice": "Slice",
    "Transpose": "TransposeDimensions",
}


_layout = registrar(LAYOUTS)


def _plain(kinds: str, **fields: Kind) -> None:
    """Register a layout that is the same in every version."""
    _layout(*kinds.split())(lambda field: [field(name, kind) for name, kind in fields.items()])


_plain("Mean InvStdDev", computed="?", value="matrix")
_plain("MaxPooling AveragePooling", width="I", layout="I", height="Q", across="Q", down="Q")
_plain("Reshape", begin="i", end="i", shape="shape")
_plain("LegacyReshape", rows="Q", shape="image shape")
_plain("RowRepeat", count="Q")
_plain("Crop", x="d", y="d")
_plain("EnvironmentInput", property="text")
_plain("ToSequence", axis="text")
_plain("UnpackSequence", padding="element", no_mask="?")
_plain("EyeLikeOp", sparse="?")
_plain("ForwardBackward", delay="i", blank="Q")
_plain("EditDistanceError", penalties="fff", squash="?", ignored=Repeated("Q", "Q"))
_plain("LatticeSequenceWithSoftmax", **dict.fromkeys("abcde", "text"), settings="dddddd??")


@_layout("InputValue", "SparseInputValue")
def _input(field: Fields) -> None:
    field("rows", "Q")
    field("columns", "Q")
    field("shape", "image shape")
    field("axes", Repeated("I", "text"), since=8, default=[])
    field("rate", "f", since=10)


@_layout("LearnableParameter")
def _parameter(field: Fields) -> None:
    if field.version >= 3:
        field("rate", "f")
        field("shape", "shape")
    else:
        field("rate", "?")
        rows, _ = field("rows", "Q"), field("columns", "Q")
        if not rows:
            field("shape", "image shape")
    field("value", "matrix")


@_layout("Times", "TransposeTimes")
def _times(field: Fields) -> None:
    field("output_rank", "Q", since=3, default=1)
    field("mapped_rank", "i", since=12, default=-1)


@_layout("QuantizedTimes")
def _quantized_times(field: Fields) -> None:
    _times(field)
    field("shifts", "QQ", default=(1, 1))


@_layout("PastValue", "FutureValue")
def _delay(field: Fields) -> None:
    field("offset", "i")
    if field.version >= 4:
        field("shape", "shape")
    else:
        field("rows", "Q")
        field("columns", "Q")
    field("initial", "element", since=2, default=0.1)


@_layout("Dropout")
def _random(field: Fields) -> None:
    # Version 16 has a C long here. Where that is short, the next node's text comes sooner.
    short = field.version == 16 and field.peek("14xH")
    field("seed", "I" if short else "Q", since=16, default=None)
    field("drawn", "Q", since=16)


@_layout("RandomSample", "RandomSampleInclusionFrequency")
def _random_sample(field: Fields) -> None:
    field("duplicates", "?")
    field("count", "Q")
    _random(field)


@_layout("Pooling", "MaxUnpooling")
def _windows(field: Fields) -> None:
    for name in ("kernel", "maps", "strides"):
        field(name, "shape", since=5, default=(1,))
    field("sharing", _FLAGS, since=5, default=[True])
    field("padded", _FLAGS, since=5, default=[False])
    field("lower", "shape", since=5, default=(0,))
    field("upper", "shape", since=5, default=(0,))
    field("pooling", "i", since=5)
    field("layout", "i", since=5, default=PLANAR)
    field("memory", "Q", since=5)
    field("transposed", "?", since=9, default=False)
    field("output", "shape", since=20, default=(0,))
    field("ceil", "?", since=21, default=False)
    field("count_padding", "?", since=23, default=False)


@_layout("Convolution", "ConvolutionSequenceShape")
def _convolution(field: Fields) -> None:
    _windows(field)
    if field.version < 5:
        for name in ("width", "height", "across", "down"):
            field(name, "Q")
        field("filters", "I")
        field("layout", "I")
        field("zero_padded", "?")
        field("memory", "Q")
    field("two_dimensional", "?", since=5, default=field.version < 5)
    field("dilation", "shape", since=18, default=(1,))


@_layout("ROIPooling")
def _roi_pooling(field: Fields) -> None:
    field("grid", "shape")
    field("pooling", "i", since=26, default=1)
    field("scale", "d", since=26, default=1 / 16)


@_layout("BatchNormalization")
def _batch_normalization(field: Fields) -> None:
    revision = 5
    if field.version < 6:  # the node kept a version of its own
        revision = field("revision", "i", default=0x10004) - 0x10000
        field("readable", "i", default=0x10001)
        field("evaluating", "?")
    field("spatial", "?")
    field("time_constant" if revision >= 4 else "factor", "d")
    field("blend", "d", since=6, default=0.0)
    if revision >= 2:
        field("layout", "i", default=PLANAR)
        field("count", "?" if field.version == 19 else "Q")
    if revision >= 3:
        field("epsilon", "d")
        field("own_engine", "?")


@_layout("Slice")
def _slice(field: Fields) -> None:
    """Each range is a begin and a length, later also an axis, and later still a stride."""
    item = "qq" + "i" * (field.version >= 3) + "i" * (field.version >= 27)
    field("ranges", Repeated("i" if field.version >= 22 else "", item))


@_layout("RowStack")
def _stack(field: Fields) -> None:
    field("axis", "i", since=3, default=1)


@_layout("TransposeDimensions")
def _transpose(field: Fields) -> None:
    if field("axes", "ii", since=3, default=(1, 2)) == (0, 0) and field.version >= 25:
        field("order", Repeated("Q", "Q"))


@_layout("ReduceElements")
def _reduce(field: Fields) -> None:
    field("axes", Repeated("i" if field.version >= 27 else "", "i"))
    field("operation", "text")
    field("keep", "?", since=24, default=None)


@_layout("Where")
def _where(field: Fields) -> None:
    field("axis", "text", since=11, default="WhereNodeAxis")


@_layout("OptimizedRNNStack")
def _rnn_stack(field: Fields) -> None:
    for name in ("bidirectional", "layers", "hidden"):
        field(name, "Q")
    field("cell", "text")
    field("axis", "i", since=14, default=-1)


@_layout("NCEBasedCrossEntropyWithSoftmax")
def _noise_contrastive(field: Fields) -> None:
    if field.peek("I") <= 2:  # otherwise this is the next node, in a file that has no mode
        field("mode", "I")


@_layout("Trace")
def _trace(field: Fields) -> None:
    field("message", "text", default="")
    field("when", "QQ??", default=(0, 0, False, False))
    field("labels", "text", default="")
    field("style", "??", default=(False, True))
    for index in range(8):
        field(f"separator {index}", "ascii", default="")
    field("limits", "QQ", default=(0, 0))
