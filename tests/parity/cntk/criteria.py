"""Criteria for speech, ranking and detection."""

import os

import numpy as np
from kit import hot, noise, ragged

import cntk as C


def with_gradient(root, feed, x):
    slope, value = root.grad(feed, [x], [root.output])
    return [value, slope]


def case_connectionist_temporal_classification():
    x, y = C.sequence.input_variable(4, needs_gradient=True), C.sequence.input_variable(4)
    labels = [
        hot([0, 0, 1, 1, 1, 2, 2], 4) * np.float32([[2], [1], [2], [1], [1], [2], [1]]),
        hot([1, 1, 1, 1, 1], 4) * np.float32([[2], [1], [1], [2], [1]]),
    ]
    feed, graph = {x: ragged(1, [7, 5], 4), y: labels}, C.labels_to_graph(y)
    # With a positive delay the original reads past its table of boundaries.
    return {d: with_gradient(C.forward_backward(graph, x, 3, d), feed, x) for d in (-1, 0)}


def case_edit_distance():
    a, b = C.sequence.input_variable(4), C.sequence.input_variable(4)
    feed = {
        a: [hot([0, 0, 1, 3, 2], 4), hot([1, 2, 2], 4)],
        b: [hot([0, 1, 1, 2, 2], 4), hot([2, 1, 0], 4)],
    }
    settings = [(), (1, 1, 1, True), (1, 1, 1, True, [3]), (2, 3, 0.5, False, [1])]
    return {"errors": [C.edit_distance_error(a, b, *x).eval(feed) for x in settings]}


def case_ranking():
    score, gain, query = (C.input_variable(1, needs_gradient=not i) for i in range(3))
    feed = {
        score: noise(1, 7, 1),
        gain: np.float32([[3], [1], [0], [7], [3], [1], [0]]),
        query: np.float32([[0], [0], [0], [1], [1], [1], [1]]),
    }
    return {
        "rank": with_gradient(C.lambda_rank(score, gain, query), feed, score),
        "ndcg": C.ndcg_at_1(score, gain, query).eval(feed),
    }


def case_native_function_in_a_file():
    model = C.load_model(os.path.join(os.path.dirname(__file__), "models", "proposals.model"))
    frame = np.float32([[64, 48, 60, 40, 120, 80]])
    data = abs(noise(1, 1, 18, 3, 4)), noise(2, 1, 36, 3, 4) * 0.3, frame
    return {"boxes": model.eval(dict(zip(model.arguments, data)))}


def case_proposal_layer():
    C.register_native_user_function("Proposals", "Cntk.ProposalLayerLib-2.7", "CreateProposalLayer")
    inputs = [C.input_variable(shape) for shape in ((18, 3, 4), (36, 3, 4), 6)]
    settings = {"feat_stride": 16, "scales": [1, 2, 4]}
    for phase in ("train_", "test_"):
        settings.update({phase + "pre_nms_topN": 50, phase + "post_nms_topN": 8})
        settings.update({phase + "nms_thresh": 0.7, phase + "min_size": 4.0})
    boxes = C.native_user_function("Proposals", inputs, settings, "boxes")
    frame = np.float32([[64, 48, 60, 40, 120, 80]])
    data = abs(noise(1, 1, 18, 3, 4)), noise(2, 1, 36, 3, 4) * 0.3, frame
    return {"shape": boxes.shape, "boxes": boxes.eval(dict(zip(inputs, data)))}


def case_binary_cross_entropy_at_the_ends():
    chance, label = C.input_variable(4, needs_gradient=True), C.input_variable(4)
    feed = {chance: np.float32([[0, 0, 1, 0.5]]), label: np.float32([[0, 1, 1, 1]])}
    slope = C.binary_cross_entropy(chance, label).grad(feed)
    return {"slope": slope, "loss": C.binary_cross_entropy(chance, label).eval(feed)}


def case_a_rate_of_zero_stops_one_learner():
    a, b, x = C.parameter(3, 1), C.parameter(3, 1), C.input_variable(3)
    loss, feed = C.reduce_sum(a * b * x), {x: np.ones((2, 3), np.float32)}
    both = C.Trainer(None, (loss, None), [C.sgd([a], 0.1), C.adam([b], 0, 0.9)])
    idle = C.Trainer(None, (loss, None), [C.momentum_sgd([a, b], 0, 0.9)])
    steps = [trainer.train_minibatch(feed) for trainer in (both, idle)]
    seen = [trainer.total_number_of_samples_seen for trainer in (both, idle)]
    loss = idle.previous_minibatch_loss_average
    return {"steps": steps, "seen": seen, "loss": loss, "values": [a.value, b.value]}
