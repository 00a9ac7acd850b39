"""Layers: functions that own parameters. Calling one on a variable applies it."""

from cntk._base.types import InferredDimension
from cntk.axis import Axis
from cntk.default_options import (
    default_options,
    default_override_or,
    get_default_override,
    is_default_override,
)
from cntk.initializer import SentinelValueForAutoSelectRandomSeed, glorot_uniform
from cntk.layers import blocks, higher_order_layers, layers, models, typing
from cntk.layers._basic import (
    Activation,
    BatchNormalization,
    Dense,
    Dropout,
    Embedding,
    Label,
    LayerNormalization,
)
from cntk.layers._convolution import (
    Convolution,
    Convolution1D,
    Convolution2D,
    Convolution3D,
    ConvolutionTranspose,
    ConvolutionTranspose1D,
    ConvolutionTranspose2D,
    ConvolutionTranspose3D,
    SequentialConvolution,
)
from cntk.layers._pooling import (
    AveragePooling,
    GlobalAveragePooling,
    GlobalMaxPooling,
    MaxPooling,
    MaxUnpooling,
)
from cntk.layers._shared import identity
from cntk.layers.blocks import (
    GRU,
    LSTM,
    ForwardDeclaration,
    RNNStep,
    RNNUnit,
    Stabilizer,
    UntestedBranchError,
)
from cntk.layers.higher_order_layers import For, ResNetBlock, Sequential, SequentialClique
from cntk.layers.models import attention
from cntk.layers.models.attention import AttentionModel
from cntk.layers.sequence import (
    Delay,
    Fold,
    PastValueWindow,
    Recurrence,
    RecurrenceFrom,
    UnfoldFrom,
)
from cntk.layers.typing import (
    ParameterTensor,
    Sequence,
    SequenceOver,
    SequenceOverMeta,
    Signature,
    SparseTensor,
    Tensor,
    tensor,
)
from cntk.ops import (
    BlockFunction,
    Function,
    PoolingType_Average,
    PoolingType_Max,
    alias,
    batch_normalization,
    combine,
    convolution,
    convolution_transpose,
    dropout,
    placeholder,
    pooling,
    reconcile_dynamic_axes,
    reduce_mean,
    reshape,
    sigmoid,
    slice,
    softplus,
    splice,
    sqrt,
    tanh,
    times,
    unpooling,
)
from cntk.variables import Constant, Parameter, Record, Variable

# As in CNTK, this name is the operators' module, which `from cntk.layers import *` users expect.
from cntk.ops import sequence  # isort: skip
