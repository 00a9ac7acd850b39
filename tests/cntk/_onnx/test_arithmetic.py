"""Imported models have ONNX's arithmetic, also after a trip through CNTK's file format."""

import numpy as np
import onnx
import onnxruntime
import pytest

import cntk as C
import regrad

INF, NAN = np.inf, np.nan
SUBNORMAL = float(np.finfo("f4").tiny)  # the engine counts smaller numbers as zero
EDGES = np.float32([-INF, -300, -2.5, -1, -0.3, 0, 1e-8, 0.49999997, 1.5, 8388609, 1e30, INF, NAN])
BIG = np.int64([16777217, -16777219, 123456789, 2**53 - 1])
IMAGE = np.arange(50, dtype="f4").reshape(1, 1, 5, 10)


def written(body, x, opset=19, free=(), **constants):
    """A model from x to y. The axes in `free` have no fixed size."""
    head = f'<ir_version: 9, opset_import: ["" : {opset}]>'
    model = onnx.parser.parse_model(f"{head} g (float x) => (float y) {{ {body} }}")
    shape = [f"axis{i}" if i in free else n for i, n in enumerate(x.shape)]
    kind = onnx.helper.np_dtype_to_tensor_dtype(x.dtype)
    model.graph.input[0].CopyFrom(onnx.helper.make_tensor_value_info("x", kind, shape))
    model.graph.output[0].ClearField("type")
    for name, value in constants.items():
        model.graph.initializer.append(onnx.numpy_helper.from_array(np.asarray(value), name))
    return model.SerializeToString()


def loaded(data):
    C.load_model(data, format=C.ModelFormat.ONNX).save("copy.model")
    return C.load_model("copy.model")


def agrees(body, x, tolerance=0, **settings):
    data = written(body, x, **settings)
    (want,), got = onnxruntime.InferenceSession(data).run(None, {"x": x}), loaded(data).eval(x)
    assert got.shape == want.shape
    np.testing.assert_allclose(got, want, tolerance, max(tolerance / 10, SUBNORMAL))


@pytest.mark.parametrize(
    "kind", "Log Sqrt Reciprocal Round Sign Softsign Acosh Clip HardSigmoid ReduceLogSum".split()
)
def test_functions_are_not_clamped(kind):
    agrees(f"y = {kind}(x)", EDGES, 1e-6)


@pytest.mark.parametrize("kind", ["Div", "Pow", "Max", "Min", "Mod<fmod=1>"])
def test_pairs_of_extreme_values(kind):
    agrees(f"y = {kind}(x, k)", EDGES[:, None], 1e-6 * (kind == "Pow"), k=EDGES)


def test_a_zero_keeps_its_sign():
    agrees("a = Round(x) b = Expand(a, k) y = Reciprocal(b)", EDGES, k=[2, 1])


def test_an_lstm_clips_its_gates_but_not_its_cell():
    ones = np.ones((1, 4, 1), "f4")
    agrees("y = LSTM<hidden_size=1, clip=0.5>(x, w, w)", np.ones((5, 1, 1), "f4"), 1e-5, w=ones)


def test_small_values_of_erf_keep_their_digits():
    x = np.float32([1e-8, -1e-20])
    np.testing.assert_allclose(loaded(written("y = Erf(x)", x)).eval(x), x * 1.1283792, 1e-6)


def test_whole_quotients_are_whole():
    agrees("y = Div(x, k)", np.arange(1, 9, dtype="f4") * 41, k=np.float32(41))


@pytest.mark.parametrize(
    ("body", "x", "k"),
    [
        ("y = Mod(x, k)", BIG, 10),
        ("y = Mod<fmod=1>(x, k)", BIG, -10),
        ("y = Div(x, k)", BIG, -7),
        ("y = Equal(x, k)", BIG, 16777216),
        ("y = Min(x, k)", BIG, 2**63 - 1),
        ("y = Cast<to=3>(x)", BIG, 0),
        ("y = ArgMax(x)", np.int64([2**24, 2**24 + 1]), 0),
        ("y = Pow(x, k)", np.int64([3, -5]), 21),
        ("y = Mul(x, k)", np.int32([2**30 + 1, -5]), np.int32(6)),
        ("y = Add(x, k)", np.uint8([250, 3]), np.uint8(10)),
        ("y = ReduceMean(x, k)", np.int32([[1, 2], [-3, -6]]), [1]),
        ("a = Div(k, k) b = Sub(k, a) c = Div(b, a) d = Sub(k, c) y = Mul(x, d)", BIG, 2**60 + 1),
    ],
)
def test_integers_are_exact(body, x, k):
    agrees(body, x, k=k)


@pytest.mark.parametrize(
    ("body", "x", "k", "problem"),
    [
        ("y = Mod(x, k)", [2**53 + 1], 10, "input 'x' takes whole numbers"),
        ("y = Mul(x, k)", [2**30], 2**30, "Mul node 'y', an integer reaches"),
        ("y = Div(k, x)", [0], 1, "divided by zero"),
        ("y = Max(x, k)", [1], 2**63 - 1, "Max node 'y', an integer reaches"),
        ("y = ReduceSum(x)", [2**53 - 1, 2, 1 - 2**53], 0, "ReduceSum node"),
        ("y = GatherElements<axis=1>(k, x)", [[2], [0]], [[1, 2], [3, 4]], "outside its axis"),
        ("y = ScatterElements(k, x, x)", [2], [1, 2], "outside its axis"),
        ("y = Squeeze(x)", [1], 0, "Squeeze node 'y' would drop it"),
    ],
)
def test_data_without_an_exact_result_is_refused(body, x, k, problem):
    model = loaded(written(body, np.int64(x), free=[0], k=k))
    with pytest.raises(ValueError, match=problem):
        model.eval(np.int64(x))


