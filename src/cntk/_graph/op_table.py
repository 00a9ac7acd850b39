"""The traits of every primitive op, a row for each."""

from collections.abc import Callable
from dataclasses import KW_ONLY, dataclass
from enum import Enum, auto

from regrad import ops
from regrad.graph import Node


class Sees(Enum):
    """What of a minibatch the result depends on. It decides how the minibatch may be laid out."""

    SAMPLE = auto()  # the sample at its own position
    PLACE = auto()  # also where that position lies
    POOL = auto()  # all samples, in any order
    ORDER = auto()  # other samples, in their order
    BATCH = auto()  # the size of the batch, so that cannot be padded
    PADDING = auto()  # all sizes, so none can be padded

    @property
    def packs(self) -> bool:
        """Whether sequences may lie end to end."""
        return self in (Sees.SAMPLE, Sees.POOL)

    @property
    def across_steps(self) -> bool:
        """Whether it needs whole sequences, which a cycle does not have."""
        return self in (Sees.POOL, Sees.ORDER)


class Form(Enum):
    """The shape of the result."""

    SAME = auto()  # that of the first operand
    BROADCAST = auto()  # that of all operands, broadcast together
    TOTAL = auto()  # one number for the whole minibatch
    OWN = auto()  # the op has a rule in shapes.py


@dataclass(frozen=True)
class OpInfo:
    name: str
    id: int  # its number in model files
    sees: Sees
    form: Form = Form.OWN
    function: Callable[..., Node] | None = None  # if elementwise. Others have a rule in _lower
    _: KW_ONLY
    outputs: int = 1
    opened: bool = False  # it stands for other primitives, which take its place before a run
    sparse: bool = False  # its rule takes sparse operands as they are
    mixed: bool = False  # its rule takes each operand in its own data type
    first_type: bool = False  # the first operand gives the result's data type
    indices: int | None = None  # the operand that holds indices or lengths
    writes: tuple[int, ...] = ()  # the operands whose stored values it changes
    delay: int = 0  # it may close a cycle, and reads earlier (1) or later (-1) steps
    heavy: bool = False  # it costs enough to pack its operands for
    swapped: bool = False  # files and `.parameters` list its operands in reverse
    random: bool = False  # its attributes hold a random stream
    flag: bool = False  # it gives only zeros and ones
    copies: bool = False  # it gives only values of its first operand
    tame: bool = False  # its values and slopes are finite wherever its operands are


SAMPLE, PLACE, POOL, ORDER, BATCH, PADDING = Sees
SAME, BROADCAST, TOTAL, OWN = Form

