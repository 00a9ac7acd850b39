"""Small graphs and trainers that are built the same way here and under the original."""

import numpy as np

import cntk as C
from cntk import layers, sequence


def numbers(*shape):
    return np.random.RandomState(sum(shape)).uniform(-0.3, 0.5, shape).astype(np.float32)


def weights(*shape):
    return C.parameter(init=numbers(*shape))


def x(*shape, name="x", **options):
    return C.input_variable(shape, name=name, **options)


def y(*shape):
    return x(*shape, name="y")


def steps(*shape, name="x", **options):
    return sequence.input_variable(shape, name=name, **options)


def filled(model):
    for p in model.parameters:
        p.value = numbers(*p.shape).astype(p.dtype)
    return model


def _unpooled(image):
    pooled = C.pooling(image, C.MAX_POOLING, (2, 2), (2, 2))
    return C.unpooling(pooled, image, C.MAX_UNPOOLING, (2, 2), (2, 2))


def _scattered(values):
    chosen = C.greater(values[0] + sequence.is_first(values), 0.4)
    return sequence.scatter(sequence.gather(values, chosen), chosen)


def _normalized(image):
    model = layers.BatchNormalization(map_rank=1)(image)
    for constant in model.constants:
        constant.value = np.full(constant.shape, 0.5, np.float32)
    return model


def _ranked(measure):
    return measure(x(1), C.floor(y(1) * 4), C.floor(x(1, name="group") * 0.1))


GRAPHS = {
    "top two": lambda: C.classification_error(x(5), C.hardmax(y(5)), topN=2),
    "weighted": lambda: C.weighted_binary_cross_entropy(x(1), C.round(y(1)), x(1, name="w")),
    "lambda rank": lambda: _ranked(C.lambda_rank),
    "ndcg": lambda: _ranked(C.ndcg_at_1),
    "edits": lambda: C.edit_distance_error(steps(3), -steps(3, name="y"), 1, 2, 3, True, [1]),
    "negatives": lambda: C.cosine_distance_with_negative_samples(x(3), y(3), 1, 2),
    "sum of a sample": lambda: C.reduce_sum(x(2, 3)),
    "sum of everything": lambda: C.reduce_sum(x(2, 3), axis=C.Axis.all_axes()),
    "batch mean": lambda: C.reduce_mean(x(2, 3), axis=C.Axis.default_batch_axis()),
    "two axes": lambda: C.reduce_sum(x(2, 3, 4), axis=[0, 2]),
    "dropped axis": lambda: C.reduce_sum(x(2, 3, 4), axis=1, keepdims=False),
    "dropped axes": lambda: C.reduce_max(x(2, 3, 4), axis=[0, 2], keepdims=False),
    "argmax": lambda: C.argmax(x(2, 3), axis=1),
    "clip": lambda: C.clip(x(3), 0.3, 0.6),
    "select": lambda: C.element_select(C.greater(x(3), 0.5), y(3), 2),
    "times": lambda: C.times(x(2, 3), weights(3, 4)),
    "times of tensors": lambda: C.times(x(2, 3), weights(2, 3, 4, 5), 2),
    "times transpose": lambda: C.times_transpose(x(3), weights(4, 3)),
    "double": lambda: C.tanh(x(3, dtype=np.float64) * C.parameter(3, 0.1, np.float64)),
    "embedding": lambda: layers.Embedding(3)(x(5, is_sparse=True)),
    "dropout": lambda: C.dropout(x(3), 0.5),
    "reshape": lambda: C.reshape(x(2, 3, 4), (-1, 2), 1, 3),
    "swapaxes": lambda: C.swapaxes(x(2, 3, 4), 0, 2),
    "transpose": lambda: C.transpose(x(2, 3, 4), (1, 2, 0)),
    "slices": lambda: C.slice(x(4, 5), [0, 1], [1, -3], [3, 0]),
    "strided slice": lambda: C.slice(x(4, 5), 1, 0, 5, -2),
    "splice": lambda: C.splice(x(2, 3), y(1, 3), axis=0),
    "stack": lambda: C.splice(x(3), y(3), axis=-2),
    "no input": lambda: weights(2) * 5,
    "convolution": lambda: layers.Convolution2D((3, 2), 4, pad=True, strides=(2, 1))(x(2, 6, 5)),
    "convolution 1d": lambda: layers.Convolution1D(3, 4)(x(2, 6)),
    "no channels": lambda: layers.Convolution2D(3, 4, reduction_rank=0)(x(6, 5)),
    "transposed": lambda: layers.ConvolutionTranspose2D(3, 4, strides=2)(x(2, 3, 4)),
    "transposed and padded": lambda: layers.ConvolutionTranspose2D(
        3, 4, strides=2, pad=True, output_shape=(6, 8)
    )(x(2, 3, 4)),
    "max pooling": lambda: layers.MaxPooling((3, 2), strides=2, pad=True)(x(2, 6, 5)),
    "average": lambda: C.pooling(x(2, 6, 5), 1, (3, 3), (2, 2), [True], include_pad=True),
    "rounded up": lambda: C.pooling(x(2, 6, 5), 0, (3, 3), (2, 2), ceil_out_dim=True),
    "global pooling": lambda: layers.GlobalAveragePooling()(x(2, 6, 5)),
    "unpooling": lambda: _unpooled(x(2, 4, 6)),
    "regions": lambda: C.roipooling(x(2, 6, 6), y(2, 4) * [1, 1, 9, 9], 0, (2, 3), 0.5),
    "crop": lambda: C.crop_manual(x(1, 6, 7), y(1, 3, 3), 2, 1),
    "batch normalization": lambda: _normalized(x(2, 3, 3)),
    "past value": lambda: sequence.past_value(steps(3), 0.5, 2),
    "future value": lambda: sequence.future_value(steps(3), weights(3)),
    "lstm": lambda: layers.Recurrence(layers.LSTM(3))(steps(2)),
    "folded gru": lambda: layers.Fold(layers.GRU(3), go_backwards=True)(steps(2)),
    "sequence slice": lambda: sequence.slice(steps(3), 1, 0),
    "scatter": lambda: _scattered(steps(3)),
    "sequence sum": lambda: sequence.reduce_sum(steps(3)),
    "sequence softmax": lambda: sequence.softmax(steps(1)),
    "named axis": lambda: C.tanh(steps(3, sequence_axis=C.Axis("words"))),
    "unpack": lambda: sequence.unpack(steps(3), 0, True),
    "to sequence": lambda: C.to_sequence(x(2, 3)),
    "gather": lambda: C.gather(weights(3, 2), C.floor(x(2) * 3)),
    "one hot": lambda: C.one_hot(C.floor(x(2) * 3), 3),
    "pad": lambda: C.pad(x(3), [(1, 1)]),
    "top k": lambda: C.top_k(x(4), 2).outputs[0] * 2,
    "unpack batch": lambda: C.unpack_batch(x(3)),
    "inclusion": lambda: C.random_sample_inclusion_frequency(C.constant([1, 2, 5]), 2, True),
}
for _name in (
    "negate sigmoid tanh relu exp log sqrt floor abs reciprocal sin cos tan asin acos atan sinh "
    "cosh asinh atanh elu softmax hardmax log_softmax stop_gradient softplus square ceil "
    "zeros_like squeeze leaky_relu"
).split():
    GRAPHS[_name] = lambda name=_name: getattr(C, name)(x(1, 3))
