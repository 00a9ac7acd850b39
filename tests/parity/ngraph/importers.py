"""TensorFlow GraphDef files run through TFImporter. The recorded answers are TensorFlow 1.13's.

Variables are stored as the `Variable` op of TensorFlow 0.12, the only kind the original reads.
"""

import os

import numpy as np
from ngraph_kit import opened

import ngraph as ng
from ngraph.frontends.tensorflow.tf_importer.importer import TFImporter

FOLDER = os.path.dirname(os.path.abspath(__file__))


def load(name):
    importer = TFImporter()
    importer.import_protobuf(os.path.join(FOLDER, name))
    return importer.get_op_handle_by_name


def case_mlp_trained_on_sparse_labels():
    rng = np.random.RandomState(1)
    node = load("tf_mlp.pb")
    batch = rng.normal(size=(6, 5)), rng.randint(3, size=6)
    weights = [node(name) for name in ("w1", "b1", "w2", "b2")]
    slopes = [ng.deriv(node("cost"), w) for w in weights]
    moves = [ng.assign(w, w - 0.5 * slope) for w, slope in zip(weights, slopes)]
    with opened() as transformer:
        transformer.computation(node("init"))()
        losses = np.array(
            transformer.computation(node("loss/loss:0"), node("x"), node("y"))(*batch)
        )
        step = transformer.computation(
            ng.sequential([node("cost"), ng.doall(slopes), ng.doall(moves), node("cost")]),
            node("x"),
            node("y"),
        )
        return {
            "losses": losses,
            "costs": [float(step(*batch)) for _ in range(5)],
            "w1": np.array(transformer.computation(weights[0])()),
        }


def case_convnet():
    node = load("tf_convnet.pb")
    images = np.random.RandomState(2).normal(size=(2, 6, 6, 2))
    with opened() as transformer:
        transformer.computation(node("init"))()
        pooled, scores = transformer.computation([node("pooled"), node("scores")], node("x"))(
            images
        )
        return {"pooled": np.array(pooled), "scores": np.array(scores)}


def case_frozen_graph_in_text_form():
    node = load("tf_frozen.txt")
    rows = np.random.RandomState(3).normal(size=(3, 4))
    with opened() as transformer:
        p, size = transformer.computation([node("probability"), node("size")], node("x"))(rows)
        return {"probability": np.array(p), "size": np.array(size)}
