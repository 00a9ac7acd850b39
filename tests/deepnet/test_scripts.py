import runpy
from pathlib import Path

import numpy as np
import scipy.io

from deepnet import export, util, write_model_to_mat

EXAMPLE = Path(__file__).parents[2] / "examples" / "deepnet" / "digits.py"


def test_pretrained_classifier_learns_the_digits():
    assert runpy.run_path(str(EXAMPLE))["main"]() >= 0.96


def test_checkpoint_converts_to_matlab():
    write_model_to_mat.main(["recorded/rbm_LAST", "rbm.mat"])
    weight = util.ParameterAsNumpy(util.ReadModel("recorded/rbm_LAST").edge[0].param[0])
    assert np.array_equal(scipy.io.loadmat("rbm.mat")["bits_features_weight"], weight)


def test_checkpoint_of_the_first_release_opens():
    folder = Path(__file__).parent / "checkpoints"
    net = export.load(folder / "classifier_LAST")
    assert util.ReadOperation(folder / "classifier_train_op_LAST").current_step == 60
    with np.load("recorded/classifier.npz") as wanted:
        for edge in net.edge:
            key = edge.name.replace(":", "-") + ".weight"
            np.testing.assert_allclose(edge.params["weight"].asarray(), wanted[key], atol=1e-4)
