"""Files in ``saved06/`` were written by NeuPy 0.6.5, and must load without Theano."""

import pickle
from pathlib import Path

import numpy as np
from kit06 import data, exact, storage
from kit06 import layers as L

SAVED = Path(__file__).resolve().parent / "saved06"


def network():
    return L.join(
        L.Input((2, 4, 4)),
        L.Convolution((3, 2, 3), name="conv"),
        L.BatchNorm(),
        L.PRelu(),
        L.Reshape((3, 6)),
        [L.GRU(2), L.LSTM(2, peepholes=True)],
        L.Concatenate(),
        L.Softmax(2),
    )


def check_weights_in_each_format():
    """What the network gave before saving. 0.6.5 drew recurrent weights anew after loading."""
    saved = [0.4816752558344067, 0.5151831363425804]
    for suffix in ("pickle", "json", "hdf5"):
        fresh = network()
        getattr(storage, "load_" + suffix)(fresh, str(SAVED / ("weights." + suffix)))
        np.testing.assert_allclose(fresh.compile()(data(2, 2, 4, 4))[:, 0], saved, 1e-9)


@exact
def case_whole_models():
    path = SAVED / "models.pickle"
    read = getattr(storage, "load_model", lambda path: pickle.loads(path.read_bytes()))
    models, x = read(path), data(6, 2)
    found = {name: models[name].predict(x) for name in ("momentum", "perceptron", "sofm", "pnn")}
    found["rbm"] = models["rbm"].visible_to_hidden(x)
    found["history"] = [float(error) for error in models["sofm"].errors]
    np.random.seed(0)
    for name in ("momentum", "perceptron"):
        models[name].train(x, x[:, 0] > 0, epochs=2)
        found[name + " trained on"] = models[name].predict(x)
    return found
