"""Helpers for data, batches and tensors."""

from neupy.utils.iters import apply_batches, count_minibatches, count_samples, minibatches
from neupy.utils.misc import AttributeKeyDict, as_tuple, reproducible
from neupy.utils.processing import asfloat, format_data
from neupy.utils.tf_utils import (
    class_method_name_scope,
    create_variable,
    dimshuffle,
    dot,
    flatten,
    function,
    function_name_scope,
    initialize_uninitialized_variables,
    make_single_vector,
    outer,
    repeat,
    setup_parameter_updates,
    shape_to_tuple,
    tensorflow_eval,
    tensorflow_session,
    tf_repeat,
)
