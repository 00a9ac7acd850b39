"""A ported trainer and CNTK's go on from the same point, and stay together."""

import functools
import runpy
import sys
from pathlib import Path

import numpy as np
import pytest

import cntk as C
import regrad

torch = pytest.importorskip("torch")
L, SIZES = C.layers, (4, 7, 3, 5, 6, 2, 8, 4)


# CNTK rounds the default, 0.9999986 for each sample, to float32, which changes a step by 0.1%.
adam = functools.partial(C.adam, variance_momentum=C.momentum_schedule_per_sample(0.99))


def per_sample(values, epoch_size=None):
    return C.learning_parameter_schedule_per_sample(values, epoch_size)


def falling(first):
    return C.learning_parameter_schedule([first, first / 2, first / 8], epoch_size=12)


def data(x, size, random, lengths):
    """For CNTK, and for PyTorch."""
    lead = (size, max(lengths))[: len(x.dynamic_axes)]
    if x.is_sparse or x.name == "label":
        words = random.integers(x.shape[-1], size=lead)
        array = np.eye(x.shape[-1], dtype="f4")[words]
    else:
        words = array = random.normal(size=lead + x.shape).astype("f4")
    given = words if x.is_sparse else array
    if x.has_sequence_axis():
        given, array = (given, [row[:n] for row, n in zip(array, lengths)])
    if x.is_sparse:
        rows = [row[:n] for row, n in zip(words, lengths)] if x.has_sequence_axis() else words
        array = C.Value.one_hot([row.tolist() for row in rows], x.shape[-1])
    return array, torch.from_numpy(given)


def ported(trainer):
    regrad.to_torch(trainer, "ported")
    sys.modules.pop("model", None)
    with pytest.MonkeyPatch.context() as patch:
        patch.syspath_prepend("ported")
        patch.setattr(sys, "dont_write_bytecode", True)
        port = runpy.run_path("ported/train.py")["Trainer"]()
    del sys.modules["model"]
    return port


def go_on(trainer, before=3):
    """The ported trainer, once its losses have agreed with CNTK's."""
    random, port = np.random.default_rng(0), None
    for index, size in enumerate(SIZES):
        port = ported(trainer) if index == before else port
        lengths = np.array([5, *random.integers(2, 6, size - 1)])
        inputs = C.combine([trainer.loss_function, *filter(None, [trainer.model])]).arguments
        both = {x: data(x, size, random, lengths) for x in inputs}
        trainer.train_minibatch({x: pair[0] for x, pair in both.items()})
        if port:
            batch = {x.name: pair[1] for x, pair in both.items()}
            if first := next((x for x in inputs if x.has_sequence_axis()), None):
                batch[f"{first.name}_lengths"] = torch.from_numpy(lengths)
            wanted = trainer.previous_minibatch_loss_average
            assert port.step(**batch) == pytest.approx(wanted, rel=5e-5, abs=1e-6), index
    return port


def classifier(*more):
    x, label = C.input_variable(4, name="x"), C.input_variable(3, name="label")
    z = L.Sequential([L.Dense(5, C.tanh), *more, L.Dense(3)])(x)
    return z, C.cross_entropy_with_softmax(z, label)


def tagger(cell):
    words = C.sequence.input_variable(30, is_sparse=True, name="words")
    label = C.sequence.input_variable(3, is_sparse=True, name="label")
    z = L.Sequential([L.Embedding(4), L.Recurrence(cell), L.Dense(3)])(words)
    return z, C.cross_entropy_with_softmax(z, label)


TIMED = C.momentum_as_time_constant_schedule(20)
CLIP = {"gradient_clipping_threshold_per_sample": 0.05}
NORM = CLIP | {"gradient_clipping_with_truncation": False}
PENALTIES = {"l1_regularization_weight": 0.02, "l2_regularization_weight": 0.1}
LEARNERS = {
    "sgd": (lambda w, **x: C.sgd(w, falling(0.5), **x), "SGD"),
    "sgd per sample": (lambda w, **x: C.sgd(w, per_sample(0.1), **x), "SGD"),
    "momentum": (lambda w, **x: C.momentum_sgd(w, 0.5, 0.8, **x), "SGD"),
    "classic": (
        lambda w, **x: C.momentum_sgd(w, 0.2, 0.8, False, minibatch_size=4, **x),
        "Momentum",
    ),
    "timed": (
        lambda w, **x: C.momentum_sgd(w, per_sample([0.1, 0.05], 20), TIMED, **x),
        "Momentum",
    ),
    "nesterov": (
        lambda w, **x: C.nesterov(w, per_sample(0.1), C.momentum_schedule(0.8), **x),
        "SGD",
    ),
    "falling nesterov": (lambda w, **x: C.nesterov(w, falling(0.5), 0.8, **x), "Momentum"),
    "adagrad": (lambda w, **x: C.adagrad(w, 0.5, **x), "Adagrad"),
    "plain adagrad": (lambda w, **x: C.adagrad(w, falling(0.5), False, **x), "Adagrad"),
    "adadelta": (lambda w, **x: C.adadelta(w, epsilon=1e-3, **x), "Adadelta"),
    "fsadagrad": (lambda w, **x: C.fsadagrad(w, falling(0.1), TIMED, **x), "FSAdagrad"),
    "adam": (lambda w, **x: adam(w, falling(0.5), TIMED, epsilon=0.01, **x), "Adam"),
    "mean adam": (lambda w, **x: adam(w, 0.1, 0.9, minibatch_size=C.IGNORE, **x), "Adam"),
    "classic adam": (lambda w, **x: adam(w, 0.05, 0.8, False, **x), "Adam"),
    "adamax": (lambda w, **x: adam(w, 0.5, 0.8, adamax=True, **x), "Adam"),
    "rmsprop": (lambda w, **x: C.rmsprop(w, 0.3, 0.9, 1.2, 0.7, 10, 0.01, **x), "RMSProp"),
}


