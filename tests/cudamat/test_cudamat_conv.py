"""The image calls, against loops over pixels and against their own forward passes."""

import numpy as np
import pytest

import cudamat as cm
from cudamat import cudamat_conv as cc

RNG = np.random.default_rng(0)
IMAGES = RNG.normal(size=(3, 4, 5, 5))


def rows(array):
    return cm.CUDAMatrix(array.reshape(len(array), -1))


@pytest.mark.parametrize("groups", [1, 2])
@pytest.mark.parametrize("local", [False, True])
def test_filters_match_a_loop(local, groups):
    bank = RNG.normal(size=(2, 9 if local else 1, 4 // groups, 3, 3))
    padded, wanted = np.pad(IMAGES, [(0, 0), (0, 0), (1, 1), (1, 1)]), np.zeros((3, 2, 3, 3))
    for f, i, j in np.ndindex(2, 3, 3):
        patch = np.split(padded, groups, 1)[f % groups][:, :, 2 * i : 2 * i + 3, 2 * j : 2 * j + 3]
        wanted[:, f, i, j] = (patch * bank[f, (3 * i + j) * local]).sum((1, 2, 3))
    out = cm.empty((3, 18))
    (cc.localUp if local else cc.convUp)(rows(IMAGES), rows(bank), out, 3, 1, 2, 4, groups)
    np.testing.assert_allclose(out.asarray(), wanted.reshape(3, -1), atol=1e-5)


@pytest.mark.parametrize("kind", ["conv", "local"])
def test_gradients_are_the_adjoints_of_the_filters(kind):
    x, g = rows(IMAGES), rows(RNG.normal(size=(3, 18)))
    w = rows(RNG.normal(size=(2, 36 * (9 if kind == "local" else 1))))
    y, for_x, for_w = cm.empty(g.shape), cm.empty(x.shape), cm.empty(w.shape)
    getattr(cc, kind + "Up")(x, w, y, 3, 1, 2, 4)
    getattr(cc, kind + "Down")(g, w, for_x, 3, 1, 2, 3, 5, 4)
    getattr(cc, kind + "Outp")(x, g, for_w, 3, 1, 3, 2, 4)
    np.testing.assert_allclose([cm.vdot(x, for_x), cm.vdot(w, for_w)], cm.vdot(y, g), rtol=1e-4)


def test_pooling_clips_windows_and_shares_gradients_among_ties():
    x, y = rows(np.array([[[1, 5, 2], [5, 0, 3], [7, 1, 4]]])), cm.empty((1, 4))
    cc.ProbMaxPool(x, rows(np.array([[9, 1, 9, 1, 1, 1, 1, 9, 1]])), y, 1, 2, 0, 2, 2)
    assert y.asarray().tolist() == [[1, 2, 1, 4]]
    cc.MaxPool(x, y, 1, 2, 0, 2, 2)
    assert y.asarray().tolist() == [[5, 3, 7, 4]]
    cc.MaxPoolUndo(x, x, rows(np.array([[1, 2, 3, 4]])), y, 2, 0, 2, 2)
    assert x.asarray().tolist() == [[0, 1, 0, 1, 0, 2, 3, 0, 4]]


@pytest.mark.parametrize("size", [2, 3])
def test_response_norm_and_its_gradient(size):
    def normalised(x):
        margins = size // 2, (size - 1) // 2
        squares = np.pad(x**2, [(0, 0), (0, 0), margins, margins])
        near = sum(squares[..., i : i + 5, j : j + 5] for i, j in np.ndindex(size, size))
        return x * (1 + 0.3 * near) ** -0.75

    g, direction = RNG.normal(size=(2, *IMAGES.shape))
    sums, y, back = (cm.empty((3, 100)) for _ in range(3))
    cc.ResponseNorm(rows(IMAGES), sums, y, 4, size, 0.3, 0.75)
    cc.ResponseNormUndo(rows(g), sums, rows(IMAGES), y, back, 4, size, 0.3, 0.75)
    np.testing.assert_allclose(y.asarray(), normalised(IMAGES).reshape(3, -1), atol=1e-5)
    change = (normalised(IMAGES + 1e-6 * direction) - normalised(IMAGES)) / 1e-6
    np.testing.assert_allclose(cm.vdot(back, rows(direction)), (g * change).sum(), rtol=1e-3)
