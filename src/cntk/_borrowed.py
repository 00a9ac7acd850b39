"""Names that the original's modules kept for themselves, and that programs take from them."""

import importlib
from typing import Any

_HOMES = (
    "cntk cntk.layers cntk.internal cntk.io cntk.ops.functions cntk.variables cntk.logging "
    "cntk.internal.utils cntk.internal.sanitize cntk.tensor cntk.cntk_py "
    "cntk.internal._underscored"
)
_BORROWED = {
    "cntk": "C",
    "cntk.axis": "cntk_py typemap",
    "cntk.core": (
        "cntk_py DeviceKind use_default_device data_type_to_dtype sanitize_batch typemap"
    ),
    "cntk.variables": (
        "cntk_py DeviceDescriptor use_default_device sanitize_dtype_cntk sanitize_dynamic_axes "
        "sanitize_precision sanitize_shape sanitize_value typemap"
    ),
    "cntk.ops": (
        "cntk_py use_default_device sanitize_axis sanitize_axis_list sanitize_convolution_args "
        "sanitize_dtype_cntk sanitize_dynamic_axes sanitize_multi_axis_reduction_list "
        "sanitize_pooling_args sanitize_shape typemap INFINITELY_REPEAT"
    ),
    "cntk.ops.functions": (
        "cntk cntk_py Value DeviceDescriptor cpu is_byte_buffer sanitize_Function_attributes "
        "sanitize_batch sanitize_dtype_cntk sanitize_var_map sanitize_variable_value_dict "
        "sanitize_variables_or_functions map_if_possible typemap get_python_function_arguments "
        "Record Variable"
    ),
    "cntk.ops.sequence": "sanitize_input typemap get_data_type",
    "cntk.layers": (
        "C NDShape sanitize_shape get_python_function_arguments map_function_arguments"
    ),
    "cntk.layers.blocks": (
        "get_default_override alias combine placeholder slice softplus Constant InferredDimension"
    ),
    "cntk.layers.layers": (
        "C sequence NDShape default_override_or get_default_override is_default_override "
        "UntestedBranchError batch_normalization convolution convolution_transpose dropout "
        "pooling reduce_mean reshape splice sqrt times unpooling BlockFunction Function Constant "
        "Parameter Record PoolingType_Average PoolingType_Max "
        "SentinelValueForAutoSelectRandomSeed"
    ),
    "cntk.layers.sequence": (
        "get_default_override glorot_uniform ForwardDeclaration GRU LSTM RNNStep RNNUnit "
        "Stabilizer UntestedBranchError alias combine placeholder reconcile_dynamic_axes sigmoid "
        "slice softplus splice tanh times Parameter Record InferredDimension identity Constant"
    ),
    "cntk.layers.typing": (
        "sanitize_shape Record Variable get_python_function_arguments map_function_arguments"
    ),
    "cntk.layers.models": (
        "C default_options default_override_or get_default_override glorot_uniform Stabilizer "
        "Dense Label PastValueWindow Function"
    ),
    "cntk.layers.models.attention": "C default_options get_default_override Label",
    "cntk.io": (
        "cntk cntk_py use_default_device is_string sanitize_dtype_cntk typemap get_trace_level "
        "ArrayMixin"
    ),
    "cntk.io.transforms": "cntk_py sanitize_2d_number sanitize_range",
    "cntk.learners": "cntk_py utils NDArrayView asarray map_if_possible typemap",
    "cntk.train": (
        "cntk_py use_default_device sanitize_function sanitize_var_map typemap MinibatchData"
    ),
    "cntk.train.trainer": (
        "cntk_py use_default_device sanitize_function sanitize_var_map typemap MinibatchData"
    ),
    "cntk.train.training_session": (
        "cntk_py use_default_device sanitize_function sanitize_var_map typemap"
    ),
    "cntk.train.distributed": "cntk_py trainer typemap",
    "cntk.logging": "cntk_py core cpu Variable",
    "cntk.logging.progress_print": "cntk_py core cpu",
    "cntk.debugging": (
        "cntk_py user_function map_if_possible output_variable CloneMethod UserFunction"
    ),
    "cntk.debugging.debug": "cntk_py user_function map_if_possible CloneMethod",
    "cntk.debugging.profiler": "cntk_py",
    "cntk.device": "cntk_py typemap",
    "cntk.random": "sanitize_input sanitize_random_args typemap",
    "cntk.losses": (
        "C sanitize_axis sanitize_dynamic_axes sanitize_shape typemap get_data_type parameter "
        "softmax times CloneMethod Parameter"
    ),
    "cntk.metrics": "sanitize_axis sanitize_input typemap get_data_type",
    "cntk.initializer": "cntk_py",
    "cntk.misc": "C",
    "cntk.misc.converter": "C",
    "cntk.misc.optimized_rnnstack_converter": "C",
    "cntk.eval": (
        "cntk_py use_default_device sanitize_function sanitize_var_map typemap MinibatchData"
    ),
    "cntk.eval.evaluator": (
        "cntk_py use_default_device sanitize_function sanitize_var_map typemap MinibatchData"
    ),
}
_PRIVATE = {
    "cntk.internal": "_as_tuple C cntk cntk_py Axis",
    "cntk.internal.sanitize": "_as_tuple C cntk_py typemap",
    "cntk.io": "_py_dict_to_cntk_dict",
    "cntk.layers.blocks": (
        "_as_tuple _INFERRED _initializer_for _get_initial_state_or_default _inject_name "
        "_RecurrentBlock"
    ),
    "cntk.layers.higher_order_layers": "_inject_name",
    "cntk.layers.layers": "_as_tuple _initializer_for _INFERRED _window _pad_to_shape _Pooling",
    "cntk.layers.models.attention": "_inject_name",
    "cntk.layers.sequence": (
        "_get_initial_state_or_default _inject_name _sanitize_function _santize_step_function"
    ),
    "cntk.layers.typing": "_as_tuple",
    "cntk.learners": (
        "_verify_learning_rate_type _verify_momentum_type _infer_learning_parameter_schedule "
        "_infer_ref_minibatch_size_from_legacy_use_mean_gradient "
        "_infer_learning_rate_schedule_and_ref_minibatch_size"
    ),
    "cntk.logging.progress_print": "_avg",
    "cntk.ops.functions": (
        "_as_tuple _value_as_sequence_or_array _py_dict_to_cntk_dict _to_cntk_dict_value"
    ),
    "cntk.train.trainer": "_value_as_sequence_or_array _py_dict_to_cntk_dict",
    "cntk.train.training_session": "_as_tuple",
}
# Scripts use these after `from cntk.layers import *` and the like, without importing them.
_MODULES = {
    "cntk": "np numbers os platform sparse sys warnings",
    "cntk.debugging": "sys",
    "cntk.internal": "collections np numbers",
    "cntk.io": "np uuid warnings",
    "cntk.layers": "np",
    "cntk.layers.blocks": "np",
    "cntk.layers.layers": "np",
    "cntk.layers.sequence": "np",
    "cntk.layers.typing": "np",
    "cntk.learners": "np warnings",
    "cntk.logging": "os sys time",
    "cntk.ops": "np numbers",
    "cntk.ops.functions": "collections sys warnings",
    "cntk.train": "platform sys",
}
_FULL_NAMES = {"np": "numpy", "sparse": "cntk._base.sparse"}


def lend() -> None:
    """Put the names in place, once every module has been imported."""
    known: dict[str, Any] = dict.fromkeys(("C", "cntk"), importlib.import_module("cntk"))
    for home in _HOMES.split():
        known = vars(importlib.import_module(home)) | known
    for module, names in (*_BORROWED.items(), *_PRIVATE.items()):
        vars(importlib.import_module(module)).update({name: known[name] for name in names.split()})
    for module, names in _MODULES.items():
        for name in names.split():
            lent = importlib.import_module(_FULL_NAMES.get(name, name))
            setattr(importlib.import_module(module), name, lent)
