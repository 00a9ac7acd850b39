import numpy as np
import pytest

import cntk as C
from regrad import ops


@pytest.mark.parametrize(
    "product",
    [
        C.times,
        lambda step, whole: C.times(whole, step),
        C.times_transpose,
        lambda step, whole: C.times_transpose(whole, step),
    ],
)
def test_a_matrix_that_a_sequence_repeats_is_multiplied_once(monkeypatch, product):
    steps = C.sequence.input_variable((3, 3), needs_gradient=True)
    whole = C.input_variable((3, 3), needs_gradient=True)
    random = np.random.default_rng(0)
    feeds = {
        steps: [random.random((n, 3, 3), np.float32) for n in (4, 1, 2)],
        whole: random.random((3, 3, 3), np.float32),
    }
    batches, contract = [], ops.contract
    monkeypatch.setattr(
        ops, "contract", lambda *x, **k: batches.append(k["batch"]) or contract(*x, **k)
    )

    def run(repeated):
        z = C.sin(product(C.log(steps), repeated))  # the logarithm makes dead positions infinite
        slopes, values = z.grad(feeds, [steps, whole], [z.output])
        return np.concatenate([*values, *slopes[steps], slopes[whole]])

    repeated = C.sequence.broadcast_as(whole, steps)
    found = run(repeated)
    assert set(batches) == {1}
    np.testing.assert_allclose(found, run(C.abs(repeated)), rtol=1e-4, atol=1e-5, equal_nan=False)
    assert set(batches) == {1, 2}
