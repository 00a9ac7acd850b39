import numpy as np
import pytest

import cntk as C
from cntk._run import prepared
from cntk.layers import (
    GRU,
    LSTM,
    Dense,
    Fold,
    For,
    Recurrence,
    RecurrenceFrom,
    Sequential,
    UnfoldFrom,
)
from regrad import ops
from regrad.graph import argument
from regrad.runtime import Program


def exported(function):
    blueprint = function._regrad_blueprint_()
    given = {
        port.name: argument([n if isinstance(n, int) else 3 for n in port.shape], port.dtype)
        for port in blueprint.inputs
    }
    return Program(list(given.values()), list(blueprint.build(given).values())).graph


def scopes(graph, op):
    return [node.scope for node in graph.walk() if node.op == op]


def paths(graph, op):
    return sorted("/".join(map(str, scope)) for scope in scopes(graph, op))


def encoder():
    stack = For(range(2), lambda: Dense(2, C.relu), name="stack")
    return Sequential([stack, Fold(GRU(2)), C.exp], name="encoder")


def test_nodes_carry_their_layers_through_calls_and_clones():
    model = C.sin(encoder()(C.cos(C.sequence.input_variable(2))))
    for function in (model, model.clone("freeze")):
        graph = exported(function)
        assert paths(graph, ops.relu) == ["Sequential('encoder')/For('stack')/Dense"] * 2
        assert paths(graph, "scan") == ["Sequential('encoder')/Fold/Recurrence"]
        assert paths(graph, ops.tanh) == ["Sequential('encoder')/Fold/Recurrence/GRU"]
        assert paths(graph, ops.exp) == ["Sequential('encoder')"]
        assert paths(graph, ops.sin) == paths(graph, ops.cos) == [""]
        first, second = scopes(graph, ops.relu)
        assert first[:2] == second[:2] and first[2] != second[2]


def test_two_uses_of_one_layer_are_told_apart():
    layer = Sequential([C.exp, C.tanh])
    graph = exported(layer(layer(C.input_variable(2))))
    assert len(set(scopes(graph, ops.exp))) == 2
    assert set(scopes(graph, ops.exp)) == set(scopes(graph, ops.tanh))


def test_a_layer_does_not_claim_what_it_closes_over():
    outside = C.cos(C.constant([1.0, 2.0]))
    layer = Sequential([lambda x: x + outside])
    assert paths(exported(outside), ops.cos) == [""]
    assert paths(exported(layer(C.input_variable(2))), ops.add) == ["Sequential"]


@pytest.mark.parametrize(
    ("layer", "path"),
    [
        (lambda: RecurrenceFrom(GRU(2), name="decoder"), "RecurrenceFrom('decoder')/GRU"),
        (lambda: UnfoldFrom(Dense(2, C.tanh)), "UnfoldFrom/Dense"),
    ],
)
def test_recurrences_from_a_state_are_scopes(layer, path):
    model = layer()(C.input_variable(2), C.sequence.input_variable(2))
    assert paths(exported(model), ops.tanh) == [path]


def test_a_loaded_model_has_the_scopes_of_its_blocks():
    model = encoder()(C.sequence.input_variable(2))
    model.save("model")
    graph = exported(C.load_model("model"))
    assert paths(graph, ops.relu) == ["Dense"] * 2
    assert paths(graph, ops.tanh) == ["GRU"]


def test_scopes_add_nothing_to_the_graph_that_users_see():
    model = Sequential([Dense(2), Recurrence(C.plus)])(C.sequence.input_variable(2))
    found = C.logging.graph.depth_first_search(model, lambda x: isinstance(x, C.Function))
    assert sorted(x.op_name for x in found) == ["Combine", "Dense", "PastValue", "Plus"]


def test_a_run_has_the_scopes_too(monkeypatch):
    programs, make = [], prepared.Program
    monkeypatch.setattr(prepared, "Program", lambda *x: programs.append(make(*x)) or programs[-1])
    model = Sequential([Recurrence(LSTM(2), name="memory")])(C.sequence.input_variable(2))
    model.eval([np.ones((3, 2), np.float32)])
    assert set(paths(programs[0].graph, ops.tanh)) == {"Sequential/Recurrence('memory')/LSTM"}
