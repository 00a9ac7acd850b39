import os
import pickle
from pathlib import Path

import h5py
import numpy as np
import pytest

from neupy import layers, storage, tf

HERE = Path(__file__).parent
FORMATS = ("pickle", "json", "hdf5")


def network(width=2, weight=0):
    first = layers.Tanh(2, weight=weight, name="block/first")
    return layers.Input(3) >> first >> layers.Linear(width, weight=weight, name="second")


def total(network):
    return sum(x.eval().sum() for x in network.variables.values())


@pytest.mark.parametrize("kind", FORMATS)
def test_files_of_the_first_release_load(kind):
    model = network()
    getattr(storage, f"load_{kind}")(model, HERE / f"weights.{kind}")
    assert total(model) == 5


def test_models_pickled_by_the_first_release_load():
    models = storage.load_model(HERE / "models.pickle")
    assert total(models["adam"].network) == 5
    assert repr(models["adam"].regularizer) == "l2(0.1, exclude=['bias'])"
    assert models["sofm"].fit(np.ones((2, 2)), epochs=1).last_epoch == 2


def test_the_originals_pickled_models_load_without_running_code():
    models = storage.load_model(HERE.parents[1] / "parity" / "neupy" / "saved" / "models.pickle")
    assert models["optimizer"].momentum == 0.7
    assert models["sofm"].fit(np.ones((2, 2)), epochs=1).last_epoch == 3


@pytest.mark.parametrize("kind", FORMATS)
def test_a_misfit_or_a_cut_file_changes_no_weight(kind):
    save, load = getattr(storage, f"save_{kind}"), getattr(storage, f"load_{kind}")
    save(network(weight=1), "file")
    model = network(width=4)
    with pytest.raises(ValueError, match="of `second` has the shape"):
        load(model, "file")
    os.truncate("file", 200)
    with pytest.raises(storage.InvalidFormat, match="not a whole"):
        load(model, "file")
    assert total(model) == 0


def test_a_pickle_cannot_call_a_function():
    class Folder:
        def __reduce__(self):
            return os.mkdir, ("made",)

    Path("file").write_bytes(pickle.dumps(Folder()))
    with pytest.raises(storage.InvalidFormat):
        storage.load_pickle(network(), "file")
    with pytest.raises(storage.InvalidFormat, match="mkdir"):
        storage.load_model("file")
    assert not os.path.exists("made")


def test_files_that_promise_too_much_are_refused_unread():
    storage.save(network(), "file")
    with h5py.File("file", "r+") as file:
        del file["second/weight"]
        file["second"].create_dataset("weight", (10**6, 10**6), "f", chunks=(8, 8))
    with pytest.raises(ValueError, match=r"stored one \(1000000, 1000000\)"):
        storage.load(network(), "file")
    Path("deep").write_text("[" * 10**5)
    with pytest.raises(storage.InvalidFormat):
        storage.load_json(network(), "deep")
    Path("huge").write_bytes(b"cnumpy\nndarray\n(I1000000\ntR.")
    with pytest.raises(storage.InvalidFormat, match="not a whole"):
        storage.load_model("huge")


def test_a_model_may_name_any_activation():
    Path("file").write_bytes(pickle.dumps(layers.GRU(1, hidden_update=tf.nn.selu)))
    assert storage.load_model("file").hidden_update is tf.nn.selu


def test_a_damaged_heap_is_refused_before_hdf5_loops_on_it():
    data = bytearray((HERE / "weights.hdf5").read_bytes())
    first = data.index(b"GCOL") + 16
    data[first : first + 16] = bytes(16)
    Path("file").write_bytes(data)
    with pytest.raises(storage.InvalidFormat, match="impossible size"):
        storage.load(network(), "file")


@pytest.mark.parametrize("link", [h5py.ExternalLink("other", "second/bias"), h5py.SoftLink("/no")])
def test_an_array_that_is_elsewhere_or_gone_fails_the_whole_load(link):
    for name in ("file", "other"):
        storage.save(network(weight=1), name)
    with h5py.File("file", "r+") as file:
        del file["second/bias"]
        file["second/bias"] = link
    model = network()
    with pytest.raises(storage.InvalidFormat):
        storage.load(model, "file")
    assert total(model) == 0


def test_without_validation_stored_layers_need_no_names():
    data, target = storage.save_dict(network(weight=1)), network()
    for layer in data["layers"]:
        del layer["name"]
    with pytest.raises(storage.InvalidFormat, match="'name'"):
        storage.load_dict(target, data, skip_validation=False)
    storage.load_dict(target, data, skip_validation=True)
    assert total(target) == 10
