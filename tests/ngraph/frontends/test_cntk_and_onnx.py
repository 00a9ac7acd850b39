import numpy as np
import onnx
import pytest
from numpy.testing import assert_allclose

import cntk as C
import ngraph as ng
from ngraph.frontends.cntk.cntk_importer import importer
from ngraph.frontends.onnx.onnx_importer.backend import NgraphBackend
from ngraph.frontends.onnx.onnx_importer.importer import import_onnx_file


def test_a_cntk_model_scores_as_in_cntk_and_then_trains():
    np.random.seed(0)
    layers = [C.layers.Dense(8), C.layers.BatchNormalization(), C.relu, C.layers.Dropout(0.1)]
    model = C.layers.Sequential([*layers, C.layers.Dense(4)])(C.input_variable(3))
    scores, (x,) = importer.CNTKImporter(batch_size=4).import_model(model)
    labels, transformer = ng.placeholder({"N": 4, "Y": 4}), ng.transformers.make_transformer()
    data, targets = np.random.normal(size=(4, 3)).astype(np.float32), np.eye(4)[[1, 2, 3, 0]]
    assert_allclose(transformer.computation(scores, x)(data.T).T, model.eval(data), rtol=1e-4)
    step = transformer.computation(
        importer.create_loss_and_learner(scores, labels, 0.2, 0.5), x, labels
    )
    costs = [step(data.T, targets) for _ in range(60)]
    error = transformer.computation(importer.classification_error(scores, labels), x, labels)
    assert costs[-1] < costs[0] / 4 and error(data.T, targets) == 0


def test_a_cntk_recurrence(run):
    model = C.layers.Recurrence(C.layers.GRU(2))(C.sequence.input_variable(3))
    y, (x,) = importer.CNTKImporter(batch_size=2, sequence_length=4).import_model(model)
    data = np.random.default_rng(0).normal(size=(2, 4, 3)).astype(np.float32)
    assert_allclose(run(y, {x: data.T}).T, model.eval(list(data)), atol=1e-6)


def test_an_imported_model_refuses_what_cntk_refuses(run):
    model = C.gather(C.constant(np.eye(2, dtype=np.float32)), C.input_variable(()))
    y, (x,) = importer.CNTKImporter(batch_size=2).import_model(model)
    assert run(y, {x: [1, 1]}).tolist() == [[0, 0], [1, 1]]
    with pytest.raises(Exception) as own:
        model.eval(np.float32([1, 5]))
    with pytest.raises(own.type, match="index"):
        run(y, {x: [1, 5]})


def test_the_mean_loss_of_scores(run):
    scores, labels = ng.constant(0, {"Y": 4, "N": 2}), ng.constant(0.25, {"N": 2, "Y": 4})
    assert_allclose(run(importer.cross_entropy_with_softmax(scores, labels)), np.log(4), 1e-6)


def save(kind):
    helper, real = onnx.helper, onnx.TensorProto.FLOAT
    graph = helper.make_graph(
        [
            helper.make_node(kind, ["x", "w"], ["y"]),
            helper.make_node("ArgMax", ["y"], ["best"], axis=1),
        ],
        "graph",
        [helper.make_tensor_value_info("x", real, ["batch", 2])],
        [
            helper.make_tensor_value_info(*row, None)
            for row in (("y", real), ("best", onnx.TensorProto.INT64))
        ],
        [onnx.numpy_helper.from_array(np.float32([[1, 2], [3, 4]]), "w")],
    )
    onnx.save(helper.make_model(graph), "model.onnx")
    return "model.onnx"


def test_an_onnx_file_runs_and_its_weights_have_derivatives(run):
    y, best = import_onnx_file(save("MatMul"), sizes={"batch": 1})
    (w,) = y["output"].variables()
    slope = ng.deriv(ng.sum(y["output"]), w)
    got = run([y["output"], best["output"], slope], {y["inputs"][0]: [[1, 10]]})
    assert [x.tolist() for x in got] == [[[31, 42]], [[1]], [[1, 1], [10, 10]]]
    assert (best["name"], got[1].dtype) == ("best", np.int64)


def test_onnx_errors_name_the_op_or_the_size():
    with pytest.raises(NotImplementedError, match="Sparkle"):
        import_onnx_file(save("Sparkle"), sizes={"x": (1, 2)})
    with pytest.raises(ValueError, match="'batch': length"):
        import_onnx_file(save("MatMul"))
    with pytest.raises(ValueError, match="'btach'"):
        import_onnx_file(save("MatMul"), sizes={"batch": 1, "btach": 2})


def test_the_backend_runs_a_node_of_the_earliest_onnx():
    node = onnx.helper.make_node("Dot", ["a", "b"], ["c"])
    assert NgraphBackend.run_node(node, [np.ones((1, 2)), np.ones((2, 1))]) == [2]
