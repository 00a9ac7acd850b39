"""Comparing sequences that are not aligned. Inputs are padded and time-major."""

import numpy as np

from regrad.graph import Example, Type, primitive


@primitive(
    Example(
        (4, 1, 3), [[1], [1], [0], [0]], [[True], [False], [True], [False]], [4], blank=2, delay=-1
    )
)
def ctc_loss(
    scores: Type, labels: Type, starts: Type, lengths: Type, *, blank: int, delay: int
) -> Type:
    """For each sequence, minus the log-probability of its labels over all alignments.

    The labels are those of the frames where `starts` holds. With a `delay` of zero or more, a
    label must be over that many frames after the next one starts.
    """
    return scores.like(lengths.shape)


@primitive(
    Example(
        [[0], [1], [1]], [3], [[0], [2]], [2], penalties=(1.0, 1.0, 1.0), squash=True, ignore=(3,)
    )
)
def edit_distance(
    left: Type,
    left_lengths: Type,
    right: Type,
    right_lengths: Type,
    *,
    penalties: tuple[float, float, float],
    squash: bool,
    ignore: tuple[int, ...],
) -> list[Type]:
    """For each pair: the edits on the cheapest way from left to right, and the right's length.

    `penalties` price a substitution, a deletion and an insertion. `squash` first merges runs of
    one token, and `ignore` then drops tokens.
    """
    return [Type(left_lengths.shape, np.dtype(kind)) for kind in (np.float32, np.int32)]
