"""Ported models compute what the originals do, at sizes that the export has not seen."""

import numpy as np
import pytest

import cntk as C
import ngraph as ng
from neupy import layers as N
from ngraph.frontends import neon

L, S, FREE = C.layers, C.sequence, C.FreeDimension


def weights(*shape):
    return C.parameter(shape, init=C.normal(0.5))


def trained(model):
    """No bias is zero and no statistic is as it starts."""
    random = np.random.default_rng(0)
    for x in (*model.parameters, *(x for x in model.constants if "aggregate" in x.name)):
        x.value = x.value + random.uniform(0.1, 0.4, x.shape).astype(x.dtype)
    return model


def tied(x):
    table = weights(3, 4)
    return C.times_transpose(C.tanh(C.times(x, table)), table)


def final_cell(x):
    h, c = L.Fold(L.LSTM(3), return_full_state=True)(x).outputs
    return L.RecurrenceFrom(L.LSTM(3))(h, c, x)


def attending(x):
    attend, cell = L.AttentionModel(4), L.LSTM(3)
    source = S.input_variable(2, sequence_axis=C.Axis("source"), name="source")
    encode = L.Recurrence(L.GRU(3))

    @C.Function
    def decode(target, source):
        memory = encode(source).output
        return L.Recurrence(lambda h, c, y: cell(h, c, C.splice(y, attend(memory, h))))(target)

    return decode(x, source)


def standardized(x):
    x = x - C.reduce_mean(x, 0)
    return x / C.sqrt(C.reduce_mean(x * x, 0) + 1e-3) * weights(3) + weights(3)


def six_heads(x):
    wide = L.Dense((2, 6))(x)
    q, k, v, *others = (wide[:, i] for i in range(6))
    return C.times(C.softmax(C.times(q, C.transpose(k, (1, 0))), 1), v) * sum(others)


def unpooled(x):
    return L.MaxUnpooling((2, 2), 2)(L.MaxPooling((2, 2), 2)(x) * 2, x)


def twice(layer):
    return lambda x: layer(layer(x))


SEQUENCES = {
    "lstm": (L.Recurrence(L.LSTM(4), initial_state=0.1), "nn.LSTM(3, 4"),
    "backward lstm": (L.Fold(L.LSTM(4), go_backwards=True), "reverse("),
    "final cell state": (final_cell, "run_to_lengths("),
    "peepholes": (L.Recurrence(L.LSTM(4, 5, use_peepholes=True), True), "class LSTMCell"),
    "gru": (L.Recurrence(L.GRU(4)), "ResetFirstGRU(3, 4"),
    "stabilized": (L.Recurrence(L.GRU(4, enable_self_stabilization=True)), "Stabilizer()"),
    "relu": (L.Recurrence(L.RNNStep(4, activation=C.relu)), 'nonlinearity="relu"'),
    "shared recurrence": (twice(L.Recurrence(L.LSTM(3))), "self.lstm = nn.LSTM"),
    "cudnn": (
        lambda x: C.optimized_rnnstack(x, weights(-1, -1), 2, 2, True, "gru"),
        "Bidirectional(4)",
    ),
    "attention": (attending, "class AttentionModel"),
    "window": (lambda x: C.splice(S.past_value(x), x, S.future_value(x, 1, 2)), "future_value(x,"),
    "slice": (lambda x: S.slice(L.Dense(2)(x), 1, -1), '"output_lengths"'),
    "batch norm": (L.Dense(4) >> L.BatchNormalization() >> L.Dense(2), "[mask]"),
    "along time": (L.Convolution(3, 2, sequential=True, pad=True, reduction_rank=1), "Conv"),
    "tied": (tied, "nn.Parameter(torch.zeros(3, 4))"),
    "softmax": (lambda x: S.reduce_sum(S.softmax(L.Dense(1)(x)) * x), "nn.Linear(3, 1)"),
    "true layer norm": (standardized, "nn.LayerNorm(3, eps=0.001)"),
    "heads": (six_heads, "parts[3] + parts[4]"),
    "layer norm": (L.LayerNormalization(), "class LayerNormalization"),
}
IMAGES = {
    "strided": (L.Convolution2D(3, 4, strides=2, pad=True), "stride=2, padding=1"),
    "even kernel": (L.Convolution2D(4, 2, pad=True), "F.pad("),
    "stride of 3": (L.Convolution2D(5, 2, strides=3, pad=True), "nn.Conv2d("),
    "grouped": (L.Convolution2D(3, 4, groups=2, dilation=(2, 1)), "groups=2"),
    "transposed": (L.ConvolutionTranspose2D(3, 4, strides=2), "nn.ConvTranspose2d(2, 4, 3"),
    "max": (L.MaxPooling((3, 3), 2, pad=True), "F.max_pool2d("),
    "average": (L.AveragePooling((2, 2), 1, pad=True), "F.avg_pool2d("),
    "wide average": (L.AveragePooling((3, 3), 3, pad=True), "F.avg_pool2d("),
    "global": (L.GlobalAveragePooling() >> L.Dense(2), ".mean(dim=(2, 3))"),
    "unpooling": (unpooled, "max_unpool("),
    "mirrored": (lambda x: C.pad(x, [(0, 0), (1, 2), (2, 0)], C.ops.REFLECT_PAD), '"reflect"'),
    "bounded": (lambda x: C.element_min(C.element_max(x - 0.5, 0), 0.3), "F.relu("),
    "leaky": (lambda x: C.elu(C.leaky_relu(x - 0.5, 0.2), 0.5), "negative_slope=0.2"),
}


