#!/usr/bin/env python3
"""Train small Keras models on Keras's own CNTK back end, with whichever `cntk` is importable.

    keras_models.py                    Keras 2.2.4 and 2.3.1
    keras_models.py --record           rewrite keras_expected.json; run this with the original

Each model starts from fixed weights, and its losses and predictions must be the original's.
It is started by `regrad run`, because Keras uses names that Python has dropped.
Keras is installed with pip in $XDG_CACHE_HOME/regrad-suites. Python 3.6 can run this.
"""

import argparse
import json
import os
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
from cntk_suite import CACHE

RELEASES = ("2.2.4", "2.3.1")
HELPERS = ("keras_applications==1.0.8", "keras_preprocessing==1.1.2", "six", "pyyaml")
EXPECTED = Path(__file__).resolve().with_name("keras_expected.json")


def models(L):
    """By name: the shape of a sample, the optimizer, and the layers before the classifier."""
    image, steps = (8, 8, 2), (6, 3)
    return {
        "dense": ((5,), "sgd", [L.Dense(8, activation="relu")]),
        "normalised": ((5,), "adam", [L.Dense(8), L.BatchNormalization(), L.Activation("tanh")]),
        "conv2d": (image, "adam", [L.Conv2D(4, 3, padding="same"), L.MaxPooling2D(), L.Flatten()]),
        "transposed": (image, "nadam", [L.Conv2DTranspose(2, 3), L.GlobalAveragePooling2D()]),
        "conv1d": (steps, "adadelta", [L.Conv1D(4, 3, padding="causal"), L.GlobalMaxPooling1D()]),
        "rnn": (steps, "rmsprop", [L.SimpleRNN(4)]),
        "lstm": (steps, "adam", [L.LSTM(4, return_sequences=True), L.LSTM(4)]),
        "gru": (steps, "adagrad", [L.Bidirectional(L.GRU(4))]),
        "words": ((6,), "adam", [L.Embedding(9, 4), L.LSTM(4)]),
    }


def train(keras, name, shape, optimizer, layers):
    random = np.random.RandomState(0)
    x = random.randint(9, size=(32, *shape)) if name == "words" else random.randn(32, *shape)
    y = np.eye(2, dtype="f")[(x.reshape(32, -1)[:, -1] > x.mean()).astype(int)]
    first = last = keras.Input(shape)
    for layer in [*layers, keras.layers.Dense(2, activation="softmax")]:
        last = layer(last)
    model = keras.Model(first, last)
    for weight in model.trainable_weights:
        keras.backend.set_value(weight, random.uniform(-0.4, 0.4, weight.shape).astype("f"))
    model.compile(optimizer, "categorical_crossentropy", ["accuracy"])
    losses = model.fit(x.astype("f"), y, 8, 4, verbose=0, shuffle=False).history["loss"]
    return [float(value) for value in [*losses, *model.predict(x[:4].astype("f"))[:, 0]]]


def work(output):
    import keras

    results = {name: train(keras, name, *parts) for name, parts in models(keras.layers).items()}
    Path(output).write_text(json.dumps(results))


def run(release):
    home = CACHE / ("keras-%s-py%d%d" % (release, *sys.version_info[:2]))
    if not home.exists():
        pip = [sys.executable, "-m", "pip", "install", "-q", "--no-deps", "--target", str(home)]
        subprocess.run([*pip, "keras==" + release, *HELPERS], check=True)
    with tempfile.TemporaryDirectory() as folder:
        paths = [str(home), *filter(None, os.environ.get("PYTHONPATH", "").split(os.pathsep))]
        settings = {"KERAS_BACKEND": "cntk", "KERAS_HOME": folder}
        output = Path(folder, "results")
        start = ["-m", "regrad_cli", "run"] if sys.version_info >= (3, 7) else []
        subprocess.run(
            [sys.executable, "-W", "ignore", *start, __file__, "--work", str(output)],
            env=dict(os.environ, PYTHONPATH=os.pathsep.join(paths), **settings),
            check=True,
        )
        return json.loads(output.read_text())


def main():
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument("--record", action="store_true")
    parser.add_argument("--work", help=argparse.SUPPRESS)
    args = parser.parse_args()
    if args.work:
        return work(args.work)
    found = {release: run(release) for release in RELEASES}
    if args.record:
        EXPECTED.write_text(json.dumps(found) + "\n")
    failed = 0
    for release, expected in json.loads(EXPECTED.read_text()).items():
        for name, values in expected.items():
            got = found[release][name]
            gap = np.abs(np.subtract(got, values)).max()
            good = gap < 1e-4 and got[3] < got[0]
            failed += not good
            line = "%s %-11s loss %.4f to %.4f, off by %.0e" % (release, name, got[0], got[3], gap)
            print(line + ("" if good else "  FAIL"))
    return 1 if failed else 0


if __name__ == "__main__":
    sys.exit(main())
