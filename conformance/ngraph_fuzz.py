"""Compare random graphs over named axes, and their derivatives, with the original ngraph-python.

    python conformance/ngraph_fuzz.py PYTHON [--first 0] [--count 200]

PYTHON is an interpreter that imports the original. A graph that the original cannot compute, or
for which it gives NaN, is counted and left out. Derivatives are compared only where the original's
agree with its own finite differences: it loses those of a slice of a concatenation, for one.
A small fault of its own can pass that test, so judge each difference by finite differences (in
seed 14 the original is the one that is wrong). Python 3.6 can run this.
"""

import argparse
import contextlib
import json
import subprocess
import sys

import numpy as np

LENGTHS = {"A": 2, "B": 3, "C": 4, "E": 1, "REC": 3, "N": 2}


def build(ng, rng):
    """Placeholders, and an op made from them in a few random steps."""

    def pick(items):
        return items[rng.randint(len(items))]

    def some(axes, fewest=0):
        axes = list(axes)
        return [axes[i] for i in rng.permutation(len(axes))[: rng.randint(fewest, len(axes) + 1)]]

    known = [ng.make_axis(length, name) for name, length in sorted(LENGTHS.items())]
    inputs = [ng.placeholder(some(known, 1)[:4]) for _ in range(3)]

    def padded(x, _):
        widths = [(int(rng.randint(2)), int(rng.randint(2))) for _ in x.axes]
        cuts = [slice(sum(pair), None) for pair in widths]
        return ng.tensor_slice(ng.pad(x, widths), cuts)

    def joined(x, y):
        axis, both = pick(x.axes), ng.broadcast(x, x.axes | y.axes)
        whole = ng.concat_along_axis([both, both * y], axis)
        cuts = [slice(1, 1 + a.length) if a == axis else slice(None) for a in both.axes]
        return ng.tensor_slice(whole, cuts)

    def stacked(x, y):
        both, axis = ng.broadcast(x, x.axes | y.axes), ng.make_axis(2)
        return ng.prod(ng.stack([both, both + y], axis, int(rng.randint(2))), reduction_axes=axis)

    def indexed(x, _):
        axis = pick(x.axes)
        parts = [ng.slice_along_axis(x, axis, int(rng.randint(axis.length))) for _ in range(2)]
        return parts[0] * 2 - parts[1]

    def losses(x, y):
        y = ng.broadcast(ng.sum(y, out_axes=y.axes & x.axes), x.axes)
        if rng.randint(2):
            return ng.cross_entropy_multi(ng.softmax(x), y * y)
        return ng.cross_entropy_binary(ng.sigmoid(x), ng.greater(y, 0))

    steps = [
        lambda x, y: pick([ng.add, ng.subtract, ng.multiply, ng.maximum, ng.minimum])(x, y),
        lambda x, y: x / (ng.square(y) + 1),
        lambda x, y: x * pick([ng.less, ng.greater_equal])(y, 0.1),
        ng.dot,
        lambda x, y: pick([ng.tanh, ng.sigmoid, ng.absolute, ng.sin, ng.negative])(x),
        lambda x, y: pick([ng.sum, ng.max, ng.min, ng.mean])(
            x, out_axes=ng.make_axes(some(x.axes))
        ),
        lambda x, y: ng.variance(x, out_axes=x.axes & some(x.axes)),
        lambda x, y: ng.axes_with_order(x, some(x.axes, len(x.axes))),
        lambda x, y: ng.broadcast(x, some(x.axes | y.axes, len(x.axes | y.axes))),
        lambda x, y: ng.unflatten(ng.tanh(ng.flatten_at(x, int(rng.randint(len(x.axes)))))),
        lambda x, y: ng.Transpose(x),
        lambda x, y: ng.softmax(x),
        padded,
        joined,
        stacked,
        indexed,
        losses,
    ]
    made = list(inputs)
    for _ in range(6):
        x, y = made[-1] if rng.randint(4) else pick(made), pick(made)
        made.append(pick(steps)(x, y) if len(x.axes) else x + y)
    return inputs, made[-1]


def answer(seed):
    import ngraph as ng

    rng = np.random.RandomState(seed)
    try:
        inputs, result = build(ng, rng)
        total = ng.sum(ng.sin(result), out_axes=())
        results = [result] + [ng.deriv(total, x) for x in inputs]
        function = ng.transformers.make_transformer().computation([total] + results, *inputs)
        point, way = ([rng.normal(size=x.axes.lengths) for x in inputs] for _ in range(2))
        values = [np.array(value) for value in function(*point)[1:]]
        up, down = (
            float(function(*[x + step * d for x, d in zip(point, way)])[0])
            for step in (3e-4, -3e-4)
        )
        slope = sum(np.sum(g * d) for g, d in zip(values[1:], way))
        if not np.isclose(slope, (up - down) / 6e-4, rtol=5e-3, atol=5e-3):
            values = values[:1]
    except Exception as error:
        return f"{type(error).__name__}: {error}"
    return [list(result.axes.names)] + [np.array(value).tolist() for value in values]


def agree(ours, theirs):
    if len(ours) < len(theirs):
        return False
    pairs = [(np.array(x), np.array(y)) for x, y in zip(ours[1:], theirs[1:])]
    return ours[0] == theirs[0] and all(
        x.shape == y.shape and np.allclose(x, y, rtol=1e-3, atol=1e-3) for x, y in pairs
    )


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("python", metavar="PYTHON", nargs="?")
    parser.add_argument("--first", type=int, default=0)
    parser.add_argument("--count", type=int, default=200)
    args = parser.parse_args()
    seeds = range(args.first, args.first + args.count)
    with contextlib.redirect_stdout(sys.stderr if args.python else None):
        answers = [answer(seed) for seed in seeds]
    if args.python is None:
        return print(json.dumps(answers))
    command = [args.python, __file__, f"--first={args.first}", f"--count={args.count}"]
    recorded = json.loads(subprocess.check_output(command).splitlines()[-1])
    compared = differing = 0
    for seed, ours, theirs in zip(seeds, answers, recorded):
        if not isinstance(theirs, str) and "NaN" not in json.dumps(theirs):
            compared += 1
            if isinstance(ours, str) or not agree(ours, theirs):
                differing += 1
                print(f"seed {seed}: {str(ours)[:200]}\n  the original: {str(theirs)[:200]}")
    print(f"{compared} compared, {differing} differ, {args.count - compared} left out")
    return 1 if differing or not compared else 0


if __name__ == "__main__":
    sys.exit(main())
