from cntk._graph import op_table, shapes
from cntk._lower.context import RULES


def test_every_op_has_a_shape_rule():
    assert set(shapes.RULES) == set(op_table.OPS) - {"Block", "Combine", "User"}


def test_every_op_that_reaches_a_run_has_a_translation():
    translated = {name for name in RULES if not name.startswith("ONNX.")}
    assert translated == set(op_table.names(lambda row: not row.opened))


def test_no_two_ops_share_a_name_or_a_number():
    assert (
        len(op_table.BY_ID) + 1 == len(op_table.OPS) == len(op_table.names(lambda row: True))
    )  # User has no number
    assert op_table.BY_ID.keys() >= set(range(98))  # those of CNTK 2.7
