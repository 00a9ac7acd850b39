"""Convolution and pooling: padding rules, free dimensions and image programs."""

import numpy as np
from kit import fill, noise, slopes

import cntk as C
from cntk import layers


def case_automatic_padding_alignment():
    """A ramp under kernels of distinct powers shows exactly which pixels each window covers."""
    result = {}
    for width in (5, 6, 7, 8):
        x = C.input_variable((1, 1, width))
        feed = {x: np.arange(1, width + 1, dtype=np.float32).reshape(1, 1, 1, width)}
        for size in (1, 2, 3, 4):
            kernel = C.constant(
                (10.0 ** np.arange(size)[::-1]).astype(np.float32).reshape(1, 1, 1, size)
            )
            for stride in (1, 2, 3):
                for pad in (False, True):
                    root = C.convolution(
                        kernel, x, strides=(1, 1, stride), auto_padding=[False, False, pad]
                    )
                    key = "width%d_size%d_stride%d_%s" % (
                        width,
                        size,
                        stride,
                        "padded" if pad else "valid",
                    )
                    result[key] = [round(float(value)) for value in root.eval(feed).ravel()]
    return result


def case_pooling_variants():
    x = C.input_variable((1, 5, 6), needs_gradient=True)
    feed = {x: noise(1, 1, 1, 5, 6) - np.float32(1)}
    padded = [False, True, True]
    roots = {
        "max_padded": layers.MaxPooling((3, 3), strides=2, pad=True)(x),
        "max_even_window": layers.MaxPooling((2, 2), strides=2, pad=True)(x),
        "average_padded": layers.AveragePooling((3, 3), strides=2, pad=True)(x),
        "average_counting_padding": C.pooling(
            x, C.AVG_POOLING, (3, 3), (2, 2), padded, include_pad=True
        ),
        "ceiling": C.pooling(x, C.MAX_POOLING, (2, 2), (2, 2), ceil_out_dim=True),
        "global": layers.GlobalAveragePooling()(x),
        "unpooled": C.unpooling(
            C.pooling(x, C.MAX_POOLING, (2, 2), (2, 2)), x, C.MAX_UNPOOLING, (2, 2), (2, 2)
        ),
    }
    return {name: [root.eval(feed), root.grad(feed)] for name, root in roots.items()}


def case_convolution_layers():
    image, line, volume = (
        C.input_variable((4, 5, 5)),
        C.input_variable((2, 7)),
        C.input_variable((1, 3, 4, 4)),
    )
    grey, steps = C.input_variable((4, 4)), C.sequence.input_variable(3)
    models = {
        "strided": (layers.Convolution2D(3, 2, strides=2, pad=True, activation=C.tanh), image),
        "grouped": (
            lambda v: C.convolution(
                C.parameter((2, 2, 3, 3), name="W"), v, auto_padding=[False], groups=2
            ),
            image,
        ),
        "line": (layers.Convolution1D(3, 2, strides=2), line),
        "volume": (layers.Convolution3D((2, 3, 3), 2), volume),
        "no_channels": (layers.Convolution((3, 3), 2, reduction_rank=0), grey),
        "over_time": (layers.Convolution(3, 2, pad=True, sequential=True), steps),
    }
    result = {}
    for name, (layer, x) in models.items():
        model = fill(layer(x))
        feed = {x: noise(1, *((2,) * len(x.dynamic_axes) + x.shape))}
        result[name] = [model.eval(feed), slopes(model, feed)]
    return result


def case_response_normalisation_as_3d_convolution():
    x = C.input_variable((5, 2, 3), needs_gradient=True)
    lifted = C.reshape(C.square(x), (1, C.InferredDimension), 0, 1)
    pooled = C.convolution(
        C.constant(0.2, shape=(1, 3, 1, 1), dtype=np.float32, name="box"), lifted
    )
    energy = C.reshape(pooled, C.InferredDimension, 0, 2)
    scaled = C.element_divide(x, C.exp(0.6 * C.log(1.5 + energy)))
    feed = {x: noise(1, 2, 5, 2, 3)}
    return {
        "shapes": [lifted.shape, pooled.shape, energy.shape],
        "value": scaled.eval(feed),
        "slope": scaled.grad(feed),
        "built_in": C.local_response_normalization(x, 1, 1.5, 0.6, 0.6).eval(feed),
    }


def case_style_transfer_descends_on_the_image():
    def features(picture):
        for seed, (maps, depth) in enumerate([(4, 3), (2, 4)]):
            bank = C.constant(value=noise(seed, maps, depth, 3, 3) * np.float32(0.2))
            shift = C.constant(value=noise(seed + 5, maps).reshape(-1, 1, 1))
            picture = C.relu(C.convolution(bank, picture, auto_padding=[False, True, True]) + shift)
        flat = C.reshape(C.pooling(picture, C.AVG_POOLING, (2, 2), (2, 2)), (2, -1))
        return C.times_transpose(flat, flat)

    x = C.input_variable((3, 4, 6), needs_gradient=True)
    lifted, step = C.reshape(x, (1,) + x.shape), np.array([1, -1], np.float32)
    edges = [
        C.convolution(C.constant(value=step.reshape(shape)), lifted, auto_padding=[False])
        for shape in ((1, 1, 1, 2, 1), (1, 1, 1, 1, 2))
    ]
    roughness = C.reduce_mean(C.square(edges[0])) + C.reduce_mean(C.square(edges[1]))
    target = features(x).eval({x: noise(10, 1, 3, 4, 6)})[0]
    loss = 0.1 * C.squared_error(features(x), target) + roughness
    picture, losses = noise(11, 1, 3, 4, 6), []
    for _ in range(6):
        slope, value = loss.grad({x: picture}, outputs=[loss.output])
        picture = picture - np.float32(0.1) * slope
        losses.append(value)
    return {"edge_shapes": [edge.shape for edge in edges], "losses": losses, "picture": picture}


def case_one_network_for_many_image_sizes():
    x = C.input_variable((2, C.FreeDimension, C.FreeDimension))
    body = layers.Sequential(
        [
            layers.Convolution2D(3, 3, pad=True, activation=C.relu),
            layers.MaxPooling((2, 2), strides=2),
            layers.Convolution2D(2, 2),
        ]
    )(x)
    head = fill(layers.Dense(2)(C.reduce_mean(body, axis=(1, 2))))
    result = {"shapes": [x.shape, body.shape, head.shape]}
    for height, width in ((6, 6), (4, 9), (7, 5)):
        feed = {x: noise(height, 2, 2, height, width)}
        result["%dx%d" % (height, width)] = [body.eval(feed), head.eval(feed), slopes(head, feed)]
    return result


def case_transposed_convolution():
    x = C.input_variable((2, 3, 3), needs_gradient=True)
    feed, kernel = {x: noise(1, 1, 2, 3, 3)}, C.parameter(init=noise(2, 2, 1, 3, 3), name="kernel")
    padded = [False, True, True]
    roots = {
        "valid": C.convolution_transpose(kernel, x, strides=(2, 2), auto_padding=[False]),
        "padded": C.convolution_transpose(kernel, x, strides=(2, 2), auto_padding=padded),
        "doubled": C.convolution_transpose(
            kernel, x, strides=(2, 2), auto_padding=padded, output_shape=(1, 6, 6)
        ),
        "layer": fill(
            layers.ConvolutionTranspose2D(4, 2, strides=2, pad=True, output_shape=(6, 6))(x)
        ),
    }
    return {
        name: [root.eval(feed), C.square(root).grad(feed), slopes(C.square(root), feed)]
        for name, root in roots.items()
    }
