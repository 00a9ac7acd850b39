"""Recurrent networks: language models, an encoder with a decoder, and pointers."""

import numpy as np
from ngraph_kit import copied, costs, gaussian, opened, training

import ngraph as ng
from ngraph.frontends.neon import (
    LSTM,
    Adam,
    Affine,
    ArrayIterator,
    BiRNN,
    GradientDescentMomentum,
    Layer,
    Logistic,
    LookupTable,
    Preprocess,
    Recurrent,
    RMSProp,
    Sequential,
    SequentialArrayIterator,
    Softmax,
    Tanh,
    ax,
    make_bound_computation,
)

LETTERS = 6


def text(rng, steps, **options):
    letters = np.cumsum(rng.choice([1, 1, 1, 2], size=130)) % LETTERS
    ax.Y.length = LETTERS
    data = SequentialArrayIterator(
        {"inp_txt": letters[:-1], "tgt_txt": letters[1:]},
        time_steps=4,
        batch_size=3,
        total_iterations=steps,
        **options,
    )
    return data, data.make_placeholders()


def spread():
    return Preprocess(functor=lambda x: ng.one_hot(x, axis=ax.Y))


def language_model(seed, make_layers, optimizer):
    rng = np.random.RandomState(seed)
    data, inputs = text(rng, 12)
    init = gaussian(rng)
    model = Sequential(
        make_layers(init) + [Affine(init, activation=Softmax(), bias_init=init, axes=(ax.Y,))]
    )
    target = ng.one_hot(inputs["tgt_txt"], axis=ax.Y)
    loss = ng.cross_entropy_multi(model(inputs["inp_txt"]), target, usebits=True)
    cost = ng.sequential([optimizer(loss), ng.mean(loss, out_axes=())])
    with Layer.inference_mode_on():
        probability = model(inputs["inp_txt"])
    scores = {
        "results": probability,
        "loss": ng.cross_entropy_multi(probability, target, usebits=True),
    }
    with opened() as transformer:
        step = make_bound_computation(transformer, {"batch_cost": cost}, inputs)
        score = make_bound_computation(transformer, scores, inputs)
        curve = costs(step, data)
        data.reset()
        return dict(copied(score(next(iter(data)))), costs=curve)


@training
def case_char_rnn():
    return language_model(
        1,
        lambda init: [spread(), Recurrent(7, init, activation=Tanh())],
        RMSProp(learning_rate=0.05),
    )


@training
def case_char_rnn_that_keeps_its_state():
    """The kept state is a trainable variable that the forward pass also assigns to."""
    return language_model(
        2,
        lambda init: [spread(), Recurrent(7, init, activation=Tanh(), reset_cells=False)],
        GradientDescentMomentum(0.05, 0.5),
    )


@training
def case_bidirectional_rnn_over_embeddings():
    def layers(**merge):
        return lambda init: [
            LookupTable(LETTERS, 5, init, update=True, pad_idx=0),
            BiRNN(4, init, activation=Tanh(), return_sequence=True, **merge),
        ]

    return {
        "sum": language_model(3, layers(sum_out=True), RMSProp(learning_rate=0.05)),
        "concat": language_model(3, layers(concat_out=True, reset_cells=True), RMSProp()),
    }


@training
def case_stacked_lstm():
    def layers(init):
        return [
            spread(),
            LSTM(5, init, activation=Tanh(), gate_activation=Logistic()),
            LSTM(4, init, activation=Tanh(), gate_activation=Logistic(), backward=True),
        ]

    return language_model(4, layers, RMSProp(learning_rate=0.4, gradient_clip_value=0.2))


@training
def case_seq2seq_with_stepwise_decoding():
    """Recorded with `advance` made before the training, which avoids a fault of the original.

    Made afterwards, it sets the readout's bias back to its initial value there.
    """
    rng = np.random.RandomState(5)
    data, inputs = text(rng, 10, reverse_target=True, get_prev_target=True)
    init = gaussian(rng)
    encoder = Recurrent(7, init, activation=Tanh(), return_sequence=False)
    decoder = Recurrent(7, init, activation=Tanh())
    readout = Affine(init, activation=Softmax(), bias_init=init, axes=(ax.Y))
    source, previous = spread()(inputs["inp_txt"]), spread()(inputs["prev_tgt"])
    loss = ng.cross_entropy_multi(
        readout(decoder(previous, init_state=encoder(source))),
        ng.one_hot(inputs["tgt_txt"], axis=ax.Y),
        usebits=True,
    )
    optimizer = RMSProp(decay_rate=0.95, learning_rate=0.05, epsilon=1e-6, gradient_clip_value=5)
    outputs = {"batch_cost": ng.mean(loss, out_axes=[]), "updates": optimizer(loss)}
    with Layer.inference_mode_on():
        summary = encoder(source)
        one_step = ng.make_axis(length=1, name="REC")
        letter = ng.placeholder(
            previous.axes - previous.axes.recurrent_axis() + one_step, name="letter"
        )
        state = ng.placeholder(summary.axes, name="state")
        hidden = decoder(letter, init_state=state)
        guess = readout(hidden)
    with opened() as transformer:
        advance = transformer.computation([guess, hidden], letter, state)
        curve = costs(make_bound_computation(transformer, outputs, inputs), data)
        data.reset()
        h = np.array(
            transformer.computation(summary, inputs["inp_txt"])(next(iter(data))["inp_txt"])
        )
        guesses = [np.zeros(letter.axes.lengths)]
        for _ in range(3):
            p, h = (np.array(v) for v in advance(guesses[-1].reshape(letter.axes.lengths), h))
            guesses.append(p)
            h = h.reshape(state.axes.lengths)
    return {"costs": curve, "guesses": guesses[1:], "axes": list(guess.axes.names)}


