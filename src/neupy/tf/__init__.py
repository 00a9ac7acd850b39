"""The part of TensorFlow 1 that NeuPy programs use, on regrad's engine.

Write `from neupy import tf` in place of `import tensorflow as tf`.
"""

from numpy import bool_ as bool
from numpy import float32, float64, int32, int64, newaxis

from neupy import tf as math
from neupy.tf import nn, random
from neupy.tf.arithmetic import absolute as abs
from neupy.tf.arithmetic import (
    acos,
    add,
    add_n,
    argmax,
    argmin,
    asin,
    atan,
    ceil,
    clip_by_norm,
    clip_by_value,
    cos,
    cosh,
    cumsum,
    divide,
    equal,
    exp,
    floor,
    floordiv,
    greater,
    greater_equal,
    is_finite,
    is_nan,
    less,
    less_equal,
    log,
    log_sigmoid,
    logical_and,
    logical_not,
    logical_or,
    matmul,
    matrix_solve,
    maximum,
    minimum,
    mod,
    multiply,
    negative,
    norm,
    not_equal,
    reciprocal,
    reduce_all,
    reduce_any,
    reduce_logsumexp,
    reduce_max,
    reduce_mean,
    reduce_min,
    reduce_prod,
    reduce_sum,
    rsqrt,
    sigmoid,
    sign,
    sin,
    sinh,
    sqrt,
    square,
    squared_difference,
    stop_gradient,
    subtract,
    tan,
    tanh,
    tensordot,
)
from neupy.tf.arithmetic import power as pow
from neupy.tf.arrays import arange as range
from neupy.tf.arrays import (
    broadcast_to,
    cast,
    concat,
    constant,
    diag,
    diag_part,
    expand_dims,
    eye,
    fill,
    gather,
    gather_nd,
    identity,
    one_hot,
    ones,
    ones_like,
    pad,
    placeholder,
    rank,
    reshape,
    reverse,
    shape,
    size,
    split,
    squeeze,
    stack,
    tile,
    to_float,
    to_int32,
    transpose,
    unstack,
    where,
    zeros,
    zeros_like,
)
from neupy.tf.control import cond, gradients, name_scope, scan
from neupy.tf.missing import refusal as _refusal
from neupy.tf.random import normal as random_normal
from neupy.tf.random import set_random_seed
from neupy.tf.random import uniform as random_uniform
from neupy.tf.session import Session
from neupy.tf.shapes import Dimension, TensorShape
from neupy.tf.state import (
    GraphKeys,
    Variable,
    add_to_collection,
    assign,
    assign_add,
    assign_sub,
    get_collection,
    global_variables_initializer,
    group,
    reset_default_graph,
)
from neupy.tf.tensor import Tensor, convert_to_tensor

__getattr__ = _refusal("tf")
