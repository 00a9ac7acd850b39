"""Whole jobs: readers, training loops, cloning, checkpoints and progress reports."""

import os
import re

import numpy as np
from kit import curve, fill, hot, labelled, noise, weights

import cntk as C
from cntk import io, layers, sequence


def tagged_source(**options):
    """Twelve sentences in text format: sparse words and tags, and a dense feature for each word."""
    state = np.random.RandomState(4)
    with open("tagged.ctf", "w") as out:
        for sentence in range(12):
            for word in state.randint(0, 9, size=state.randint(2, 6)):
                out.write(
                    "%d |w %d:1 |# note |f %.2f 1 |t %d:1\n"
                    % (sentence, word, word / 9.0, word % 3)
                )
    streams = io.StreamDefs(
        word=io.StreamDef(field="w", shape=9, is_sparse=True),
        extra=io.StreamDef(field="f", shape=2),
        tag=io.StreamDef(field="t", shape=3, is_sparse=True),
    )
    return io.MinibatchSource(io.CTFDeserializer("tagged.ctf", streams), randomize=False, **options)


def tagger():
    word, tag = (
        sequence.input_variable(9, is_sparse=True),
        sequence.input_variable(3, is_sparse=True),
    )
    both_ways = (
        layers.Recurrence(layers.LSTM(3)),
        layers.Recurrence(layers.LSTM(2), go_backwards=True),
    )
    model = fill(
        layers.Sequential([layers.Embedding(4), both_ways, C.splice, layers.Dense(3)])(word)
    )
    return (
        word,
        tag,
        model,
        (C.cross_entropy_with_softmax(model, tag), C.classification_error(model, tag)),
    )


def report(path):
    """The lines of a progress log, without timings and with numbers cut to three decimals."""
    with open(path) as log:
        text = re.sub(r" [\d.]+s \( *[\w.]+ samples/s\)", " TIME", log.read())
    return re.sub(r"(\.\d{3})\d+", r"\1", text).splitlines()


def case_text_reader_packs_whole_sequences():
    source, batches = tagged_source(max_sweeps=2), []
    extra = sequence.input_variable(2)
    while True:
        batch = source.next_minibatch(11)
        if not batch:
            break
        data = batch[source.streams.extra]
        batches.append([data.num_sequences, data.num_samples, data.end_of_sweep, data.shape])
    source = tagged_source()
    source.next_minibatch(7)
    place = source.get_checkpoint_state()
    ahead = source.next_minibatch(9, input_map={extra: source.streams.extra})[extra].as_sequences(
        extra
    )
    source.restore_from_checkpoint(place)
    again = source.next_minibatch(1)[source.streams.extra].asarray()
    return {"batches": batches, "ahead": ahead, "too_small_for_one_sentence": again}


def check_shuffling_keeps_each_sweep_complete():
    with open("rows.ctf", "w") as out:
        out.writelines("|v %d\n" % row for row in range(40))
    source = io.MinibatchSource(
        io.CTFDeserializer("rows.ctf", io.StreamDefs(v=io.StreamDef("v", shape=1)))
    )
    sweeps = [
        source.next_minibatch(40)[source.streams.v].asarray().ravel().tolist() for _ in range(2)
    ]
    assert sorted(sweeps[0]) == sorted(sweeps[1]) == list(range(40)) and sweeps[0] != sweeps[1]


def case_lstm_tagger_from_a_text_file():
    word, tag, model, criterion = tagger()
    source = tagged_source()
    streams = {word: source.streams.word, tag: source.streams.tag}
    learner = C.momentum_sgd(
        model.parameters,
        C.learning_parameter_schedule_per_sample([0.2, 0.1], epoch_size=100),
        C.momentum_as_time_constant_schedule(40),
        gradient_clipping_threshold_per_sample=0.05,
    )
    trainer = C.Trainer(model, criterion, learner)
    losses = curve(trainer, (source.next_minibatch(14, input_map=streams) for _ in range(16)))
    error = C.Evaluator(criterion[1]).test_minibatch(source.next_minibatch(40, input_map=streams))
    return {
        "losses": losses,
        "error": error,
        "weights": weights(model),
        "scores": model.eval({word: C.Value.one_hot([[3, 4, 8]], 9)}),
    }


