import numpy as np
import pytest
from sklearn.base import clone
from sklearn.model_selection import GridSearchCV

from neupy import algorithms, datasets

X = np.random.default_rng(0).normal(size=(40, 2))
LABELS = (X[:, 0] > 0).astype(int)


def test_a_clone_is_untrained_and_takes_a_new_layout():
    model = algorithms.SOFM(n_inputs=2, features_grid=(2, 2), weight="init_pca").fit(X, epochs=1)
    twin = clone(model).set_params(features_grid=(3, 2))
    assert callable(twin.weight)
    assert twin.fit(X, LABELS, epochs=1).predict(X).shape == (40, 6)


@pytest.mark.parametrize(
    ("model", "grid"),
    [
        (algorithms.PNN(std=1), {"std": [0.3, 1]}),
        (algorithms.LVQ(n_inputs=2, n_classes=2), {"n_subclasses": [2, 4]}),
    ],
)
def test_classifiers_work_in_a_grid_search(model, grid):
    np.random.seed(0)
    assert GridSearchCV(model, grid, scoring="accuracy", cv=2).fit(X, LABELS).best_score_ > 0.8


def test_the_step_of_lvq_stops_at_its_minimum():
    model = algorithms.LVQ(n_inputs=2, n_classes=2, n_updates_to_stepdrop=10, minstep=0.01)
    assert model.fit(X, LABELS, epochs=1).training_step == 0.01


def test_inputs_and_targets_of_unequal_length_are_refused():
    with pytest.raises(ValueError, match=r"\[40, 39\] samples"):
        algorithms.CMAC().train(X, X[1:])


def test_verbose_training_shows_the_first_last_and_every_nth_epoch(capsys):
    algorithms.Kohonen(n_inputs=2, n_outputs=2, verbose=True, show_epoch=3).train(X, epochs=7)
    lines = [line.split()[0] for line in capsys.readouterr().out.splitlines() if "train:" in line]
    assert lines == ["#1", "#3", "#6", "#7"]


def test_reber_labels_tell_the_truth():
    words, labels = datasets.make_reber_classification(25, invalid_size=0.2)
    assert labels.tolist() == list(map(datasets.is_valid_by_reber, words))
    assert labels.sum() == 20
    assert not datasets.is_valid_by_reber("TTSS")


def test_only_a_new_layout_discards_what_was_learned():
    sofm = algorithms.SOFM(n_inputs=2, n_outputs=2).fit(X, epochs=1)
    learned = sofm.weight.copy()
    np.testing.assert_array_equal(sofm.set_params(std=2, learning_radius=1).weight, learned)
    oja = algorithms.Oja(minimized_data_size=2, step=0.001).fit(X, epochs=1)
    assert oja.set_params(minimized_data_size=1).fit(X, epochs=1).predict(X).shape == (40, 1)
    with pytest.raises(ValueError, match="minimized_data_size=1"):
        algorithms.Oja(minimized_data_size=1, weight=np.eye(2)).train(X)


def test_networks_that_grow_their_tables_start_anew_in_another_layout():
    art = algorithms.ART1(rho=1).fit(np.eye(3))
    assert art.set_params(n_clusters=3).predict(np.eye(3)).tolist() == [0, 1, 2]
    assert not algorithms.CMAC().fit(X, X, epochs=1).set_params(quantization=3).weight
    gas = algorithms.GrowingNeuralGas(n_inputs=2).fit(X, epochs=1).set_params(n_inputs=1)
    assert gas.fit(X[:, :1], epochs=1).graph.nodes[0].weight.shape == (1, 1)


def test_an_rbm_keeps_its_weights_for_another_number_of_chains():
    rbm = algorithms.RBM(2, 1)
    rbm.weight.load([[1], [2]])
    assert rbm.set_params(batch_size=3).weight.eval().tolist() == [[1], [2]]
    assert rbm.h_samples.shape == (3, 1)
