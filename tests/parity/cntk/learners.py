"""Loss curves and final weights for every learner and its options."""

import numpy as np
from kit import curve, fill, labelled, ragged, weights

import cntk as C
from cntk import layers

SIZES = (6, 4, 9, 6, 1, 7, 6, 5)
rate, per_sample, momentum = (
    C.learning_parameter_schedule,
    C.learning_parameter_schedule_per_sample,
    C.momentum_schedule,
)


def problem():
    x, label = C.input_variable(3), C.input_variable(2)
    model = fill(layers.Sequential([layers.Dense(4, activation=C.tanh), layers.Dense(2)])(x))
    feeds = [
        dict(zip((x, label), labelled(step, size, (3,), 2))) for step, size in enumerate(SIZES)
    ]
    return (
        model,
        (C.cross_entropy_with_softmax(model, label), C.classification_error(model, label)),
        feeds,
    )


def run(learner, *arguments, **options):
    """Train on minibatches of unequal sizes, which tells the scaling conventions apart."""
    model, criterion, feeds = problem()
    trainer = C.Trainer(model, criterion, [learner(model.parameters, *arguments, **options)])
    return {"losses": curve(trainer, feeds), "weights": weights(model)}


def case_sgd():
    return {
        "number": run(C.sgd, 0.3),
        "per_sample": run(C.sgd, per_sample(0.05)),
        "reference_size": run(C.sgd, rate(0.3, minibatch_size=4)),
        "learner_size": run(C.sgd, 0.3, minibatch_size=12),
        "ignore": run(C.sgd, 0.3, minibatch_size=C.learners.IGNORE),
        "mean": run(C.sgd, 0.3, use_mean_gradient=True),
        "old_sample": run(C.sgd, C.learning_rate_schedule(0.05, C.UnitType.sample)),
        "old_minibatch": run(C.sgd, C.learning_rate_schedule(0.3, C.UnitType.minibatch)),
    }


def case_momentum_sgd():
    return {
        "unit_gain": run(C.momentum_sgd, 0.3, momentum(0.8)),
        "classic": run(C.momentum_sgd, 0.1, momentum(0.8), False),
        "time_constant": run(
            C.momentum_sgd, per_sample(0.05), C.momentum_as_time_constant_schedule(20)
        ),
        "reference_size": run(
            C.momentum_sgd, 0.3, momentum(0.8, minibatch_size=4), minibatch_size=4
        ),
        "changing": run(
            C.momentum_sgd, rate([0.4, 0.1], epoch_size=15), momentum([0.0, 0.9], epoch_size=10)
        ),
    }


def case_nesterov():
    return {
        "unit_gain": run(C.nesterov, 0.3, momentum(0.8)),
        "classic": run(C.nesterov, 0.1, momentum(0.8), unit_gain=False),
        "per_sample": run(C.nesterov, per_sample(0.05), C.momentum_schedule_per_sample(0.95)),
    }


def case_adagrad():
    return {
        "default": run(C.adagrad, 0.1),
        "plain": run(C.adagrad, 0.1, need_ave_multiplier=False),
        "per_sample": run(C.adagrad, per_sample(0.02)),
        "ignore": run(C.adagrad, 0.1, minibatch_size=C.IGNORE),
    }


def case_fsadagrad():
    return {
        "default": run(C.fsadagrad, 0.3, momentum(0.8)),
        "classic": run(C.fsadagrad, per_sample(0.01), momentum(0.8), False, momentum(0.95)),
        "ignore": run(
            C.fsadagrad,
            0.05,
            momentum(0.8),
            variance_momentum=momentum(0.9),
            minibatch_size=C.IGNORE,
        ),
    }


def case_adam():
    return {
        "default": run(C.adam, 0.1, momentum(0.9)),
        "classic": run(
            C.adam, 0.02, momentum(0.9), unit_gain=False, variance_momentum=momentum(0.99)
        ),
        "ignore": run(
            C.adam, 0.05, momentum(0.9), variance_momentum=momentum(0.999), minibatch_size=C.IGNORE
        ),
        "epsilon": run(
            C.adam, per_sample(0.02), momentum(0.9), variance_momentum=momentum(0.9), epsilon=0.5
        ),
        "time_constants": run(
            C.adam,
            per_sample(0.01),
            C.momentum_as_time_constant_schedule(30),
            variance_momentum=C.momentum_as_time_constant_schedule(200),
        ),
    }


