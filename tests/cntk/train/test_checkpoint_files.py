import os
import shutil
import sys
from pathlib import Path

import numpy as np
import pytest

import cntk as C
from cntk._format import files


@pytest.fixture
def trainer():
    model = C.layers.Dense(1)(C.input_variable(1))
    made = C.Trainer(model, C.square(model), C.momentum_sgd(model.parameters, 0.1, 0.9))
    for name, value in (("early", 1), ("late", 2)):
        model.b.value = np.float32([value])
        made.save_checkpoint(name, {"name": name})
    model.b.value = np.float32([3])
    return made


def without(path, *keys):
    state = files.read_dictionary(path)
    files.write_dictionary(path, {key: x for key, x in state.items() if key not in keys})


@pytest.mark.parametrize("missing", [(), ("WeightsChecksum",)], ids=["today", "first release"])
def test_halves_of_two_checkpoints_are_refused(trainer, missing):
    without("early.ckp", *missing)
    shutil.copy("early.ckp", "late.ckp")
    with pytest.raises(ValueError, match=r"'late' is not the model that was saved with 'late.ckp'"):
        trainer.restore_from_checkpoint("late")
    assert trainer.model.b.value == 3
    assert trainer.restore_from_checkpoint("early") == {"name": "early"}


def test_the_same_weights_may_be_saved_over_the_checkpoints_model(trainer):
    trainer.restore_from_checkpoint("late")
    trainer.model.save("late")
    assert trainer.restore_from_checkpoint("late") == {"name": "late"}


@pytest.mark.skipif(sys.platform == "win32", reason="Windows has no POSIX modes")
def test_both_files_keep_their_modes_and_links(trainer):
    os.chmod("late", 0o600)
    os.chmod("late.ckp", 0o640)
    os.link("early.ckp", "twin")
    Path("new").touch(0o600)
    for name in ("early", "late", "new"):
        trainer.save_checkpoint(name, {"name": "again"})
    modes = [os.stat(name).st_mode & 0o777 for name in ("late", "late.ckp", "new.ckp")]
    assert modes == [0o600, 0o640, 0o600] and os.path.samefile("early.ckp", "twin")
    assert trainer.restore_from_checkpoint("early") == {"name": "again"}
    assert len(os.listdir()) == 7
