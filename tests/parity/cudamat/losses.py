"""The loss arithmetic of deepnet's layers. One example per column."""

import numpy as np

import cudamat as cm

cm.cublas_init()


def close(matrix, expected):
    assert matrix.shape == expected.shape
    np.testing.assert_allclose(matrix.asarray(), expected, rtol=1e-4, atol=1e-5)


def softmax(z):
    e = np.exp(z - z.max(0))
    return e / e.sum(0)


def check_cross_entropies_are_elementwise_with_targets_first():
    y = np.array([[1, 0, 0.25], [1, 0, 1]])
    p = np.array([[0.8, 0.3, 0.5], [0, 1, 1]])
    out = cm.empty(y.shape)
    close(cm.cross_entropy(cm.CUDAMatrix(y), cm.CUDAMatrix(p), target=out), -y * np.log(p + 1e-10))
    for tiny, keywords in [(1e-10, {}), (0.01, {"tiny": 0.01})]:
        targets = cm.CUDAMatrix(y)
        assert cm.cross_entropy_bernoulli(targets, cm.CUDAMatrix(p), **keywords) is targets
        close(targets, -y * np.log(p + tiny) - (1 - y) * np.log(1 - p + tiny))


def check_correct_preds_counts_the_cutoff_as_positive():
    y = cm.CUDAMatrix(np.array([[1, 1, 1, 0, 0, 0, 0.25]]))
    p = cm.CUDAMatrix(np.array([[0.2, 0.5, 0.9, 0.2, 0.5, 0.9, 0.6]]))
    out = cm.empty(y.shape)
    close(cm.correct_preds(y, p, target=out), np.array([[0, 1, 1, 1, 0, 0, 0.25]]))
    close(cm.correct_preds(y, p, target=out, cutoff=0.75), np.array([[0, 0, 1, 1, 1, 0, 0.75]]))


def check_softmax_normalises_columns_without_overflow():
    z = np.array([[1000, -1000, 0], [1001, -1002, 0], [998, -1000, 0], [0, -1001, 0]], dtype=float)
    scores, out = cm.CUDAMatrix(z), cm.empty(z.shape)
    assert cm.softmax(scores, target=out) is out
    close(out, softmax(z))
    close(scores, z)
    assert scores.apply_softmax() is scores
    close(scores, softmax(z))


def check_softmax_loss_by_flat_indices():
    """Two 4-way softmaxes per example; a label becomes a position in column-major storage."""
    rng = np.random.RandomState(3)
    ways, groups, batch = 4, 2, 5
    count = groups * batch
    p, labels = softmax(rng.randn(ways, count)), rng.randint(ways, size=count)
    state = cm.CUDAMatrix(p.reshape((ways * groups, batch), order="F"))
    positions = cm.CUDAMatrix(labels.reshape((groups, batch), order="F")).reshape((1, count))
    positions.add(cm.CUDAMatrix(ways * np.arange(count)[None]))

    best = state.reshape((ways, count)).max(axis=0)
    picked = state.reshape((1, ways * count)).select_columns(positions, cm.empty((1, count)))
    mistakes = best.subtract(picked).sign().sum(axis=1).euclid_norm()
    state.set_selected_columns(positions, picked.subtract(1, target=best))
    state.reshape((ways * groups, batch))
    cost = cm.log(picked.add(1e-10)).sum(axis=1).euclid_norm()

    assert mistakes == (p.argmax(0) != labels).sum()
    np.testing.assert_allclose(cost, -np.log(p[labels, np.arange(count)]).sum(), rtol=1e-5)
    close(state, (p - np.eye(ways)[:, labels]).reshape((ways * groups, batch), order="F"))


def check_softmax_loss_by_labels():
    rng = np.random.RandomState(4)
    p, labels = softmax(rng.randn(6, 9)), rng.randint(6, size=9)
    state, row, out = cm.CUDAMatrix(p), cm.CUDAMatrix(labels[None]), cm.empty((1, 9))
    close(state.get_softmax_correct(row, target=out), (p.argmax(0) == labels)[None] * 1.0)
    close(state.get_softmax_cross_entropy(row, target=out), -np.log(p[labels, np.arange(9)])[None])
    one_hot = cm.CUDAMatrix(np.eye(6)).select_columns(row, target=cm.empty(p.shape))
    close(one_hot, np.eye(6)[:, labels])
    close(state.apply_softmax_grad(row), p - np.eye(6)[:, labels])


def check_replicated_softmax_normalisation():
    """Word counts are scaled to a common length; an empty document stays zero."""
    rng = np.random.RandomState(5)
    counts, z = rng.poisson(2, (7, 4)) * np.array([1.0, 1, 0, 1]), 30 * rng.randn(7, 4)
    words, state = cm.CUDAMatrix(counts), cm.CUDAMatrix(z)
    lengths = words.sum(axis=0).add(1e-10)
    scaled = words.div_by_row(lengths, target=cm.empty(counts.shape)).mult(20)
    expected = 20 * counts / (counts.sum(0) + 1e-10)
    close(scaled, expected)

    cm.exp(state.add_row_mult(state.max(axis=0), -1))
    state.mult_by_row(lengths.divide(state.sum(axis=0)))
    close(state, softmax(z) * counts.sum(0))
    squared_error = ((expected - softmax(z) * counts.sum(0)) ** 2).sum()
    np.testing.assert_allclose(scaled.subtract(state).euclid_norm() ** 2, squared_error, rtol=1e-4)


def check_column_indices_wrap_once_then_give_nan():
    a = np.arange(8.0).reshape(2, 4)
    matrix = cm.CUDAMatrix(a)
    taken = matrix.select_columns(
        cm.CUDAMatrix(np.array([[2.9, -1, 0, 0, 4, -5]])), cm.empty((2, 6))
    )
    close(taken, np.hstack([a[:, [2, 3, 0, 0]], np.full((2, 2), np.nan)]))
    assert (
        matrix.set_selected_columns(cm.CUDAMatrix(np.array([[-1, 1]])), cm.CUDAMatrix(-a[:, :2]))
        is matrix
    )
    close(matrix, np.column_stack([a[:, 0], -a[:, 1], a[:, 2], -a[:, 0]]))
