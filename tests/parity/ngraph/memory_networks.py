"""Memory networks: attention over sentences, written with explicit axes."""

import numpy as np
from ngraph_kit import copied, gaussian, opened, training

import ngraph as ng
from ngraph.frontends.neon import (
    Adam,
    ArrayIterator,
    GaussianInit,
    Layer,
    ax,
    make_bound_computation,
)

WORDS, WIDTH = 7, 4


class MemoryNetwork(Layer):
    def __init__(self, words, init, hops, separate_values):
        super(MemoryNetwork, self).__init__()
        self.width, self.words, self.hops = ng.make_axis(WIDTH, "E"), words, hops
        self.other_width = ng.make_axis(WIDTH, "E2")
        self.table = ng.variable([words, self.width], initial_value=init)
        self.values = (
            ng.variable([words, self.width], initial_value=init) if separate_values else self.table
        )
        self.turn = ng.variable([self.other_width, self.width], initial_value=init)
        self.answers = ng.variable([words, self.width], initial_value=init)

    def embed(self, table, tokens):
        flat = ng.flatten(tokens)
        vectors = ng.unflatten(ng.lookuptable(table, flat, flat.axes + self.width, update=True))
        return ng.sum(vectors, reduction_axes=tokens.axes.find_by_name("word"))

    def __call__(self, inputs):
        keys = self.embed(self.table, inputs["keys"])
        values = self.embed(self.values, inputs["values"])
        query = self.embed(self.table, inputs["query"])
        slots = keys.axes.find_by_name("slot")
        for _ in range(self.hops):
            attention = ng.softmax(ng.sum(keys * query, reduction_axes=[self.width]), slots)
            read = query + ng.sum(attention * values, reduction_axes=slots)
            query = ng.map_roles(ng.dot(self.turn, read), {"E2": "E"})
        return ng.softmax(ng.dot(self.answers, query), self.words), attention


def answer_questions(rng, init, dense_answers, **options):
    keys, values = rng.randint(WORDS, size=(2, 12, 3, 2))
    answers = values[:, 1, 0]
    columns = {
        "keys": (keys, ("N", "slot", "word")),
        "values": (values, ("N", "slot", "word")),
        "query": (keys[:, 1], ("N", "word")),
        "answer": (
            (np.eye(WORDS)[answers], ("N", "vocabulary")) if dense_answers else (answers, ("N",))
        ),
    }
    data = ArrayIterator(
        {key: {"data": array, "axes": names} for key, (array, names) in columns.items()},
        batch_size=4,
        total_iterations=12,
    )
    inputs = data.make_placeholders()
    words = ng.make_axis(length=WORDS, name="vocabulary")
    target = inputs["answer"] if dense_answers else ng.one_hot(inputs["answer"], axis=words)
    network = MemoryNetwork(words, init, **options)
    guess, _ = network(inputs)
    loss = ng.cross_entropy_multi(guess, target, usebits=True)
    cost = ng.sequential([Adam(learning_rate=0.03)(loss), ng.sum(loss, out_axes=[])])
    with Layer.inference_mode_on():
        later_guess, attention = network(inputs)
    scores = {
        "loss": ng.cross_entropy_multi(later_guess, target, usebits=True),
        "attention": attention,
        "best": ng.argmax(later_guess, out_axes=[ax.N]),
    }
    with opened() as transformer:
        step = make_bound_computation(transformer, {"batch_cost": cost, "guess": guess}, inputs)
        rows = [copied(step(batch)) for batch in data]
        data.reset()
        return dict(
            copied(make_bound_computation(transformer, scores, inputs)(next(data))),
            costs=[row["batch_cost"] for row in rows],
            guess=rows[-1]["guess"],
        )


@training
def case_end_to_end_memory_network():
    """The library's initializers draw from NumPy's global generator."""
    np.random.seed(1)
    return answer_questions(
        np.random.RandomState(1),
        GaussianInit(mean=0.0, std=0.3),
        True,
        hops=3,
        separate_values=False,
    )


@training
def case_key_value_memory_network():
    rng = np.random.RandomState(2)
    return answer_questions(rng, gaussian(rng), False, hops=2, separate_values=True)
