"""CNTK 1.5's interface. The original cannot be run, so values are worked out in NumPy."""

import numpy as np
import pytest

import cntk.v1 as C

X = np.random.default_rng(0).normal(size=(10, 2))
Y = X @ [[1.0], [-2.0]]


@pytest.fixture
def context(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with C.LocalExecutionContext("job", precision="double") as made:
        yield made


def line(x=None, y=None, **options):
    x, y = x or C.input_numpy(X), y or C.input_numpy(Y)
    weights = C.parameter(value=np.ones((2, 1)), **options)
    out = C.times(x, weights, name="out")
    loss = C.square_error(y, out, name="loss")
    out.tag, loss.tag = "output", "criterion"
    return weights, loss


def descended(rates, momentum=0.9, size=5, penalty=0.0):
    w, velocity = np.ones((2, 1)), 0
    for rate in rates:
        for x, y in zip(np.split(X, 10 // size), np.split(Y, 10 // size)):
            slope = 2 * x.T @ (x @ w - y) + penalty * np.sign(w)
            velocity = momentum * velocity + (1 - momentum) * rate / size * slope
            w = w - velocity
    return w


def test_rates_change_by_epoch_and_momentum_carries_over(context):
    _, loss = line(learning_rate_multiplier=0.5)
    plan = C.SGDParams(minibatch_size=5, learning_rates_per_mb="0.2*2:0.1", max_epochs=4)
    assert "Finished Epoch[4 of 4]" in context.train(loss, plan)
    expected = X @ descended([0.1, 0.1, 0.05, 0.05])
    assert context.test(loss) == pytest.approx(
        {"loss": np.mean((expected - Y) ** 2), "SamplesSeen": 10}
    )
    context.write()
    np.testing.assert_allclose(np.loadtxt("_cntk_job/out.out"), expected.ravel(), atol=1e-6)


def test_a_penalty_counts_once_in_a_minibatch(context):
    weights, loss = line()
    loss.tag, whole = "eval", loss + 0.5 * C.cntk1.MatrixL1Reg(weights)
    whole.tag = "criterion"
    plan = C.SGDParams(minibatch_size=5, learning_rates_per_mb=0.1, max_epochs=2, momentum_per_mb=0)
    context.train(whole, plan)
    expected = X @ descended([0.1, 0.1], momentum=0, penalty=0.5)
    assert context.test(whole)["loss"] == pytest.approx(np.mean((expected - Y) ** 2))


def test_a_later_context_tests_the_stored_model_from_a_file(context):
    with open("rows.txt", "w") as out:
        out.writelines(f"|a {a} {b} |b {y}\n" for (a, b), (y,) in zip(X, Y))
    _, loss = line(C.input(2, name="x"), C.input(1, name="y"))
    fields = C.CNTKTextFormatReader("rows.txt", None).map("x", alias="a", dim=2).map("y", alias="b")
    plan = C.SGDParams(epoch_size=5, minibatch_size=5, learning_rates_per_sample=0.02, max_epochs=4)
    context.train([loss], plan, fields)
    with C.LocalExecutionContext("job") as later:
        found = later.test(input_map=fields)["loss"]
    assert found == pytest.approx(np.mean((X @ descended([0.1, 0.1]) - Y) ** 2))
    with pytest.raises(FileExistsError):  # and so the later one has not removed it
        context.train([loss], plan, fields, override_existing=False)


def test_labels_come_first_and_an_entropy_has_a_perplexity(context):
    labels, scores = C.input_numpy([[0, 1], [1, 0]]), C.input_numpy([[0, 2], [0, 1]])
    loss = C.cross_entropy_with_softmax(labels, scores * C.parameter(value=[[1, 1]]), name="ce")
    wrong = C.error_prediction(labels, scores, name="wrong")
    loss.tag, wrong.tag = "criterion", "eval"
    context.train([loss, wrong], C.SGDParams(learning_rates_per_mb=0, max_epochs=1))
    found, mean = context.test([loss, wrong]), np.log1p(np.exp([-2, 1])).mean()
    assert [found[key] for key in ("ce", "Perplexity", "wrong")] == pytest.approx(
        [mean, np.exp(mean), 0.5]
    )


def test_a_name_closes_a_loop_and_gradients_flow_round_it(context):
    x = C.input_numpy([[[1], [2], [3]], [[4]]], dynamic_axis=C.dynamic_axis())
    running = C.plus(C.past_value(0, "sum", default_hidden_activation=10), x, name="sum")
    assert [y.ravel().tolist() for y in C.eval(running)] == [[11, 13, 16], [14]]
    slopes = context.eval(running, backward_pass=True, input_name=x)
    assert [y.ravel().tolist() for y in slopes] == [[3, 2, 1], [1]]


def test_dropout_takes_the_rate_of_the_training(context):
    weights = C.parameter(value=np.zeros(40))
    loss = C.square_error(
        C.input_numpy(np.ones((1, 40))), C.dropout(weights * C.input_numpy(np.ones((1, 40))))
    )
    loss.tag, shown = "criterion", C.identity(weights + 0 * C.input_numpy([[0]]), name="w")
    shown.tag = "output"
    plan = C.SGDParams(
        learning_rates_per_sample=0.25, momentum_per_mb=0, max_epochs=1, dropout_rate=0.5
    )
    context.train([loss, shown], plan)
    context.write()
    assert set(np.loadtxt("_cntk_job/out.w")) == {0, 1}


def test_a_mistake_is_laid_at_the_line_that_made_the_node():
    product = C.times(C.input_numpy([[1, 2]]), C.parameter((3, 1)))
    with pytest.raises(ValueError, match=r"product = C\.times"):
        C.eval(product)


def test_a_setting_that_would_have_no_effect_is_refused(context):
    plan = C.SGDParams(learning_rates_per_mb=1, max_epochs=1, auto_adjust_lr="AdjustAfterEpoch")
    with pytest.raises(NotImplementedError, match="auto_adjust_lr"):
        context.train(line()[1], plan)
