"""The two forks order or name some arguments differently. Both spellings must work."""

import numpy as np

import cudamat as cm

cm.cublas_init()

A = np.arange(1.0, 7).reshape(2, 3)


def close(matrix, expected):
    assert matrix.shape == expected.shape
    np.testing.assert_allclose(matrix.asarray(), expected, rtol=1e-5, atol=1e-6)


def check_upstream_spellings():
    a, out = cm.CUDAMatrix(A), cm.empty((2, 2))
    assert cm.dot(a, a.T, out) is out
    close(cm.dot(a, a.T, target=out, beta=2.0, alpha=0.5), 2.5 * A.dot(A.T))
    close(cm.log(a, cm.empty(A.shape)), np.log(A))
    close(a.copy().add_mult(a, alpha=3), 4 * A)
    close(a.sum(axis=1, mult=0.5), A.sum(1, keepdims=True) / 2)
    close(a.max(axis=1), A[:, 2:])
    cm.learn.mult_by_sigmoid_deriv(a, cm.CUDAMatrix(A / 10))
    close(a, A * (A / 10) * (1 - A / 10))


def check_deepnet_spellings():
    a, out = cm.CUDAMatrix(A), cm.empty((2, 2))
    assert cm.dot(a, a.T, 2.0, out) is out
    close(out, 2 * A.dot(A.T))
    close(a.dot(a.T, mult=-1), -A.dot(A.T))
    close(cm.log(a, 0.5, cm.empty(A.shape)), np.log(A + 0.5))
    close(a.add_mult(cm.CUDAMatrix(A), mult=3), 4 * A)
    assert a.sum() == 4 * A.sum()
    assert a.reshape((-1, 1)).shape == (6, 1)
