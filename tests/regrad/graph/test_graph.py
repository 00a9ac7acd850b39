import hashlib

import numpy as np
import pytest

from regrad import ops
from regrad.graph import Graph, GraphError, ancestors, argument, constant, inside, rewrite


def test_a_misfit_names_the_line_both_operands_and_the_fix():
    left = argument((2, 3), "float32", "features")
    right = argument((4, 5), "float32", "weights")
    with pytest.raises(GraphError) as caught:
        ops.contract(left, right, count=1)
    message = str(caught.value)
    assert f"test_graph.py:{right.source.line + 2}     ops.contract(left, right" in message
    assert f"features is float32[2, 3]   made at test_graph.py:{left.source.line}" in message
    assert message.endswith("must match the first axes of the right one.")


def test_graphs_that_compute_alike_are_equal():
    def graph(factor):
        x = argument((2,), "float32")
        return Graph([x], [ops.multiply(x, factor)])

    assert graph(2) == graph(2) != graph(3)


def test_a_graph_refuses_an_argument_that_it_does_not_list():
    x, y = argument((), "float32"), argument((), "float32", "forgotten")
    with pytest.raises(ValueError, match=r"forgotten.*not among the arguments"):
        Graph([x], [ops.add(x, y)])


def test_a_very_deep_graph_is_built_and_copied_without_recursion():
    y = x = argument((), np.float32)
    for _ in range(20_000):
        y = ops.sin(y)
    other = argument((), np.float32)
    (copy,) = rewrite([y], lambda node, inputs: other if node is x else node.with_inputs(inputs))
    assert ancestors([copy])[0] is other
    assert len(Graph([other], [copy]).nodes) == 20_000


def running_total(factor, name):
    steps = argument((4, 3), "float32", name)
    with inside("Sequential", name), inside("Fold"):
        start = constant(np.full(3, factor), "float32")
        (last,), _ = ops.scan(lambda s, x: ([ops.add(s[0], x[0])], []), [start], [steps])
    return Graph([steps], [ops.reduce_sum(last, axes=(0,))])


def test_a_listing_shows_ops_bodies_scopes_and_lines():
    listing = [line.split("  test_graph.py:")[0] for line in str(running_total(2, "x")).split("\n")]
    assert listing == [
        "%0: float32[4, 3] = argument()  # 'x'",
        "%1: float32[3] = constant(value=[2.0, 2.0, 2.0])  # Sequential('x')/Fold",
        "%2: float32[3] = scan(%1, %0, reverse=False, sequences=1, states=1)"
        "  # Sequential('x')/Fold",
        "    %0: float32[3] = argument()  # Sequential('x')/Fold",
        "    %1: float32[3] = argument()  # Sequential('x')/Fold",
        "    %2: float32[3] = add(%0, %1)  # Sequential('x')/Fold",
        "    return %2",
        "%3: float32[3] = item(%2, index=0)  # Sequential('x')/Fold",
        listing[8],
        "return %4",
    ]
    assert listing[8].startswith("%4: float32[] = reduce_sum(%3, axes=(0,))  # test_graph.py:")


def test_the_digest_depends_on_the_computation_alone():
    assert running_total(2, "x").digest == running_total(2, "other").digest
    assert running_total(2, "x").digest != running_total(3, "x").digest
    x = argument((9,), "float32")
    large = {Graph([x], [ops.add(x, constant(np.eye(9)[i], "float32"))]).digest for i in range(9)}
    assert len(large) == 9
    listing = "%0: float32[9] = argument()\n%1: float32[9] = tanh(%0)\nreturn %1"
    assert Graph([x], [ops.tanh(x)]).digest == hashlib.sha256(listing.encode()).hexdigest()


def test_two_uses_of_one_kind_of_layer_have_different_scopes():
    scopes = []
    for _ in range(2):
        with inside("Dense"):
            scopes.append(constant(1).scope)
    assert scopes[0] != scopes[1] and scopes[0][0][:2] == scopes[1][0][:2] == ("Dense", "")
    assert constant(1).scope == ()
