"""The language that connects layers."""

import numpy as np
from neupy_kit import dense, draw, failure, mlp, regression, weights

from neupy import algorithms, layers, utils
from neupy.utils import shape_to_tuple


def describe(network):
    return {
        "kinds": [type(layer).__name__ for layer in network],
        "input": shape_to_tuple(network.input_shape),
        "output": shape_to_tuple(network.output_shape),
        "text": repr(network),
        "sequential": network.is_sequential(),
        "n_parameters": int(network.n_parameters),
    }


def case_four_spellings_of_a_chain():
    def parts():
        return layers.Input(3), dense(layers.Relu, 3, 5, 1), dense(layers.Softmax, 5, 2, 2)

    a, b, c = parts()
    shifted = a >> b >> c
    a, b, c = parts()
    compared = a > b > c
    grown, b, c = parts()
    grown >>= b
    grown >>= c
    networks = [layers.join(*parts()), shifted, compared, grown]
    return {
        "graphs": [describe(n) for n in networks],
        "y": [n.predict(draw(3, 2, 3)) for n in networks],
    }


def case_branches_and_several_inputs():
    left = layers.Input(2, name="left") >> dense(layers.Tanh, 2, 3, 1)
    right = layers.Input(4, name="right") >> dense(layers.Elu, 4, 3, 2)
    network = layers.join(
        left | right,
        layers.Concatenate(),
        layers.parallel(
            [dense(layers.Relu, 6, 4, 3), dense(layers.Linear, 4, 6, 4)], layers.Identity()
        ),
        layers.Elementwise("add"),
    )
    inputs = draw(5, 5, 2), draw(6, 5, 4)
    return {
        "graph": describe(network),
        "inputs": [layer.name for layer in network.input_layers],
        "variables": [
            [name, shape_to_tuple(v.shape)] for (_, name), v in network.variables.items()
        ],
        "y": network.predict(*inputs),
        "y_in_batches": network.predict(*inputs, batch_size=2, verbose=False),
        "y_by_name": utils.tensorflow_eval(network.output({"right": inputs[1], "left": inputs[0]})),
    }


def case_repeat_and_slices():
    block = dense(layers.Tanh, 3, 3, 1) >> layers.Relu(alpha=0.2)
    network = layers.join(
        layers.Input(3),
        layers.repeat(block, n=3),
        dense(layers.Sigmoid, 3, 2, 2, name="code"),
        dense(layers.Linear, 2, 3, 3, name="decode"),
    )
    x = draw(4, 4, 3)
    whole = network.predict(x)
    code = network.end("code").predict(x)
    return {
        "graph": describe(network),
        "whole": whole,
        "code": code,
        "tail": network.start("decode").predict(code),
        "lengths": [len(network), len(network.end("code")), len(network.start("code"))],
        "member": network.layer("code") in network,
    }


def case_shared_and_frozen_weights():
    first = dense(layers.Tanh, 3, 3, 1)
    head = layers.Input(3) >> first
    head.create_variables()
    second = layers.Tanh(3, weight=first.weight, bias=None)
    fixed = utils.create_variable(draw(2, 3, 1), name="fixed", shape=(3, 1), trainable=False)
    network = head >> second >> layers.Linear(1, weight=fixed)
    optimizer = algorithms.GradientDescent(network, step=0.1)
    optimizer.train(*regression(), epochs=4)
    return {
        "curve": optimizer.errors.train,
        "weights": weights(network),
        "count": int(network.n_parameters),
    }


def case_names_and_unknown_sizes():
    vars(layers.base.format_name_if_specified_as_pattern).pop(
        "counters", None
    )  # numbers start at 1
    network = layers.join(
        layers.Input((None, None, 2), name="image"),
        layers.Convolution((3, 3, 4), padding="same", weight=draw(1, 3, 3, 2, 4), name="stage-{}"),
        layers.MaxPooling((2, 2), name="stage-{}"),
        layers.GlobalPooling("avg"),
        layers.HardSigmoid(),
    )
    shapes = network.output_shapes_per_layer
    return {
        "names": [layer.name for layer in network],
        "shapes": [str(shapes[layer]) for layer in network],
        "y": [network.predict(draw(2, 1, side, side + 1, 2)) for side in (4, 7)],
    }


def case_mistakes_are_reported():
    x, y = regression()
    actions = {
        "rank": lambda: layers.Input((4, 4)) >> layers.Relu(3),
        "many_to_many": lambda: (
            (layers.Input(1) | layers.Input(1)) >> (layers.Relu(2) | layers.Relu(2))
        ),
        "merge": lambda: (
            layers.Input(2) >> (layers.Relu(2) | layers.Relu(3)) >> layers.Elementwise()
        ),
        "no_such_layer": lambda: mlp().layer("absent"),
        "weight_shape": lambda: (
            (layers.Input(2) >> layers.Relu(3, weight=np.ones((3, 3)))).variables
        ),
        "two_outputs": lambda: algorithms.Adam(
            layers.Input(2) >> (layers.Relu(1) | layers.Relu(1))
        ),
        "unknown_option": lambda: algorithms.Adam(mlp(), speed=1),
        "unknown_loss": lambda: algorithms.Adam(mlp(), loss="huber2"),
        "range": lambda: algorithms.Momentum(mlp(), momentum=1.5),
        "lm_step": lambda: algorithms.LevenbergMarquardt(mlp(), step=0.1),
        "lm_loss": lambda: algorithms.LevenbergMarquardt(mlp(), loss="mae"),
        "half_a_test_set": lambda: algorithms.Adam(mlp()).train(x, y, x),
        "no_epochs": lambda: algorithms.Adam(mlp()).train(x, y, epochs=0),
        "untrained": lambda: algorithms.GRNN(std=1).predict(x),
    }
    return {name: failure(action) for name, action in actions.items()}
