"""Files in ``saved/`` were written by NeuPy 0.8.2 and must load without TensorFlow."""

import json
import pickle
from pathlib import Path

from neupy_kit import blobs, draw, failure, fit, mlp, regression, weights

from neupy import algorithms, layers, storage

SAVED = Path(__file__).resolve().parent / "saved"


def image_network():
    return layers.join(
        layers.Input((4, 4, 1), name="image"),
        layers.Convolution((3, 3, 2), name="conv"),
        layers.BatchNorm(name="norm"),
        layers.Relu(name="relu"),
        layers.Reshape(name="flat"),
        layers.Softmax(3, name="classes"),
    )


def sequence_network():
    return layers.join(
        layers.Input((3, 2)),
        layers.LSTM(2),
        layers.Tanh(2) | layers.Linear(2),
        layers.Elementwise(),
    )


def case_load_each_format():
    result = {}
    for suffix, load in (
        ("pickle", storage.load_pickle),
        ("json", storage.load_json),
        ("hdf5", storage.load),
    ):
        network = image_network()
        load(network, str(SAVED / ("image." + suffix)))
        result[suffix] = network.predict(draw(1, 2, 4, 4, 1))
    return result


def case_load_a_pickle_that_names_tensorflow_functions():
    network = sequence_network()
    storage.load_pickle(network, str(SAVED / "sequence.pickle"))
    return {"y": network.predict(draw(1, 2, 3, 2))}


def case_load_pickled_models():
    with open(str(SAVED / "models.pickle"), "rb") as source:
        models = pickle.load(source)
    x, _ = regression(4)
    points, _ = blobs(4)
    result = {
        name: models[name].predict(data)
        for name, data in (("optimizer", x), ("grnn", x), ("pnn", points), ("sofm", points))
    }
    return dict(result, resumed=fit(models["optimizer"], epochs=2))


def case_what_is_written():
    network = image_network()
    storage.load_json(network, str(SAVED / "image.json"))
    storage.save_json(network, "copy.json")
    written = json.loads(Path("copy.json").read_text())
    storage.save(network, "copy.hdf5")
    head = layers.Input((4, 4, 1)) >> layers.Convolution((3, 3, 2), name="conv")
    refused = failure(lambda: storage.load(head, "copy.hdf5"))
    storage.load(head, "copy.hdf5", ignore_missing=True)
    optimizer = algorithms.Adam(mlp(), step=0.05, beta1=0.8)
    fit(optimizer, epochs=2)
    return {
        "keys": sorted(written),
        "metadata": sorted(written["metadata"]),
        "graph": written["graph"],
        "layers": written["layers"],
        "refused": refused,
        "partial": weights(head),
        "moments_are_not_pickled": fit(pickle.loads(pickle.dumps(optimizer)), epochs=2),
    }
