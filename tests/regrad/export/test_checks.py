"""An exported model refuses the data that the model refuses."""

import jax
import numpy as np
import onnxruntime
import pytest

import regrad
from regrad import ops
from regrad.export import Blueprint, Port, with_checks
from regrad.runtime import Check

TABLE, GOOD, BAD = np.float32([5, 6, 7]), np.int32([2, 0]), np.int32([2, 3])


def build(inputs):
    table, picks = inputs["table"], inputs["picks"]
    message = f"An index is past the {table.shape[0]} rows.\nIt was made in a private folder."
    check = Check(ops.less(picks, table.shape[0]), IndexError, message)
    return with_checks({"rows": ops.take(table, picks), "next": ops.add(picks, 1)}, [check])


LOOKUP = Blueprint(
    [Port("table", ("rows",), TABLE.dtype), Port("picks", ("batch",), GOOD.dtype)], build
)


def test_onnxruntime_fails_with_the_first_line_of_the_message():
    regrad.to_onnx(LOOKUP, "model.onnx")
    session = onnxruntime.InferenceSession("model.onnx")
    assert session.run(None, {"table": TABLE, "picks": GOOD})[0].tolist() == [7, 5]
    assert session.run(None, {"table": TABLE, "picks": GOOD[:0]})[0].tolist() == []
    with pytest.raises(Exception, match=r"Name:'An index is past the N rows[^I]*' Status"):
        session.run(None, {"table": TABLE, "picks": BAD})


def test_jax_raises_the_error_or_else_spoils_every_result():
    apply, parameters = regrad.to_jax(LOOKUP)
    assert jax.jit(apply)(parameters, TABLE, GOOD)["rows"].tolist() == [7, 5]
    with pytest.raises(IndexError, match="past the 3 rows"):
        apply(parameters, TABLE, BAD)
    found = jax.jit(apply)(parameters, TABLE, BAD)
    assert np.isnan(found["rows"]).all()
    assert found["next"].tolist() == [-(2**31)] * 2
    slope = jax.jit(jax.grad(lambda *data: apply(parameters, *data)["rows"].sum()))
    assert np.isnan(slope(TABLE, BAD)[2])
