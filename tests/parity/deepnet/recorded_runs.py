"""Four training runs of the original, on Python 2.7 with its CUDA kernels' arithmetic on a CPU.

runs/recorded has the printed lines, the checkpoints' statistics and the final parameters.
"""

import contextlib
import io
import json
import shutil
from pathlib import Path

import numpy as np

from deepnet import trainer, util

RUNS = Path(__file__).parent / "runs"


def train(name, operation):
    shutil.copytree(RUNS, ".", dirs_exist_ok=True)
    with contextlib.redirect_stdout(io.StringIO()) as printed:
        trainer.main([name + ".pbtxt", operation + ".pbtxt", "eval.pbtxt"])
    lines = [line for line in printed.getvalue().splitlines() if line.startswith("Step")]
    return util.ReadModel("out/%s_LAST" % name), lines


def agrees(name):
    model, lines = train(name, "train_sgd")
    recorded = json.loads((RUNS / "recorded" / (name + ".json")).read_text())
    assert lines == recorded["printed"]
    for split in ("train_stats", "validation_stats"):
        for stat, wanted in zip(getattr(model, split), recorded[split], strict=True):
            found = [getattr(stat, key) for key in wanted]
            np.testing.assert_allclose(found, list(wanted.values()), rtol=1e-4, atol=1e-5)
    parts = [(x.name, x) for x in model.layer] + [(x.node1 + "-" + x.node2, x) for x in model.edge]
    found = {key + "." + p.name: util.ParameterAsNumpy(p) for key, x in parts for p in x.param}
    with np.load(RUNS / "recorded" / (name + ".npz")) as wanted:
        assert set(found) == set(wanted)
        for key in wanted:
            np.testing.assert_allclose(found[key], wanted[key], rtol=1e-4, atol=1e-5)


def check_classifier():
    agrees("classifier")


def check_autoencoder():
    agrees("autoencoder")


def check_finetuning_from_a_checkpoint_of_the_original():
    agrees("finetune")


def check_rbm_ends_where_the_original_does():
    last = train("rbm", "train_cd")[0].validation_stats[-1]
    assert 1.0 <= last.error / last.count <= 1.1
