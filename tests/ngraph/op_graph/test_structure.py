"""What a program can ask of ops, axes and names without running anything."""

import numpy as np
import pytest

import ngraph as ng
from ngraph import testing
from ngraph.frontends.common import utils
from ngraph.util import names


def test_a_control_dependency_can_be_added_and_removed():
    first, second = ng.tanh(1), ng.exp(1)
    second.add_control_dep(first)
    seen = []
    ng.Op.visit_input_closure([second], seen.append)
    assert first in seen and seen[-1] is second.forwarded
    second.remove_control_dep(first)
    assert first not in ng.Op.all_op_references([second])


def test_a_decorated_function_tags_its_ops():
    assert ng.with_op_metadata(ng.tanh, {"part": "head"})(1).metadata == {"part": "head"}


def test_names_and_scopes():
    with names.name_scope("outer-scope") as scope:
        assert names.get_current_name_scope() is scope
        assert names.get_full_scope_name() == "outer-scope"
        x = ng.variable((), name="my_weight")
    assert names.NameableValue.get_object_by_name("outer-scope/my_weight") is x
    assert (x.unscoped_name, x.safe_name) == ("my_weight", "outer_scope_my_weight")
    assert x.short_name == "outer-scope/my"


def test_variables_are_an_ordered_set():
    a, b, c = (ng.variable(()) for _ in range(3))
    found = (a * b).variables()
    assert (list(found.intersection([b, c])), list(found.difference([b]))) == ([b], [a])
    assert found.union([c])[2] is c


def test_axes_as_sets_and_trees():
    a, b, c = axes = ng.make_axes({"A": 2, "B": 3, "D": 1})
    nested = ng.make_axes([[a, b], c])
    assert (nested.full_lengths, ng.Axes.as_nested_list(nested)) == (((2, 3), 1), [[a, b], c])
    assert axes.is_not_equal_set([a, b]) and not axes.is_not_equal_set([c, b, a])
    assert ng.AxesMap({a: b}).invert() == {"B": "A"}
    assert utils.squeeze_axes([ng.placeholder(axes)])[0].axes.names == ("A", "B")


def test_the_sizes_of_tensorflows_padding():
    sizes = (1, 6, 5, 2), (3, 3, 2, 4), (1, 2, 2, 1), "SAME"
    assert utils.common_conv2d_pool_output_shape(*sizes) == (1, 3, 3, 4)
    assert utils.common_conv2d_pool_padding(*sizes) == (0, 1, 1, 1)


def test_the_testing_tools():
    with pytest.raises(FloatingPointError):
        testing.raise_all_numpy_errors(np.log)(0)
    x = ng.placeholder(())
    assert testing.ExecutorFactory.get_copied_params(x + 1, [x, ng.placeholder(())]) == (x,)
    assert not testing.is_flex_factory(ng.transformers.make_transformer_factory("cpu"))


def test_an_op_may_take_new_operands_in_place():
    class InPlace(ng.MutateInsteadOfCopyWithNewArgsMixin, ng.Op): ...

    op, new = InPlace(args=[1]), ng.as_op(2)
    assert op.copy_with_new_args([new]) is op and op.args == (new,)
