"""Connectionist temporal classification."""

from typing import Any

from ngraph._errors import refuse
from ngraph.op_graph._base import TensorOp
from ngraph.op_graph.axes import IncompatibleAxesError


class CTCOp(TensorOp):
    def __init__(self, activations: Any, *vectors: Any, axes: Any = None, **kwargs: Any) -> None:
        own = activations.axes
        if (len(own), len(own.feature_axes())) != (3, 1) or any(len(x.axes) != 1 for x in vectors):
            fix = "The activations need a time, a batch and a class axis; the others one axis each."
            raise refuse(
                "ctc cannot take these.", [activations, *vectors], fix, IncompatibleAxesError
            )
        axes = own.batch_axes() if axes is None else axes
        super().__init__(args=(activations, *vectors), axes=axes, **kwargs)


def ctc(
    activations: Any, labels: Any, activation_lens: Any, label_lens: Any, axes: Any = None
) -> TensorOp:
    """For each sequence of scores, minus the log-probability of its labels. Class 0 is the blank.

    `labels` holds those of all sequences end to end. `activation_lens` are in per cent of the
    time axis.
    """
    return CTCOp(activations, labels, activation_lens, label_lens, axes=axes)
