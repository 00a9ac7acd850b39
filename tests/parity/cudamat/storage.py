"""Layout, aliasing, the host copy, targets and errors."""

import numpy as np

import cudamat as cm

cm.cublas_init()

A = np.arange(1.0, 13).reshape(3, 4)
DIMENSIONS = "Incompatible matrix dimensions."


def close(matrix, expected):
    assert matrix.shape == expected.shape
    np.testing.assert_allclose(matrix.asarray(), expected, rtol=1e-5)


def fails(kind, words, function, *arguments):
    try:
        function(*arguments)
    except kind as error:
        assert words in str(error), str(error)
    else:
        raise AssertionError("%s raised nothing" % function.__name__)


def check_reshape_is_column_major_and_in_place():
    matrix = cm.CUDAMatrix(A)
    assert matrix.reshape((2, 6)) is matrix
    b = A.reshape((2, 6), order="F")
    close(matrix, b)
    close(cm.dot(matrix, matrix.T), b.dot(b.T))
    host = matrix.asarray()
    assert host.dtype == np.float32 and host.flags.f_contiguous


def check_column_slices_are_views_and_the_rest_are_copies():
    matrix, expected = cm.CUDAMatrix(A), A.copy()
    middle = matrix.slice(1, 4)
    inner = middle.get_col_slice(1, 2)
    rows, turned = matrix.get_row_slice(0, 2), matrix.transpose()
    copied = matrix.get_col_slice(0, 2, target=cm.empty((3, 2)))
    inner.mult(10)
    matrix.add(1)
    expected[:, 2] *= 10
    expected += 1
    close(matrix, expected)
    close(middle, expected[:, 1:])
    close(inner, expected[:, 2:3])
    close(rows, A[:2])
    close(turned, A.T)
    close(copied, A[:, :2])


def check_host_copy_moves_only_when_asked():
    source = np.asfortranarray(A, dtype=np.float32)
    matrix = cm.CUDAMatrix(source)
    host = matrix.asarray()
    source[:] = 0
    matrix.mult(2)
    assert np.array_equal(host, A)
    assert matrix.asarray() is host and matrix.numpy_array is host and np.array_equal(host, 2 * A)
    host[0] = -1
    close(matrix.sum(axis=0), 2 * A.sum(0, keepdims=True))
    matrix.copy_to_device()
    close(matrix.sum(axis=0), 2 * A[1:].sum(0, keepdims=True) - 1)


def check_default_target_is_self_or_a_new_matrix():
    row, column = cm.CUDAMatrix(A[:1]), cm.CUDAMatrix(A[:, :1])
    in_place = [
        ("add", 2, A + 2),
        ("divide", 4, A / 4),
        ("greater_than", 6, 1.0 * (A > 6)),
        ("add_row_vec", row, A + A[:1]),
        ("div_by_col", column, A / A[:, :1]),
    ]
    for name, operand, expected in in_place:
        matrix, target = cm.CUDAMatrix(A), cm.empty(A.shape)
        assert getattr(matrix, name)(operand, target=target) is target
        close(target, expected)
        assert getattr(matrix, name)(operand) is matrix
        close(matrix, expected)
    matrix = cm.CUDAMatrix(A - 6)
    close(matrix.sign(), np.sign(A - 6))
    close(matrix.max(axis=0), A[2:] - 6)
    close(matrix.argmax(axis=0), np.full((1, 4), 2.0))
    close(matrix, A - 6)


def check_shapes_never_broadcast():
    matrix, row, column = cm.CUDAMatrix(A), cm.CUDAMatrix(A[:1]), cm.CUDAMatrix(A[:, :1])
    for call in [
        (matrix.add, row),
        (matrix.assign, column),
        (matrix.add_row_vec, column),
        (matrix.mult_by_col, row),
        (cm.dot, matrix, matrix),
        (cm.sigmoid, matrix, row),
        (matrix.sum, 0, column),
        (matrix.reshape, (5, 2)),
        (matrix.slice, 2, 5),
        (matrix.slice, 2, 2),
    ]:
        fails(cm.CUDAMatException, DIMENSIONS, *call)
    close(matrix, A)


def check_wrong_operands_are_refused():
    square = cm.CUDAMatrix(np.eye(3))
    fails(ValueError, "CUDAMatrix", square.add, np.eye(3))
    fails(ValueError, "CUDAMatrix", square.assign, "1")
    fails(cm.CUDAMatException, "Incompatible transposedness.", square.add_mult, square.T)
    square.free_device_memory()
    fails(cm.CUDAMatException, "Matrix is not in device memory.", square.mult, 2)
