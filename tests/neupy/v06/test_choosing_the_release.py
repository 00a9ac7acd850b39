"""How a program comes to get NeuPy 0.6: by choosing it, or by an optimizer's options."""

import pickle
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

from neupy import algorithms, estimators, layers, storage, use_release
from neupy.v06 import algorithms as old_algorithms
from neupy.v06 import layers as old_layers

X = np.random.default_rng(0).uniform(size=(6, 2))
Y = X.prod(axis=1)
MODELS = Path(__file__).parents[2] / "parity" / "neupy" / "saved06" / "models.pickle"

PROGRAM = """
import pickle, sys
import neupy
neupy.use_release("0.6")
neupy.use_release("0.6.5")
import numpy as np
import pytest
import theano.tensor as T
import theano
from neupy import algorithms, environment, layers, storage
from neupy.algorithms.gd.base import MinibatchGradientDescent
from neupy.layers.connections import LayerConnection

assert neupy.__version__ == "0.6.5" and issubclass(algorithms.Adam, MinibatchGradientDescent)
x = np.ones((2, 2))
with open(sys.argv[1], "rb") as stream:
    models = pickle.load(stream)
again = pickle.loads(pickle.dumps(models))
for name, model in storage.load_model(sys.argv[1]).items():
    assert (model.predict(x) == models[name].predict(x)).all()
    assert (model.predict(x) == again[name].predict(x)).all()

environment.speedup()
network = layers.Input((1, 4, 4)) > layers.Convolution((2, 3, 3))
network = network > layers.GlobalPooling(function=T.max)
assert isinstance(network, LayerConnection) and theano.config.floatX == "float32"
optimizer = algorithms.Momentum(network)
optimizer.train(np.ones((2, 1, 4, 4)), x, epochs=1)
assert optimizer.predict(np.ones((2, 1, 4, 4))).dtype == np.float32
assert optimizer.predict(np.ones((2, 1, 4, 4))).dtype == optimizer.errors[0].dtype

for loss in (lambda a, b: T.abs_(a - b), lambda a, b: ((a - b) ** 2).mean()):
    with pytest.raises(NotImplementedError, match="from neupy import tf"):
        algorithms.Momentum((2, 1), error=loss)
with pytest.raises(RuntimeError, match="another process"):
    neupy.use_release("0.8")
"""


def small(module):
    return [module.Input(2), module.Relu(3), module.BatchNorm(), module.Sigmoid(1)]


def test_a_process_that_chooses_the_release_gets_its_modules_and_reads_its_pickles():
    done = subprocess.run([sys.executable, "-c", PROGRAM, MODELS], capture_output=True, text=True)
    assert done.returncode == 0, done.stderr


def test_an_unknown_release_is_refused():
    with pytest.raises(ValueError, match="Choose"):
        use_release("0.7")


@pytest.mark.parametrize(
    "options", [{"error": "mse"}, {"batch_size": "all"}, {"show_epoch": "2 times"}, {"addons": []}]
)
def test_an_old_option_gives_the_old_weights_and_rule(options):
    found = []
    for models, module in ((algorithms, layers), (old_algorithms, old_layers)):
        np.random.seed(0)
        optimizer = models.RMSProp(small(module), **options)
        optimizer.train(X, Y, epochs=3)
        found.append(optimizer.predict(X))
    np.testing.assert_array_equal(*found)


def test_a_subclass_that_passes_an_old_option_on_gets_the_old_rule():
    class Mine(algorithms.RMSProp):
        def __init__(self, network):
            super().__init__(network, error="mse")

    optimizer = Mine(small(layers))
    assert isinstance(optimizer, Mine) and isinstance(optimizer, old_algorithms.RMSProp)
    assert optimizer.epsilon == 1e-5


def test_old_names_among_options_of_08_alone_are_only_spellings():
    optimizer = algorithms.RMSProp(connection=small(layers), loss="mae", centered=True)
    assert type(optimizer) is algorithms.RMSProp
    with pytest.raises(ValueError, match="regrad run"):
        algorithms.RMSProp(small(layers), loss="mae", addons=[algorithms.WeightDecay])
    with pytest.raises(AttributeError, match="regrad run"):
        optimizer.errors.last()


def test_the_programs_own_network_has_the_trained_weights(tmp_path):
    network = layers.join(*small(layers))
    optimizer = algorithms.Momentum(network, error="mse")
    optimizer.train(X, Y, epochs=3)
    np.testing.assert_allclose(network.predict(X), optimizer.predict(X), 1e-5)
    second = algorithms.Adam(network, error="mse")
    np.testing.assert_array_equal(second.predict(X), optimizer.predict(X))
    storage.save_json(network, tmp_path / "weights")
    fresh = algorithms.Momentum(small(layers), error="mse")
    storage.load_json(fresh, tmp_path / "weights")
    np.testing.assert_array_equal(fresh.predict(X), optimizer.predict(X))


def test_images_have_their_channels_first_unless_only_the_other_order_fits():
    first = [layers.Input((1, 6, 5)), layers.Convolution((4, 3, 3)), layers.Reshape()]
    assert algorithms.Adam(first, error="mse").layers[1].output_shape == (4, 4, 3)
    last = [layers.Input((6, 5, 1)), layers.Convolution((3, 3, 4)), layers.Reshape()]
    assert algorithms.Adam(last, error="mse").layers[1].output_shape == (None, 4, 3, 4)


def test_a_network_whose_weights_went_to_an_old_optimizer_is_not_saved_untrained():
    network = layers.Input((4, 4, 4)) >> layers.Convolution((2, 2, 2)) >> layers.Reshape()
    algorithms.Adam(network, error="mse")
    with pytest.raises(RuntimeError, match="connection"):
        storage.save_dict(network)


def test_a_classic_network_of_065_unpickles_as_one():
    state = {"std": 0.5, "input_train": X, "target_train": Y[:, None], "validation_errors": []}
    network = algorithms.GRNN.__new__(algorithms.GRNN)
    network.__setstate__(state)
    expected = algorithms.GRNN(0.5)
    expected.train(X, Y)
    np.testing.assert_allclose(
        pickle.loads(pickle.dumps(network)).predict(X), expected.predict(X), 1e-5
    )


def test_load_reads_what_save_wrote_in_either_release(tmp_path):
    trained = algorithms.Momentum(small(layers))
    for save in (storage.save, storage.save_pickle):
        save(trained, tmp_path / "weights")
        fresh = algorithms.Momentum(small(layers))
        storage.load(fresh, tmp_path / "weights")
        np.testing.assert_array_equal(fresh.predict(X), trained.predict(X))


def test_loading_an_old_model_runs_no_code(tmp_path):
    (tmp_path / "model").write_bytes(b"(ctheano.gof.link\nContainer\ncbuiltins\nprint\n)Rl.")
    with pytest.raises(storage.InvalidFormat, match=r"builtins\.print"):
        storage.load_model(tmp_path / "model")


def test_estimators_take_vectors_and_columns():
    assert estimators.mae([1, 2, 4], [[1.5], [1], [3]]) == pytest.approx(2.5 / 3)
