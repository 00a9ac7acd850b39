"""Tools for checking ops and their derivatives."""

from ngraph.testing.conv_utils import (
    ConvParams,
    reference_conv,
    reference_deconv_bprop,
    reference_deconv_fprop,
)
from ngraph.testing.decorators import raise_all_numpy_errors, with_error_settings
from ngraph.testing.error_check import assert_allclose
from ngraph.testing.execution import (
    ExecutorFactory,
    check_derivative,
    executor,
    is_flex_factory,
    numeric_derivative,
)
from ngraph.testing.random import RandomTensorGenerator
