"""Operators. Each takes variables, functions or numbers, and returns a `Function`."""

from cntk.axis import Axis
from cntk.default_options import default_override_or, get_default_override
from cntk.initializer import SentinelValueForAutoSelectRandomSeed
from cntk.ops import functions, sequence
from cntk.ops._build import associative_multi_arg, get_data_type, sanitize_input
from cntk.ops._elementwise import *
from cntk.ops._graph import (
    alias,
    as_block,
    as_composite,
    assign,
    combine,
    constant,
    custom_proxy_op,
    input,
    input_variable,
    output_variable,
    parameter,
    placeholder,
)
from cntk.ops._images import (
    AVG_POOLING,
    MAX_POOLING,
    MAX_UNPOOLING,
    PoolingType_Average,
    PoolingType_Max,
    batch_normalization,
    convolution,
    convolution_transpose,
    crop_automatic,
    crop_automatic_with_ancestors,
    crop_manual,
    image_scaler,
    local_response_normalization,
    mean_variance_normalization,
    per_dim_mean_variance_normalize,
    pooling,
    roipooling,
    unpooling,
)
from cntk.ops._reduce import (
    TIMES_NO_INFERRED_INPUT_RANK,
    TIMES_REDUCE_SEQUENCE_AXIS_WITHOUT_INFERRED_INPUT_RANK,
    argmax,
    argmin,
    hardmax,
    log_softmax,
    reduce_l1,
    reduce_l2,
    reduce_log_sum_exp,
    reduce_max,
    reduce_mean,
    reduce_min,
    reduce_prod,
    reduce_sum,
    reduce_sum_square,
    softmax,
    times,
    times_transpose,
)
from cntk.ops._sampling import dropout, random_sample, random_sample_inclusion_frequency
from cntk.ops._shape import (
    CONSTANT_PAD,
    REFLECT_PAD,
    SYMMETRIC_PAD,
    depth_to_space,
    expand_dims,
    eye_like,
    flatten,
    gather,
    one_hot,
    pad,
    reconcile_dynamic_axes,
    reshape,
    sanitize_permutation,
    slice,
    space_to_depth,
    splice,
    squeeze,
    swapaxes,
    to_batch,
    to_sequence,
    to_sequence_like,
    top_k,
    transpose,
    unpack_batch,
)
from cntk.ops._speech import forward_backward, labels_to_graph, optimized_rnnstack
from cntk.ops.functions import (
    BlockFunction,
    CloneMethod,
    Function,
    ModelFormat,
    UserFunction,
    load_model,
    native_user_function,
    register_native_user_function,
)
