import ngraph as ng
from ngraph.analysis import DataFlowGraph, InterferenceGraph, assign_buffers


def chain():
    x = ng.placeholder({"A": 100})
    steps = [ng.exp(x)]
    for _ in range(3):
        steps.append(ng.tanh(ng.Transpose(steps[-1])))
    return x, steps


def test_a_value_lives_until_its_last_use():
    x, steps = chain()
    alive = DataFlowGraph(None, [steps[-1]]).liveness()
    assert {tensor.op for tensor in alive[steps[2]]} == {x, steps[1], steps[2]}


def test_tensors_that_never_meet_share_a_buffer():
    graph = InterferenceGraph(DataFlowGraph(None, chain()[1][-1:]).liveness())
    total, buffers = graph.color()
    assert (total, len(buffers), len(graph.weights)) == (1200, 3, 5)
    assert all(x.buffer != y.buffer for x, others in graph.neighbors.items() for y in others)
    assert graph._graphviz().source.count("--") == 7


def test_a_derivative_keeps_the_forward_values():
    x, steps = chain()
    flow, total = assign_buffers(None, [ng.deriv(ng.sum(steps[-1]), x)])
    assert total == 6 * 400 + 4
    assert flow._graphviz().source.count("->") == len(flow.instructions) - 1


def test_the_order_of_ops_and_what_leads_to_one():
    first = ng.tanh(ng.placeholder({"A": 2}))
    last = ng.exp(first)
    flow = DataFlowGraph(None, last)
    assert flow.topsort()[-2:] == [first, last]
    assert flow.can_reach([first], flow.topsort()) == flow.topsort()[:-1]
