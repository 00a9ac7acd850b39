"""Time one hand-written training step of a 784-512-10 net, in cudamat and in plain NumPy.

    python benchmarks/cudamat_step.py [--rounds 15] [--cpu-time]

Both do the same arithmetic in float32: logistic units, softmax, momentum, batches of 128. They take
turns, and each figure is the median over the rounds. Run it on an otherwise idle machine.
"""

import argparse
import statistics
import time

import numpy as np

import cudamat as cm

BATCH, RATE, MOMENTUM, STEPS = 128, 0.1, 0.9, 100


def numpy_stepper(weights, x, y):
    w1, b1, w2, b2 = weights = [w.copy() for w in weights]
    speeds = [np.zeros_like(w) for w in weights]

    def step():
        hidden = 1 / (1 + np.exp(-(w1.T @ x + b1)))
        scores = w2.T @ hidden + b2
        chances = np.exp(scores - scores.max(0))
        error = chances / chances.sum(0) - y
        back = (w2 @ error) * hidden * (1 - hidden)
        slopes = x @ back.T, back.sum(1)[:, None], hidden @ error.T, error.sum(1)[:, None]
        for w, speed, slope in zip(weights, speeds, slopes):
            speed *= MOMENTUM
            speed += slope
            w -= RATE / BATCH * speed

    return step, lambda: w1


def cudamat_stepper(weights, x, y):
    w1, b1, w2, b2 = weights = [cm.CUDAMatrix(w) for w in weights]
    v1, u1, v2, u2 = speeds = [cm.empty(w.shape).assign(0) for w in weights]
    x, y = cm.CUDAMatrix(x), cm.CUDAMatrix(y)
    hidden, back, error = cm.empty((512, BATCH)), cm.empty((512, BATCH)), cm.empty((10, BATCH))

    def step():
        cm.dot(w1.T, x, target=hidden).add_col_vec(b1).apply_sigmoid()
        cm.dot(w2.T, hidden, target=error).add_col_vec(b2).apply_softmax().subtract(y)
        cm.dot(w2, error, target=back).apply_logistic_deriv(hidden)
        for speed in speeds:
            speed.mult(MOMENTUM)
        v1.add_dot(x, back.T)
        u1.add_sums(back, axis=1)
        v2.add_dot(hidden, error.T)
        u2.add_sums(error, axis=1)
        for w, speed in zip(weights, speeds):
            w.subtract_mult(speed, RATE / BATCH)

    return step, w1.asarray


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--rounds", type=int, default=15)
    parser.add_argument("--cpu-time", action="store_true", help="for use with taskset -c 0")
    args = parser.parse_args()
    clock = time.process_time if args.cpu_time else time.perf_counter
    rng = np.random.default_rng(0)
    shapes = [(784, 512), (512, 1), (512, 10), (10, 1)]
    weights = [0.03 * rng.standard_normal(shape, np.float32) for shape in shapes]
    x = rng.standard_normal((784, BATCH), np.float32)
    y = np.eye(10, dtype=np.float32)[:, rng.integers(10, size=BATCH)]
    rivals = {"NumPy": numpy_stepper(weights, x, y), "cudamat": cudamat_stepper(weights, x, y)}
    times = {name: [] for name in rivals}
    for _ in range(args.rounds):
        for name, (step, _) in rivals.items():
            time.sleep(0.3)  # the other's BLAS threads spin for a while before they sleep
            start = clock()
            for _ in range(STEPS):
                step()
            times[name].append((clock() - start) / STEPS * 1e3)
    np.testing.assert_allclose(*(result() for _, result in rivals.values()), atol=1e-3)
    theirs, ours = map(statistics.median, times.values())
    print(f"NumPy {theirs:.2f} ms, cudamat {ours:.2f} ms a step: {theirs / ours:.2f} times as fast")


if __name__ == "__main__":
    main()
