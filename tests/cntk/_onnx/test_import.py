"""ONNX files as CNTK functions, judged by onnxruntime."""

import numpy as np
import onnx
import onnxruntime
import pytest

import cntk as C
import regrad

RANDOM = np.random.default_rng(0)


def parsed(text, opset=17, **weights):
    model = onnx.parser.parse_model(f'<ir_version: 8, opset_import: ["" : {opset}]>\n{text}')
    for name, shape in weights.items():
        values = RANDOM.uniform(0.1, 0.6, shape).astype("f4")
        model.graph.initializer.append(onnx.numpy_helper.from_array(values, name))
    return model.SerializeToString()


def agreeing(data, *shapes):
    function = C.load_model(data, format=C.ModelFormat.ONNX)
    arrays = [RANDOM.normal(size=x).astype("f4") if isinstance(x, tuple) else x for x in shapes]
    session = onnxruntime.InferenceSession(data)
    wanted = session.run(None, dict(zip((x.name for x in session.get_inputs()), arrays)))
    values = function.forward({x: a.astype("f4") for x, a in zip(function.arguments, arrays)})[1]
    for y, want in zip(function.outputs, wanted, strict=True):
        assert values[y].shape == want.shape
        np.testing.assert_allclose(values[y], want, 1e-4, 1e-5)
    return function


def test_a_residual_network_with_a_batch_of_one_can_be_fine_tuned():
    text = """g (float[1,2,8,8] x) => (float[1,3] y) {
        a = Conv<pads=[1,1,1,1], strides=[2,2]>(x, W)
        copy = Identity(scale)
        b = BatchNormalization(a, scale, bias, mean, copy)
        c = MaxPool<kernel_shape=[3,3], pads=[1,1,1,1]>(b)
        d = Add(a, c)
        e = GlobalAveragePool(d)
        shape = Constant<value_ints=[1,-1]>()
        f = Reshape(e, shape)
        y = Gemm<transB=1>(f, V)
    }"""
    data = parsed(text, W=(4, 2, 3, 3), scale=4, bias=4, mean=4, V=(3, 4))
    model = agreeing(data, (1, 2, 8, 8))
    assert sorted(p.name for p in model.parameters) == ["V", "W", "bias", "scale"]
    x, y = C.input_variable((2, 8, 8)), C.input_variable(3)
    z = C.to_batch(model(C.unpack_batch(x)))
    trainer = C.Trainer(z, C.cross_entropy_with_softmax(z, y), C.sgd(z.parameters, 0.3))
    feed, losses = {x: RANDOM.normal(size=(3, 2, 8, 8)), y: np.eye(3)}, []
    for _ in range(30):
        trainer.train_minibatch(feed)
        losses.append(trainer.previous_minibatch_loss_average)
    assert losses[-1] < losses[0] / 2


@pytest.mark.parametrize(("kind", "gates"), [("LSTM", 4), ("GRU", 3), ("RNN", 1)])
def test_recurrent_operators_run_both_ways_on_ragged_batches(kind, gates):
    text = f"""g (float[T,B,2] x, int32[B] n) => (float[T,2,B,3] y, float[2,B,3] h) {{
        y, h = {kind}<hidden_size=3, direction="bidirectional">(x, W, R, bias, n)
    }}"""
    data = parsed(text, W=(2, 3 * gates, 2), R=(2, 3 * gates, 3), bias=(2, 6 * gates))
    agreeing(data, (4, 2, 2), np.array([4, 2], np.int32))


def test_shapes_computed_at_run_time_are_followed():
    text = """g (float[B,T,4] x) => (float[T,B,2,2] y, int64[T] steps) {
        shape = Shape(x)
        order = Constant<value_ints=[1,0]>()
        lead = Gather(shape, order)
        rest = Constant<value_ints=[2,-1]>()
        wanted = Concat<axis=0>(lead, rest)
        y = Reshape(x, wanted)
        zero = Constant<value_int=0>()
        one = Constant<value_int=1>()
        count = Gather(shape, one)
        steps = Range(zero, count, one)
    }"""
    agreeing(parsed(text), (2, 3, 4))


def test_old_opsets_give_settings_as_attributes():
    text = """g (float[2,3,4] x) => (float[2,1,2,6] y) {
        a = Slice<axes=[1], starts=[1], ends=[9]>(x)
        b = Pad<pads=[0,0,1,0,0,1], mode="edge">(a)
        c = Softmax(b)
        y = Unsqueeze<axes=[1]>(c)
    }"""
    agreeing(parsed(text, opset=7), (2, 3, 4))


def test_a_recurrence_comes_back_from_its_export():
    x = C.sequence.input_variable(2, name="x")
    regrad.to_onnx(C.layers.Fold(C.layers.LSTM(3), go_backwards=True)(x), "model.onnx")
    with open("model.onnx", "rb") as stream:
        agreeing(stream.read(), (2, 4, 2), np.array([2, 4]))


@pytest.mark.parametrize(
    ("node", "problem"),
    [("Det(x)", "no such operator"), ("Relu<slope=2>(x)", "its slope is 2")],
)
def test_what_cannot_be_built_is_named(node, problem):
    data = parsed(f"g (float[2,2] x) => (float[2,2] y) {{ y = {node} }}")
    with pytest.raises(NotImplementedError, match=problem):
        C.load_model(data, format=C.ModelFormat.ONNX)


def test_a_damaged_file_gets_an_error_that_names_it(tmp_path):
    data = parsed("g (float[1,2] x) => (float[1,3] y) { a = MatMul(x, W) y = Elu(a) }", W=(2, 3))
    for _ in range(300):
        broken = np.frombuffer(data, np.uint8)[
            : RANDOM.integers(len(data) // 2, 2 * len(data))
        ].copy()
        broken[RANDOM.integers(len(broken), size=2)] = RANDOM.integers(256, size=2)
        broken.tofile("broken.onnx")
        try:
            C.load_model("broken.onnx", format=C.ModelFormat.ONNX)
        except (ValueError, NotImplementedError) as error:
            assert "broken.onnx" in str(error)


@pytest.mark.parametrize("location", ["../outside", "link", "folder/outside"])
def test_external_weights_must_lie_in_the_models_folder(tmp_path, location):
    model = onnx.load_from_string(parsed("g (float[1] x) => (float[1] y) { y = Add(x, W) }", W=1))
    onnx.external_data_helper.set_external_data(model.graph.initializer[0], location)
    model.graph.initializer[0].ClearField("raw_data")
    (tmp_path / "outside").write_bytes(bytes(4))
    (tmp_path / "models").mkdir()
    (tmp_path / "models" / "m.onnx").write_bytes(model.SerializeToString())
    try:
        (tmp_path / "models" / "link").symlink_to(tmp_path / "outside")
        (tmp_path / "models" / "folder").symlink_to(tmp_path, target_is_directory=True)
    except OSError:
        pytest.skip("Windows needs a privilege for symbolic links, and Wine has none")
    with pytest.raises(ValueError, match=r"m\.onnx' keeps 'W' in .* in its own folder"):
        C.load_model("models/m.onnx", format=C.ModelFormat.ONNX)
