"""Maps, prototypes and clustering. Their random choices come from NumPy's global generator."""

import numpy as np
from neupy_kit import blobs, draw

from neupy import algorithms, utils


def outcome(model, probe):
    return {
        "weight": model.weight,
        "curve": [float(e) for e in model.errors.train],
        "y": model.predict(probe),
    }


def case_sofm():
    x, _ = blobs()
    variants = {
        "line": {"n_outputs": 6},
        "rect": {
            "features_grid": (3, 4),
            "learning_radius": 2,
            "reduce_radius_after": 2,
            "reduce_step_after": 3,
            "reduce_std_after": 4,
            "std": 1.5,
            "step": 0.4,
        },
        "hexagon": {"features_grid": (4, 3), "grid_type": "hexagon", "learning_radius": 1},
        "cube": {"features_grid": (2, 2, 3), "learning_radius": 1, "reduce_step_after": None},
        "cosine": {"n_outputs": 4, "distance": "cos"},
        "dot": {"n_outputs": 4, "distance": "dot_product"},
        "sampled": {"features_grid": (2, 3), "weight": "sample_from_data", "shuffle_data": True},
    }
    result = {}
    for name, options in variants.items():
        utils.reproducible(1)
        model = algorithms.SOFM(n_inputs=2, **options)
        model.train(x, epochs=4)
        result[name] = dict(outcome(model, x[:3]), raw=model.predict_raw(x[:2]))
    return result


def prototypes(*names):
    x, labels = blobs(45, spread=0.8)
    result = {}
    for name in names:
        for n_subclasses in (3, 7):
            utils.reproducible(2)
            model = getattr(algorithms, name)(
                n_inputs=2, n_classes=3, n_subclasses=n_subclasses, n_updates_to_stepdrop=400
            )
            model.train(x, labels, epochs=3)
            result["%s_%d" % (name, n_subclasses)] = outcome(model, x[:6])
    return result


def case_lvq():
    return prototypes("LVQ")


def case_lvq_variants():
    return prototypes("LVQ2", "LVQ21", "LVQ3")


case_lvq_variants.mended = "The original moves the runner-up by another prototype's gap."


def case_growing_neural_gas():
    utils.reproducible(3)
    gas = algorithms.GrowingNeuralGas(
        n_inputs=2, max_nodes=8, max_edge_age=12, n_iter_before_neuron_added=20
    )
    gas.train(blobs(60, spread=0.3)[0], epochs=4)
    nodes = gas.graph.nodes
    edges = [
        sorted([nodes.index(a), nodes.index(b)]) + [age] for (a, b), age in gas.graph.edges.items()
    ]
    return {
        "nodes": np.concatenate([node.weight for node in nodes]),
        "edges": sorted(edges),
        "node_errors": [float(node.error) for node in nodes],
        "curve": [float(e) for e in gas.errors.train],
    }


def case_art1():
    patterns = (np.random.RandomState(4).rand(12, 10) < 0.5).astype(int)
    result = {}
    for rho in (0.3, 0.7):
        model = algorithms.ART1(step=2, rho=rho, n_clusters=4)
        result[str(rho)] = {
            "classes": model.predict(patterns),
            "up": model.weight_12,
            "down": model.weight_21,
        }
    return result


case_art1.mended = "In the original an empty cluster can beat the one that holds the pattern."


def case_kohonen():
    x, _ = blobs()
    model = algorithms.Kohonen(n_inputs=2, n_outputs=3, weight=draw(5, 2, 3), step=0.3)
    model.train(x, epochs=3)
    return outcome(model, x[:4])