@pytest.mark.parametrize("name", SEQUENCES)
def test_sequences(name, assert_agrees):
    layer, text = SEQUENCES[name]
    assert text in assert_agrees(trained(layer(S.input_variable(3, name="x"))))


@pytest.mark.parametrize("shape", [(2, 8, 7), (2, FREE, FREE)], ids=["fixed", "free"])
@pytest.mark.parametrize("name", IMAGES)
def test_images(name, shape, assert_agrees):
    layer, text = IMAGES[name]
    x = C.input_variable(shape, name="x")
    assert text in assert_agrees(trained(layer(x * weights(2, 1, 1))))


@pytest.mark.parametrize("dtype", [np.float64, np.float16])
def test_other_types(dtype, assert_agrees):
    with C.default_options(dtype=dtype):
        model = (L.Dense(4, C.tanh) >> L.BatchNormalization() >> L.Dense(2))(C.input_variable(3))
    assert_agrees(trained(model))


def test_a_decoder_that_feeds_itself(assert_agrees):
    step = L.Dense(3, C.tanh)
    unfold = L.UnfoldFrom(step, until_predicate=lambda y: C.greater(y[0], 2), length_increase=1.5)
    assert_agrees(trained(unfold(C.constant([1, 0, 0]), S.input_variable(2))))


def test_neupys_channels_come_first_once(assert_agrees):
    network = N.join(
        N.Input((9, 9, 3)),
        N.Convolution((3, 3, 4), padding="same", stride=2) >> N.BatchNorm() >> N.Relu(),
        N.MaxPooling((2, 2)) >> N.LocalResponseNorm(depth_radius=1) >> N.Upscale((2, 2)),
        N.Deconvolution((3, 3, 2), stride=2) >> N.Reshape() >> N.Softmax(3),
    )
    assert assert_agrees(network).count("permute(") == 2


def test_neupys_recurrences(assert_agrees):
    network = N.join(
        N.Input(7) >> N.Embedding(20, 4),
        N.LSTM(5, only_return_final=False, learn_init=True),
        N.GRU(4, only_return_final=False, backwards=True),
        N.LSTM(3, peepholes=True),
    )
    text = assert_agrees(network)
    assert all(part in text for part in ("nn.Embedding(20, 4)", "nn.LSTM(4, 5", "nn.GRU(5, 4"))


def test_ngraphs_layers(assert_agrees):
    x = ng.placeholder([ng.make_axis(n, name) for n, name in zip((3, 1, 8, 8, 4), "CDHWN")])
    init = neon.GaussianInit(std=0.3)
    convolution = neon.Convolution((3, 3, 4), init, padding=1, batch_norm=True)
    layers = [convolution, neon.Pooling((2, 2), strides=2), neon.Affine(init, nout=5)]
    with neon.Layer.inference_mode_on():
        computation = ng.transformers.make_transformer().computation(neon.Sequential(layers)(x), x)
    assert "nn.Conv2d(3, 4, 3, padding=1" in assert_agrees(computation)


def test_ngraphs_table_and_recurrence(assert_agrees):
    words, init = (
        ng.placeholder([ng.make_axis(5, "REC"), ng.make_axis(4, "N")]),
        neon.GaussianInit(),
    )
    table = neon.LookupTable(9, 4, init, update=True)
    recurrence = neon.Recurrent(3, init, activation=neon.Tanh(), reset_cells=True)
    computation = ng.transformers.make_transformer().computation(recurrence(table(words)), words)
    text = assert_agrees(computation)
    assert all(part in text for part in ("nn.Embedding(9, 4)", "nn.RNN(4, 3"))


@pytest.mark.parametrize("embedded", [True, False])
def test_a_sparse_input_takes_numbers_and_both_kinds_of_tensor(embedded, in_torch, torch):
    words = S.input_variable(6, is_sparse=True, name="words")
    model = L.Dense(2)(words) if embedded else words * weights(6)
    net, numbers = in_torch(trained(model)), torch.tensor([[3, 5, 0], [1, 1, 2]])
    one_hot = torch.eye(6)[numbers]
    for given in (numbers, one_hot, one_hot.to_sparse()):
        np.testing.assert_allclose(net(words=given).detach(), model(one_hot.numpy()), 1e-5)


@pytest.mark.parametrize("name", ["backward lstm", "final cell state", "window", "batch norm"])
def test_without_lengths_no_sequence_is_padded(name, in_torch, torch):
    net, x = in_torch(SEQUENCES[name][0](S.input_variable(3, name="x"))), torch.rand(2, 4, 3)
    torch.testing.assert_close(net(x), net(x, torch.tensor([4, 4])))


def test_data_that_the_original_refuses_is_refused(in_torch, torch):
    net = in_torch(C.gather(weights(3, 2), C.input_variable(1, name="x")))
    with pytest.raises(IndexError, match="outside the table"):
        net(torch.tensor([[-1.0]]))