@pytest.mark.parametrize("name", LEARNERS)
def test_each_learner_with_clipping_and_penalties(name):
    (make, kind), (z, loss) = LEARNERS[name], classifier()
    port = go_on(C.Trainer(z, loss, make(z.parameters, **CLIP, **PENALTIES)))
    assert type(port.optimizer).__name__ == kind


@pytest.mark.parametrize("name", ["momentum", "fsadagrad", "adam", "rmsprop"])
def test_a_new_trainer_that_clips_each_norm(name):
    z, loss = classifier()
    go_on(C.Trainer(z, loss, LEARNERS[name][0](z.parameters, **NORM)), before=0)


@pytest.mark.parametrize(
    ("name", "cell"), [("sgd", L.LSTM), ("momentum", L.LSTM), ("adam", L.GRU), ("adagrad", L.GRU)]
)
def test_ragged_sequences_of_words(name, cell):
    z, loss = tagger(cell(4))
    go_on(C.Trainer(z, loss, LEARNERS[name][0](z.parameters)))


@pytest.mark.parametrize("name", ["momentum", "adam"])
def test_kernels_keep_their_state(name):
    x, label = C.input_variable((2, 5, 5), name="x"), C.input_variable(3, name="label")
    z = L.Dense(3)(L.Convolution2D(2, 3)(L.Convolution2D(3, 4, C.tanh)(x)))
    go_on(C.Trainer(z, C.cross_entropy_with_softmax(z, label), LEARNERS[name][0](z.parameters)))


def test_batch_normalization_can_be_spared_the_penalties():
    z, loss = classifier(L.BatchNormalization(disable_regularization=True))
    go_on(C.Trainer(z, loss, C.sgd(z.parameters, per_sample(0.05), **PENALTIES)))


def test_several_learners_and_a_parameter_without_one():
    z, loss = classifier()
    first, second, third, _ = z.parameters
    learners = [LEARNERS["adam"][0]([first, second]), LEARNERS["mean adam"][0]([third])]
    go_on(C.Trainer(z, loss, learners))


def test_a_rate_of_zero_stops_the_learning():
    z, loss = classifier()
    go_on(C.Trainer(z, loss, C.momentum_sgd(z.parameters, per_sample([0.1, 0], 18), 0.9)))


def test_a_loss_that_reads_parameters_and_inner_values():
    x, target = C.input_variable(4, name="x"), C.input_variable(2, name="loss")
    first = L.Dense(3, C.tanh)
    hidden, centre = first(x), C.parameter(3, init=0.1, name="centre")
    z = L.Dense(2)(hidden)
    weighted = C.squared_error(z * C.constant([1, 3]), target)
    loss = weighted + C.squared_error(hidden, centre) + 0.1 * C.reduce_sum(first.W * first.W)
    go_on(C.Trainer(z, loss, C.sgd(loss.parameters, 0.1)))


def test_a_criterion_function_without_a_model():
    model = L.Sequential([L.Fold(L.GRU(3)), L.Dense(3)])

    @C.Function
    def criterion(x: L.typing.Sequence[L.typing.Tensor[4]], label: L.typing.Tensor[3]):
        return C.cross_entropy_with_softmax(model(x), label), C.classification_error(
            model(x), label
        )

    go_on(C.Trainer(None, criterion, adam(criterion.parameters, 0.1, 0.9)))


@pytest.mark.parametrize("where", ["model", "loss", "total"])
def test_samples_are_counted_along_computed_sequences(where):
    x, y = (C.sequence.input_variable(3, name=name) for name in "xy")
    z = L.Dense(3)(C.sequence.slice(x, 1, 0) if where == "model" else x)
    loss = C.squared_error(
        z if where == "model" else C.sequence.slice(z, 1, 0), C.sequence.slice(y, 1, 0)
    )
    loss = C.reduce_mean(loss, C.Axis.all_axes()) if where == "total" else loss
    go_on(C.Trainer(z, loss, C.sgd(z.parameters, 0.1)))


def test_weights_that_the_loss_does_not_reach_still_decay():
    z, loss = classifier()
    other = L.Dense(1, init=1, bias=False, name="other")
    model = C.combine([z, other(z.arguments[0])])
    port = go_on(C.Trainer(model, loss, C.sgd(model.parameters, 0.1, l2_regularization_weight=1)))
    np.testing.assert_allclose(port.model.other.weight.detach().T, other.W.value, 1e-5)


def test_noise_has_the_learners_deviation():
    x = C.input_variable(50, name="x")
    z = L.Dense(40, init=0, bias=False)(x)
    learner = C.sgd(z.parameters, 0.1, gaussian_noise_injection_std_dev=0.3)
    port = ported(C.Trainer(z, C.reduce_sum(z), learner))
    port.step(x=torch.zeros(2, 50))
    assert next(port.model.parameters()).std().item() == pytest.approx(0.3, rel=0.1)


def test_a_users_learner_is_refused_and_nothing_is_written():
    z, loss = classifier()
    with pytest.raises(NotImplementedError, match=r"(?s)UserLearner cannot.*trainer\.model"):
        regrad.to_torch(C.Trainer(z, loss, C.UserLearner(z.parameters, 0.1)), "ported")
    assert not Path("ported").exists()
