import io
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

import cntk as C
from cntk._format import files
from cntk._graph.op_table import OPS
from cntk.cntk_py import Dictionary

FIXTURES = Path(__file__).parents[2] / "fixtures"


def entries_of(model, op):
    """A model's dictionary, and in it the entries of its first function with this op."""
    saved = model.serialize()
    return saved, next(f for f in saved["primitive_functions"] if f["op"] == OPS[op].id)


def loaded(saved):
    return C.load_model(files.serialized(saved))


def test_paths_bytes_and_streams_load():
    path = FIXTURES / "dense.model"
    data = path.read_bytes()
    for source in (path, str(path), data, bytearray(data), io.BytesIO(data)):
        assert C.load_model(source).W.value.tolist() == [[1, 2], [3, -4]]


@pytest.mark.parametrize(
    ("op", "expected"),
    [
        ("SquaredError", 0.5),
        ("CrossEntropyWithSoftmax", np.log(2)),
        ("Logistic", 2 * np.log(2)),
        ("SumAll", 1),
        ("Sigmoid", [[1 / (1 + np.exp(-0.5))] * 2]),
        ("LogSoftmax", [[-np.log(2)] * 2]),
        ("Pass", [[0.5, 0.5]]),
    ],
)
def test_ops_that_python_no_longer_writes(op, expected):
    x, y = C.input_variable(2, name="x"), C.input_variable(2, name="y")
    saved, entries = entries_of(x + y, "Plus")
    count = 2 if op in ("SquaredError", "CrossEntropyWithSoftmax", "Logistic") else 1
    entries |= {"op": OPS[op].id, "inputs": entries["inputs"][:count]}
    feed = dict([("x", [[0.5, 0.5]]), ("y", [[1, 0]])][:count])
    np.testing.assert_allclose(loaded(saved).eval(feed), expected, 1e-6)


def test_a_lattice_criterion_loads_and_only_refuses_to_run():
    C.load_model(FIXTURES / "lattice.model").save("again.model")
    model = C.load_model("again.model")
    assert model.root_function.attributes["SeqGammarAMF"] == 14
    scores = C.combine([model.find_by_name("scores")])
    np.testing.assert_allclose(scores.eval([np.eye(3, dtype="f")])[0], model.parameters[0].value)
    with pytest.raises(NotImplementedError, match="cannot evaluate LatticeSequenceWithSoftmax"):
        model.eval({x: [np.ones((2, *x.shape), "f")] for x in model.arguments})


def test_an_old_batch_normalization_gains_a_count():
    model = C.layers.BatchNormalization()(C.input_variable(2))
    saved, entries = entries_of(model, "BatchNormalization")
    entries["inputs"].pop()
    assert len(entries_of(loaded(saved), "BatchNormalization")[1]["inputs"]) == 6


def test_an_old_sum_over_the_sequence_axis():
    saved, entries = entries_of(C.negate(C.sequence.input_variable(1)), "Negate")
    settings = {"axis": C.Axis.operand_sequence_axis(), "reductionOpName": "Sum"}
    entries |= {"op": OPS["ReduceElements"].id, "attributes": settings}
    assert loaded(saved).eval([np.float32([[1], [2]]), np.float32([[5]])]).tolist() == [[3], [5]]


def test_an_old_reduction_names_its_axis_differently_and_keeps_it():
    saved, entries = entries_of(C.reduce_sum(C.input_variable((1, 2))), "ReduceElements")
    index = C.Axis.all_static_axes().static_axis_index(checked=False)
    entries["attributes"] = {
        "axis": C.Axis._special(index, "staticAxis_"),
        "reductionOpName": "Sum",
    }
    assert loaded(saved).eval([[[1, 2]]]).tolist() == [[[3]]]


def test_an_old_model_keeps_its_random_streams_apart():
    saved, entries = entries_of(C.dropout(C.input_variable(2), 0.5), "Dropout")
    entries["attributes"] = {"dropoutRate": 0.5}
    saved["state"] = {entries["uid"]: {"rng_seed": 11, "rng_offset": 22}}
    settings = loaded(saved).root_function.attributes
    assert (settings["rngSeed"], settings["rngOffset"]) == (11, 22)


def test_a_dropped_inner_axis_is_saved_as_the_original_can_run_it():
    model = C.reduce_sum(C.input_variable((2, 3, 1)), axis=1, keepdims=False)
    saved, entries = entries_of(model, "ReduceElements")
    assert entries["attributes"]["reductionKeepDimensions"]
    assert loaded(saved).eval(np.ones((1, 2, 3, 1), "f")).tolist() == [[[3], [3]]]


def test_restore_takes_up_the_random_stream_where_it_was():
    x, ones = C.input_variable(64, needs_gradient=True), np.ones((1, 64), "f")
    model, other = C.dropout(x, 0.5, seed=1), C.dropout(x, 0.5, seed=2)
    model.grad(ones)
    model.save("model")
    other.restore("model")
    np.testing.assert_array_equal(other.grad(ones), model.grad(ones))


def test_what_protobuf_cannot_hold_has_its_arrays_after_the_message(monkeypatch):
    monkeypatch.setattr(files, "MESSAGE_LIMIT", 100)
    arrays = [np.float32([[1, 2]]), np.float64([3]), np.zeros(0, "f"), np.float16([4])]
    Dictionary({"arrays": arrays}).save("split")
    data = Path("split").read_bytes()
    assert data.startswith(b"ktnc")
    assert data.endswith(np.float32([1, 2]).tobytes() + np.float64(3).tobytes() + b"\0\0\x80@")
    for found, expected in zip(files.read_dictionary("split")["arrays"], arrays, strict=True):
        np.testing.assert_array_equal(found, expected, strict=True)
    with pytest.raises(ValueError, match=r"shape \(1,\) holds 0 values"):
        files.read_dictionary(data[:-1])


def test_arrays_that_reach_the_user_can_be_changed():
    model = C.negate(C.input_variable(1))
    model.custom_attributes = {"table": np.zeros(2, "f")}
    assert loaded(model.serialize()).custom_attributes["table"].flags.writeable
    assert files.read_dictionary(files.serialized({"a": np.zeros(2, "f")}))["a"].flags.writeable


def test_a_user_function_is_never_imported(monkeypatch):
    Path("planted.py").write_text("open('ran', 'w')")
    monkeypatch.syspath_prepend(".")
    saved, entries = entries_of(C.negate(C.input_variable(1)), "Negate")
    description = {"module": "planted", "class": "Op", "op_name": "Planted", "state": {}}
    entries |= {"type": "UserDefinedFunction", "user_defined_state": description}
    with pytest.raises(ValueError, match=r"^The data uses .* Import that module first"):
        loaded(saved)
    assert not Path("ran").exists()


def test_a_killed_save_leaves_the_earlier_file_whole():
    program = """if True:
        import os, sys, cntk as C
        model = C.layers.Dense(2)(C.input_variable(2))
        saves = {"2": C.Function.save, "1": C.debugging.save_as_legacy_model}
        os.fsync = lambda _: os._exit(9)
        saves[sys.argv[1]](model, sys.argv[1])
    """
    for path in "12":
        Path(path).write_bytes(b"earlier")
        assert subprocess.run([sys.executable, "-c", program, path]).returncode == 9
    assert Path("1").read_bytes() == Path("2").read_bytes() == b"earlier"


def test_an_op_from_another_build_is_named():
    saved, entries = entries_of(C.negate(C.input_variable(1)), "Negate")
    entries["op"] = 120
    with pytest.raises(NotImplementedError, match="It uses op number 120"):
        loaded(saved)
