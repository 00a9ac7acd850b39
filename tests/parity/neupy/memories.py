"""Associative rules, memories and the restricted Boltzmann machine."""

import numpy as np
from neupy_kit import draw, failure

from neupy import algorithms, utils


def bits(seed, *shape):
    return np.random.RandomState(seed).randint(2, size=shape)


def case_hopfield():
    stored = bits(1, 3, 24)
    noisy = stored ^ (np.random.RandomState(2).rand(3, 24) < 0.15)
    result = {}
    for mode in ("sync", "async"):
        utils.reproducible(3)
        model = algorithms.DiscreteHopfieldNetwork(mode=mode, n_times=30)
        model.train(stored[:2])
        model.train(stored[2])
        result[mode] = {"recalled": model.predict(noisy), "energy": model.energy(noisy).tolist()}
    return dict(result, row=model.weight[0], overfull=failure(lambda: model.train(bits(4, 5, 24))))


def case_bam():
    keys, values = bits(1, 3, 12), bits(2, 3, 7)
    result = {}
    for mode in ("sync", "async"):
        utils.reproducible(3)
        model = algorithms.DiscreteBAM(mode=mode, n_times=10)
        model.train(keys, values)
        result[mode] = {"forward": model.predict(keys), "back": model.predict_input(values)}
    return dict(result, weight=model.weight, energy=model.energy(keys, values))


def trained_cmac():
    x = np.linspace(-2, 2, 41) + 0.003
    y = np.stack([np.sin(x), np.cos(x)], axis=1)
    model = algorithms.CMAC(quantization=8, associative_unit_size=4, step=0.3)
    model.train(x[::2], y[::2], x[1::2], y[1::2], epochs=5)
    return model, x


def case_cmac():
    model, x = trained_cmac()
    return {"y": model.predict(x[1::8]), "valid": [float(e) for e in model.errors.valid]}


def case_cmac_training_error():
    return {"train": [float(e) for e in trained_cmac()[0].errors.train]}


case_cmac_training_error.mended = "The original sums over the outputs, and calls that a mean."


def case_oja_hebb_instar():
    x = draw(1, 20, 2).dot(draw(2, 2, 4))
    oja = algorithms.Oja(minimized_data_size=2, step=0.004, weight=draw(3, 4, 2, scale=0.3))
    oja.train(x, epochs=10)
    result = {
        "oja": {
            "weight": oja.weight,
            "curve": [float(e) for e in oja.errors.train],
            "restored": oja.reconstruct(oja.predict(x[:2])),
        }
    }
    stimuli = bits(4, 8, 4)
    for kind in (algorithms.HebbRule, algorithms.Instar):
        model = kind(n_inputs=4, n_outputs=1, n_unconditioned=1, step=0.35)
        model.train(stimuli, epochs=2)
        result[kind.__name__] = {
            "weight": model.weight,
            "y": model.predict(stimuli),
            "curve": [float(e) for e in model.errors.train],
        }
    return result


def case_rbm_conditionals():
    model = algorithms.RBM(
        5, 3, weight=draw(1, 5, 3), hidden_bias=draw(2, 3), visible_bias=draw(3, 5), batch_size=2
    )
    return {
        "hidden": model.visible_to_hidden(bits(4, 5, 5)),
        "visible": model.hidden_to_visible(bits(5, 3, 3)),
        "sample_shape": model.gibbs_sampling(bits(4, 5, 5), n_iter=2).shape,
    }


def case_rbm_learns_two_patterns():
    """Training draws random samples, so only its outcome is compared."""
    utils.reproducible(0)
    data = np.tile(np.repeat(np.eye(2), 4, axis=1), (20, 1))
    model = algorithms.RBM(8, 4, step=0.1, batch_size=10, weight=draw(1, 8, 4, scale=0.1))
    before = model.score(data)
    model.train(data, epochs=150)
    restored = model.hidden_to_visible(model.visible_to_hidden(data[:2]))
    return {
        "restored": restored.round(),
        "score_rose": bool(model.score(data) > before + 2),
        "updates": len(model.errors.train),
    }
