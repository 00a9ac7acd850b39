"""A pointer network that learns to sort: at each step it points at the next smallest number."""

from contextlib import closing

import numpy as np

import ngraph as ng
import ngraph.transformers as ngt
from ngraph.frontends import neon

LENGTH, WIDTH, BATCH = 5, 24, 64


def lists(rng, count):
    """Numbers, their order, and for each step the number that was pointed at before."""
    numbers = rng.uniform(-1, 1, (count, LENGTH, 1))
    before = np.concatenate([np.full((count, 1, 1), -1.0), np.sort(numbers, 1)[:, :-1]], 1)
    return {
        "numbers": {"data": numbers, "axes": ("N", "REC", "F")},
        "before": {"data": before, "axes": ("N", "REC", "F")},
        "order": {"data": np.argsort(numbers[..., 0]), "axes": ("N", "REC")},
    }


def pointers(numbers, before, place):
    """For each step of the decoder, a distribution over the places in the input."""
    init, hidden = neon.UniformInit(-0.5, 0.5), ng.make_axis(WIDTH, "hidden")
    encoder, decoder = (
        neon.LSTM(WIDTH, init, activation=neon.Tanh(), gate_activation=neon.Logistic())
        for _ in range(2)
    )
    states = encoder(numbers, return_cell_state=True)
    last = [ng.slice_along_axis(x, neon.ax.REC, -1) for x in states]
    keys = ng.map_roles(neon.Affine(init, axes=hidden)(states[0]), {"REC": place})
    queries = neon.Linear(init, axes=hidden)(decoder(before, init_state=last))
    # Keys lie along `place` and queries along time, so their sum holds every pair.
    fits = ng.dot(ng.variable([hidden], initial_value=init), ng.tanh(keys + queries))
    return ng.softmax(fits, place)


def sort(point, batch):
    """Follow the network's own choices, and never take a place twice."""
    rows, numbers = np.arange(BATCH), batch["numbers"]
    before, order = np.full_like(numbers, -1), np.zeros((BATCH, LENGTH), int)
    free = np.ones((BATCH, LENGTH))
    for step in range(LENGTH):
        order[:, step] = np.argmax(point(numbers, before)[:, step] * free, 1)
        free[rows, order[:, step]] = 0
        before[:, step + 1 :] = numbers[rows, order[:, step]][:, None]
    return order


def main(steps=800):
    np.random.seed(0)
    rng = np.random.RandomState(0)
    train = neon.ArrayIterator(lists(rng, 8000), BATCH, steps)
    inputs, place = train.make_placeholders(), ng.make_axis(LENGTH, "place")
    chances = pointers(inputs["numbers"], inputs["before"], place)
    loss = ng.cross_entropy_multi(chances, ng.one_hot(inputs["order"], place))
    cost = ng.sequential([neon.Adam(0.02, gradient_clip_norm=2)(loss), ng.mean(loss, out_axes=())])
    with closing(ngt.make_transformer()) as transformer:
        step = neon.make_bound_computation(transformer, {"cost": cost}, inputs)
        for batch in train:
            result = step(batch)
            if batch["iteration"] % 200 == 0:
                print("step {:5}  cost {:.3f}".format(batch["iteration"], float(result["cost"])))
        by_row = ng.axes_with_order(chances, [neon.ax.N, neon.ax.REC, place])
        point = transformer.computation(by_row, inputs["numbers"], inputs["before"])
        test = neon.ArrayIterator(lists(rng, 512), BATCH)
        accuracy = np.mean([sort(point, batch) == batch["order"] for batch in test])
    print("{:.1%} of new numbers put in their place".format(accuracy))
    return accuracy


if __name__ == "__main__":
    main()
