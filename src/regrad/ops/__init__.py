"""Every op, each defined once. Calling one on nodes builds a node."""

from regrad.ops import convolution, elementwise, placement, pooling
from regrad.ops.alignment import ctc_loss, edit_distance
from regrad.ops.callback import callback
from regrad.ops.checking import all_hold, checked
from regrad.ops.control import grad, row_grad, scan, transform
from regrad.ops.convolution import convolve, convolve_transposed, same_padding
from regrad.ops.elementwise import (
    absolute,
    acos,
    add,
    asin,
    asinh,
    atan,
    atanh,
    cast,
    clip,
    clip_gradient,
    converted,
    cos,
    cosh,
    divide,
    elu,
    equal,
    erf,
    exp,
    expm1,
    floor,
    floor_divide,
    floored_log,
    floored_sqrt,
    greater,
    greater_equal,
    label,
    less,
    less_equal,
    log,
    log1p,
    log_add_exp,
    logical_and,
    logical_not,
    logical_or,
    maximum,
    minimum,
    multiply,
    negative,
    not_equal,
    power,
    power_or_zero,
    reciprocal,
    reciprocal_or_zero,
    relu,
    remainder,
    rsqrt,
    sigmoid,
    sign,
    sin,
    sinh,
    softplus,
    sqrt,
    stop_gradient,
    straight_through_sign,
    subtract,
    tan,
    tanh,
    where,
)
from regrad.ops.indexing import (
    add_rows,
    densify,
    merge_rows,
    move,
    one_hot,
    set_rows,
    take,
    take_along,
    top_k,
)
from regrad.ops.linear import contract, solve
from regrad.ops.modes import either, fresh_stream
from regrad.ops.normalization import batch_norm, normalize, track_statistics
from regrad.ops.pooling import average_pool, max_pool, max_unpool, region_max_pool
from regrad.ops.random import RANDOM, choose, draw, dropout, expected_picks, substream
from regrad.ops.ranking import cosine_similarity, lambda_rank, ndcg_at_1
from regrad.ops.recurrent import recurrent
from regrad.ops.reduce import (
    argmax,
    argmin,
    cumulative_sum,
    hardmax,
    log_softmax,
    log_sum_exp,
    reduce_all,
    reduce_max,
    reduce_mean,
    reduce_min,
    reduce_prod,
    reduce_sum,
    softmax,
    total,
)
from regrad.ops.sequence import length_mask, put_steps, shift, take_steps, true_positions
from regrad.ops.shape import (
    broadcast,
    concatenate,
    count_up,
    expand_dims,
    fit_length,
    flip,
    full,
    iota,
    pad,
    reshape,
    slice_axis,
    split,
    step_range,
    transpose,
    unstack,
    zeros,
)