@pytest.mark.parametrize(
    ("body", "problem"),
    [
        ("a = Cast<to=7>(x) y = Add(a, k)", "Add node 'y'.* 2..53"),
        ("a = Cast<to=16>(x) y = Cast<to=1>(a)", "Cast node 'a'.*bfloat16"),
        ("y = Dropout(x, , on)", "training mode"),
        ('y = Gelu<approximate="fast">(x)', "approximate is 'fast'"),
        ("y = If(on) <then_branch = t () => (z) { z = Det(x) }>", "Det node 'z'"),
    ],
)
def test_what_has_no_exact_form_is_refused_by_name(body, problem):
    with pytest.raises(NotImplementedError, match=problem):
        loaded(written(body, EDGES, 20, k=2**60, on=True))


@pytest.mark.parametrize("reduction", ["none", "add"])
def test_scattered_infinities_stay_in_their_rows(reduction):
    x, updates = np.float32([[0, NAN], [2, 3], [INF, 5]]), np.float32([[-INF, NAN]])
    agrees(f'y = ScatterND<reduction="{reduction}">(x, i, u)', x, i=[[-2]], u=updates)


@pytest.mark.parametrize("body", ["LayerNormalization(x, k)", "LpNormalization(x)"])
def test_half_precision_statistics_do_not_overflow(body):
    x = np.float16([[-300, 300, -300, 300]])
    y = loaded(written(f"y = {body}", x, k=np.ones(4, "f2"))).eval(x)
    assert y.dtype == np.float16
    assert (y * (2 if "Lp" in body else 1)).tolist() == [[-1, 1, -1, 1]]


@pytest.mark.parametrize("free", [(), (2, 3)])
@pytest.mark.parametrize(
    ("body", "opset", "k"),
    [
        ('Resize<mode="linear">(x, , k)', 19, np.float32([1, 1, 0.9, 0.7])),
        ("Resize(x, k)", 10, np.float32([1, 1, 0.6, 0.7])),
        ("MaxPool<kernel_shape=[2,3], strides=[2,3], pads=[1,1,1,2], ceil_mode=1>(x)", 22, 0),
        ("CumSum<exclusive=1, reverse=1>(x, k)", 19, 3),
    ],
)
def test_sizes_and_places_on_fixed_and_free_axes(body, opset, k, free):
    agrees(f"y = {body}", IMAGE, 1e-6, opset=opset, free=free, k=k)


@pytest.mark.parametrize("mode", ["wrap", "reflect"])
def test_padding_may_be_wider_than_the_data(mode):
    x = np.float32([1, 2, 3])
    y = loaded(written(f'y = Pad<mode="{mode}">(x, k)', x, k=[7, 8])).eval(x)
    assert y.tolist() == np.pad(x, (7, 8), mode).tolist()


def test_an_exclusive_sum_is_not_swamped_by_the_value_left_out():
    agrees("y = CumSum<exclusive=1>(x, k)", np.float32([1, 1e10, INF]), k=0)


@pytest.mark.parametrize("bounds", [(1, 512, 2), (-512, -1, 1), (512, -512, -2), (-2, 0, -1)])
def test_a_slice_of_a_free_axis_is_clamped(bounds):
    a, b, step = ([n] for n in bounds)
    agrees("y = Slice(x, a, b, k, s)", IMAGE, free=[3], a=a, b=b, k=[3], s=step)


def test_the_arithmetic_can_be_trained_cloned_and_exported():
    body = "a = Div(x, w) b = Erf(a) c = ScatterElements<axis=1>(b, i, u) y = CumSum(c, k)"
    x, settings = np.float32([[1, 2, 3]]), {"w": np.float32([2, 4, 8]), "u": np.float32([[5]])}
    model = loaded(written(body, x, i=[[1]], k=1, **settings))
    samples = C.input_variable((1, 3))
    batched, data = model.clone("share", {model.arguments[0]: samples}), np.stack([x, -x])
    np.testing.assert_allclose(batched.eval(data), [model.eval(x), model.eval(-x)], 1e-6)
    slopes = batched.grad(data[:1], [model.w, model.u])
    ratio = x[0] / settings["w"]
    wanted = -2 / np.sqrt(np.pi) * np.exp(-(ratio**2)) * ratio / settings["w"] * [3, 0, 1]
    np.testing.assert_allclose(slopes[model.w], wanted, 1e-5)
    assert slopes[model.u].tolist() == [[2]]
    regrad.to_onnx(batched, "again.onnx")
    (again,) = onnxruntime.InferenceSession("again.onnx").run(None, {"input": data})
    np.testing.assert_allclose(again, batched.eval(data), 1e-6)
