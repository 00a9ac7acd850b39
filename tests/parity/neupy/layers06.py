"""Layers of NeuPy 0.6.5: shapes, seeded weights, outputs and gradients."""

import numpy as np
from kit06 import algorithms, architectures, data, exact, fit, init
from kit06 import layers as L


def trained(shape, *makers):
    def build():
        return L.join(L.Input(shape), *[make() for make in makers])

    def flat():
        network = build()
        return network > L.Reshape() if len(network.output_shape) > 1 else network

    result = fit("GradientDescent", flat, epochs=2, step=0.3)
    network = build()
    names = [list(layer.parameters) for layer in network]
    return dict(result, shape=[int(n) for n in network.output_shape], names=names)


@exact
def case_initializers():
    kinds = "Normal Uniform Orthogonal HeNormal HeUniform XavierNormal XavierUniform".split()
    made = [getattr(init, kind)() for kind in kinds] + [init.HeNormal("relu"), init.Constant(2)]
    np.random.seed(0)
    found = [x.sample(shape) for x in made for shape in ((3,), (2, 3), (2, 2), (3, 2))]
    return {"samples": found, "kernel": init.XavierUniform(gain=2).sample((2, 1, 2, 2))}


@exact
def case_activations():
    kinds = "Linear Sigmoid Tanh Relu LeakyRelu Softplus Softmax Elu PRelu".split()
    found = {kind: trained(3, lambda kind=kind: getattr(L, kind)(2)) for kind in kinds}
    found["options"] = trained(
        3, lambda: L.Elu(4, alpha=0.3, bias=None), lambda: L.Relu(2, alpha=0.2, bias=0.1)
    )
    found["kink"] = trained(3, lambda: L.Relu(2, weight=0))
    return found


def case_hard_sigmoid():
    return trained(3, lambda: L.HardSigmoid(2))


@exact
def case_convolutions():
    options = [{}, {"padding": "half"}, {"padding": "full", "stride": 2}, {"padding": (1, 0)}]
    options.append({"padding": 1, "stride": (1, 3), "bias": None})
    return {
        str(i): trained((2, 4, 5), lambda x=x: L.Convolution((3, 2, 3), **x))
        for i, x in enumerate(options)
    }


@exact
def case_image_layers():
    makers = [
        lambda: L.MaxPooling((2, 2)),
        lambda: L.MaxPooling((3, 2), stride=2, ignore_border=False),
        lambda: L.MaxPooling((2, 2), stride=(3, 4), ignore_border=False),
        lambda: L.MaxPooling((3, 3), padding=1),
        lambda: L.AveragePooling((3, 3), padding=1),
        lambda: L.AveragePooling((3, 2), ignore_border=False),
        lambda: L.Upscale((1, 2)),
        lambda: L.GlobalPooling(),
        lambda: L.LocalResponseNorm(n=3, alpha=0.5),
        lambda: L.BatchNorm(),
        lambda: L.BatchNorm(axes=(0, 1)),
        lambda: L.PRelu(alpha_axes=(1, 3)),
    ]
    return {
        str(i): trained(
            (1, 4, 5), lambda: L.Convolution((3, 1, 1)), make, L.Reshape, lambda: L.Tanh(1)
        )
        for i, make in enumerate(makers)
    }


@exact
def case_pooling_without_the_padding():
    network = L.Input((1, 4, 5)) > L.AveragePooling((3, 3), padding=(1, 2), mode="exclude_padding")
    return {"output": network.compile()(data(1, 1, 4, 5))}


@exact
def case_recurrent_layers():
    makers = [
        lambda: L.LSTM(2),
        lambda: L.LSTM(2, peepholes=True, learn_init=True, backwards=True, hid_init=0.2),
        lambda: L.LSTM(2, only_return_final=False, backwards=True, gradient_clipping=0.003),
        lambda: L.GRU(2, weights=init.Normal(0, 0.5), biases={"bias_resetgate": init.Normal(0, 1)}),
        lambda: L.GRU(2, only_return_final=False, learn_init=True, gradient_clipping=0.003),
    ]
    return {str(i): trained((3, 2), make) for i, make in enumerate(makers)}


@exact
def case_embedding():
    np.random.seed(0)
    network = L.Input(2) > L.Embedding(4, 3) > L.GRU(1)
    optimizer = algorithms.Momentum(network, batch_size=1)
    x = np.array([[0, 3], [1, 1], [2, 0]])
    optimizer.train(x, [1, 0, 1], epochs=2)
    return {"table": network.layers[1].weight.get_value()}


@exact
def case_branches():
    def shared_input():
        first, merge = L.Input(3), L.Concatenate()
        first > L.Tanh(2) > merge  # noqa: B015
        first > L.Sigmoid(1) > L.BatchNorm() > merge  # noqa: B015
        return first > L.Relu(2) > merge > L.Linear(1)

    def experts():
        return architectures.mixture_of_experts([L.Input(3) > L.Tanh(2) for _ in range(3)])

    builders = [
        lambda: L.Input(3) > [L.Tanh(2), [L.Relu(4), L.Linear(2)]] > L.Concatenate() > L.Tanh(1),
        lambda: [L.Input(3), L.Tanh(3), [[L.Relu(3), L.Tanh(3)], []], L.Elementwise()],
        lambda: L.Sigmoid(1) < L.Tanh(2) < L.Input(3),
        lambda: (3, 4, 2),
        lambda: [L.Input(3), L.join([L.Tanh(2), L.Relu(2), L.Linear(2)], L.Elementwise())],
        shared_input,
        experts,
    ]
    found = {str(i): fit("GradientDescent", build, epochs=2) for i, build in enumerate(builders)}
    orders = [algorithms.GradientDescent(build()).layers for build in builders]
    return dict(found, orders=[[type(x).__name__ for x in order] for order in orders])


@exact
def case_parts_and_several_inputs():
    np.random.seed(0)
    branches = [L.Input(2) > L.Tanh(2, name="left"), L.Input(1) > L.Linear()]
    network = L.join(branches, L.Concatenate(), L.Relu(2))
    x = [data(5, 2), data(5)]
    optimizer = algorithms.RMSProp(network, batch_size=2, shuffle_data=True)
    optimizer.train(x, data(5, 2), epochs=3)
    return {
        "output": optimizer.predict(x),
        "part": (branches[0] > L.Relu(1)).end("left").compile()(x[0]),
        "count": int(L.count_parameters(network)),
        "text": [repr(network), repr(L.Input(2) > L.Relu(3) > L.Dropout(0.5) > L.Tanh())],
    }
