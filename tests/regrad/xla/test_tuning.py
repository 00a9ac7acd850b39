"""The passes that shape a whole step. Each must leave the numbers as they are."""

from collections import Counter

import numpy as np

from regrad import ops
from regrad.graph import Cell, argument, constant
from regrad.runtime import Program
from regrad.xla.tuning import tuned


def checked(inputs, outputs):
    """The tuned graph, once it has given what NumPy gives."""
    rng, program = np.random.default_rng(0), Program(inputs, outputs)
    arrays = [rng.uniform(-1, 1, x.shape).astype(x.dtype) for x in inputs]
    for found, wanted in zip(program.compiled(arrays), program.directly((), arrays)):
        np.testing.assert_allclose(found, wanted, rtol=1e-4, atol=1e-5)
    return tuned(program.graph, on_one_cpu=True)


def counts(graph):
    return Counter(str(x.op) for x in graph.walk())


def test_a_gradient_shares_the_forward_values():
    x = argument((4, 5), np.float32)
    y = ops.log_sum_exp(x, axes=(1,))
    found = counts(checked([x], [y, *ops.grad([y], [x])]))
    assert found["exp"] == found["reduce_max"] == 1


def test_changes_of_shape_that_cancel_are_gone():
    x = argument((2, 1, 3, 4), np.float32)
    y = ops.transpose(ops.transpose(x, order=(3, 1, 0, 2)), order=(1, 2, 3, 0))
    y = ops.reshape(ops.reduce_sum(y, axes=(0,)), shape=x.shape)
    assert counts(checked([x], [ops.tanh(y)])) == {"tanh": 1}


def test_a_loop_keeps_what_its_gradient_reads_and_turns_no_weights():
    first, weights, steps = (argument(shape, np.float32) for shape in [(2, 3), (3, 3), (4, 2, 3)])

    def step(state, slices):
        new = ops.tanh(ops.contract(state[0], weights, count=1) + slices[0])
        return [new], [new]

    y = ops.scan(step, [first], [steps])[1][0]
    graph = checked([first, weights, steps], [y, *ops.grad([y], [weights])])
    forward, backward = (x.attributes["body"] for x in graph.nodes if x.op == "scan")
    assert len(forward.outputs) == 3  # the state, and a stack of it before and after each step
    assert "transpose" not in counts(backward)


def test_a_dropout_mask_is_drawn_once_for_both_passes():
    x = argument((200, 100), np.float32)
    y = ops.dropout(ops.tanh(x), constant([1, 2], np.uint64), constant(0.5, np.float32))
    graph = checked([x], [y, *ops.grad([y], [x])])
    assert [x.shape for x in graph.nodes if x.op == "stored" and x.dtype == bool] == [x.shape]


def test_picked_elements_add_their_gradient_in_place():
    x = argument((3, 6), np.float32)
    picked = ops.take_along(x, constant([[0, 0], [5, 6], [2, 1]], np.int32), axis=1)
    loss = ops.log_sum_exp(x, axes=(1,), keepdims=True) - picked
    found = counts(checked([x], ops.grad([loss], [x])))
    assert found["added along"] == 1 and "add_along" not in found


def test_a_workspace_takes_the_large_values_and_changes_no_step():
    def trained(run):
        x, weights = argument((2**16, 32), np.float32), Cell(np.eye(32, dtype=np.float32))
        h = x
        w = weights.read()
        for _ in range(3):
            h = ops.tanh(ops.contract(h, w, count=1))
        (slope,) = ops.grad([ops.reduce_mean(h * h, axes=(0, 1))], [w])
        program = Program([x], [], {weights: w - slope})
        for seed in range(3):
            run(program, [np.random.default_rng(seed).standard_normal(x.shape, np.float32)])
        return program, weights.value

    program, found = trained(Program.compiled)
    assert program.start()._workspace
    wanted = trained(lambda program, arrays: program.directly((), arrays))[1]
    np.testing.assert_allclose(found, wanted, atol=1e-5)