for _name in (
    "plus minus element_times element_divide log_add_exp pow equal not_equal less less_equal "
    "greater greater_equal element_max cosine_distance squared_error cross_entropy_with_softmax "
    "classification_error binary_cross_entropy"
).split():
    GRAPHS[_name] = lambda name=_name: getattr(C, name)(x(3), y(3))
for _name in "reduce_mean reduce_max reduce_min reduce_prod reduce_log_sum_exp".split():
    GRAPHS[_name] = lambda name=_name: getattr(C, name)(x(2, 3), axis=0)


def _classifier():
    model = layers.Sequential([layers.Dense(4), layers.BatchNormalization(), layers.Dense(3)])(x(2))
    labels = C.hardmax(y(3))
    return model, C.cross_entropy_with_softmax(model, labels), C.classification_error(model, labels)


def _reductions():
    model = layers.Dense((2, 3), activation=C.tanh)(x(4))
    gaps = C.square(model - y(2, 3))
    penalty = 0.1 * C.reduce_max(C.reduce_sum(C.abs(model), axis=1, keepdims=False))
    return model, C.reduce_mean(gaps) + penalty, C.reduce_log_sum_exp(gaps)


def _batch_reduction():
    model = layers.Dense(3)(x(4))
    return model, C.reduce_mean(C.square(model - y(3)), axis=C.Axis.all_axes()), None


def _recurrent():
    model = layers.Recurrence(layers.LSTM(3))(steps(2))
    return model, sequence.reduce_sum(C.squared_error(model, steps(3, name="y"))), None


CRITERIA = {
    "classifier": _classifier,
    "reductions": _reductions,
    "batch reduction": _batch_reduction,
    "recurrent": _recurrent,
}
LEARNERS = {
    "sgd": C.sgd,
    "momentum": lambda *given: C.momentum_sgd(*given, C.momentum_schedule(0.9)),
    "nesterov": lambda *given: C.nesterov(*given, C.momentum_schedule(0.9)),
    "adagrad": C.adagrad,
    "fsadagrad": lambda *given: C.fsadagrad(*given, C.momentum_schedule(0.9)),
    "adam": lambda *given: C.adam(*given, C.momentum_schedule(0.9)),
    "adadelta": C.adadelta,
    "rmsprop": lambda *given: C.rmsprop(*given, 0.9, 1.2, 0.7, 10, 0.1),
}
