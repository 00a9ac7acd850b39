"""Models assembled from raw operators, as research code does."""

import numpy as np
from kit import curve, fill, hot, labelled, noise, ragged, slopes, weights

import cntk as C
from cntk import layers


def case_capsule_routing_and_masking():
    def shrink(vectors):
        power = C.reduce_sum(C.square(vectors), axis=2)
        return vectors * C.sqrt(power) / (1 + power)

    primary, label = C.input_variable((6, 4)), C.input_variable(3)
    poses = C.Parameter(shape=(6, 3, 2, 4), init=C.normal(0.1), name="poses")
    votes = C.reduce_sum(poses * C.reshape(primary, (6, 1, 1, 4)), axis=3)
    frozen, agreement = (
        C.stop_gradient(votes, name="frozen"),
        C.Constant(np.zeros((6, 3, 1, 1), np.float32)),
    )
    for _ in range(2):
        guess = shrink(C.reduce_sum(C.element_times(C.softmax(agreement, axis=1), frozen), axis=0))
        agreement += C.reduce_sum(
            C.reshape(frozen, (6, 3, 1, 2)) * C.transpose(guess, (0, 1, 3, 2)), axis=3
        )
    final = shrink(
        C.reduce_sum(C.element_times(C.softmax(agreement, axis=1), votes, name="routed"), axis=0)
    )
    capsules = C.reshape(final, (3, 2, 1))
    lengths = C.reshape(C.reduce_l2(capsules, axis=1), 3)

    def strongest(scores):
        winner = C.stop_gradient(
            C.reshape(C.one_hot(C.reshape(C.argmax(scores, axis=0), (-1,)), 3), (3, 1, 1))
        )
        return C.reshape(capsules * C.splice(winner, winner, axis=1), (-1,))

    margin = C.reduce_sum(
        label * C.square(C.relu(0.9 - lengths)) + (1 - label) * C.square(C.relu(lengths - 0.1))
    )
    loss = fill(margin + 0.01 * C.squared_error(layers.Dense((6, 4))(strongest(label)), primary))
    data, truth = labelled(1, 5, (6, 4), 3)
    trainer = C.Trainer(lengths, (loss, None), C.sgd(loss.parameters, 0.3))
    return {
        "losses": curve(trainer, [{primary: data, label: truth}] * 6),
        "kept": strongest(lengths).eval({primary: data}),
        "poses": poses.value,
    }


def case_clipped_policy_optimisation():
    state, action = C.input_variable(4, name="state"), C.input_variable(3, name="action")
    trunk = layers.Dense(5, activation=C.tanh)(state)
    policy, worth = layers.Dense(3, activation=C.softmax)(trunk), layers.Dense(1)(trunk)
    chosen = C.log(C.reduce_sum(policy * action, axis=0))
    earlier, payoff = (
        C.input_variable(chosen.shape, name="earlier"),
        C.input_variable(1, name="payoff"),
    )
    change, edge = C.exp(chosen - C.stop_gradient(earlier)), payoff - C.stop_gradient(worth)
    gain = C.element_min(change * edge, C.clip(change, 0.85, 1.15) * edge)
    spread = -C.reduce_sum(policy * C.log(policy))
    loss = fill(C.reduce_mean(-gain - 0.02 * spread) + C.reduce_mean(C.square(worth - payoff)) / 2)
    learner = C.adam(
        loss.parameters,
        C.learning_parameter_schedule_per_sample(0.004),
        C.momentum_schedule_per_sample(0.98),
        variance_momentum=C.momentum_schedule_per_sample(0.999),
    )
    trainer, losses = C.Trainer(loss, (loss, None), learner), []
    for episode, count in enumerate((8, 5, 11)):
        states, actions = labelled(episode, count, (4,), 3)
        feed = {
            "state": states,
            "action": actions,
            "payoff": noise(episode + 9, count, 1),
            "earlier": chosen.eval({state: states, action: actions}),
        }
        losses += curve(trainer, [feed] * 4)
    return {"losses": losses, "weights": weights(loss)}


