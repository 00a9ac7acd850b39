"""Data, networks and read-outs shared by the NeuPy cases."""

import numpy as np

from neupy import algorithms, layers, storage
from neupy.utils import shape_to_tuple


def draw(seed, *shape, **options):
    values = np.random.RandomState(seed).randn(*shape) * options.get("scale", 1.0)
    return values.astype("float32")


def dense(kind, n_in, n_out, seed, **options):
    weight = draw(seed, n_in, n_out, scale=n_in**-0.5)
    return kind(n_out, weight=weight, bias=draw(seed + 500, n_out, scale=0.2), **options)


def mlp(last=layers.Linear, n_out=1):
    return layers.join(layers.Input(3), dense(layers.Tanh, 3, 4, 1), dense(last, 4, n_out, 2))


def regression(rows=24, seed=3):
    x = draw(seed, rows, 3)
    return x, np.sin(x[:, :1]) + 0.4 * x[:, 1:2] * x[:, 2:]


def blobs(rows=30, seed=4, spread=0.6):
    """Three classes in the plane."""
    labels = np.arange(rows) % 3
    centres = np.array([[1, 0], [-0.5, 0.9], [-0.5, -0.9]], dtype="float32")
    return centres[labels] + draw(seed, rows, 2, scale=spread), labels


def weights(network):
    """Every variable of a network or optimizer: one dict for each layer that has some."""
    stored = storage.save_dict(network)["layers"]
    return [
        {name: item["value"] for name, item in layer["parameters"].items()}
        for layer in stored
        if layer["parameters"]
    ]


def fit(optimizer, data=None, epochs=8):
    optimizer.train(*(data or regression()), epochs=epochs)
    return {"curve": [float(e) for e in optimizer.errors.train], "weights": weights(optimizer)}


def exercise(x, *parts):
    """The output of some layers, and their gradient as seen in one training step."""
    network = layers.join(layers.Input(x.shape[1:]), *parts)
    y = network.predict(x)
    optimizer = algorithms.GradientDescent(network, step=0.5)
    optimizer.train(x, draw(99, *y.shape), epochs=1)
    return {"y": y, "declared": shape_to_tuple(network.output_shape), "stepped": weights(network)}


def mixer(channels):
    """A trainable layer, placed before one without weights to expose that one's gradient."""
    return layers.Convolution((1, 1, channels), weight=draw(7, 1, 1, channels, channels))


def failure(action):
    """The name of the exception that an action raises."""
    try:
        action()
    except Exception as error:
        return type(error).__name__
    return "none"
