"""Activations, merges and reshapes."""

from neupy_kit import dense, draw, exercise

from neupy import architectures, layers


def case_activations():
    x = draw(1, 4, 3, scale=3)
    kinds = "Linear Sigmoid HardSigmoid Tanh Relu LeakyRelu Elu PRelu Softplus Softmax".split()
    result = {kind: exercise(x, dense(getattr(layers, kind), 3, 3, 2)) for kind in kinds}
    result["prelu_axes"] = exercise(
        draw(3, 2, 2, 3, 2), layers.PRelu(alpha_axes=(1, 3), alpha=draw(4, 2, 2))
    )
    return result


def case_merges_and_reshapes():
    def pair():
        return dense(layers.Tanh, 3, 2, 1) | dense(layers.Sigmoid, 3, 2, 2)

    x = draw(3, 4, 3)
    experts = [layers.Input(3) >> dense(layers.Tanh, 3, 2, seed) for seed in (4, 5)]
    mixture = architectures.mixture_of_experts(experts, gating_layer=dense(layers.Softmax, 3, 2, 6))
    return {
        "multiply": exercise(x, pair(), layers.Elementwise("multiply"), layers.Identity()),
        "own_function": exercise(
            x, pair(), layers.Elementwise(lambda a, b: a - 2 * b), layers.Identity()
        ),
        "gated": exercise(
            x, dense(layers.Softmax, 3, 2, 7) | pair(), layers.GatedAverage(), layers.Identity()
        ),
        "reshape": exercise(
            x,
            dense(layers.Linear, 3, 6, 8),
            layers.Reshape((2, -1)),
            layers.Transpose((0, 2, 1)),
            layers.Reshape(),
        ),
        "experts": mixture.predict(x),
    }
