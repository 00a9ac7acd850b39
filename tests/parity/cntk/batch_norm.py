"""Batch normalisation: running statistics, inference and shape inference."""

import numpy as np
from kit import curve, fill, noise, statistics, weights

import cntk as C
from cntk import layers


def train_normaliser(shape, **options):
    x, target = C.input_variable(shape), C.input_variable(shape)
    model = fill(layers.BatchNormalization(**options)(x))
    loss = C.squared_error(model, target)
    trainer = C.Trainer(model, (loss, None), C.sgd(model.parameters, 0.01))
    losses, history = [], []
    for step, count in enumerate((4, 6, 3, 5)):
        data = noise(step, count, *shape) * np.float32(2) + np.float32(step)
        losses += curve(trainer, [{x: data, target: noise(step + 10, count, *shape)}])
        history.append(statistics(model))
    return {
        "losses": losses,
        "history": history,
        "weights": weights(model),
        "inference": model.eval({x: noise(20, 2, *shape)}),
    }


def case_statistics_for_each_feature():
    return {
        "default": train_normaliser((3,)),
        "short": train_normaliser((3,), normalization_time_constant=8),
        "latest": train_normaliser((3,), normalization_time_constant=0),
        "cumulative": train_normaliser((3,), normalization_time_constant=-1),
    }


def case_statistics_for_each_channel():
    return {
        "default": train_normaliser((2, 2, 3), map_rank=1),
        "short": train_normaliser(
            (2, 2, 3), map_rank=1, normalization_time_constant=8, epsilon=0.1
        ),
    }


def normaliser(x, shape, spatial, dtype=np.float32):
    parts = [
        C.parameter(shape, init=1.5, dtype=dtype),
        C.parameter(shape, init=-1, dtype=dtype),
        C.constant(0.5, shape=shape, dtype=dtype),
        C.constant(9, shape=shape, dtype=dtype),
    ]
    count = C.constant(20, shape=(), dtype=dtype)
    return parts, C.batch_normalization(
        x,
        *parts,
        spatial=spatial,
        running_count=count,
        epsilon=0.001,
        normalization_time_constant=50,
        blend_time_constant=0,
        use_cudnn_engine=False,
        disable_regularization=True,
    )


def case_eval_infers_while_grad_trains():
    x = C.input_variable(2, needs_gradient=True)
    (scale, shift, mean, variance), root = normaliser(x, (2,), False)
    feed = {x: noise(1, 4, 2)}
    before = root.eval(feed)
    found = (root * C.constant([1, -2]) * root * root).grad(feed, wrt=[x, scale, shift])
    return {
        "before": before,
        "slopes": [found[x], found[scale], found[shift]],
        "mean": mean.value,
        "variance": variance.value,
        "after": root.eval(feed),
    }


def case_parameter_shapes_are_inferred():
    result = {}
    for dtype in (np.float32, np.float64):
        for spatial in (True, False):
            x = C.input_variable((3, 2, 2), dtype=dtype)
            parts, root = normaliser(x, (C.InferredDimension,), spatial, dtype)
            result["%s_%s" % (np.dtype(dtype).name, spatial)] = [
                [part.shape for part in parts],
                root.eval({x: noise(1, 1, 3, 2, 2).astype(dtype)}),
            ]
    return result
