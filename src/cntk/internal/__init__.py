"""The parts of CNTK's insides that programs import."""

from cntk.internal.sanitize import (
    data_type_to_dtype,
    is_byte_buffer,
    is_string,
    sanitize_2d_number,
    sanitize_axis,
    sanitize_axis_list,
    sanitize_batch,
    sanitize_convolution_args,
    sanitize_dtype_cntk,
    sanitize_dtype_numpy,
    sanitize_dynamic_axes,
    sanitize_function,
    sanitize_Function_attributes,
    sanitize_input,
    sanitize_multi_axis_reduction_list,
    sanitize_permutation,
    sanitize_pooling_args,
    sanitize_precision,
    sanitize_random_args,
    sanitize_range,
    sanitize_shape,
    sanitize_value,
    sanitize_var_map,
    sanitize_variable_value_dict,
    sanitize_variables_or_functions,
)
from cntk.internal.swig_helper import map_if_possible, typemap
from cntk.internal.utils import (
    _to_cntk_dict_value,
    _value_as_sequence_or_array,
    get_data_type,
    get_python_function_arguments,
    map_function_arguments,
)