def case_adamax():
    return {
        "default": run(C.adam, 0.1, momentum(0.9), adamax=True),
        "ignore": run(
            C.adam,
            0.05,
            momentum(0.7),
            variance_momentum=momentum(0.8),
            adamax=True,
            minibatch_size=C.IGNORE,
        ),
    }


def case_rmsprop():
    return {
        "default": run(C.rmsprop, 0.1, 0.9, 1.2, 0.7, 10.0, 0.1),
        "plain": run(
            C.rmsprop, per_sample(0.005), 0.8, 1.5, 0.5, 2.0, 0.2, need_ave_multiplier=False
        ),
        "ignore": run(C.rmsprop, 0.02, 0.9, 1.2, 0.7, 10.0, 0.1, minibatch_size=C.IGNORE),
    }


def case_adadelta():
    return {
        "default": run(C.adadelta),
        "tuned": run(C.adadelta, rate(2.0), 0.8, 1e-3),
        "ignore": run(C.adadelta, 1.0, 0.9, 1e-3, minibatch_size=C.IGNORE),
    }


def case_regularisation_and_clipping():
    options = {
        "l1": {"l1_regularization_weight": 0.05},
        "l2": {"l2_regularization_weight": 0.2},
        "truncate": {"gradient_clipping_threshold_per_sample": 0.05},
        "norm": {
            "gradient_clipping_threshold_per_sample": 0.1,
            "gradient_clipping_with_truncation": False,
        },
    }
    options["all"] = dict(options["l1"], **dict(options["l2"], **options["norm"]))
    result = {}
    for name, option in options.items():
        result["sgd_" + name] = run(C.sgd, per_sample(0.05), **option)
        result["ignore_" + name] = run(
            C.momentum_sgd, 0.3, momentum(0.5), minibatch_size=C.IGNORE, **option
        )
        result["adam_" + name] = run(C.adam, 0.1, momentum(0.9), **option)
    return result


def case_schedules_count_samples():
    model, criterion, feeds = problem()
    learner = C.sgd(model.parameters, rate([(2, 0.4), (1, 0.2), (1, 0.1)], epoch_size=5))
    trainer, rates = C.Trainer(model, criterion, learner), []
    for step, feed in enumerate(feeds):
        if step == 4:
            learner.reset_learning_rate(rate([0.05, 0.01], epoch_size=8))
        rates.append(learner.learning_rate())
        trainer.train_minibatch(feed)
    schedule = C.momentum_as_time_constant_schedule([10, 40], epoch_size=3)
    return {
        "rates": rates,
        "weights": weights(model),
        "seen": trainer.total_number_of_samples_seen,
        "indexed": [schedule[index] for index in range(5)],
    }


def case_what_the_trainer_counts_as_a_sample():
    result = {}
    for name in ("steps", "sequences", "vector", "reduced"):
        x = C.sequence.input_variable(3)
        model = fill(layers.Dense(2)(x))
        each = C.square(model - 1)
        loss = {
            "steps": C.reduce_sum(each),
            "sequences": C.sequence.last(C.reduce_sum(each)),
            "vector": each,
            "reduced": C.reduce_mean(each, axis=C.Axis.all_axes()),
        }[name]
        trainer, feed = (
            C.Trainer(model, (loss, loss * 2), C.sgd(model.parameters, 0.1)),
            {x: ragged(1, [4, 1, 2], 3)},
        )
        updated, outputs = trainer.train_minibatch(feed, outputs=[model.output])
        result[name] = [
            updated,
            outputs[model.output],
            trainer.previous_minibatch_sample_count,
            weights(model),
            trainer.previous_minibatch_loss_average,
            trainer.previous_minibatch_evaluation_average,
            trainer.test_minibatch(feed),
        ]
    return result


def case_several_learners_and_direct_updates():
    model, criterion, feeds = problem()
    matrices = [p for p in model.parameters if p.name == "W"]
    shifts = [p for p in model.parameters if p.shape == (2,)]
    trainer = C.Trainer(
        model, criterion, [C.adam(matrices, 0.1, momentum(0.9)), C.sgd(shifts, 0.5)]
    )
    lone = C.parameter(2, init=1)
    learner = C.momentum_sgd([lone], 0.5, momentum(0.5))
    for count in (4, 2):
        learner.update({lone: np.array([1, -3], np.float32)}, count)
    return {"losses": curve(trainer, feeds), "weights": weights(model), "lone": lone.value}