@training
def case_pointer_network():
    """Learns to sort three numbers by pointing at them."""
    rng = np.random.RandomState(6)
    init = gaussian(rng, 1.0)
    numbers = rng.uniform(-1, 1, (16, 3, 1))
    data = ArrayIterator(
        {
            "unsorted": {"data": numbers, "axes": ("N", "REC", "F")},
            "sorted": {"data": np.sort(numbers, 1), "axes": ("N", "REC", "F")},
            "order": {"data": np.argsort(numbers[..., 0]), "axes": ("N", "REC")},
        },
        batch_size=4,
        total_iterations=8,
    )
    inputs = data.make_placeholders()
    ax.Y.length = 3
    encoder, decoder = (
        LSTM(4, init, activation=Tanh(), gate_activation=Logistic()) for _ in range(2)
    )
    memory, cells = encoder(inputs["unsorted"], return_cell_state=True)
    last = [ng.slice_along_axis(each, axis=ax.REC, idx=2) for each in (memory, cells)]
    queries = decoder(inputs["sorted"], init_state=last)
    hidden, inner = memory.axes.feature_axes()[0], ng.make_axis(5, "inner")
    for_memory, for_query = (ng.variable([inner, hidden], initial_value=init) for _ in range(2))
    mixer = ng.variable([inner], initial_value=init)
    keys = [ng.dot(for_memory, ng.slice_along_axis(memory, axis=ax.REC, idx=j)) for j in range(3)]
    pointers = []
    for i in range(3):
        query = ng.dot(for_query, ng.slice_along_axis(queries, axis=ax.REC, idx=i))
        fits = [ng.dot(mixer, ng.tanh(key + query)) for key in keys]
        pointers.append(ng.softmax(ng.stack(fits, axis=ax.Y, pos=0), ax.Y))
    pointed = ng.stack(pointers, axis=ax.REC, pos=2)
    loss = ng.cross_entropy_multi(pointed, ng.one_hot(inputs["order"], axis=ax.Y), usebits=True)
    optimizer = RMSProp(decay_rate=0.96, learning_rate=0.2, epsilon=1e-6, gradient_clip_value=2)
    outputs = {
        "batch_cost": ng.mean(loss, out_axes=[]),
        "updates": optimizer(loss),
        "pointed": pointed,
    }
    with opened() as transformer:
        step = make_bound_computation(transformer, outputs, inputs)
        rows = [copied(step(batch)) for batch in data]
    return {"costs": [row["batch_cost"] for row in rows], "pointed": rows[-1]["pointed"]}


@training
def case_answer_span():
    """Two softmaxes over the positions of a passage, with both labels in one input."""
    rng = np.random.RandomState(7)
    init = gaussian(rng)
    data = ArrayIterator(
        {
            "passage": {"data": rng.normal(size=(8, 5, 3)), "axes": ("N", "REC", "F")},
            "answer": {"data": rng.randint(5, size=(8, 2)), "axes": ("N", "end")},
        },
        batch_size=4,
        total_iterations=8,
    )
    inputs = data.make_placeholders()
    ax.Y.length = 5
    states = LSTM(4, init, activation=Tanh(), gate_activation=Logistic())(inputs["passage"])
    answer, losses = inputs["answer"], []
    for end in range(2):
        fit = ng.dot(ng.variable(states.axes.feature_axes(), initial_value=init), states)
        where = ng.cast_axes(ng.softmax(ng.cast_axes(fit, [ng.make_axis(5), ax.N])), [ax.Y, ax.N])
        label = ng.slice_along_axis(answer, axis=answer.axes.feature_axes()[0], idx=end)
        losses.append(ng.cross_entropy_multi(where, ng.one_hot(label, axis=ax.Y), usebits=False))
    loss = losses[0] + losses[1]
    cost = ng.sequential([Adam(learning_rate=0.05)(loss), ng.mean(loss, out_axes=())])
    with opened() as transformer:
        step = make_bound_computation(transformer, {"batch_cost": cost}, inputs)
        return {"costs": costs(step, data)}
