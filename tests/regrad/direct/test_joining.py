"""Small parameters that are updated as one vector get the values that they would get alone."""

import numpy as np
import pytest

from regrad import ops, optim
from regrad.graph import Cell, argument, constant, items
from regrad.runtime import Check, Program, RowUpdate

SHAPES = [(3, 4), (4,), (), (2, 1, 5), (70, 70)]
RATE, BETA, LIVE = constant(0.1, np.float32), constant(0.9, np.float32), constant(True)
RULES = {
    "sgd": (0, lambda *x: optim.sgd(*x, RATE)),
    "adam": (2, lambda *x: optim.adam(*x, RATE, BETA, RATE, BETA, epsilon=1e-8)),
    "relative": (1, lambda *x: optim.adagrad(*x, RATE, LIVE, relative=True)),
}


def new_cells(slots):
    numbers = np.random.default_rng(0)
    return [[Cell(numbers.random(x, np.float32)) for _ in range(slots + 1)] for x in SHAPES]


def program(groups, rule, checked=False):
    scale, updates = argument((), np.float32), {}
    for w, *state in groups:
        g = ops.sin(w.read()) * scale
        if g.ndim == 2:  # a gradient that does not lie in rows
            g = ops.transpose(ops.cos(ops.transpose(g, order=(1, 0))), order=(1, 0))
        updates |= zip([w, *state], items(rule(w.read(), g, *(x.read() for x in state))))
    checks = [Check(scale > 0, ValueError, "not positive")] * checked
    step = Program([scale], [groups[0][0].read()], updates, checks)
    step.run = lambda x=2: step.directly((), [np.array(x, np.float32)])[0]
    return step


def values(groups):
    return [cell.value.tolist() for cells in groups for cell in cells]


@pytest.mark.parametrize("name", RULES)
def test_joined_updates_equal_separate_ones_whatever_else_writes_the_cells(name):
    slots, rule = RULES[name]
    ours, theirs = new_cells(slots), new_cells(slots)
    whole, alone = program(ours, rule), [program([cells], rule) for cells in theirs]
    assert [len(x) for x in whole.direct.vectors] == [3] * (slots + 1) * (name != "relative")
    row = RowUpdate(constant([1], np.int32), constant(np.ones((1, 4), np.float32)), add=True)
    for meddle in (
        lambda groups: None,
        lambda groups: setattr(groups[1][0], "value", np.arange(4)),
        lambda groups: Program([], [], {groups[0][0]: row}).directly((), []),
        lambda groups: Program([], [], {groups[3][0]: -groups[3][0].read()}).compiled([]),
        lambda groups: program(groups[1::-1], rule).run(),
    ):
        before = ours[0][0].value
        np.testing.assert_array_equal(whole.run(), before)
        for step in alone:
            step.run()
        meddle(ours), meddle(theirs)
        assert values(ours) == values(theirs)
    whole.run(), [step.run() for step in alone]
    assert values(ours) == values(theirs)


def test_a_failed_step_leaves_joined_cells_alone():
    groups = new_cells(2)
    step = program(groups, RULES["adam"][1], checked=True)
    step.run()
    before = values(groups)
    with pytest.raises(ValueError, match="not positive"):
        step.run(-1)
    assert values(groups) == before


def test_an_update_that_is_also_an_output_is_returned():
    cells = [Cell(np.full(3, n, np.float32)) for n in (1, 2, 3)]
    half = constant(0.5, np.float32)
    new = [items(optim.sgd(x.read(), x.read(), half))[0] for x in cells]
    (found,) = Program([], new[:1], dict(zip(cells, new))).directly((), [])
    assert [found[0], *(x.value[0] for x in cells)] == [0.5, 0.5, 1, 1.5]
