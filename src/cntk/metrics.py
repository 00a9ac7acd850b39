"""Measures of a model's quality."""

from collections.abc import Sequence
from typing import Any

from cntk import ops
from cntk.axis import Axis
from cntk.ops._build import call, shaped_block
from cntk.ops.functions import Function
from cntk.variables import Variable


def classification_error(
    output_vector: Any, target_vector: Any, axis: Any = -1, topN: int = 1, name: str = ""
) -> Function:
    """0 if the highest score is at the one-hot target, else 1.

    Along another axis it is the share of wrong positions in the sample. With `topN` above 1 it
    is the number of samples in the minibatch whose target is not among the best `topN`.

    >>> C.classification_error([1, 5, 2], [0, 0, 1]).eval().tolist()
    [1.0]
    """
    last = Axis(axis) == Axis(-1)
    if topN < 1 or (topN > 1 and not last):
        raise ValueError("topN must be 1 or more, and exactly 1 along any axis but the last.")
    if topN > 1:
        return call("ClassificationError", output_vector, target_vector, topN, name=name)

    def error(scores: Variable, labels: Variable) -> Function:
        if last and labels.shape[:-1] in ((), (1,)):
            return 1 - ops.times_transpose(ops.hardmax(scores), labels)
        wrong = ops.not_equal(labels, ops.equal(scores, ops.reduce_max(scores, axis)))
        return ops.reduce_mean(ops.greater_equal(ops.reduce_sum(wrong, axis), 1))

    return shaped_block("ClassificationError", error, output_vector, target_vector, name=name)


def ndcg_at_1(output: Any, gain: Any, group: Any, name: str = "") -> Function:
    """The gain of each query's top-scored sample in percent of the best, times the sample count.

    Queries are laid out as for `lambda_rank`.
    """
    return call("NDCG", output, gain, group, name=name)


def edit_distance_error(
    input_a: Any,
    input_b: Any,
    subPen: float = 1,
    delPen: float = 1,
    insPen: float = 1,
    squashInputs: bool = False,
    tokensToIgnore: Sequence[int] = [],
    name: str = "",
) -> Function:
    """The edits from `input_a` to `input_b`, per token of the latter, times the frame count.

    A frame's token is the index of its largest element. `squashInputs` merges repeated tokens,
    and the penalties choose among the possible alignments.
    """
    return call(
        *("EditDistanceError", input_a, input_b),
        name=name,
        SubstitutionPenalty=float(subPen),
        DeletionPenalty=float(delPen),
        InsertionPenalty=float(insPen),
        SquashInputs=bool(squashInputs),
        TokensToIgnore=[int(token) for token in tokensToIgnore],
    )
