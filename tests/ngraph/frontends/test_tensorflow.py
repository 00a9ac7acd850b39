"""The files and answers come from TensorFlow 1.13, by conformance/ngraph_fixtures.py."""

from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_allclose

import ngraph as ng
from ngraph.frontends.tensorflow.tf_importer import ngraph_shaped as shaped
from ngraph.frontends.tensorflow.tf_importer.importer import TFImporter

FILES = Path(__file__).parent / "files"
ANSWERS = dict(np.load(FILES / "tf_answers.npz"))


def load(path, **options):
    importer = TFImporter(**options)
    importer.import_protobuf(path)
    return importer.get_op_handle_by_name


def test_each_op_gives_what_tensorflow_gave(run):
    node = load(FILES / "tf_ops.pb", batch_size=2)
    names = [name for name in ANSWERS if name.startswith("out/")]
    feed = {node(name): ANSWERS[name] for name in ("x", "image", "labels")}
    for name, got in zip(names, run(list(map(node, names)), feed)):
        assert got.shape == ANSWERS[name].shape, name
        assert_allclose(got, ANSWERS[name], rtol=1e-4, atol=1e-5, err_msg=name)


def test_what_cannot_be_imported_is_named():
    node = load(FILES / "tf_ops.pb")
    with pytest.raises(NotImplementedError, match="no rule for the op Cumsum"):
        node("unknown")
    with pytest.raises(ValueError, match=r"'x'.*batch_size="):
        node("out/abs")
    with pytest.raises(KeyError, match="no node 'absent'"):
        node("absent")


@pytest.mark.parametrize("checkpoint", ["tf_v1", "tf_v2"])
def test_a_meta_graph_restores_its_checkpoint(checkpoint):
    importer, transformer = TFImporter(), ng.transformers.make_transformer()
    importer.import_meta_graph(FILES / "tf_v2.meta", FILES / checkpoint)
    x, count, init = importer.get_op_handle(["x", "count", "init"])
    transformer.computation(init)()
    transformer.computation(importer.get_restore_op())()
    scores, step = transformer.computation([*importer.get_collection_handle(["scores"]), count], x)(
        ANSWERS["x"]
    )
    assert_allclose(scores, ANSWERS["restored"], rtol=1e-5)
    assert step == 8


@pytest.mark.parametrize("size", [0, 100, 5000])
def test_a_cut_file_is_refused(size):
    Path("cut").write_bytes((FILES / "tf_ops.pb").read_bytes()[:size])
    with pytest.raises(ValueError, match="cut is not a whole GraphDef"):
        load("cut")
    importer = TFImporter()
    importer.import_meta_graph(FILES / "tf_v2.meta", "cut")
    with pytest.raises(ValueError, match="checkpoint cut cannot be read"):
        importer.get_restore_op()


def test_text_with_a_mark_windows_line_ends_and_a_cycle():
    text = '\ufeffnode {\r\n name: "a" op: "Neg" input: "a" device: "/cpu:0"\r\n}\r\n'
    Path("graph.pbtxt").write_bytes(text.encode())
    with pytest.raises(NotImplementedError, match="depends on itself"):
        load("graph.pbtxt")("a")


def test_shaped_ops_broadcast_as_numpy_does(run):
    x, column = shaped.placeholder(shape=(2, 3)), shaped.constant([[1], [2]])
    y = shaped.matmul(shaped.add(x, column), shaped.ones((4, 3)), transpose_b=True)
    assert run(shaped.reduce_sum(y, 1, keep_dims=True), {x: 1}).tolist() == [[24], [36]]
