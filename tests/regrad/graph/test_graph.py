import numpy as np
import pytest

from regrad import ops
from regrad.graph import Graph, GraphError, ancestors, argument, rewrite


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