def case_sequence_to_sequence_with_greedy_decoding():
    size, begin, end = 6, 0, 1
    source = sequence.input_variable(size, sequence_axis=C.Axis("source"))
    target = sequence.input_variable(size, sequence_axis=C.Axis("target"))
    encode = layers.Embedding(4) >> layers.Recurrence(layers.GRU(5), go_backwards=True)
    embed, cell, attend, emit = (
        layers.Embedding(3),
        layers.LSTM(4),
        layers.AttentionModel(3),
        layers.Dense(size),
    )

    @C.Function
    def decode(history, question):
        memory = encode(question)

        @C.Function
        def step(hidden, carry, token):
            return cell(hidden, carry, C.splice(token, attend(memory, hidden)))

        return emit(layers.Recurrence(step)(embed(history)))

    opening = C.constant(hot(begin, size))
    scores = fill(decode(sequence.past_value(target, initial_state=opening), source))
    trainer = C.Trainer(
        scores,
        (C.cross_entropy_with_softmax(scores, target), None),
        C.adam(scores.parameters, 0.05, C.momentum_schedule(0.8), minibatch_size=C.IGNORE),
    )
    phrases = [[2, 3], [4, 5, 2], [5], [3, 4, 4]]
    questions = [hot(phrase, size) for phrase in phrases]
    losses = curve(
        trainer, [{source: questions, target: [hot(p[::-1] + [end], size) for p in phrases]}] * 30
    )

    @C.Function.with_signature(layers.SequenceOver[C.Axis("source")][layers.Tensor[size]])
    def greedy(question):
        unfold = layers.UnfoldFrom(
            lambda history: C.hardmax(decode(history, question)),
            until_predicate=lambda token: token[..., end],
            length_increase=2,
        )
        return unfold(initial_state=opening, dynamic_axes_like=question)

    answers = greedy(questions)
    return {"losses": losses, "answers": [answer.argmax(axis=-1).tolist() for answer in answers]}


case_sequence_to_sequence_with_greedy_decoding.tolerance = (2e-3, 1e-4)


def case_adversarial_training_with_shared_clones():
    code, real = C.input_variable(2), C.input_variable(3)
    fake = fill(layers.Sequential([layers.Dense(5, activation=C.relu), layers.Dense(3)])(code), 1)
    on_real = fill(
        layers.Sequential(
            [layers.Dense(4, activation=C.leaky_relu), layers.Dense(1, activation=C.sigmoid)]
        )(real),
        2,
    )
    on_fake = on_real.clone(method="share", substitutions={real: fake.output})
    snapshot = on_real.clone("freeze", {real: fake.output})
    judge = C.Trainer(
        on_real,
        (-C.log(on_real) - C.log(1 - on_fake), None),
        C.fsadagrad(
            on_real.parameters,
            C.learning_parameter_schedule_per_sample(0.02),
            C.momentum_schedule(0.5),
        ),
    )
    forger = C.Trainer(
        fake, (-C.log(on_fake), None), C.adam(fake.parameters, 0.1, C.momentum_schedule(0.5))
    )
    losses = []
    for step in range(8):
        losses.append(
            curve(judge, [{code: noise(step, 6, 2), real: noise(step + 50, 6, 3) + np.float32(2)}])
            + curve(forger, [{code: noise(step + 20, 6, 2)}])
        )
    probe = {code: noise(99, 3, 2)}
    return {
        "losses": losses,
        "forger": weights(fake),
        "judge": weights(on_real),
        "live": on_fake.eval(probe),
        "snapshot": snapshot.eval(probe),
        "counts": [len(on_fake.parameters), len(snapshot.parameters)],
    }