_ROWS = (
    OpInfo("Negate", 0, SAMPLE, SAME, ops.negative, tame=True),
    OpInfo("Sigmoid", 1, SAMPLE, SAME, ops.sigmoid, tame=True),
    OpInfo("Tanh", 2, SAMPLE, SAME, ops.tanh, tame=True),
    OpInfo("ReLU", 3, SAMPLE, SAME, ops.relu, tame=True),
    OpInfo("Exp", 4, SAMPLE, SAME, ops.exp),
    OpInfo("Log", 5, SAMPLE, SAME),
    OpInfo("Sqrt", 6, SAMPLE, SAME),
    OpInfo("Floor", 7, SAMPLE, SAME, ops.floor),
    OpInfo("Abs", 8, SAMPLE, SAME, ops.absolute, tame=True),
    OpInfo("Reciprocal", 9, SAMPLE, SAME, ops.reciprocal_or_zero),
    OpInfo("Softmax", 10, SAMPLE, SAME, tame=True),
    OpInfo("Hardmax", 11, SAMPLE, SAME, flag=True),
    OpInfo("TransposeAxes", 12, SAMPLE),
    OpInfo("Where", 13, ORDER),
    OpInfo("Slice", 14, SAMPLE, copies=True, tame=True),
    OpInfo("Dropout", 15, PLACE, SAME, random=True, tame=True),
    OpInfo("Reshape", 16, SAMPLE, sparse=True, copies=True, tame=True),
    OpInfo("Pooling", 17, SAMPLE),
    OpInfo("SumAll", 18, POOL, TOTAL),
    OpInfo("Plus", 19, SAMPLE, BROADCAST, ops.add, tame=True),
    OpInfo("Minus", 20, SAMPLE, BROADCAST, ops.subtract, tame=True),
    OpInfo("ElementTimes", 21, SAMPLE, BROADCAST, ops.multiply, tame=True),
    OpInfo("Equal", 22, SAMPLE, BROADCAST, ops.equal, flag=True),
    OpInfo("NotEqual", 23, SAMPLE, BROADCAST, ops.not_equal, flag=True),
    OpInfo("Less", 24, SAMPLE, BROADCAST, ops.less, flag=True),
    OpInfo("LessEqual", 25, SAMPLE, BROADCAST, ops.less_equal, flag=True),
    OpInfo("Greater", 26, SAMPLE, BROADCAST, ops.greater, flag=True),
    OpInfo("GreaterEqual", 27, SAMPLE, BROADCAST, ops.greater_equal, flag=True),
    OpInfo("PackedIndex", 28, ORDER, sparse=True, indices=1),
    OpInfo("GatherPacked", 29, ORDER, SAME, sparse=True, indices=1),
    OpInfo("ScatterPacked", 30, ORDER, SAME, indices=1),
    OpInfo("Times", 31, SAMPLE, sparse=True, heavy=True, swapped=True, tame=True),
    OpInfo("TransposeTimes", 32, SAMPLE, sparse=True, heavy=True, swapped=True, tame=True),
    OpInfo("Convolution", 33, SAMPLE, heavy=True, tame=True),
    OpInfo("SquaredError", 34, POOL, TOTAL),
    OpInfo("CrossEntropyWithSoftmax", 35, POOL, TOTAL),
    OpInfo("ClassificationError", 36, POOL, TOTAL),
    OpInfo("PastValue", 37, PLACE, BROADCAST, sparse=True, delay=1),
    OpInfo("FutureValue", 38, PLACE, BROADCAST, sparse=True, delay=-1),
    OpInfo("ReduceElements", 39, SAMPLE),
    OpInfo("BatchNormalization", 40, POOL, mixed=True, first_type=True, writes=(3, 4, 5)),
    OpInfo("Clip", 41, SAMPLE, BROADCAST),
    OpInfo("Select", 42, SAMPLE, BROADCAST),
    OpInfo("Splice", 43, SAMPLE, tame=True),
    OpInfo("Combine", 44, SAMPLE, opened=True),
    OpInfo("RandomSample", 45, PLACE, random=True),
    OpInfo("RandomSampleInclusionFrequency", 46, SAMPLE, SAME, random=True),
    OpInfo("ROIPooling", 47, SAMPLE),
    OpInfo("Logistic", 48, POOL, TOTAL),
    OpInfo("OptimizedRNNStack", 49, SAMPLE, opened=True),
    OpInfo("ReconcileDynamicAxis", 50, SAMPLE, SAME, sparse=True, copies=True, first_type=True),
    OpInfo("LogSoftmax", 51, SAMPLE, SAME),
    OpInfo("LogPlus", 52, SAMPLE, BROADCAST, ops.log_add_exp),
    OpInfo("CosDistance", 53, SAMPLE),
    OpInfo("Sin", 54, SAMPLE, SAME, ops.sin),
    OpInfo("Cos", 55, SAMPLE, SAME, ops.cos),
    OpInfo("Pass", 56, SAMPLE, SAME, sparse=True, tame=True),
    OpInfo("Block", 57, SAMPLE, opened=True),
    OpInfo("Unpooling", 58, SAMPLE),
    OpInfo("LambdaRank", 59, ORDER, TOTAL),
    OpInfo("NDCG", 60, ORDER, TOTAL),
    OpInfo("EditDistanceError", 61, ORDER, TOTAL),
    OpInfo("NoOp", 62, SAMPLE, SAME, sparse=True, copies=True, tame=True),
    OpInfo("LabelsToGraph", 63, PLACE, SAME, sparse=True),
    OpInfo("StopGradient", 64, SAMPLE, SAME, sparse=True, mixed=True, copies=True),
    OpInfo("ELU", 65, SAMPLE, SAME, ops.elu, tame=True),
    OpInfo("ForwardBackward", 66, ORDER, TOTAL),
    OpInfo("CosDistanceWithNegativeSamples", 67, ORDER),
    OpInfo("OneHotOp", 68, SAMPLE, indices=0),
    OpInfo("Pow", 69, SAMPLE, BROADCAST, ops.power_or_zero),
    OpInfo("ToSequenceOp", 70, ORDER, sparse=True, first_type=True, indices=1),
    OpInfo("ToSequenceLikeOp", 71, ORDER, sparse=True, first_type=True),
    OpInfo("UnpackSequenceOp", 72, ORDER, sparse=True, outputs=2),
    OpInfo("Assign", 73, PLACE, writes=(0,)),
    OpInfo("Gather", 74, SAMPLE, indices=0),
    OpInfo("StableSigmoid", 75, SAMPLE, SAME, ops.sigmoid, tame=True),
    OpInfo("RandomDistribution", 76, PLACE, sparse=True, random=True),
    OpInfo("Sinh", 77, SAMPLE, SAME, ops.sinh),
    OpInfo("Cosh", 78, SAMPLE, SAME, ops.cosh),
    OpInfo("UnpackBatchAxis", 79, BATCH, sparse=True),
    OpInfo("ToBatchAxis", 80, BATCH, sparse=True),
    OpInfo("Asin", 81, SAMPLE, SAME, ops.asin),
    OpInfo("Acos", 82, SAMPLE, SAME, ops.acos),
    OpInfo("Pad", 83, SAMPLE),
    OpInfo("Crop", 84, SAMPLE),
    OpInfo("Atanh", 85, SAMPLE, SAME, ops.atanh),
    OpInfo("Asinh", 86, SAMPLE, SAME, ops.asinh),
    OpInfo("TopK", 87, SAMPLE, outputs=2),
    OpInfo("Squeeze", 88, SAMPLE),
    OpInfo("ConstantOp", 89, SAMPLE, SAME, sparse=True),
    OpInfo("LatticeSequenceWithSoftmax", 90, POOL, TOTAL, sparse=True),
    OpInfo("Cast", 91, SAMPLE, SAME, mixed=True),
    OpInfo("EyeLikeOp", 92, BATCH, sparse=True),
    OpInfo("CustomProxyOp", 93, SAMPLE, sparse=True),
    OpInfo("StraightThrough", 94, SAMPLE, SAME, ops.straight_through_sign),
    OpInfo("Tan", 95, SAMPLE, SAME, ops.tan),
    OpInfo("Atan", 96, SAMPLE, SAME, ops.atan),
    OpInfo("ConvolutionSequenceShape", 97, PLACE, sparse=True),
    OpInfo("User", -1, PADDING, mixed=True),
)
OPS = {row.name: row for row in _ROWS}
BY_ID = {row.id: row for row in _ROWS if row.id >= 0}  # files name user functions in another way


def names(test: Callable[[OpInfo], object]) -> list[str]:
    """The ops whose rows pass the test."""
    return [row.name for row in _ROWS if test(row)]
