"""CNTK models through regrad.to_onnx and regrad.to_jax."""

from pathlib import Path

import jax
import numpy as np
import onnx
import onnxruntime
import pytest

import cntk as C
import regrad
from cntk import layers as L

MODELS = sorted((Path(__file__).parents[1] / "parity" / "cntk" / "models").glob("*.model"))
MODELS = [path for path in MODELS if path.stem != "proposals"]  # its layer is Python code


def compare_with_onnxruntime(model, *length_sets):
    regrad.to_onnx(model, "model.onnx")
    session = onnxruntime.InferenceSession("model.onnx")
    random, ports = np.random.default_rng(0), [x.name for x in session.get_inputs()]
    for lengths in length_sets:
        feed, arrays = {}, []
        for x in model.arguments:
            lead = (len(lengths), max(lengths))[: len(x.dynamic_axes)]
            shape = lead + tuple(max(lengths) + 3 if n < 0 else n for n in x.shape)
            arrays.append(random.normal(size=shape).astype(x.dtype))
            feed[x] = [s[:n] for s, n in zip(arrays[-1], lengths)] if lead[1:] else arrays[-1]
        found = session.run(None, dict(zip(ports, arrays + [np.array(lengths)] * len(ports))))
        values = model.forward(feed)[1]
        for y, got in zip(model.outputs, found):
            if y.has_sequence_axis():
                assert got.shape[1] == max(map(len, values[y]))
                for padded, want in zip(got, values[y], strict=True):
                    np.testing.assert_allclose(padded[: len(want)], want, atol=1e-4)
                    assert not padded[len(want) :].any()
            else:
                np.testing.assert_allclose(got, values[y], atol=1e-4)
    return session, found


@pytest.mark.parametrize("path", MODELS, ids=lambda path: path.stem)
def test_saved_models_agree_at_two_batch_sizes_and_lengths(path):
    compare_with_onnxruntime(C.load_model(path), [5, 3], [2, 8, 4])


def test_lengths_that_depend_on_the_data_are_returned():
    x = C.sequence.input_variable(2, name="x")
    positive = C.sequence.gather(x, C.greater(x[0] + 9 * C.sequence.is_first(x), 0), name="kept")
    doubled = C.sequence.gather(x, C.sequence.broadcast_as(1.5, x), name="longer")
    packed = C.sequence.unpack(C.sequence.slice(x, 1, -1), -1, no_mask_output=True)
    session, found = compare_with_onnxruntime(C.combine(positive, doubled, packed), [5, 3])
    names = [y.name for y in session.get_outputs()]
    assert names == ["kept", "longer", "output", "kept_lengths", "longer_lengths"]
    assert found[-1].tolist() == [8, 5]


def test_layers_become_real_nodes_under_their_names():
    x = C.input_variable((1, 6, 6), name="image")
    hidden = L.Convolution2D(3, 2, name="first")(x)
    regrad.to_onnx(L.Dense(3, name="last")(L.BatchNormalization(1)(hidden)), "model.onnx")
    graph = onnx.load("model.onnx").graph
    assert {"Conv", "BatchNormalization", "MatMul"} <= {node.op_type for node in graph.node}
    assert "first" in {name for node in graph.node for name in node.output}
    assert {"first.W", "last.b"} <= {tensor.name for tensor in graph.initializer}
    assert graph.input[0].type.tensor_type.shape.dim[0].dim_param == "batch"


def test_a_user_function_is_refused_with_its_line():
    class Same(C.UserFunction):
        def infer_outputs(self):
            return [C.output_variable(2, np.float32, self.inputs[0].dynamic_axes)]

    with pytest.raises(NotImplementedError, match=r"(?s)test_export\.py.*built-in operators"):
        regrad.to_onnx(C.user_function(Same([C.input_variable(2)])), "model.onnx")


def test_the_jax_function_works_under_jit_grad_and_vmap():
    x = C.sequence.input_variable(2, name="x")
    model = L.Dense(1, name="out")(L.Fold(L.GRU(3))(x))
    apply, parameters = regrad.to_jax(model)
    data, lengths = np.random.default_rng(0).normal(size=(2, 4, 2)).astype("f4"), np.array([4, 2])
    feed = [data[0], data[1, :2]]
    found = jax.jit(apply)(parameters, data, x_lengths=lengths)
    np.testing.assert_allclose(found, model.eval(feed), atol=1e-6)
    slopes = jax.jit(jax.grad(lambda p: apply(p, data, x_lengths=lengths).sum()))(parameters)
    np.testing.assert_allclose(slopes["out.W"], model.grad(feed, [model.out.W]), atol=1e-6)
    mapped = jax.jit(jax.vmap(apply, (None, 0)))(parameters, data[:, None])
    np.testing.assert_allclose(mapped[0], found[:1], atol=1e-6)
    with pytest.raises(ValueError, match="x takes the shape"):
        apply(parameters, data[0])


def test_a_notebook_shows_names_as_text():
    page = L.Dense(3, name="<script>")(C.input_variable(4))._repr_html_()
    assert "<td>&lt;script&gt;</td><td>Dense</td><td>batch x 3</td><td>15</td>" in page
