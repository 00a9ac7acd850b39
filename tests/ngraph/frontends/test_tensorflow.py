"""The files and answers come from TensorFlow 1.13, by conformance/ngraph_fixtures.py."""

import shutil
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_allclose

import ngraph as ng
from ngraph.frontends.tensorflow.tf_importer import ngraph_shaped as shaped
from ngraph.frontends.tensorflow.tf_importer._checkpoint import read_checkpoint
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


@pytest.mark.parametrize(("encoding", "end"), [("utf-8-sig", "\r"), ("utf-16", "\r\n")])
def test_text_from_other_systems_with_a_cycle(encoding, end):
    text = '# A loop\nnode {\n name: "я" op: "Neg" input: "я" device: "/cpu:0"\n}\n'
    Path("graph.pbtxt").write_text(text, encoding, newline=end)
    with pytest.raises(NotImplementedError, match="depends on itself"):
        load("graph.pbtxt")("я")


HUGE = "tensor { dtype: DT_FLOAT tensor_shape { dim { size: 1000000000000 } } }"


@pytest.mark.parametrize(
    ("data", "cause"),
    [
        (b"library {\n" + b"x {" * 1000, "at line 1"),
        (b'versions { a {\n b: "}" } }\nnode { name: "a" opp: "Neg" }', 'line 3.*"opp"'),
        (b'node { name: "a" op: "Placeholder" attr { key: "shape" value { i: 3 } } }', "as i,"),
        (b'node {\nname: "a"\nop 3 }', "at line 3"),
        (b"\n\x03\n\x01\xff", "bad UTF-8"),
        (
            f'node {{ name: "a" op: "Const" attr {{ key: "value" value {{ {HUGE} }} }} }}'.encode(),
            r"more than 2\*\*30 elements",
        ),
    ],
)
def test_a_bad_graph_is_refused_with_its_cause(data, cause):
    Path("graph").write_bytes(data)
    with pytest.raises(ValueError, match=cause):
        load("graph")("a")


def test_a_text_graph_with_parts_that_are_not_needed(run):
    def graph(key, seed=0):
        size = "dtype: DT_INT32 tensor_shape { dim { size: 1 } } int_val: 5"
        Path("graph").write_text(f"""
            node {{ name: "n" op: "Const"
                attr {{ key: "value" value {{ tensor {{ {size} }} }} }} }}
            node {{ name: "a" op: "RandomStandardNormal" input: "n" device: "/cpu:0"
                attr {{ key: "{key}" value {{ i: {seed} }} }}
                attr {{ key: "_class" value {{ list {{ s: "loc:@n" }} }} }} }}
            library {{ function {{ signature {{ name: "f" }} }} }} versions {{ producer: 27 }}""")
        return run(load("graph")("a")).tolist()

    assert graph("seed", 3) == graph("seed", 3) != graph("seed", 4)
    assert graph("seed") != graph("seed")
    with pytest.raises(NotImplementedError, match="'sead' is misspelt"):
        graph("sead", 3)


def test_a_changed_byte_in_a_checkpoint_index_gives_arrays_or_an_error():
    shutil.copy(FILES / "tf_v2.data-00000-of-00001", "c.data-00000-of-00001")
    index, refused = (FILES / "tf_v2.index").read_bytes(), 0
    for at in range(len(index)):
        Path("c.index").write_bytes(index[:at] + b"\xff" + index[at + 1 :])
        try:
            assert read_checkpoint("c", ["layer/b"])["layer/b"].size == 2
        except (ValueError, FileNotFoundError):
            refused += 1
    assert 0 < refused < len(index)


def test_shaped_ops_broadcast_as_numpy_does(run):
    x, column = shaped.placeholder(shape=(2, 3)), shaped.constant([[1], [2]])
    y = shaped.matmul(shaped.add(x, column), shaped.ones((4, 3)), transpose_b=True)
    assert run(shaped.reduce_sum(y, 1, keep_dims=True), {x: 1}).tolist() == [[24], [36]]
