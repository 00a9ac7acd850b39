"""Write the files that the ngraph tests take from other libraries.

    PYTHON conformance/ngraph_fixtures.py tensorflow FOLDER    with TensorFlow 1.13
    PYTHON conformance/ngraph_fixtures.py saver FOLDER         with the original ngraph-python

Python 3.6 can run this.
"""

import os
import sys

import numpy as np


def tensorflow_outputs(tf, rng):
    """One graph that uses each op the importer knows, and its outputs by name."""

    def weights(*shape):
        return tf.constant(rng.normal(size=shape).astype(np.float32))

    x = tf.placeholder(tf.float32, (None, 3), "x")
    image = tf.placeholder(tf.float32, (2, 5, 6, 2), "image")
    labels = tf.placeholder(tf.int32, (2,), "labels")
    positive, row = tf.abs(x) + 0.5, weights(3)
    unary = (
        "abs negative sign exp sin cos square tanh sigmoid floor zeros_like ones_like shape size"
    )
    found = {name: getattr(tf, name)(x) for name in unary.split()}
    found.update({k: getattr(tf, k)(positive) for k in ("log", "sqrt", "rsqrt", "reciprocal")})
    nn = "relu relu6 elu softplus softmax log_softmax leaky_relu l2_loss"
    found.update({name: getattr(tf.nn, name)(4 * x) for name in nn.split()})
    binary = (
        "subtract multiply divide floordiv floormod truncatemod maximum minimum equal not_equal "
        "greater greater_equal less less_equal squared_difference"
    )
    found.update({name: getattr(tf, name)(x, row) for name in binary.split()})
    for name in ("sum", "mean", "prod", "max", "min"):
        found[name] = getattr(tf, "reduce_" + name)(image, [1, -1], keepdims=name < "min")
    statistics = weights(2), weights(2), weights(2), tf.exp(weights(2))
    found.update(
        pow=positive**row,
        whole_division=tf.div(labels + 6, 2),
        everything=tf.reduce_sum(x),
        add_n=tf.add_n([x, positive, x]),
        cast=tf.cast(x * 3, tf.int32),
        rank=tf.range(tf.rank(x), 9, 3),
        fill=tf.fill(tf.shape(x), 2.5),
        flat=tf.reshape(image, [tf.shape(x)[0], -1]),
        transpose=tf.transpose(image, [3, 0, 2, 1]),
        pad=tf.pad(x, [[1, 0], [2, 1]]),
        concat=tf.concat([x, positive], -1),
        stack=tf.stack([x, positive], 1),
        tile=tf.tile(x, [2, 3]),
        squeeze=tf.squeeze(tf.expand_dims(tf.expand_dims(x, -1), 0), [0]),
        slice=tf.slice(image, [0, 1, 2, 0], [1, -1, 3, 2]),
        strided=image[1, ::2, None, ..., -1],
        gather=tf.gather(weights(3, 2, 2), labels),
        argmax=tf.argmax(x, 1),
        argmin=tf.argmin(x, 0),
        matmul=tf.matmul(x, weights(4, 2), transpose_a=True, transpose_b=True),
        batch_matmul=tf.matmul(image, image, adjoint_b=True),
        bias=tf.nn.bias_add(image, weights(2)),
        sparse_loss=tf.nn.sparse_softmax_cross_entropy_with_logits(labels=labels, logits=x * 90),
        dense_loss=tf.nn.softmax_cross_entropy_with_logits_v2(tf.nn.softmax(positive), x),
        conv_same=tf.nn.conv2d(image, weights(2, 3, 2, 3), [1, 2, 2, 1], "SAME"),
        conv_valid=tf.nn.conv2d(image, weights(3, 2, 2, 1), [1, 1, 3, 1], "VALID"),
        max_pool=tf.nn.max_pool(image, [1, 2, 3, 1], [1, 2, 2, 1], "SAME"),
        avg_pool=tf.nn.avg_pool(image, [1, 2, 3, 1], [1, 2, 2, 1], "SAME"),
        batch_norm=tf.nn.fused_batch_norm(image, *statistics, is_training=False)[0],
    )
    tf.cumsum(x, name="unknown")
    feed = {x: rng.normal(size=(2, 3)), image: rng.normal(size=(2, 5, 6, 2)), labels: [2, 0]}
    return {"out/" + k: tf.identity(y, "out/" + k) for k, y in found.items()}, feed


def tensorflow():
    import tensorflow as tf

    rng = np.random.RandomState(0)
    with tf.Graph().as_default() as graph, tf.Session() as session:
        outputs, feed = tensorflow_outputs(tf, rng)
        values = dict(session.run(outputs, feed), **{x.op.name: v for x, v in feed.items()})
        tf.train.write_graph(graph, ".", "tf_ops.pb", as_text=False)
    with tf.Graph().as_default(), tf.Session() as session:
        x = tf.placeholder(tf.float32, (2, 3), "x")
        w = tf.Variable(tf.truncated_normal((3, 2), seed=1), name="layer/w")
        b = tf.get_variable(
            "layer/b", initializer=tf.random_normal((2,), seed=2), use_resource=True
        )
        tf.add_to_collection("scores", tf.matmul(x, w) + b)
        tf.assign_add(tf.Variable(7, name="step"), 1, name="count")
        session.run(tf.global_variables_initializer())
        values["restored"] = session.run(tf.get_collection("scores")[0], {x: values["x"]})
        for version in (2, 1):
            saver = tf.train.Saver(write_version=version)
            saver.save(
                session, f"./tf_v{version}", write_meta_graph=version == 2, write_state=False
            )
    np.savez_compressed("tf_answers", **values)


def saver_model():
    """A training step with unnamed variables and unnamed optimizer state, and its input."""
    import ngraph as ng
    from ngraph.frontends import neon

    init = neon.GaussianInit(0, 0.5)
    x = ng.placeholder(ng.make_axes({"F": 3, "REC": 4, "N": 2}))
    layers = [
        neon.LSTM(3, init, None, neon.Tanh(), neon.Logistic(), name="lstm"),
        neon.Recurrent(3, init, activation=neon.Tanh(), name="rnn"),
    ]
    y = neon.Sequential(layers, name="kept")(x)
    with ng.util.names.name_scope("loose"):
        first, second = (ng.variable(x.axes[0], initial_value=init) for _ in range(2))
    loss = ng.square(ng.dot(first, ng.tanh(y * second)) - 1)
    update = neon.RMSProp(learning_rate=0.3, momentum_coef=0.5, decay_rate=0.5, name="rms")(loss)
    return ng.sequential([update, ng.mean(loss, out_axes=())]), x


def saver():
    import ngraph as ng
    from ngraph.frontends import neon

    np.random.seed(0)
    cost, x = saver_model()
    batch, transformer = np.random.normal(size=x.axes.lengths), ng.transformers.make_transformer()
    step, keeper = transformer.computation(cost, x), neon.Saver()
    keeper.setup_save(transformer, {"cost": cost})
    for _ in range(6):
        step(batch)
    keeper.save("original_weights", compress=True)
    np.savez("original_answers", batch=batch, costs=[float(step(batch)) for _ in range(4)])


if __name__ == "__main__":
    os.chdir(sys.argv[2])
    {"tensorflow": tensorflow, "saver": saver}[sys.argv[1]]()
