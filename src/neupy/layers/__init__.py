"""Layers, and the operators that connect them into networks."""

from neupy.layers.activations import (
    Elu,
    HardSigmoid,
    LeakyRelu,
    Linear,
    PRelu,
    Relu,
    Sigmoid,
    Softmax,
    Softplus,
    Tanh,
)
from neupy.layers.base import BaseLayer, Identity, Input
from neupy.layers.convolutions import Convolution, Deconvolution
from neupy.layers.convolutions import Convolution as Conv
from neupy.layers.embedding import Embedding
from neupy.layers.graph import BaseGraph, LayerGraph, join, parallel, repeat
from neupy.layers.merge import Concatenate, Elementwise, GatedAverage
from neupy.layers.normalization import BatchNorm, GroupNorm, LocalResponseNorm
from neupy.layers.normalization import BatchNorm as BN
from neupy.layers.normalization import GroupNorm as GN
from neupy.layers.pooling import AveragePooling, GlobalPooling, MaxPooling, Upscale
from neupy.layers.pooling import AveragePooling as AvgPool
from neupy.layers.pooling import GlobalPooling as GlobalPool
from neupy.layers.pooling import MaxPooling as MaxPool
from neupy.layers.recurrent import GRU, LSTM
from neupy.layers.reshape import Reshape, Transpose
from neupy.layers.stochastic import DropBlock, Dropout, GaussianNoise
from neupy.layers.utils import count_parameters
from neupy.releases import lacking as _lacking

__getattr__ = _lacking(
    __name__, "Step", "ResidualConnection", "ParameterBasedLayer", "ActivationLayer"
)
