"""A training step of the `train.py` that `regrad.to_torch` writes, against torch_workloads.py.

    python ported_step.py [NAME ...]

The two take turns on the same batches, on one thread. Each figure is a median of processor time.
"""

import argparse
import runpy
import sys
import tempfile
import time

import numpy as np
import torch
import torch_workloads
import workloads as W

import cntk as C
import regrad


def trainer_of(C, x, y, z, learner, loss=None):
    loss = C.cross_entropy_with_softmax(z, y) if loss is None else loss
    return C.Trainer(z, (loss, None), [learner])


def ported(name):
    with tempfile.TemporaryDirectory() as folder:
        regrad.to_torch(getattr(W, name)(C), folder)
        sys.path.insert(0, folder)
        trainer = runpy.run_path(f"{folder}/train.py")["Trainer"]()
        del sys.path[0], sys.modules["model"]

    def step(x, y):
        if name == "lstm_tagger":
            lengths = np.array([len(row) for row in x])
            blocks = (torch_workloads.padded(rows, lengths.max()).T.clip(0) for rows in (x, y))
            return trainer.step(*map(torch.from_numpy, (*blocks, lengths)))
        y = W.one_hot(y, 10) if name == "capsule" else y
        return trainer.step(torch.from_numpy(x), torch.from_numpy(y))

    return step


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", default=list(torch_workloads.LEARNERS))
    parser.add_argument("--seconds", type=float, default=4, help="for each program")
    args = parser.parse_args()
    torch.set_num_threads(1)
    W.training = trainer_of
    for name in args.names:
        steps, batches, times = (ported(name), torch_workloads.build(name)), W.DATA[name](), []
        end = time.time() + args.seconds
        while time.time() < end or len(times) < 6:
            marks = [time.process_time()]
            for step in steps:
                step(*batches[len(times) % len(batches)])
                marks.append(time.process_time())
            times.append(np.diff(marks))
        ours, theirs = 1000 * np.median(times[1:], axis=0)
        print(f"{name:16} {ours:8.2f} ms ported {theirs:8.2f} ms by hand {ours / theirs:6.2f}")


if __name__ == "__main__":
    main()
