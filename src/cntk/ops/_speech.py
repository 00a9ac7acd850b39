"""Operators from speech recognition: CTC, and cuDNN's stacked recurrent networks."""

from typing import Any

from cntk._graph.shapes import GATES
from cntk.ops._build import call
from cntk.ops._function import Function


def labels_to_graph(labels: Any, name: str = "") -> Function:
    """Prepare labels for `forward_backward`: one-hot frames, with a 2 where a new label starts."""
    return call("LabelsToGraph", labels, name=name)


def forward_backward(
    graph: Any, features: Any, blankTokenId: int, delayConstraint: int = -1, name: str = ""
) -> Function:
    """The CTC loss of unnormalised scores, summed over the minibatch.

    A `delayConstraint` of 0 or more limits by how many frames a label may come late.
    """
    settings = {"BlankTokenId": int(blankTokenId), "DelayConstraint": int(delayConstraint)}
    return call("ForwardBackward", graph, features, name=name, **settings)


def optimized_rnnstack(
    operand: Any,
    weights: Any,
    hidden_size: int,
    num_layers: int,
    bidirectional: bool = False,
    recurrent_op: str = "lstm",
    name: str = "",
) -> Function:
    """Stacked recurrent layers whose weights are one parameter, in cuDNN's layout.

    `recurrent_op` is "lstm", "gru", "rnnTanh" or "rnnReLU". Give `weights` an inferred shape.
    """
    if recurrent_op not in GATES:
        raise ValueError(f"recurrent_op is {recurrent_op!r}. Choose from {list(GATES)}.")
    return call(
        *("OptimizedRNNStack", operand, weights),
        name=name,
        hiddenSize=int(hidden_size),
        numLayers=int(num_layers),
        bidirectional=bool(bidirectional),
        recurrentOp=recurrent_op,
    )
