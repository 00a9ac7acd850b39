"""CNTK 2.7's Python interface, on regrad's engine."""

from cntk._base import frames as _frames  # isort: skip
from cntk import (
    _borrowed,
    _cntk_py,
    axis,
    cntk_py,
    cntk_py_init,
    core,
    debugging,
    device,
    eval,
    initializer,
    internal,
    io,
    layers,
    learners,
    logging,
    losses,
    metrics,
    misc,
    ops,
    random,
    sample_installer,
    tensor,
    train,
    variables,
)
from cntk._base.legacy import missing_name as __getattr__
from cntk._base.types import FreeDimension, InferredDimension
from cntk.axis import Axis
from cntk.core import NDArrayView, Value, asarray, asvalue, user_function
from cntk.default_options import (
    default_options,
    default_options_for,
    default_override_or,
    get_default_override,
    get_global_option,
    is_default_override,
    set_global_option,
)
from cntk.device import (
    DeviceDescriptor,
    DeviceKind,
    all_devices,
    cpu,
    get_gpu_properties,
    gpu,
    set_excluded_devices,
    try_set_default_device,
    use_default_device,
)
from cntk.eval import Evaluator, evaluator
from cntk.initializer import (
    DefaultParamInitScale,
    SentinelValueForAutoSelectRandomSeed,
    SentinelValueForInferParamInitRank,
    bilinear,
    glorot_normal,
    glorot_uniform,
    he_normal,
    he_uniform,
    initializer_with_rank,
    normal,
    truncated_normal,
    uniform,
    xavier,
)
from cntk.internal import (
    _to_cntk_dict_value,
    data_type_to_dtype,
    map_if_possible,
    sanitize_axis,
    sanitize_axis_list,
    sanitize_batch,
    sanitize_convolution_args,
    sanitize_dtype_cntk,
    sanitize_dynamic_axes,
    sanitize_function,
    sanitize_multi_axis_reduction_list,
    sanitize_pooling_args,
    sanitize_shape,
    sanitize_var_map,
    typemap,
    utils,
)
from cntk.io import INFINITELY_REPEAT, MinibatchData
from cntk.learners import *
from cntk.losses import (
    auto_select,
    binary_cross_entropy,
    cosine_distance,
    cosine_distance_with_negative_samples,
    cross_entropy_with_softmax,
    fmeasure,
    hierarchical_softmax_layer,
    lambda_rank,
    lattice_sequence_with_softmax,
    nce_loss,
    squared_error,
    weighted_binary_cross_entropy,
)
from cntk.metrics import classification_error, edit_distance_error, ndcg_at_1
from cntk.ops import *
from cntk.sample_installer import __version__, install_samples
from cntk.train import *
from cntk.variables import Constant, Parameter, Variable

cntk_library_path = __file__.removesuffix("__init__.py")
_borrowed.lend()
