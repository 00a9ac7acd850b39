"""Loops are told by what they compute, and their stand-ins give the same values."""

import numpy as np
import pytest

import cntk as C
import ngraph as ng
from neupy import layers
from ngraph.frontends import neon
from regrad import ops
from regrad.export import blueprint_of, build_at
from regrad.export.recurrences import standard_recurrences
from regrad.graph import ancestors
from regrad.runtime import Program

L = C.layers


def found(model, batch=3, time=4, lengths=True, **options):
    """The kinds of the loops, with "scan" for others, once values and gradients have agreed."""
    blueprint, random = blueprint_of(model), np.random.default_rng(0)
    ports = [x for x in blueprint.inputs if lengths or not x.lengths_of]
    arguments, outputs = build_at(blueprint, ports, {"batch": batch, "time": time})
    for cell in blueprint.weights(outputs):
        if cell not in blueprint.frozen:
            cell.value = random.uniform(-0.7, 0.7, cell.type.shape)
    arrays = [
        random.normal(size=x.shape).astype(x.dtype)
        if x.dtype.kind == "f"
        else np.array([time, 1, 2][:batch]).clip(1, time)
        for x in arguments.values()
    ]
    old = list(outputs.values())
    new = standard_recurrences(old, **options)
    reads = [x for x in ancestors(old) if x.op == "read" and x in ancestors(new)]
    assert {x.attributes["cell"] for x in reads} == set(blueprint.weights(outputs))
    wanted, got = (
        Program([*arguments.values()], [*y, *ops.grad([x * x for x in y], reads)])(*arrays)
        for y in (old, new)
    )
    for a, b in zip(got, wanted, strict=True):
        np.testing.assert_allclose(a, b, 1e-4, 1e-5)
    loops = [x for x in ancestors(new) if x.op in ("scan", ops.recurrent)]
    return [x.attributes.get("kind", "scan") for x in loops]


def words(size=5):
    return C.sequence.input_variable(size, name="x")


def stack(kind, **options):
    weights = C.parameter((C.InferredDimension, 3), init=C.glorot_uniform())
    return C.optimized_rnnstack(words(), weights, 3, recurrent_op=kind, **options)


def by_hand(x):
    """An LSTM with a matrix and a bias for each gate, as BrainScript wrote it."""

    gates = [(L.Dense(3), L.Dense(3, bias=False)) for _ in range(4)]

    def step(h, c, x):
        enter, forget, new, leave = (first(x) + second(h) for first, second in gates)
        c = C.tanh(new) * C.sigmoid(enter) + c * C.sigmoid(forget)
        return C.tanh(c) * C.sigmoid(leave), c

    return L.Recurrence(step, initial_state=0.1)(x)


def encoder_and_decoder():
    x = words()
    h, c = L.Fold(L.LSTM(3), return_full_state=True)(x).outputs
    return L.RecurrenceFrom(L.LSTM(3), go_backwards=True)(h, c, x)


CNTK = {
    "lstm": (lambda: L.Recurrence(L.LSTM(3))(words()), ["lstm"]),
    "by hand": (lambda: by_hand(words()), ["lstm"]),
    "one unit": (lambda: L.Recurrence(L.LSTM(1))(words(1)), ["lstm"]),
    "gru": (lambda: L.Fold(L.GRU(3), go_backwards=True)(words()), ["gru_reset_first"]),
    "plain": (lambda: L.Fold(L.RNNStep(3))(words()), ["rnn_sigmoid"]),
    "states": (encoder_and_decoder, ["lstm"] * 2),
    "cudnn": (lambda: stack("lstm", num_layers=2, bidirectional=True), ["lstm"] * 4),
    "cudnn gru": (lambda: stack("gru", num_layers=1), ["gru"]),
    "cudnn relu": (lambda: stack("rnnReLU", num_layers=1), ["rnn_relu"]),
    "sum": (lambda: L.Recurrence(C.plus)(words()), ["scan"]),
    "projection": (lambda: L.Recurrence(L.LSTM(2, cell_shape=3))(words()), ["scan"]),
    "relu cell": (lambda: L.Recurrence(L.LSTM(3, activation=C.relu))(words()), ["scan"]),
    "every cell": (lambda: L.Recurrence(L.LSTM(3), return_full_state=True)(words()), ["scan"]),
}


@pytest.mark.parametrize("name", CNTK)
@pytest.mark.parametrize(("batch", "time", "lengths"), [(3, 4, True), (1, 3, False)])
def test_cntks_loops(name, batch, time, lengths):
    make, kinds = CNTK[name]
    assert found(make(), batch, time, lengths) == kinds


@pytest.mark.parametrize("stable", [False, True])
def test_peepholes_and_stabilizers_are_taken_only_when_folding(stable):
    model = L.Recurrence(L.LSTM(3, use_peepholes=True, enable_self_stabilization=stable))(words())
    assert found(model) == ["scan"]
    assert found(model, folding=True) == ["lstm"]


def test_kinds_that_are_not_asked_for_stay():
    assert found(L.Recurrence(L.GRU(3))(words()), kinds=["lstm", "gru"]) == ["scan"]


def test_a_longer_delay_is_not_standard():
    h = L.ForwardDeclaration()
    y = C.tanh(L.Dense(3)(words()) + C.times(C.sequence.past_value(h, 0, 2), C.parameter((3, 3))))
    h.resolve_to(y)
    assert found(y) == ["scan"]


@pytest.mark.parametrize(("layer", "kind"), [(layers.LSTM, "lstm"), (layers.GRU, "gru")])
@pytest.mark.parametrize("plain", [False, True])
def test_neupys_loops(layer, kind, plain):
    options = {"only_return_final": plain, "backwards": not plain, "learn_init": not plain}
    assert found(layers.Input((4, 5)) >> layer(3, **options)) == [kind]


@pytest.mark.parametrize("kind", ["lstm", "rnn_tanh"])
def test_ngraphs_loops(kind):
    axes = [ng.make_axis(n, name) for n, name in ((5, "F"), (4, "REC"), (3, "N"))]
    x, init = ng.placeholder(axes), neon.UniformInit(-1, 1)
    options = {"activation": neon.Tanh(), "return_sequence": True, "reset_cells": True}
    if kind == "lstm":
        layer = neon.LSTM(2, init, gate_activation=neon.Logistic(), **options)
    else:
        layer = neon.Recurrent(2, init, backward=True, **options)
    assert found(ng.transformers.make_transformer().computation(layer(x), x)) == [kind]
