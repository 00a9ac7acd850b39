"""NumPy's broadcasting, on positional axes."""

from collections.abc import Sequence

from ngraph.frontends.common._positional import broadcast_to as broadcast_to
from ngraph.frontends.common._positional import broadcasted_shape as broadcasted_shape


def is_compatible_numpy_shape(left_shape: Sequence[int], right_shape: Sequence[int]) -> bool:
    """Whether the two can be broadcast against each other."""
    return all(a == b or 1 in (a, b) for a, b in zip(left_shape[::-1], right_shape[::-1]))


def is_compatible_broadcast_shape(src_shape: Sequence[int], dst_shape: Sequence[int]) -> bool:
    """Whether the first can be broadcast to the second."""
    fits = is_compatible_numpy_shape(src_shape, dst_shape)
    return fits and broadcasted_shape(src_shape, dst_shape) == tuple(dst_shape)
