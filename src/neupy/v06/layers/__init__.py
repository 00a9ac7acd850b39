"""Layers as 0.6 had them: shapes leave out the batch, and images have their channels first."""

from neupy.layers.utils import count_parameters
from neupy.v06.layers.activations import (
    ActivationLayer,
    Elu,
    HardSigmoid,
    LeakyRelu,
    Linear,
    PRelu,
    Relu,
    Sigmoid,
    Softmax,
    Softplus,
    Step,
    Tanh,
)
from neupy.v06.layers.base import BaseLayer, Input, ParameterBasedLayer, ResidualConnection
from neupy.v06.layers.connections import join
from neupy.v06.layers.images import (
    AveragePooling,
    Convolution,
    GlobalPooling,
    LocalResponseNorm,
    MaxPooling,
    Upscale,
)
from neupy.v06.layers.merge import Concatenate, Elementwise, GatedAverage
from neupy.v06.layers.recurrent import GRU, LSTM
from neupy.v06.layers.samples import BatchNorm, Dropout, Embedding, GaussianNoise, Reshape
