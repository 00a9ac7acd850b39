"""An end-to-end memory network that learns where things are, from facts about who holds them.

A story says where each person is and what each holds. To answer "where is the thing?", the network
must attend to one fact and then to another, so it takes more than one hop.
"""

from contextlib import closing

import numpy as np

import ngraph as ng
import ngraph.transformers as ngt
from ngraph.frontends import neon

COUNT = 4  # people, things and places
PEOPLE, THINGS, PLACES = (np.arange(COUNT) + start * COUNT for start in range(3))


def stories(rng, count):
    """Facts of two words each, in random order, a thing to ask about, and its place."""
    held = np.array([rng.permutation(THINGS) for _ in range(count)])
    places = rng.choice(PLACES, (count, COUNT))
    people = np.broadcast_to(PEOPLE, held.shape)
    facts = np.concatenate([np.stack([people, x], 2) for x in (held, places)], 1)
    asked = np.arange(count), rng.randint(COUNT, size=count)
    return {
        "facts": {
            "data": np.array(list(map(rng.permutation, facts))),
            "axes": ("N", "fact", "word"),
        },
        "question": {"data": held[asked], "axes": ("N",)},
        "answer": {"data": places[asked], "axes": ("N",)},
    }


class MemoryNetwork(neon.Layer):
    def __init__(self, vocabulary, width, hops):
        super().__init__()
        self.vocabulary, self.width = vocabulary, ng.make_axis(width, "width")
        # What a hop reads out is in the terms that the next one looks up.
        self.tables = [
            ng.variable([vocabulary, self.width], initial_value=neon.GaussianInit(0, 0.3))
            for _ in range(hops + 1)
        ]

    def __call__(self, facts, question):
        fact, word = facts.axes.get_by_names("fact", "word")
        bags = ng.sum(ng.one_hot(facts, self.vocabulary), word)
        memories = [ng.dot(table, bags) for table in self.tables]
        thought = ng.dot(self.tables[0], ng.one_hot(question, self.vocabulary))
        for keys, values in zip(memories[:-1], memories[1:]):  # noqa: RUF007
            attention = ng.softmax(ng.sum(keys * thought, self.width), fact)
            thought = thought + ng.sum(attention * values, fact)
        return ng.softmax(ng.dot(self.tables[-1], thought))


def main(steps=400):
    np.random.seed(0)
    rng = np.random.RandomState(0)
    train = neon.ArrayIterator(stories(rng, 4000), 64, steps, shuffle=True)
    test = neon.ArrayIterator(stories(rng, 512), 64)
    inputs, vocabulary = train.make_placeholders(), ng.make_axis(3 * COUNT, "vocabulary")
    guess = MemoryNetwork(vocabulary, 24, hops=3)(inputs["facts"], inputs["question"])
    loss = ng.cross_entropy_multi(guess, ng.one_hot(inputs["answer"], vocabulary))
    cost = ng.sequential([neon.Adam(0.01, gradient_clip_norm=5)(loss), ng.mean(loss, out_axes=())])
    right = ng.equal(ng.argmax(guess), inputs["answer"])
    with closing(ngt.make_transformer()) as transformer:
        step = neon.make_bound_computation(transformer, {"cost": cost}, inputs)
        for batch in train:
            result = step(batch)
            if batch["iteration"] % 100 == 0:
                print("step {:5}  cost {:.3f}".format(batch["iteration"], float(result["cost"])))
        score = neon.make_bound_computation(transformer, {"right": right}, inputs)
        accuracy = neon.loop_eval(test, score)["right"]
    print("{:.1%} of new questions answered".format(accuracy))
    return accuracy


if __name__ == "__main__":
    main()
