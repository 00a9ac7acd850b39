"""Spellings from before the last release, which rejects them.

Each program must give what NumPy, or its counterpart in the last release's spelling, gives.
"""

import numpy as np
from ngraph_kit import axes, costs, evaluate, gaussian, opened, pictures, sample

import ngraph as ng
from ngraph.frontends import neon
from ngraph.frontends.neon import ax


def softmax(scores):
    return np.exp(scores) / np.exp(scores).sum(0)


def check_role_flags():
    batch, time = ng.make_axis(name="cases", batch=True), ng.make_axis(name="T", recurrent=True)
    batch.length, time.length = 4, 2
    x = ng.placeholder([ng.make_axis(3), time, batch])
    value = sample(np.random.RandomState(0), x)
    assert x.axes.batch_axis() == batch and x.axes.recurrent_axis() == time
    got = evaluate({"p": ng.softmax(x)}, {x: value})["p"]["value"]
    np.testing.assert_allclose(got, softmax(value), rtol=1e-5)


def check_dual_axes():
    """In dot, `axis - 1` on the left is summed against `axis` on the right."""
    rng = np.random.RandomState(1)
    F, H, N = axes(F=3, H=4, N=2)
    x, first, again = (ng.placeholder(each) for each in ([F, N], [H, F - 1], [H, H - 1]))
    feed = {op: sample(rng, op) for op in (x, first, again)}
    y = ng.dot(again, ng.dot(first, x))
    got = evaluate({"y": y, "d": ng.deriv(ng.sum(y, out_axes=()), again)}, feed)
    hidden = feed[first].dot(feed[x])
    assert got["y"]["axes"] == ["H", "N"]
    np.testing.assert_allclose(got["y"]["value"], feed[again].dot(hidden), atol=1e-5)
    np.testing.assert_allclose(got["d"]["value"], np.tile(hidden.sum(1), (4, 1)), atol=1e-5)


def check_one_axis_as_out_axes():
    y = ng.placeholder(axes(R=2, K=3))
    value = np.array([[0.2, 0.3, 0.5], [0.1, 0.1, 0.8]])
    got = evaluate({"h": ng.cross_entropy_multi(y, y, out_axes=y.axes[0])}, {y: value})
    np.testing.assert_allclose(got["h"]["value"], -(value * np.log(value)).sum(1), rtol=1e-5)


def convnet_curve(old):
    rng = np.random.RandomState(2)
    init = gaussian(rng)
    columns = pictures(rng, 4, 2, 6, 3)
    batch = {key: np.moveaxis(column["data"], 0, -1) for key, column in columns.items()}
    ax.N.length, ax.Y.length = 4, 3
    if old:
        ax.C.length, ax.H.length, ax.W.length, ax.D.length = 2, 6, 6, 1
    image_axes = [ax.C, ax.H, ax.W] if old else axes(C=2, H=6, W=6)
    inputs = {"image": ng.placeholder(image_axes + [ax.N]), "label": ng.placeholder([ax.N])}
    model = neon.Sequential(
        [
            neon.Convolution(
                (3, 3, 2), filter_init=init, activation=neon.Rectlin(), batch_norm=True
            ),
            neon.Pool2D(2, strides=2) if old else neon.Pooling((2, 2), strides=2),
            neon.Affine(axes=ax.Y, weight_init=init, activation=neon.Softmax()),
        ]
    )
    guess = (model.train_outputs if old else model)(inputs["image"])
    loss = ng.cross_entropy_multi(guess, ng.one_hot(inputs["label"], axis=ax.Y))
    outputs = {
        "batch_cost": ng.mean(loss, out_axes=()),
        "updates": neon.GradientDescentMomentum(0.05, 0.9)(loss),
    }
    with opened() as transformer:
        return costs(neon.make_bound_computation(transformer, outputs, inputs), [batch] * 4)


def check_train_outputs_pool2d_and_shared_image_axes():
    np.testing.assert_allclose(convnet_curve(old=True), convnet_curve(old=False), rtol=1e-5)


def check_nesterov_as_the_sixth_argument():
    """The last release reads a flag here as weight_clip_value, so False zeroes every weight."""

    def end(*args, **kwargs):
        w = ng.variable((), initial_value=3.0)
        update = neon.GradientDescentMomentum(0.1, 0.5, 0.0, None, None, *args, **kwargs)(w * w)
        with opened() as transformer:
            transformer.computation(update)()
            return float(transformer.computation(w)())

    for flag in (False, True):
        np.testing.assert_allclose(end(flag), end(nesterov=flag))
