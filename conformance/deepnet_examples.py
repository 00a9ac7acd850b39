#!/usr/bin/env python3
"""Train every example model of deepnet's repository for some steps, on made-up data.

    deepnet_examples.py CHECKOUT

CHECKOUT is a copy of nitishsrivastava/deepnet. The models keep their sizes and settings. Only their
paths change, so that each pretrained part comes from the checkpoint of an earlier example. A model
passes if its statistics and parameters stay finite and its weights move.
"""

import argparse
import contextlib
import io
import os
import sys
import tempfile
import warnings
from pathlib import Path

import numpy as np

from deepnet import compute_data_stats, deepnet_pb2, trainer, util

SIZE, BATCH, STEPS = 64, 16, 3
KINDS = deepnet_pb2.Hyperparams


def stand_in(layer, activation, rng):
    shape = SIZE, layer.dimensions * layer.numlabels
    if activation == KINDS.SOFTMAX:
        return rng.integers(layer.numlabels, size=(SIZE, layer.dimensions))
    if activation == KINDS.REPLICATED_SOFTMAX:
        return rng.poisson(0.01, shape)
    return rng.normal(size=shape) if activation == KINDS.LINEAR else rng.random(shape) < 0.2


def write_data(model):
    rng, listing = np.random.default_rng(0), deepnet_pb2.Dataset(name="stand_in")
    for layer in model.layer:
        activation = util.LoadMissing(layer.hyperparams, model.hyperparams).activation
        field = layer.data_field
        for name in sorted({field.train, field.validation, field.test} - {""}):
            rows = stand_in(layer, activation, rng)
            np.save(name, rows)
            files = {"file_pattern": name + ".npy", "stats_file": name + "_stats.npz"}
            listing.data.add(name=name, size=SIZE, dimensions=rows.shape[1:], **files)
    util.WritePbtxt("data.pbtxt", listing)
    for data in listing.data:
        compute_data_stats.main(["data.pbtxt", data.stats_file, data.name])


def sources(model):
    parts = (*model.layer, *model.edge)
    return [param.pretrained_model for part in parts for param in part.param]


def operation_for(path, model):
    """The example's own training operation, made short."""
    boltzmann = model.model_type != model.FEED_FORWARD_NET
    folder = next(x for x in path.parents if x.parent.name == "examples")
    files = sorted([*folder.glob("train*.pbtxt"), *folder.glob("trainers/*/*.pbtxt")])
    op = next(x for x in map(util.ReadOperation, files) if bool(x.optimizer) == boltzmann)
    op.stopcondition.steps = op.eval_after = op.checkpoint_after = STEPS
    op.batchsize, op.data_proto, op.data_proto_prefix = BATCH, "data.pbtxt", ""
    op.checkpoint_directory = "."
    return op, util.ReadOperation(folder / "eval.pbtxt")


def train(path, model):
    write_data(model)
    net = trainer.CreateDeepnet(model, *operation_for(path, model))
    net.LoadModelOnGPU()
    net.CopyModelToCPU()
    before = net.DeepCopy()
    with contextlib.redirect_stdout(io.StringIO()), warnings.catch_warnings(action="ignore"):
        net.Train()
    after = util.ReadModel(net.net.name + "_LAST")
    stats = [*after.train_stats, *after.validation_stats, *after.test_stats]
    assert stats and np.isfinite([[x.error, x.cross_entropy] for x in stats]).all(), stats
    for old, new in zip(before.edge, after.edge):
        assert np.isfinite(util.ParameterAsNumpy(new.param[0])).all(), "a weight is not finite"
        assert old.param[0].mat != new.param[0].mat, "an edge has not learnt"


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("checkout", type=Path)
    examples = parser.parse_args().checkout.resolve() / "deepnet" / "examples"
    files = [x for x in sorted(examples.rglob("*.pbtxt")) if "model_type" in x.read_text()]
    if not files:
        parser.error(f"there are no models under {examples}")
    waiting, failed = {path: util.ReadModel(path) for path in files}, 0
    for model in waiting.values():
        model.prefix = ""
        for names in sources(model):
            names[:] = [os.path.basename(name) for name in names]
    with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
        while waiting:
            lacking = {
                path: sum(not os.path.exists(name) for names in sources(model) for name in names)
                for path, model in waiting.items()
            }
            path = min(lacking, key=lacking.get)
            try:
                train(path, waiting.pop(path))
                print("ok  ", path.relative_to(examples), flush=True)
            except (AssertionError, ValueError, OSError) as error:
                print("FAIL", path.relative_to(examples), error, flush=True)
                failed += 1
    print(f"{len(files) - failed} passed, {failed} failed")
    return 1 if failed else 0


if __name__ == "__main__":
    sys.exit(main())
