"""Classifiers trained for some steps and then scored in inference mode."""

import numpy as np
from ngraph_kit import axes, copied, costs, evaluate, gaussian, opened, pictures, sample, training

import ngraph as ng
from ngraph.frontends.neon import (
    Activation,
    Affine,
    ArrayIterator,
    BatchNorm,
    Convolution,
    Deconvolution,
    Dropout,
    GradientDescentMomentum,
    Layer,
    Parallel,
    Pooling,
    Preprocess,
    Rectlin,
    ResidualModule,
    RMSProp,
    Sequential,
    Softmax,
    ax,
    make_bound_computation,
)


def start(seed, channels, side, steps):
    rng = np.random.RandomState(seed)
    data = ArrayIterator(pictures(rng, 20, channels, side, 4), 8, total_iterations=steps)
    ax.Y.length = 4
    return gaussian(rng), data, data.make_placeholders(include_iteration=True)


def fit_and_score(model, optimizer, data, inputs):
    target = ng.one_hot(inputs["label"], axis=ax.Y)
    loss = ng.cross_entropy_multi(model(inputs["image"]), target)
    cost = ng.sequential([optimizer(loss), ng.mean(loss, out_axes=())])
    with Layer.inference_mode_on():
        probability = model(inputs["image"])
    scores = {
        "probability": probability,
        "loss": ng.cross_entropy_multi(probability, target),
        "wrong": ng.not_equal(ng.argmax(probability, out_axes=[ax.N]), inputs["label"]),
    }
    with opened() as transformer:
        step = make_bound_computation(transformer, {"batch_cost": cost}, inputs)
        score = make_bound_computation(transformer, scores, inputs)
        curve = costs(step, data)
        data.reset()
        return dict(copied(score(next(data))), costs=curve)


@training
def case_mlp():
    init, data, inputs = start(1, 1, 4, 20)
    model = Sequential(
        [
            Preprocess(functor=lambda x: x / 2.0),
            Affine(nout=12, weight_init=init, activation=Rectlin()),
            Affine(axes=ax.Y, weight_init=init, activation=Softmax()),
        ]
    )
    return fit_and_score(model, GradientDescentMomentum(0.1, 0.9), data, inputs)


@training
def case_convnet_with_batch_norm():
    init, data, inputs = start(2, 2, 12, 10)
    model = Sequential(
        [
            Convolution((3, 3, 4), filter_init=init, activation=Rectlin(), batch_norm=True),
            Pooling((2, 2), strides=2),
            Convolution((2, 2, 5), filter_init=init, bias_init=init, activation=Rectlin(0.1)),
            Pooling((2, 2), strides=2),
            Affine(nout=9, weight_init=init, activation=Rectlin(), batch_norm=True),
            Affine(axes=ax.Y, weight_init=init, activation=Softmax()),
        ]
    )
    return fit_and_score(model, GradientDescentMomentum(0.03, 0.9), data, inputs)


@training
def case_mini_resnet():
    init, data, inputs = start(3, 2, 6, 8)

    def conv(size, count, strides=1, activation=None):
        return Convolution(
            (size, size, count),
            init,
            strides=strides,
            padding=size // 2,
            activation=activation,
            batch_norm=True,
        )

    model = Sequential(
        [
            conv(3, 3, activation=Rectlin()),
            ResidualModule(Sequential([conv(3, 3, activation=Rectlin()), conv(3, 3)])),
            Activation(Rectlin()),
            ResidualModule(Sequential([conv(3, 5, 2, Rectlin()), conv(3, 5)]), conv(1, 5, 2)),
            Activation(Rectlin()),
            BatchNorm(rho=0.5),
            Pooling((3, 3), pool_type="avg"),
            Affine(axes=ax.Y, weight_init=init, activation=Softmax()),
        ]
    )
    policy = {"name": "schedule", "schedule": [4, 6], "gamma": 0.3, "base_lr": 0.05}
    optimizer = GradientDescentMomentum(
        learning_rate=policy, momentum_coef=0.9, wdecay=0.01, iteration=inputs["iteration"]
    )
    return fit_and_score(model, optimizer, data, inputs)


@training
def case_two_headed_inception():
    """The trunk is called once for each head, so its running averages move twice in a step."""
    init, data, inputs = start(4, 2, 5, 8)

    def conv(height, width, count):
        return Convolution(
            (height, width, count), init, padding="same", activation=Rectlin(), batch_norm=True
        )

    def loss_of(head):
        probability = ng.map_roles(head(trunk(inputs["image"])), {"C": ax.Y.name})
        return ng.cross_entropy_multi(probability, target, enable_softmax_opt=False)

    trunk = Sequential(
        [
            Parallel(
                [
                    conv(1, 1, 2),
                    Sequential([conv(1, 3, 2), conv(3, 1, 3)]),
                    Sequential([Pooling((3, 3), padding=1, pool_type="avg"), conv(1, 1, 2)]),
                ]
            )
        ]
    )
    main = Sequential(
        [
            conv(3, 3, 4),
            Pooling((5, 5), pool_type="avg"),
            Dropout(keep=1.0),
            Convolution((1, 1, 4), init, bias_init=init, activation=Softmax()),
        ]
    )
    side = Sequential(
        [Pooling((3, 3), strides=2), Convolution((2, 2, 4), init, activation=Softmax())]
    )
    target = ng.one_hot(inputs["label"], axis=ax.Y)
    main_loss, side_loss = loss_of(main), loss_of(side)
    optimizer = RMSProp(
        learning_rate={"name": "schedule", "schedule": [5], "gamma": 0.5, "base_lr": 0.05},
        wdecay=4e-3,
        decay_rate=0.9,
        momentum_coef=0.9,
        epsilon=1.0,
        iteration=inputs["iteration"],
    )
    cost = ng.sequential([optimizer(main_loss + 0.4 * side_loss), ng.mean(main_loss, out_axes=())])
    with opened() as transformer:
        step = transformer.add_computation(ng.computation([cost, side_loss], "all"))
        rows = [
            [
                np.array(value)
                for value in step(feed_dict={inputs[key]: batch[key] for key in inputs})
            ]
            for batch in data
        ]
    return {"main": [row[0] for row in rows], "side": rows[-1][1]}


def case_convolution_and_pooling_layouts():
    rng = np.random.RandomState(5)
    init = gaussian(rng)
    x = ng.placeholder(axes(N=2, H=5, W=4, C=2))
    layers = {
        "strided": Convolution((3, 2, 2), init, strides=2, padding=1),
        "same_even": Convolution((2, 2, 1), init, padding="same"),
        "dilated": Convolution((2, 2, 2), init, dilation=2),
        "transposed": Deconvolution((2, 3, 1), init, strides=2),
        "max_padded": Pooling((3, 3), strides=2, padding=1),
        "avg_padded": Pooling((3, 3), strides=2, padding=1, pool_type="avg"),
        "across_channels": Pooling((2, 1, 2, 2)),
    }
    ops = {name: layer(x) for name, layer in layers.items()}
    ops.update(
        {"d_" + name: ng.deriv(ng.sum(ng.square(op), out_axes=()), x) for name, op in ops.items()}
    )
    with Layer.inference_mode_on():
        ops["dropout_at_inference"] = Dropout(keep=0.25)(x)
    return evaluate(ops, {x: sample(rng, x)})
