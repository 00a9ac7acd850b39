#!/usr/bin/env python3
"""Run exports of feed-forward models in onnxruntime, onnx2torch and OpenCV's dnn.

python conformance/onnx_tools.py [MORE_CNTK_MODELS ...]

It needs onnx2torch, with the torch and torchvision that belong together, and opencv-python.
The variable BATCH sets the size of the batch.
"""

import os
import sys
import tempfile
import warnings

import cv2
import numpy as np
import onnx2torch
import onnxruntime
import torch

import cntk as C
import ngraph as ng
import regrad
from cntk.logging import summary
from neupy import layers
from ngraph.frontends import neon
from regrad.export import blueprint_of, build_at
from regrad.runtime import Program

L = C.layers
BATCH = int(os.environ.get("BATCH", 2))


def on(shape, *steps, **options):
    return L.Sequential(list(steps))(C.input_variable(shape, name="x", **options))


def residual(x):
    def unit(size, stride):
        convolution = L.Convolution2D(size, 8, pad=True, strides=stride, bias=False)
        return convolution >> L.BatchNormalization(map_rank=1)

    return C.relu((unit(3, 2) >> C.relu >> unit(3, 1))(x) + unit(1, 2)(x))


def in_ngraph():
    sizes = (("C", 3), ("H", 8), ("W", 8), ("N", 2))
    x, init = ng.placeholder([ng.make_axis(n, name) for name, n in sizes]), neon.UniformInit(-1, 1)
    network = neon.Sequential(
        [
            neon.Convolution((3, 3, 4), init, activation=neon.Rectlin(), batch_norm=True),
            neon.Pooling((2, 2), strides=2),
            neon.Affine(init, 3, bias_init=init, activation=neon.Softmax()),
        ]
    )
    with neon.Layer.inference_mode_on():
        return ng.transformers.make_transformer().computation(network(x), x)


def models():
    image = (3, 12, 12)
    yield "perceptron", on(6, L.Dense(5, C.sigmoid), L.Dropout(0.5), L.Dense(3, C.softmax))
    yield "embedding", on(9, L.Embedding(4), L.Dense(3, C.tanh), is_sparse=True)
    yield "activations", on(6, *(L.Dense(5, f) for f in (C.elu, C.leaky_relu, C.softplus, C.selu)))
    yield "layer norm", on(6, L.Dense(5), L.LayerNormalization(), L.Dense(3, C.log_softmax))
    yield "flat batch norm", on(6, L.Dense(5), L.BatchNormalization(), C.relu)
    yield (
        "lenet",
        on(image, L.Convolution2D(5, 4, C.relu, pad=True), L.MaxPooling(2, 2), L.Dense(3)),
    )
    yield "padded pools", on(image, L.MaxPooling(3, 2, pad=True), L.AveragePooling(3, 2, pad=True))
    yield (
        "even windows",
        on(image, C.negate, L.MaxPooling(2, pad=True), L.AveragePooling(2, pad=True)),
    )
    yield "resnet", on(image, residual, L.GlobalAveragePooling(), L.Dense(3))
    yield "free sizes", on((3, C.FreeDimension, C.FreeDimension), L.Convolution2D(3, 4, pad=True))
    yield "generator", on(5, L.Dense((4, 3, 3)), L.ConvolutionTranspose2D(4, 2, C.tanh, strides=2))
    branches = [L.Convolution2D(1, 2), L.Convolution2D(3, 2, pad=True), L.MaxPooling(3, pad=True)]
    yield "inception", on(image, lambda x: C.splice(*(f(x) for f in branches), axis=0))
    yield "response norm", on(image, lambda x: C.local_response_normalization(x, 1, 1, 0.1, 0.75))
    yield "neupy perceptron", layers.join(layers.Input(6), layers.Relu(5), layers.Softmax(3))
    yield (
        "neupy convolutions",
        layers.join(
            layers.Input((8, 8, 3)),
            layers.Convolution((3, 3, 4), padding="same") >> layers.BatchNorm() >> layers.Relu(),
            layers.MaxPooling((2, 2)) >> layers.Reshape() >> layers.Sigmoid(3),
        ),
    )
    yield "ngraph convolutions", in_ngraph()


def in_onnxruntime(path, feeds):
    return onnxruntime.InferenceSession(path).run(None, feeds)


def in_onnx2torch(path, feeds):
    with torch.no_grad():
        found = onnx2torch.convert(path).eval()(*map(torch.from_numpy, feeds.values()))
    return [x.numpy() for x in (found if isinstance(found, list | tuple) else [found])]


def in_opencv(path, feeds):
    net = cv2.dnn.readNetFromONNX(path)
    for name, x in feeds.items():
        net.setInput(x, name)
    return net.forward([x.name for x in onnxruntime.InferenceSession(path).get_outputs()])


def outcomes(model, path):
    regrad.to_onnx(model, path, time=False)
    blueprint, random = blueprint_of(model, time=False), np.random.default_rng(0)
    sizes = {n: BATCH if n == "batch" else 16 for x in blueprint.inputs for n in x.shape}
    arguments, outputs = build_at(blueprint, blueprint.inputs, sizes)
    feeds = {name: random.uniform(0, 1, x.shape).astype(x.dtype) for name, x in arguments.items()}
    wanted = Program([*arguments.values()], [*outputs.values()])(*feeds.values())
    for tool in (in_onnxruntime, in_onnx2torch, in_opencv):
        try:
            for got, want in zip(tool(path, feeds), wanted, strict=True):
                np.testing.assert_allclose(got.reshape(want.shape), want, 1e-4, 1e-4)
        except Exception as error:
            yield f"{tool.__name__}: {' '.join(str(error).split())[-250:]}"


def main(*paths):
    warnings.simplefilter("ignore")
    cv2.setNumThreads(1)
    loaded = ((x, C.combine(summary.predictions(C.load_model(x)))) for x in paths)
    failures = 0
    with tempfile.TemporaryDirectory() as folder:
        for name, model in (*models(), *loaded):
            problems = list(outcomes(model, os.path.join(folder, "model.onnx")))
            print(
                os.path.basename(name), *(problems or ["agrees"]), sep="\n    " if problems else " "
            )
            failures += bool(problems)
    return int(failures > 0)


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
