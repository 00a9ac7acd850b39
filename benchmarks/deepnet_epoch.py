"""Time an epoch of a 784-512-10 net, in deepnet's trainer and in plain NumPy.

    python benchmarks/deepnet_epoch.py [--rounds 7] [--decay 0.0001] [--cpu-time]

Both do the same work in float32: 60,000 shuffled examples in batches of 100, logistic units,
softmax, momentum, L2 decay, and the cross entropy and accuracy. They take turns, and each figure is
the median over the rounds. Run it on an otherwise idle machine.
"""

import argparse
import contextlib
import io
import statistics
import tempfile
import time
from pathlib import Path

import numpy as np

from deepnet import trainer

SIZE, BATCH, RATE, MOMENTUM = 60000, 100, 0.01, 0.9

MODEL = """name: "net" model_type: FEED_FORWARD_NET
hyperparams { base_epsilon: %g initial_momentum: %g final_momentum: %g
              apply_l2_decay: %s l2_decay: %g activation: LOGISTIC }
layer { name: "x" dimensions: 784 is_input: true data_field { train: "x" } }
layer { name: "hidden" dimensions: 512 param { name: "bias" } }
layer { name: "y" dimensions: 1 numlabels: 10 is_output: true param { name: "bias" }
        hyperparams { activation: SOFTMAX } loss_function: CROSS_ENTROPY data_field { train: "y" } }
edge { node1: "x" node2: "hidden"
       param { name: "weight" initialization: PRETRAINED pretrained_model: "w1.npy" } }
edge { node1: "hidden" node2: "y"
       param { name: "weight" initialization: PRETRAINED pretrained_model: "w2.npy" } }
"""
DATA = f"""data {{ name: "x" file_pattern: "x.npy" size: {SIZE} dimensions: 784 }}
data {{ name: "y" file_pattern: "y.npy" size: {SIZE} dimensions: 1 }}"""
TRAIN = f"""stopcondition {{ steps: 1000000200 }} batchsize: {BATCH} randomize: true
data_proto: "data.pbtxt" eval_after: {SIZE // BATCH} checkpoint_after: 1000000200"""


def numpy_epoch(x, y, weights, speeds, decay):
    w1, b1, w2, b2 = weights
    cost, right, rows = 0.0, 0, np.arange(BATCH)
    for picks in np.random.permutation(SIZE).reshape(-1, BATCH):
        batch, labels = x[picks], y[picks]
        hidden = 1 / (1 + np.exp(-(batch @ w1 + b1)))
        scores = hidden @ w2 + b2
        error = np.exp(scores - scores.max(1, keepdims=True))
        error /= error.sum(1, keepdims=True)
        cost -= np.log(error[rows, labels] + 1e-10).sum()
        right += (error.argmax(1) == labels).sum()
        error[rows, labels] -= 1
        error /= BATCH
        back = (error @ w2.T) * hidden * (1 - hidden)
        slopes = batch.T @ back, back.sum(0), hidden.T @ error, error.sum(0)
        for w, speed, slope in zip(weights, speeds, slopes):
            speed *= MOMENTUM
            speed += slope
            if decay and w.ndim == 2:
                speed += decay * w
            w -= RATE * speed
    return cost / SIZE, right / SIZE


class Finished(Exception):
    pass


class Race(io.StringIO):
    """The trainer's standard output. After each of its epochs, NumPy has a turn."""

    def __init__(self, rival, rounds, clock):
        super().__init__()
        self.clock = clock
        self.rival, self.rounds, self.ours, self.theirs = rival, rounds, [], []
        self.start = self.clock()

    def flush(self):
        self.ours.append(self.clock() - self.start)
        start = self.clock()
        self.cost = self.rival()[0]
        self.theirs.append(self.clock() - start)
        if len(self.ours) > self.rounds:
            raise Finished
        time.sleep(0.3)  # BLAS threads spin for a while before they sleep
        self.start = self.clock()


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--rounds", type=int, default=7)
    parser.add_argument("--decay", type=float, default=1e-4, help="L2 decay, or 0 for none")
    parser.add_argument("--cpu-time", action="store_true", help="for use with taskset -c 0")
    args = parser.parse_args()
    clock = time.process_time if args.cpu_time else time.perf_counter
    rng = np.random.default_rng(0)
    x = rng.standard_normal((SIZE, 784), np.float32)
    y = x[:, :10].argmax(1)
    w1, w2 = (0.03 * rng.standard_normal(shape, np.float32) for shape in [(784, 512), (512, 10)])
    weights = [w1, np.zeros(512, np.float32), w2, np.zeros(10, np.float32)]
    speeds = [np.zeros_like(w) for w in weights]
    model = MODEL % (RATE, MOMENTUM, MOMENTUM, str(bool(args.decay)).lower(), args.decay)
    with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
        for name, array in {"x": x, "y": y, "w1": w1, "w2": w2}.items():
            np.save(name, array)
        for name, text in {"model": model, "data": DATA, "train": TRAIN}.items():
            Path(name + ".pbtxt").write_text(text)
        race = Race(lambda: numpy_epoch(x, y, weights, speeds, args.decay), args.rounds, clock)
        net = trainer.CreateDeepnet(*trainer.LoadExperiment("model.pbtxt", *["train.pbtxt"] * 2))
        with contextlib.redirect_stdout(race), contextlib.suppress(Finished):
            net.Train()
    last = net.net.train_stats[-1]
    np.testing.assert_allclose(last.cross_entropy / last.count, race.cost, rtol=0.05)
    theirs, ours = statistics.median(race.theirs[1:]), statistics.median(race.ours[1:])
    print(f"NumPy {theirs:.2f} s, deepnet {ours:.2f} s an epoch: {theirs / ours:.2f} times as fast")
    print(f"deepnet's first epoch, with loading and compiling: {race.ours[0]:.2f} s")


if __name__ == "__main__":
    main()
