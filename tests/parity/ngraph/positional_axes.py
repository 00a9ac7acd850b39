"""The TensorFlow importer's helpers for positional axes."""

import ngraph as ng


def case_cast_to_positions():
    """`utils_pos_axes.cast_to_pos_axes` names axes by their place from the end."""
    from ngraph.frontends.tensorflow.tf_importer.utils_pos_axes import cast_to_pos_axes

    axes = cast_to_pos_axes(ng.placeholder([ng.make_axis(4, "A"), ng.make_axis(3, "B")])).axes
    return {"names": [axis.name for axis in axes], "lengths": [int(axis.length) for axis in axes]}
