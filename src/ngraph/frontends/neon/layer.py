"""All the layers, under one name."""

# ruff: noqa: F401
from ngraph.frontends.common.utils import make_poolparams
from ngraph.frontends.neon._basic import (
    LABELS,
    Activation,
    Affine,
    BatchNorm,
    Bias,
    Dropout,
    Layer,
    Linear,
    LookupTable,
    Preprocess,
    cast_tuple,
    infer_axes,
)
from ngraph.frontends.neon._cells import BaseRNNCell, RNNCell, unroll
from ngraph.frontends.neon._images import (
    ConvBase,
    Convolution,
    DeconvBase,
    Deconvolution,
    Pool2D,
    PoolBase,
    Pooling,
    make_conv,
)
from ngraph.frontends.neon._recurrent import LSTM, BiRNN, Recurrent
from ngraph.frontends.neon._steps import get_steps
from ngraph.frontends.neon.axis import assert_no_shadow_axes, reorder_spatial_axes, shadow_axes_map
from ngraph.frontends.neon.graph import SubGraph
from ngraph.frontends.neon.utils import get_function_or_class_name
from ngraph.op_graph.axes import IncompatibleAxesError
