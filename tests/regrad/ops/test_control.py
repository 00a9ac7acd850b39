import jax
import numpy as np
import pytest

from regrad import ops
from regrad.graph import Graph, GraphError, argument, constant
from regrad.runtime import Program
from regrad.xla.settings import numerics
from regrad.xla.trace import trace


def horner(x, coefficients, reverse=False):
    def step(state, slices):
        new = ops.add(ops.multiply(state[0], x), slices[0])
        return [new], [new]

    (last,), (steps,) = ops.scan(step, [constant(0.0)], [coefficients], reverse=reverse)
    return last, steps


def test_a_scan_runs_both_ways_and_sees_outer_values():
    x, c = argument((), float), argument((3,), float)
    results = Program([x, c], [*horner(x, c), *horner(x, c, True)])(np.array(2.0), np.arange(3.0))
    assert [r.tolist() for r in results] == [4, [0, 1, 4], 10, [10, 5, 2]]


def test_gradients_nest_through_a_scan():
    x = argument((), float)
    orders = [horner(x, constant([1.0, 0, 0, 0]))[0]]
    for _ in range(3):
        orders += ops.grad(orders[-1:], [x])
    assert Program([x], orders)(np.array(2.0)) == [8, 12, 12, 6]


def test_an_intermediate_value_has_a_gradient():
    x = argument((), float)
    middle = ops.multiply(x, 3)
    slopes = ops.grad([ops.multiply(middle, middle)], [middle, x])
    assert Program([x], slopes)(np.array(1.0)) == [6, 18]


def test_separate_gradients_of_one_target_share_their_loops():
    x, c = argument((), float), argument((3,), float)
    y = horner(x, c)[0]
    graph = Graph([x, c], [y, *ops.grad([y], [x]), *ops.grad([y], [c])])
    with numerics():
        jaxpr = jax.make_jaxpr(lambda *arrays: trace(graph, *arrays))(1.0, np.ones(3))
    assert [e.primitive.name for e in jaxpr.eqns].count("scan") == 2


def test_a_table_that_is_only_looked_up_gets_rows():
    table, picks = argument((1000, 2), float), argument((3,), np.int32)
    ((indices, rows),) = ops.row_grad([ops.take(table, picks)], [table])
    assert (indices.shape, rows.shape) == ((3,), (3, 2))


def test_a_state_that_changes_its_shape_is_refused():
    with pytest.raises(GraphError, match="changes its type"):
        ops.scan(lambda _, slices: (slices, []), [constant(0.0)], [argument((3, 2), float)])


def test_a_very_deep_graph_is_traced_with_its_gradient():
    y = x = argument((), np.float32)
    for _ in range(3000):
        y = ops.negative(y)
    graph = Graph([x], ops.grad([y], [x]))
    with numerics():
        assert jax.eval_shape(lambda a: trace(graph, a), np.float32(1))[0].shape == ()