def case_two_level_softmax():
    x, word = C.sequence.input_variable(3), C.sequence.input_variable(1)
    outer = C.parameter((3, 2), init=C.glorot_normal(), name="outer")
    inner = C.parameter((2, 3, 4), init=C.glorot_normal(), name="inner")
    group = C.floor((word + 0.5) / 4)
    group_code = C.one_hot(group, num_classes=2, sparse_output=False)
    member_code = C.one_hot(C.round(word - 4 * group), num_classes=4, sparse_output=False)
    groups = C.softmax(C.times(x, outer))
    members = C.softmax(C.times(x, C.reshape(C.times(group_code, inner, output_rank=2), [3, -1])))
    chance = fill(C.times_transpose(group_code, groups) * C.times_transpose(member_code, members))
    second = C.softmax(C.times(x, C.times(C.one_hot(C.constant(1), 2), inner, output_rank=2)))
    feed = {
        x: ragged(1, [3, 2], 3),
        word: [np.array([[0], [7], [4]], np.float32), np.array([[3], [5]], np.float32)],
    }
    built_in, classes, tables = C.hierarchical_softmax_layer(x, word, 8)
    fill(built_in)
    return {
        "chance": chance.eval(feed),
        "slopes": slopes(C.log(chance), feed),
        "second": second.eval({x: feed[x]}),
        "built_in": [built_in.eval(feed), classes.eval({x: feed[x]}), tables[1].eval({x: feed[x]})],
    }


def case_binarisation_with_a_bit_budget_for_each_weight():
    filters = C.parameter(init=noise(1, 3, 2, 2, 2))
    budget = np.random.RandomState(2).randint(1, 4, size=filters.shape).astype(np.float32)
    budget[:, 0, 0, 0] = 3
    x = C.input(shape=filters.shape, dynamic_axes=filters.dynamic_axes)
    left, estimate = x, C.element_times(x, 0)
    for level in range(3):
        active = C.greater(C.constant(budget), level)
        size = C.element_divide(
            C.reduce_sum(C.reshape(C.abs(left) * active, (3, -1)), axis=1),
            C.reduce_sum(C.reshape(active, (3, -1)), axis=1),
        )
        signs = C.element_select(active, C.element_select(C.greater(left, 0), 1, -1), 0)
        piece = C.element_times(C.reshape(size, size.shape + (1, 1)), signs)
        estimate, left = C.plus(estimate, piece), C.minus(left, piece)
    return {
        "axes": len(x.dynamic_axes),
        "estimate": estimate.eval({x: filters.value}),
        "left": left.eval({x: filters.value}),
    }


def case_translator_unrolled_over_static_axes():
    steps, batch, words = 3, 2, 6
    tokens = C.input_variable((steps * batch, words), is_sparse=True)
    live = C.input_variable((steps, batch))
    lookup = layers.Embedding(4, name="lookup")
    vectors = C.reshape(lookup(tokens), (steps, batch, 4))
    gate, draft = C.parameter((7, 3), name="gate"), C.parameter((7, 3), name="draft")
    state = C.constant(0, shape=(batch, 3))
    for step in range(steps):
        joined = C.splice(C.reshape(vectors[step], (batch, 4)), state, axis=1)
        share = C.sigmoid(C.times(joined, gate)) * C.reshape(live[step], (batch, 1))
        state = state + share * (C.tanh(C.times(joined, draft)) - state)
    loss = fill(C.reduce_sum(C.square(state - 0.5)))
    feed = {
        tokens: C.Value.one_hot([[1, 4, 2, 2, 5, 0]], words),
        live: np.array([[[1, 1], [1, 1], [1, 0]]], "f"),
    }
    trainer = C.Trainer(state, (loss, None), C.sgd([lookup.E, gate, draft], 0.2))
    return {"losses": curve(trainer, [feed] * 4), "weights": weights(loss)}


def case_pretrained_and_trainable_word_vectors():
    known, novel = C.sequence.input_variable(5), C.sequence.input_variable(2)
    projection, shift = C.constant(noise(1, 3, 2)), C.constant(noise(2, 2))
    extra = C.parameter(shape=(2, 3), init=noise(3, 2, 3), name="extra")

    @C.Function
    def project(vector):
        return C.softplus(C.times(vector, projection) + shift)

    model = project(C.times(known, C.constant(noise(4, 5, 3))) + C.times(novel, extra))
    feed = {
        known: [hot([1, 4, 0], 5) * np.array([[1], [0], [1]], "f")],
        novel: [np.array([[0, 0], [0, 1], [0, 0]], "f")],
    }
    return {
        "value": model.eval(feed),
        "slopes": slopes(model, feed),
        "parameters": len(model.parameters),
    }
