"""Time Levenberg-Marquardt to a target loss, against the package torch-levenberg-marquardt.

    python benchmarks/neupy_target_loss.py PYTHON [--starts 5]

PYTHON has that package. Both sides get the same data and first weights, in float32, with their
default damping, and are warmed up first. The peer runs with its default solver (QR) and with
Cholesky. Each figure is the median over the starts; a start that fails counts as infinitely slow.
"""

import argparse
import itertools
import json
import statistics
import subprocess
import sys
import time

import numpy as np

MOST_STEPS = 300


def sinc(random):
    x = np.linspace(-1, 1, 2000)[:, None]
    return x, np.sinc(5 * x)


def surface(random, rows=500, columns=4):
    x = random.uniform(-1, 1, (rows, columns))
    return x, 0.5 * np.sin(2 * x[:, :1] + x[:, 1:2]) + 0.3 * x[:, 2:3] * x[:, 3:4]


def friedman(random):
    x = random.rand(1000, 5)
    a, b, c, d, e = x.T
    y = 10 * np.sin(np.pi * a * b) + 20 * (c - 0.5) ** 2 + 10 * d + 5 * e + random.randn(1000)
    return 2 * x - 1, (y[:, None] - 14) / 5


PROBLEMS = {  # name: (data, layer sizes, target mean squared error)
    "sinc": (sinc, (1, 20, 1), 1e-4),
    "surface": (surface, (4, 16, 1), 1e-5),
    "friedman": (friedman, (5, 12, 1), 0.04),
    "large": (lambda random: surface(random, 5000, 8), (8, 32, 21, 1), 1e-5),
}


def with_regrad(weights, x, y, _):
    from neupy import algorithms, layers

    kinds = [layers.Tanh] * (len(weights) - 1) + [layers.Linear]
    parts = [kind(w.shape[1], weight=w) for kind, w in zip(kinds, weights)]
    optimizer = algorithms.LevenbergMarquardt([layers.Input(x.shape[1]), *parts], robust=True)
    # One step builds the program. Its effect is then undone.
    state = [*optimizer.network.variables.values(), optimizer.variables.mu]
    first = [variable.eval() for variable in state]
    optimizer.train(x, y, epochs=1)
    for variable, value in zip(state, first):
        variable.load(value)

    def step():
        optimizer.train(x, y, epochs=1)
        return optimizer.errors.train[-1]  # the loss before the step, which costs regrad one more

    return step


def with_torch(weights, x, y, solver):
    import torch
    import torch_levenberg_marquardt as tlm

    parts = []
    for w in weights:
        dense = torch.nn.Linear(*w.shape)
        dense.weight.data, dense.bias.data = torch.tensor(w.T.copy()), torch.zeros(w.shape[1])
        parts += [dense, torch.nn.Tanh()]
    model = torch.nn.Sequential(*parts[:-1])
    module = tlm.training.LevenbergMarquardtModule(model, tlm.loss.MSELoss(), solve_method=solver)
    x, y = torch.tensor(x), torch.tensor(y)
    return lambda: float(module.training_step(x, y)[1])


def measure(side, name, seed):
    make_data, sizes, target = PROBLEMS[name]
    random = np.random.RandomState(seed)
    x, y = (part.astype("float32") for part in make_data(random))
    weights = [
        (random.randn(a, b) / a**0.5).astype("float32") for a, b in itertools.pairwise(sizes)
    ]
    prepare = with_regrad if side == "regrad" else with_torch
    prepare(weights, x, y, side)()
    step = prepare(weights, x, y, side)
    start = time.perf_counter()
    for count in range(1, MOST_STEPS + 1):
        if step() <= target:
            return 1000 * (time.perf_counter() - start), count
    return float("inf"), MOST_STEPS


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("python", help="a Python that has torch-levenberg-marquardt")
    parser.add_argument("--starts", type=int, default=5)
    parser.add_argument("--side", help=argparse.SUPPRESS)
    args = parser.parse_args()
    if args.side:
        seeds = range(args.starts)
        print(json.dumps({x: [measure(args.side, x, seed) for seed in seeds] for x in PROBLEMS}))
        return
    sides = {"regrad": sys.executable, "qr": args.python, "cholesky": args.python}
    results = []
    for side, python in sides.items():
        command = [python, __file__, args.python, "--starts", str(args.starts), "--side", side]
        results.append(json.loads(subprocess.check_output(command, text=True).splitlines()[-1]))
    print("| Problem | regrad, ms (steps) | Peer, QR | Peer, Cholesky |\n|---|---|---|---|")
    for name in PROBLEMS:
        medians = [map(statistics.median, zip(*result[name])) for result in results]
        print(f"| {name} | " + " | ".join(f"{ms:.0f} ({steps:g})" for ms, steps in medians) + " |")


if __name__ == "__main__":
    main()
