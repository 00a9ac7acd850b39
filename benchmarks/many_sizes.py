"""What a new size costs, and how preparing a graph grows with the graph.

    python benchmarks/many_sizes.py [NAME ...] [--sizes 1000] [--layers 4]

Each model trains on and evaluates minibatches whose size it has not met before. Every tenth of the
run covers the whole range of sizes, so the first and the last do nearly the same work, and their
times and memory should match. `graphs` builds a network and takes its first step, at two depths.
It needs psutil, and also runs under the original: conformance/oracle.sh benchmarks/many_sizes.py
"""

import argparse
import gc
import statistics
import time

import numpy as np
import psutil
from programs import adam, hot, noise, rng

import cntk as C

L = C.layers


def batches():
    x = C.input_variable(20)
    z = L.Sequential([L.Dense(64, C.relu), L.Dropout(0.1), L.Dense(3)])(x)
    return x, z, lambda size: noise(1 + size, 20)


def lengths():
    x = C.sequence.input_variable(8)
    return x, L.Dense(3)(L.Fold(L.RNNStep(16))(x)), lambda size: [noise(1 + size, 8)]


def attending(h):
    """Self-attention, in which the length is that of an ordinary axis."""
    q, k, v = [C.sequence.unpack(L.Dense(8)(h), 0, True) for _ in range(3)]
    return h + C.to_sequence_like(C.times(C.softmax(C.times_transpose(q, k) / 8), v), h)


def unpacked():
    x = C.sequence.input_variable(8)
    return x, L.Dense(3)(C.sequence.last(attending(x))), lambda size: [noise(1 + size, 8)]


def images():
    x = C.input_variable((3, C.FreeDimension, C.FreeDimension))
    h = L.MaxPooling((2, 2), (2, 2))(L.Convolution2D(3, 8, pad=True, activation=C.relu)(x))
    z = C.reshape(C.reduce_mean(L.Convolution2D(3, 3, pad=True)(h), axis=(1, 2)), 3)
    return x, z, lambda size: noise(2, 3, 16 + size // 37, 16 + size % 37)


MODELS = {model.__name__: model for model in (batches, lengths, unpacked, images)}


def training(x, z):
    """A function that takes a step on some data."""
    y = C.input_variable(3)
    trainer = C.Trainer(z, (C.cross_entropy_with_softmax(z, y), None), [adam(z)])
    return lambda data: trainer.train_minibatch({x: data, y: hot(np.arange(len(data)) % 3, 3)})


def seconds(function, *arguments):
    start = time.perf_counter()
    function(*arguments)
    return time.perf_counter() - start


def megabytes():
    gc.collect()
    return psutil.Process().memory_info().rss / 2**20


def meet_sizes(name, count):
    x, z, make = MODELS[name]()
    train = training(x, z)
    for tenth in range(10):
        steps, answers = [], []
        for size in rng.permutation(np.arange(tenth, count, 10)):
            data = make(size)
            steps.append(seconds(train, data))
            answers.append(seconds(z.eval, {x: data}))
        if tenth in (0, 9):
            print(
                f"{name:9} {'last' if tenth else 'first':5} {len(steps)} sizes:"
                f" train {1000 * statistics.mean(steps):8.2f} ms,"
                f" evaluate {1000 * statistics.mean(answers):8.2f} ms, {megabytes():5.0f} MB",
                flush=True,
            )


def prepare(layers):
    """The seconds to build a network, and to take its first step."""
    start = time.perf_counter()
    h = x = C.sequence.input_variable(8)
    for _ in range(layers):
        h = L.Dense(8, C.tanh)(L.LayerNormalization()(attending(h)))
    train = training(x, L.Dense(3)(C.sequence.last(h)))
    return time.perf_counter() - start, seconds(train, [noise(5, 8)])


def grow_graphs(layers):
    prepare(1)  # pays for what is imported on first use
    small, large = prepare(layers), prepare(10 * layers)
    for stage, few, many in zip(("building", "first step"), small, large):
        print(
            f"graphs    {stage:10} {layers} layers {few:6.3f} s,"
            f" {10 * layers} layers {many:6.3f} s: {many / few:4.1f} times as long"
        )


def main():
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    names = [*MODELS, "graphs"]
    parser.add_argument("names", nargs="*", default=names, help=" ".join(names))
    parser.add_argument("--sizes", type=int, default=1000)
    parser.add_argument("--layers", type=int, default=4, help="of the smaller graph")
    args = parser.parse_args()
    if not set(args.names) <= set(names):
        parser.error("the names are " + ", ".join(names))
    if args.sizes < 10 or args.layers < 1:
        parser.error("give at least 10 sizes and 1 layer")
    C.try_set_default_device(C.cpu())
    for name in args.names:
        if name == "graphs":
            grow_graphs(args.layers)
        else:
            meet_sizes(name, args.sizes)


if __name__ == "__main__":
    main()
