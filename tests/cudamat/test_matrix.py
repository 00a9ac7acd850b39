"""The interface, storage, and what the original got wrong."""

import functools
import inspect
import pickle
import re
import subprocess
import sys
import tracemalloc
from pathlib import Path

import numpy as np
import pytest

import cudamat as cm

API = Path(__file__).parents[2] / "conformance" / "cudamat_api.txt"
A = np.arange(1.0, 13).reshape(3, 4)


def test_every_name_and_keyword_of_both_forks_exists():
    cm.init()
    matrix = cm.CUDAMatrix(A)
    entries = re.findall(r"^\w+ +cudamat\.([\w.]+)(?:\((.*)\))?$", API.read_text(), re.MULTILINE)
    assert len(entries) > 150
    for name, arguments in entries:
        start, path = (matrix, name[11:]) if name.startswith("CUDAMatrix.") else (cm, name)
        found = functools.reduce(getattr, path.split("."), start)
        if arguments:
            known = inspect.signature(found).parameters
            open_ended = any(x.kind == x.VAR_KEYWORD for x in known.values())
            wanted = {x.split("=")[0] for x in arguments.split(", ")}
            assert open_ended or wanted <= set(known), name


def test_importing_loads_no_jax():
    code = "import sys, cudamat; sys.exit('jax' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0


def test_steady_step_allocates_no_matrix():
    x, w, h, g = (cm.empty((512, 512)).fill_with_rand() for _ in range(4))
    row, column, labels = cm.empty((1, 512)), cm.empty((512, 1)), cm.empty((1, 512)).assign(3)

    def step():
        cm.dot(w.T, x.slice(0, 512), target=h).add_col_vec(column.assign(0)).apply_softmax()
        h.get_softmax_cross_entropy(labels, row), h.get_softmax_correct(labels, row)
        cm.cross_entropy_bernoulli(x, h, g), cm.correct_preds(x, h, g), cm.log_1_plus_exp(h, g)
        h.apply_softmax_grad(labels, g).apply_logistic_deriv(h).greater_than(0.1).dropout(0.5)
        w.add_dot(x, g.T, 0.1).add_mult_sign(w).subtract_mult(g, 0.1).norm_limit(1, 0)
        column.add_sums(g, 1), h.argmax(1, column), h.sample_bernoulli(g), h.choose_max(0, g)
        x.select_columns(labels, g), cm.where(g, x, h), cm.sigmoid(g), g.sum(), g.transpose(h)

    step()
    tracemalloc.start()
    step()
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    # NumPy's own loop buffers have a fixed size, whatever the operands.
    assert peak < 512 * 512 * 4 / 6


def test_slice_of_a_column_vector_starts_where_it_should():
    column = cm.CUDAMatrix(np.arange(5.0)[:, None])
    column.slice(2, 4).mult(10)
    assert column.asarray().ravel().tolist() == [0, 1, 20, 30, 4]


def test_overwrite_reaches_views_and_may_change_the_shape():
    matrix = cm.CUDAMatrix(A)
    view = matrix.slice(1, 2)
    matrix.overwrite(-A[:, :2])
    assert matrix.shape == (3, 2) and np.array_equal(view.asarray(), -A[:, 1:2])
    matrix.overwrite(np.tile(A, 2))
    assert np.array_equal(matrix.asarray(), np.tile(A, 2))
    with pytest.raises(cm.CUDAMatException, match="on views"):
        view.overwrite(A)


def test_pickled_matrix_still_shares_storage_with_its_views():
    matrix = pickle.loads(pickle.dumps(cm.CUDAMatrix(A).mult(2)))
    matrix.slice(0, 1).assign(0)
    assert np.array_equal(matrix.asarray(), 2 * A * [0, 1, 1, 1])


def test_sums_have_no_length_limit_and_numpy_scalars_are_numbers():
    long = cm.empty((300_000, 1)).assign(np.float32(0.5)).mult(np.int64(2))
    assert long.sum() == long.sum(0).asarray()[0, 0] == 300_000


@pytest.mark.parametrize("shape", [(3, 4, 5), (1, 4, 5), (3, 4, 1), (3, 1, 5), (1, 4, 1)])
@pytest.mark.parametrize("turn", [(0, 0), (0, 1), (1, 0), (1, 1)])
def test_products_ignore_old_values_when_beta_is_zero(shape, turn):
    rng = np.random.default_rng(0)
    a, b = rng.normal(size=shape[:2]), rng.normal(size=shape[1:])
    left, right = (cm.CUDAMatrix(x.T).T if t else cm.CUDAMatrix(x) for x, t in zip((a, b), turn))
    out = cm.dot(left, right, target=cm.empty(shape[::2]).assign(np.nan), mult=2)
    np.testing.assert_allclose(out.add_dot(left, right, 3, 0.5).asarray(), 4 * a @ b, atol=1e-5)


def test_target_may_be_an_operand_of_a_product_or_transpose():
    a = A[:, :3]
    matrix = cm.CUDAMatrix(a)
    assert np.array_equal(matrix.dot(matrix, matrix).transpose(matrix).asarray(), (a @ a).T)


def test_sums_follow_set_trans():
    matrix = cm.CUDAMatrix(A)
    matrix.set_trans(True)
    assert np.array_equal(matrix.sum(0).asarray(), A.sum(1)[None])
    assert np.array_equal(matrix.mean(1).asarray(), A.mean(0)[:, None])
    with pytest.raises(cm.CUDAMatException, match="on transposed"):
        matrix.slice(0, 1)


def test_overflow_is_silent():
    with np.errstate(all="raise"):
        extremes = cm.CUDAMatrix(np.array([[-200.0, 200.0]]))
        assert cm.sigmoid(extremes).asarray().tolist() == [[0, 1]]
        assert not cm.log(extremes).allfinite()


def test_bad_indices_are_refused_before_anything_is_written():
    matrix, indices = cm.CUDAMatrix(A), cm.CUDAMatrix(np.array([[0, 4]]))
    for call in (
        lambda: matrix.set_selected_columns(indices, cm.empty((3, 2)).assign(0)),
        lambda: matrix.select_columns(indices, cm.empty((2, 2))),
        lambda: matrix.swap_columns(indices, indices, matrix),
        lambda: matrix.get_softmax_cross_entropy(cm.CUDAMatrix(A[:1]), cm.empty((1, 4))),
    ):
        with pytest.raises(cm.CUDAMatException) as caught:
            call()
        assert str(caught.value) == "Incompatible matrix dimensions." and caught.value.__notes__
    assert np.array_equal(matrix.asarray(), A)


def test_arrays_of_other_ranks_are_refused_with_the_fix():
    with pytest.raises(ValueError, match=r"reshape\(-1, 1\)"):
        cm.CUDAMatrix(np.zeros(3))


def test_old_spellings_warn_and_work():
    with pytest.warns(DeprecationWarning, match="use mult"):
        assert np.array_equal(cm.CUDAMatrix(A).mult_by_scalar(2).asarray(), 2 * A)


def test_small_helpers():
    host = cm.reformat(np.arange(6).reshape(2, 3))
    assert host.dtype == np.float32 and host.flags.f_contiguous
    assert cm.reformat(host, copy=False) is host and cm.reformat(host) is not host
    assert str(cm.generate_exception(-10, filepath="w")) == "Cannot open file: 'w'."
    cm.cuda_sync_threads()
    assert cm.get_last_cuda_error() == "no error"
    with pytest.raises(cm.CUDAMatException, match="no device -1"):
        cm.cuda_set_device(-1)
