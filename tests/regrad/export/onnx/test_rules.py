"""Engine graphs give the same results in onnxruntime, at sizes that the export has not seen."""

import numpy as np
import onnx
import onnxruntime
import pytest

import regrad
from regrad import ops
from regrad.export import Blueprint, Port, build_at
from regrad.export.onnx.walk import can_write
from regrad.graph import OPS, Cell, argument, items
from regrad.runtime import Program

FLOAT = np.dtype(np.float32)
RANDOM = (ops.draw, ops.dropout, ops.choose, ops.substream, ops.count_up)


def operands(example):
    random = np.random.default_rng(0)
    given = (random.uniform(-0.9, 0.9, x) if isinstance(x, tuple) else x for x in example.operands)
    # The rules that lack float64 fall back on float32, so both are tried.
    kinds = {"f": np.float64, "i": np.int32, "b": bool, "u": np.uint64}
    return {f"x{i}": np.asarray(x, kinds[np.asarray(x).dtype.kind]) for i, x in enumerate(given)}


def is_written(op, example):
    inputs = [argument(x.shape, x.dtype) for x in operands(example).values()]
    return op.function.__module__.startswith("regrad.ops") and can_write(
        op(*inputs, **example.attributes)
    )


CASES = [
    pytest.param(op, example, id=f"{name}-{index}")
    for name, op in OPS.items()
    for index, example in enumerate(op.examples)
    if op not in RANDOM and is_written(op, example)
]


def session(blueprint, **options):
    regrad.to_onnx(blueprint, "model.onnx", **options)
    onnx.checker.check_model("model.onnx", full_check=True)
    return onnxruntime.InferenceSession("model.onnx")


@pytest.mark.parametrize(("op", "example"), CASES)
def test_an_ops_example_gives_the_same_value(op, example):
    arrays = operands(example)
    if op is ops.region_max_pool:
        arrays["x1"] = arrays["x1"].astype(np.float64)

    def build(inputs):
        results = items(op(*inputs.values(), **example.attributes))
        return {f"y{i}": y for i, y in enumerate(results)}

    blueprint = Blueprint([Port(name, x.shape, x.dtype) for name, x in arrays.items()], build)
    inputs = {name: argument(x.shape, x.dtype) for name, x in arrays.items()}
    wanted = Program([*inputs.values()], [*build(inputs).values()])(*arrays.values())
    found = session(blueprint).run(None, arrays)
    for got, want in zip(found, wanted, strict=True):
        assert (got.shape, got.dtype) == (want.shape, want.dtype)
        np.testing.assert_allclose(got, want, 1e-5, 1e-6)


@pytest.mark.parametrize("centred", [False, True])
@pytest.mark.parametrize(("span", "stride", "gap"), [(3, 2, 1), (2, 2, 1), (1, 3, 1), (3, 2, 2)])
def test_automatic_padding_follows_a_dynamic_size(span, stride, gap, centred):
    kernel = Cell(np.random.default_rng(0).normal(size=(2, 1, (span - 1) // gap + 1)).astype("f4"))

    def build(inputs):
        x = inputs["x"]
        pair = ops.same_padding(x.shape[2], span, stride, centred=centred)
        pool = {
            "window": (1, 1, span),
            "strides": (1, 1, stride),
            "padding": ((0, 0), (0, 0), pair),
        }
        return {
            "a": ops.convolve(
                x, kernel.read(), strides=(stride,), padding=(pair,), dilation=(gap,)
            ),
            "b": ops.max_pool(x, **pool),
            "c": ops.average_pool(x, count_padding=False, **pool),
        }

    blueprint = Blueprint([Port("x", ("batch", 1, "width"), FLOAT)], build)
    exported = session(blueprint)
    for width in (7, 9, 8)[: stride + 1]:
        data = np.random.default_rng(width).normal(size=(2, 1, width)).astype("f4")
        arguments, outputs = build_at(blueprint, blueprint.inputs, {"batch": 2, "width": width})
        wanted = Program([*arguments.values()], [*outputs.values()])(data)
        for got, want in zip(exported.run(None, {"x": data}), wanted):
            np.testing.assert_allclose(got, want, 1e-5, 1e-6)


def test_sizes_that_are_computed_from_others_stay_dynamic():
    def build(inputs):
        rows, columns = inputs["x"].shape
        return {"y": ops.add(ops.iota(size=2 * rows * columns + 1), rows)}

    exported = session(Blueprint([Port("x", ("batch", "time"), FLOAT)], build))
    (y,) = exported.run(None, {"x": np.zeros((3, 2), "f4")})
    assert y.tolist() == list(range(3, 16))


def test_a_size_that_cannot_be_followed_is_refused_with_its_line():
    blueprint = Blueprint(
        [Port("x", ("batch",), FLOAT)], lambda x: {"y": ops.iota(size=x["x"].shape[0] % 7 + 1)}
    )
    with pytest.raises(NotImplementedError, match=r"(?s)test_rules\.py:\d+.*fixed sizes"):
        regrad.to_onnx(blueprint, "model.onnx")


def test_something_that_is_no_model_is_refused():
    with pytest.raises(TypeError, match="Pass a CNTK Function"):
        regrad.to_onnx("model.dnn", "model.onnx")
