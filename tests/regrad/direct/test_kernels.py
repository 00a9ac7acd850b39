"""Sums, extremes and row updates take other ways at other sizes."""

import itertools

import numpy as np
import pytest

from regrad import ops
from regrad.direct.kernels import write_rows
from regrad.graph import argument
from regrad.runtime import OpenPrograms, Program

AXES = [x for count in (1, 2, 3) for x in itertools.combinations(range(3), count)]


@pytest.mark.parametrize("op, judge", [(ops.reduce_sum, np.sum), (ops.reduce_max, np.max)])
@pytest.mark.parametrize("keepdims", [False, True])
def test_a_reduction_prepared_at_one_size_holds_at_all(op, judge, keepdims):
    def build(sizes):
        x = ops.transpose(argument((3, *sizes.dims), np.float64), order=(2, 1, 0))
        outputs = [op(x, axes=axes, keepdims=keepdims) for axes in AXES]
        program = Program(x.inputs, outputs, sizes=sizes)
        assert program.direct
        return program

    programs = OpenPrograms()
    for sizes in [(2, 3), (5, 9), (2, 5000), (4500, 2), (200, 150)]:
        data = np.random.default_rng(0).normal(size=(3, *sizes))
        found = programs.get(0, sizes, build).directly(sizes, [data])
        for y, axes in zip(found, AXES, strict=True):
            np.testing.assert_allclose(y, judge(data.T, axes, keepdims=keepdims), 1e-9, strict=True)


@pytest.mark.parametrize("count", [0, 3, 200])
@pytest.mark.parametrize("shape", [(9,), (9, 40), (300, 2, 5)])
def test_rows_are_added_as_often_as_they_come_and_strays_are_dropped(count, shape):
    numbers = np.random.default_rng(count)
    indices = numbers.integers(-shape[0] - 2, shape[0] + 2, count, np.int32)
    table, rows = (numbers.integers(99, size=(n, *shape[1:])) for n in (shape[0], count))
    wanted, inside = table.copy(), (-shape[0] <= indices) & (indices < shape[0])
    np.add.at(wanted, indices[inside], rows[inside])
    np.testing.assert_array_equal(write_rows(table, indices, rows, True), wanted)