def case_transfer_learning():
    fill(
        layers.Sequential(
            [
                layers.Convolution2D(3, 3, pad=True, activation=C.relu),
                layers.BatchNormalization(map_rank=1),
                layers.MaxPooling((2, 2), strides=2, name="pooled"),
                layers.Dense(5),
            ]
        )(C.input_variable((1, 4, 4), name="pixels"))
    ).save("base.model")
    result = {}
    for method in (C.CloneMethod.freeze, C.CloneMethod.clone):
        base = C.load_model("base.model")
        cut = C.combine([C.logging.find_by_name(base, "pooled").owner])
        body = cut.clone(
            method, {C.logging.find_by_name(base, "pixels"): C.placeholder(name="features")}
        )
        image, label = C.input_variable((1, 4, 4)), C.input_variable(2)
        head = layers.Dense(2, init=0.1)
        model = head(body(image * 0.5))
        trainer = C.Trainer(
            model,
            (C.cross_entropy_with_softmax(model, label), None),
            C.momentum_sgd(model.parameters, 0.1, C.momentum_schedule(0.7)),
        )
        losses = curve(
            trainer,
            [dict(zip((image, label), labelled(step, 6, (1, 4, 4), 2))) for step in range(5)],
        )
        result[method.name] = [losses, weights(model), model.eval({image: noise(9, 2, 1, 4, 4)})]
    return result


def case_training_session_resumes_from_its_checkpoint():
    def train(limit, path):
        word, tag, model, criterion = tagger()
        source, held_out, checks = tagged_source(), tagged_source(max_sweeps=1), []

        def validated(index, error, samples, minibatches):
            checks.append([index, error, samples, minibatches])
            return True

        trainer = C.Trainer(
            model, criterion, C.momentum_sgd(model.parameters, 0.5, C.momentum_schedule(0.8))
        )
        C.training_session(
            trainer=trainer,
            mb_source=source,
            mb_size=C.minibatch_size_schedule([8, 16], epoch_size=40),
            model_inputs_to_streams={word: source.streams.word, tag: source.streams.tag},
            max_samples=limit,
            checkpoint_config=C.CheckpointConfig(
                path, frequency=40, restore=True, preserve_all=True
            ),
            cv_config=C.CrossValidationConfig(
                held_out, frequency=50, minibatch_size=20, callback=validated
            ),
        ).train()
        return {
            "seen": trainer.total_number_of_samples_seen,
            "checks": checks,
            "weights": weights(model),
        }

    os.mkdir("run")
    first = train(70, os.path.join("run", "state"))
    return {
        "first": first,
        "resumed": train(150, os.path.join("run", "state")),
        "files": sorted(os.listdir("run")),
    }


def case_progress_printer_text():
    result = {}
    for name, options in (
        ("every_two", {"freq": 2, "tag": "Fit", "num_epochs": 2}),
        ("doubling", {"freq": 0}),
        ("summaries", {"metric_is_pct": False}),
    ):
        x, label = C.input_variable(3), C.input_variable(2)
        model = fill(layers.Dense(2)(x))
        printer = C.logging.ProgressPrinter(log_to_file=name + ".log", **options)
        trainer = C.Trainer(
            model,
            (C.cross_entropy_with_softmax(model, label), C.classification_error(model, label)),
            C.sgd(model.parameters, C.learning_parameter_schedule([0.5, 0.25], epoch_size=32)),
            [printer],
        )
        feeds = [dict(zip((x, label), labelled(step, 8, (3,), 2))) for step in range(4)]
        for _ in range(2):
            curve(trainer, feeds)
            trainer.summarize_training_progress()
        trainer.test_minibatch(feeds[0])
        trainer.summarize_test_progress()
        printer.end_progress_print()
        result[name] = report(name + ".log")
    return result


def case_function_train_and_test():
    model = layers.Sequential([layers.Dense(4, activation=C.tanh), layers.Dense(3)])

    @C.Function.with_signature(layers.Tensor[5], layers.Tensor[3])
    def criterion(x, label):
        scores = model(x)
        return C.cross_entropy_with_softmax(scores, label), C.classification_error(scores, label)

    fill(criterion)
    progress = criterion.train(
        labelled(1, 30, (5,), 3),
        minibatch_size=8,
        max_epochs=3,
        epoch_size=30,
        parameter_learners=[C.sgd(model.parameters, 0.5)],
    )
    tested = criterion.test(labelled(2, 20, (5,), 3), minibatch_size=6)
    return {
        "epochs": [[epoch.loss, epoch.metric, epoch.samples] for epoch in progress.epoch_summaries],
        "tested": [tested.metric, tested.samples],
        "weights": weights(model),
    }
