"""The TensorFlow importer's helpers for positional axes."""

import ngraph as ng


def case_cast_to_positions():
    """`utils_pos_axes.cast_to_pos_axes` names axes by their place from the end."""
    from ngraph.frontends.tensorflow.tf_importer.utils_pos_axes import cast_to_pos_axes

    axes = cast_to_pos_axes(ng.placeholder([ng.make_axis(4, "A"), ng.make_axis(3, "B")])).axes
    return {"names": [axis.name for axis in axes], "lengths": [int(axis.length) for axis in axes]}


def check_reordering_and_broadcasting():
    from ngraph.frontends.tensorflow.tf_importer import utils_broadcast, utils_pos_axes

    x = ng.placeholder([utils_pos_axes.make_pos_axis(4, 0), utils_pos_axes.make_pos_axis(3, 1)])
    assert utils_pos_axes.reorder_pos_axes(x).axes.lengths == (3, 4)
    assert utils_broadcast.is_compatible_broadcast_shape((3, 1), (2, 3, 4))
    assert not utils_broadcast.is_compatible_broadcast_shape((3, 4), (3, 1))
