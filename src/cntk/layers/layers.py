"""The feed-forward layers, under the module name that CNTK gave them."""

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
