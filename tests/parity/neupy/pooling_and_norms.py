"""Pooling, normalization and noise."""

import numpy as np
from neupy_kit import draw, exercise, mixer

from neupy import layers
from neupy.utils import tensorflow_eval


def case_pooling():
    variants = {
        "max_same": layers.MaxPooling((3, 3), stride=2, padding="same"),
        "avg_same": layers.AveragePooling((2, 2), padding="same"),
        "upscale": layers.Upscale((1, 2)),
        "global_max": layers.GlobalPooling("max"),
    }
    return {
        name: exercise(draw(1, 1, 5, 4, 2), mixer(2), layer) for name, layer in variants.items()
    }


def case_normalization():
    x = draw(1, 2, 2, 2, 4)
    per_channel = [draw(seed, 1, 1, 1, 4) for seed in (2, 3, 4, 5)]
    group = layers.Input((2, 2, 4)) >> layers.GroupNorm(
        2, gamma=per_channel[0], beta=per_channel[1]
    )
    result = {
        "lrn": exercise(x, mixer(4), layers.LocalResponseNorm(alpha=0.3, k=1.5, depth_radius=1))
    }
    batch = layers.Input((2, 2, 4)) >> layers.BatchNorm(
        gamma=per_channel[0],
        beta=per_channel[1],
        running_mean=per_channel[2],
        running_inv_std=np.abs(per_channel[3]),
    )
    result.update(
        group=group.predict(x), batch=batch.predict(x), batch_count=int(batch.n_parameters)
    )
    return result


def case_noise_only_when_training():
    x = np.ones((40, 12, 12, 4), dtype="float32")
    result = {}
    for layer in (
        layers.Dropout(0.25),
        layers.GaussianNoise(mean=0.5, std=0.4),
        layers.DropBlock(0.8, 3),
    ):
        network = layers.Input(x.shape[1:]) >> layer
        noisy = tensorflow_eval(network.output(x, training=True))
        result[type(layer).__name__] = {
            "predict_is_identity": bool((network.predict(x) == x).all()),
            "mean": float(noisy.mean()),
            "std": float(noisy.std()),
            "zeros": float((noisy == 0).mean()),
        }
    return result


case_noise_only_when_training.tolerance = (0, 0.06)
