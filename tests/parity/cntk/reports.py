"""Trouble that CNTK's users reported. Numbers are issues of github.com/microsoft/CNTK.

The original passes every case_ and fails every check_.
"""

import re

import numpy as np

import cntk as C


def numbers(seed, *shape):
    return np.random.RandomState(seed).uniform(-1, 1, shape).astype(np.float32)


def read_ctf(name, content):
    with open(name, "wb") as out:
        out.write(content)
    streams = C.io.StreamDefs(
        point=C.io.StreamDef("p", 2), tag=C.io.StreamDef("t", 4, is_sparse=True)
    )
    source = C.io.MinibatchSource(
        C.io.CTFDeserializer(name, streams), randomize=False, max_sweeps=1
    )
    batch = source.next_minibatch(100)
    points = batch[source.streams.point].as_sequences(C.sequence.input_variable(2))
    tags = batch[source.streams.tag].as_sequences(C.sequence.input_variable(4, is_sparse=True))
    return {"points": list(points), "tags": [tag.toarray() for tag in tags]}


def case_ctf_as_editors_leave_it():
    """292, 1377: no final newline, a byte order mark, CRLF, tabs and comments lose no data."""
    lines = [
        b"4 |p 1.5 -2 |t 3:1",
        b"4\t|t\t0:0.5 2:2\t|p\t1e-2   2E1",
        b"9 |p 0 7 |# a |#b |t 1:1",
    ]
    return {
        "no final newline": read_ctf("a.ctf", b"\n".join(lines)),
        "one unfinished line": read_ctf("b.ctf", lines[0]),
        "windows": read_ctf("c.ctf", b"\xef\xbb\xbf" + b"\r\n".join(lines) + b"\r\n"),
    }


def case_batch_normalization_trains_on_cpu():
    """2278, 2643, 1303, 572: asked for again and again, and present in 2.7."""
    x = C.input_variable((2, 3, 3))
    y = C.layers.BatchNormalization(map_rank=1, normalization_time_constant=20)(x)
    loss = C.reduce_sum(C.square(y - numbers(1, 2, 3, 3)))
    trainer = C.Trainer(y, (loss, loss), C.sgd(y.parameters, C.learning_parameter_schedule(0.01)))
    losses = []
    for step in range(3):
        trainer.train_minibatch({x: 3 * numbers(step + 2, 4, 2, 3, 3) + 1})
        losses.append(trainer.previous_minibatch_loss_average)
    return {
        "losses": losses,
        "scale": y.scale.value,
        "inference": y.eval({x: numbers(9, 1, 2, 3, 3)}),
    }


def case_conventions_that_surprise():
    """3855, 3852: tied maxima each get the whole gradient, and the root of a negative is 0.

    Other libraries choose otherwise, but existing programs were tuned with these.
    """
    x = C.input_variable(4, needs_gradient=True)
    data = np.array([[-9, 4, 4, 1]], np.float32)
    return {"ties": C.reduce_max(x).grad({x: data}), "roots": C.sqrt(x).eval({x: data})}


def check_ctf_error_says_where():
    """3728, 2871: the original's error only says that too many errors were met."""
    good = b"|p 1 2 |t 0:1\n"
    try:
        read_ctf("broken.ctf", good * 36 + b"|p 1 2 5 |t 0:1\n" + good)
    except RuntimeError as error:
        message = str(error).split("[CALL STACK]")[0]
        assert "broken.ctf" in message and re.search(r"\b37\b", message), (
            "no line number in: " + message
        )
    else:
        raise AssertionError("a row with one value too many was accepted")


def lstm(steps, w, r, bias):
    h = c = np.zeros(r.shape[1])
    for step in steps:
        i, f, g, o = np.split(w.dot(step) + r.dot(h) + bias, 4)
        c = c / (1 + np.exp(-f)) + np.tanh(g) / (1 + np.exp(-i))
        h = np.tanh(c) / (1 + np.exp(-o))
        yield h


def check_optimized_rnnstack_runs_on_cpu():
    """1380, 2798: the original has it for the GPU only, so such models cannot run on a CPU."""
    x = C.sequence.input_variable(3)
    weights = C.parameter((C.InferredDimension, C.InferredDimension), init=0)
    y = C.optimized_rnnstack(x, weights, 2, 1, bidirectional=True, recurrent_op="lstm")
    flat = numbers(1, 112)
    weights.value = flat.reshape(weights.shape)
    # cuDNN's layout: each direction's two matrices, then each direction's two biases.
    w0, r0, w1, r1, b0, b1 = np.split(flat, [24, 40, 64, 80, 96])
    batch = [numbers(2, 4, 3), numbers(3, 2, 3)]
    for steps, got in zip(batch, y.eval({x: batch})):
        ahead = list(lstm(steps, w0.reshape(8, 3), r0.reshape(8, 2), b0[:8] + b0[8:]))
        back = list(lstm(steps[::-1], w1.reshape(8, 3), r1.reshape(8, 2), b1[:8] + b1[8:]))
        np.testing.assert_allclose(got, np.hstack([ahead, back[::-1]]), atol=1e-5)


def check_dilated_convolution_runs_on_cpu():
    """3371, 3148, and issue 796 of onnx/onnx: the original has it for the GPU only."""
    kernel, images = numbers(1, 3, 2, 2, 3), numbers(2, 2, 2, 6, 7)
    x = C.input_variable((2, 6, 7))
    y = C.convolution(C.constant(kernel), x, auto_padding=[False], dilation=(1, 2, 2))
    want = sum(
        np.einsum(
            "oc,nchw->nohw", kernel[:, :, i, j], images[:, :, 2 * i : 2 * i + 4, 2 * j : 2 * j + 3]
        )
        for i in range(2)
        for j in range(3)
    )
    np.testing.assert_allclose(y.eval({x: images}), want, atol=1e-5)


def check_layer_normalization_of_a_flat_sample():
    """3816: a sample whose values are all equal gives the original a NaN gradient."""
    x = C.input_variable(4, needs_gradient=True)
    weights = np.array([1, 2, 3, 6], np.float32)
    loss = C.reduce_sum(C.layers.LayerNormalization(epsilon=0.01)(x) * weights)
    gradient = loss.grad({x: np.full((1, 4), 2, np.float32)})
    np.testing.assert_allclose(gradient[0], (weights - weights.mean()) / 0.01, atol=1e-2)


def check_empty_pooling_window_is_refused():
    """3886: the original answers -inf for the first and crashes on the second. Keep it last."""
    x = C.input_variable((2, 5, 5))
    accepted = 0
    for kind, padding in (C.MAX_POOLING, False), (C.AVG_POOLING, True):
        try:
            y = C.pooling(
                x, kind, (3, 0), auto_padding=[padding], ceil_out_dim=padding, include_pad=padding
            )
            y.eval({x: numbers(1, 1, 2, 5, 5)})
            accepted += 1
        except (ValueError, RuntimeError):
            pass
    assert not accepted, "a window of width 0 was accepted"
