"""Weight files. Their keys are tensor names, so the first case needs a fresh process."""

import os
import sys

import numpy as np

import ngraph as ng
from ngraph.frontends.neon import (
    Affine,
    Convolution,
    GradientDescentMomentum,
    Layer,
    Rectlin,
    Saver,
    Sequential,
    Tanh,
)

sys.path.append(os.path.dirname(os.path.dirname(os.path.abspath(__file__))))
from ngraph_kit import axes, gaussian, opened, sample


def case_file_keys_and_a_file_from_elsewhere():
    rng = np.random.RandomState(1)
    init = gaussian(rng)
    x = ng.placeholder(axes(C=2, H=3, W=3, N=2))
    model = Sequential(
        [
            Convolution((2, 2, 3), init, batch_norm=True, activation=Rectlin()),
            Affine(init, nout=4, activation=Tanh()),
            Affine(init, nout=2, name="top"),
        ]
    )
    with Layer.inference_mode_on():
        computation = ng.computation(model(x), "all")
    with opened() as transformer:
        saver = Saver()
        saver.setup_save(transformer=transformer, computation=computation)
        saver.save(filename="first")
    with np.load("first.npz") as file:
        saved = {key: file[key] for key in sorted(file.files)}
    np.savez(
        "other.npz",
        **{
            key: rng.uniform(0.1, 1, value.shape).astype(np.float32) for key, value in saved.items()
        },
    )
    with opened() as transformer:
        function = transformer.add_computation(computation)
        Saver().restore(transformer=transformer, computation=computation, filename="other.npz")
        return {"saved": saved, "restored": np.array(function(sample(rng, x)))}


def case_resumed_training_keeps_the_momentum():
    rng = np.random.RandomState(2)
    x = ng.placeholder(axes(F=3, N=6))
    loss = ng.sum(ng.square(Affine(gaussian(rng), nout=2, activation=Tanh())(x) - 0.5))
    cost = ng.sequential([GradientDescentMomentum(0.1, 0.9)(loss), ng.mean(loss, out_axes=())])
    outputs, batch = {"batch_cost": cost}, sample(rng, x)
    saver = Saver()
    with opened() as transformer:
        step = transformer.computation(cost, x)
        saver.setup_save(transformer=transformer, computation=outputs)
        before = [float(step(batch)) for _ in range(3)]
        saver.save(filename="middle", compress=True)
        straight_on = [float(step(batch)) for _ in range(3)]
    with opened() as transformer:
        step = transformer.computation(cost, x)
        saver.setup_restore(transformer=transformer, computation=outputs, filename="middle")
        saver.restore()
        return {
            "before": before,
            "straight_on": straight_on,
            "resumed": [float(step(batch)) for _ in range(3)],
        }
