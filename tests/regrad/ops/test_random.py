import numpy as np
import pytest

from regrad import ops
from regrad.graph import Graph, GraphError, argument, constant
from regrad.passes.layout import keep_channels_last
from regrad.runtime import Program
from regrad.xla.settings import numerics
from regrad.xla.trace import trace

STREAM = constant([7, 0], np.uint64)


def test_one_program_drops_at_any_rate():
    x, rate = argument((100, 100), "float32"), argument((), "float32")
    y = ops.dropout(x, STREAM, rate)
    program = Program([x, rate], [y, *ops.grad([y], [x])])
    for chance, kept in ((0, 1), (0.75, 4), (1, 0)):
        values, slopes = program(np.ones(x.shape, "f"), np.float32(chance))
        assert set(values.flat) <= {0, kept} and (values == slopes).all()
        assert np.mean(values == 0) == pytest.approx(chance, abs=0.02)


def test_a_rate_that_would_be_cut_to_an_integer_is_refused():
    with pytest.raises(GraphError, match="node of floats"):
        ops.dropout(argument((3,), "float32"), STREAM, 0.5)


def test_the_layout_of_images_does_not_change_what_is_dropped():
    x, kernel = argument((2, 3, 4, 5), "float32"), constant(np.ones((3, 3, 1, 1)), "float32")
    y = ops.convolve(x, kernel, strides=(1, 1), padding=((0, 0),) * 2, dilation=(1, 1))
    y = ops.dropout(y, STREAM, constant(0.5), shared=(2,), order=(1, 0, 2, 3))
    (moved,) = keep_channels_last([y])
    with numerics():
        first, second = map(np.asarray, trace(Graph([x], [y, moved]), np.ones(x.shape, "f")))
    assert moved.op is ops.transpose and set(first.flat) == {0, 6}
    assert (first == second).all() and (first == first[:, :, :1]).all()
