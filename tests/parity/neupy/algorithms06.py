"""Optimizers, add-ons, losses and classic networks of NeuPy 0.6.5, from seeded weights."""

import numpy as np
from kit06 import algorithms as A
from kit06 import data, exact, fit, layers


def small():
    return [layers.Input(2), layers.Tanh(3), layers.Sigmoid(2)]


def several(*runs, **common):
    return {
        "%d %s" % (i, kind): fit(kind, small, **dict(common, **options))
        for i, (kind, options) in enumerate(runs)
    }


@exact
def case_first_order_rules():
    batched = "MinibatchGradientDescent Momentum RMSProp Adadelta Adamax".split()
    return several(
        *[(kind, {}) for kind in ["GradientDescent", "Quickprop", "RPROP", *batched]],
        *[(kind, {"batch_size": 3, "shuffle_data": True}) for kind in batched],
        ("Momentum", {"nesterov": True, "batch_size": 1}),
        ("Adadelta", {"decay": 0.5, "batch_size": "all"}),
        ("RPROP", {"minstep": 0.01, "maxstep": 0.13}),
    )


@exact
def case_second_order_rules():
    return several(
        ("LevenbergMarquardt", {}), ("Hessian", {}), ("HessianDiagonal", {}), ("QuasiNewton", {})
    )


@exact
def case_conjugate_gradients():
    rules = ["fletcher_reeves", "polak_ribiere", "hentenes_stiefel", "dai_yuan"]
    return several(*[("ConjugateGradient", {"update_function": x}) for x in rules], epochs=5)


@exact
def case_addons():
    runs = [
        {"addons": [A.WeightDecay]},
        {"addons": [A.WeightElimination], "zero_weight": 0.5},
        {"addons": [A.MaxNormRegularization], "max_norm": 0.7},
        {"addons": [A.StepDecay, A.WeightDecay], "reduction_freq": 2},
        {"addons": [A.SearchThenConverge], "reduction_freq": 3},
        {"addons": [A.ErrDiffStepUpdate]},
        {"addons": [A.LeakStepAdaptation], "alpha": 0.5},
    ]
    return several(*[("Momentum", options) for options in runs], batch_size=4)


def case_linear_search():
    runs = [("GradientDescent", {"search_method": x}) for x in ("golden", "brent")]
    return several(*runs, addons=[A.LinearSearch], epochs=2)


@exact
def case_losses():
    names = "mae rmse msle rmsle binary_crossentropy categorical_crossentropy binary_hinge".split()
    found = several(*[("GradientDescent", {"error": name}) for name in names], epochs=2)
    np.random.seed(0)
    hinged = A.GradientDescent(
        [layers.Input(2), layers.Linear(3, bias=-2)], error="categorical_hinge"
    )
    hinged.train(data(6, 2), np.eye(3)[[0, 1, 2, 2, 1, 0]], epochs=2)
    return dict(found, hinge=[float(x) for x in hinged.errors])


@exact
def case_linear_networks():
    found = {}
    for kind in ("Perceptron", "LMS", "ModifiedRelaxation"):
        np.random.seed(1)
        network, x = getattr(A, kind)((2, 1), step=0.05), data(8, 2)
        network.train(x, x[:, 0] > x[:, 1], epochs=4)
        weight = network.connection.output_layers[0].weight.get_value()
        found[kind] = [weight, network.predict(x), [float(e) for e in network.errors]]
    return found


@exact
def case_convergence_and_signals():
    np.random.seed(0)
    seen = []
    optimizer = A.GradientDescent(
        small(),
        step=2,
        show_epoch="3 times",
        epoch_end_signal=lambda net: seen.append(net.last_epoch),
        train_end_signal=lambda net: seen.append(-1),
    )
    optimizer.train(data(5, 2), data(5, 2) > 0, epsilon=0.01, epochs=50)
    optimizer.variables.step.set_value(0.5)
    optimizer.train(data(5, 2), data(5, 2) > 0, epochs=2, summary="inline")
    error = optimizer.prediction_error(data(5, 2), data(5, 2) > 0)
    return {"seen": seen, "errors": [float(optimizer.errors.previous()), float(error)]}


@exact
def case_classic_networks():
    x, found = data(12, 3), {}
    labels = (x[:, 0] > np.median(x[:, 0])).astype(int)
    grid = {"n_inputs": 3, "features_grid": (3, 2), "learning_radius": 1, "shuffle_data": True}
    runs = [
        ("Kohonen", {"n_inputs": 3, "n_outputs": 2}, [x], {"epochs": 3}),
        ("SOFM", grid, [x], {"epochs": 3}),
        ("SOFM", dict(grid, weight="sample_from_data", distance="cos"), [x], {"epochs": 3}),
        ("SOFM", dict(grid, grid_type="hexagon", reduce_step_after=2), [x], {"epochs": 3}),
        ("Oja", {"minimized_data_size": 2, "step": 0.05}, [x], {"epsilon": 1e-3}),
        ("LVQ", {"n_inputs": 3, "n_classes": 2, "n_subclasses": 3}, [x, labels], {"epochs": 3}),
        ("CMAC", {"quantization": 2}, [x, x[:, 0], x, x[:, 1]], {"epochs": 3}),
        ("RBFKMeans", {"n_clusters": 3}, [x], {}),
        ("GRNN", {"std": 0.5}, [x, x[:, 0]], {}),
        ("PNN", {"batch_size": "all"}, [x, labels], {}),
    ]
    for index, (kind, options, given, settings) in enumerate(runs):
        np.random.seed(2)
        network = getattr(A, kind)(**options)
        network.train(*given, **settings)
        errors = [float(error) for error in network.errors.normalized()]
        found["%d %s" % (index, kind)] = [network.predict(x + 0.05), errors]
    return found


@exact
def case_ensemble():
    np.random.seed(0)
    ensemble = A.DynamicallyAveragedNetwork([A.RPROP((2, 3, 1)), A.GradientDescent((2, 1))])
    ensemble.train(data(6, 2), data(6, 2)[:, 0] > 0, epochs=3)
    return {"chances": ensemble.predict_proba(data(6, 2)), "classes": ensemble.predict(data(6, 2))}


def case_defaults():
    """The number or text that each option starts as."""
    found = {}
    for kind in """GradientDescent MinibatchGradientDescent Momentum RMSProp Adadelta Adagrad Adam
    Adamax Quickprop RPROP IRPROPPlus ConjugateGradient HessianDiagonal LevenbergMarquardt Hessian
    QuasiNewton Perceptron ModifiedRelaxation RBM SOFM Kohonen HebbRule Instar ART1 LVQ LVQ2 LVQ21
    LVQ3 CMAC GrowingNeuralGas RBFKMeans WeightDecay WeightElimination MaxNormRegularization
    StepDecay SearchThenConverge ErrDiffStepUpdate LeakStepAdaptation LinearSearch""".split():
        added = ["robust", "bayesian", "diagonal", "wolfe_maxiter", "wolfe_c1", "wolfe_c2"]
        added += ["epsilon"] * (kind == "QuasiNewton")
        options = getattr(A, kind).options.items()
        starts = {name: x.value.default for name, x in options if name not in added}
        found[kind] = {name: x for name, x in starts.items() if isinstance(x, (int, float, str))}
    return found
