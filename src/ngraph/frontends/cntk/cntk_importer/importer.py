"""CNTK functions as ops. Whatever regrad's `cntk` can export, it can import."""

from typing import Any

import ngraph as ng
from ngraph._errors import refuse
from ngraph.frontends.cntk.cntk_importer._function import FunctionOp
from ngraph.frontends.neon import GradientDescentMomentum
from ngraph.op_graph._views import ReshapeOp


class CNTKImporter:
    """Inputs and results have their static axes, then REC and N where those are longer than one."""

    def __init__(self, batch_size: int = 1, debug: bool = False, sequence_length: int = 1) -> None:
        self.batch_size, self.debug, self.sequence_length = batch_size, debug, sequence_length
        self.placeholders: list[Any] = []

    def _input(self, variable: Any) -> Any:
        if any(length < 0 for length in variable.shape):
            fix = "Clone the model with an input of known shape."
            raise refuse(f"The input {variable} has a free size.", fix=fix)
        dynamic = ng.make_axes({"N": self.batch_size, "REC": self.sequence_length})
        dynamic = dynamic[: len(variable.dynamic_axes)]
        static = ng.make_axes(map(ng.make_axis, variable.shape))
        axes = static + [axis for axis in dynamic[::-1] if axis.length > 1]
        self.placeholders.append(ng.placeholder(axes, variable.dtype).named(variable.uid))
        return ng.broadcast(self.placeholders[-1], dynamic + static)

    def import_model(self, cntk_model: Any) -> tuple[Any, list[Any]]:
        """The op, and a placeholder for each argument.

        Several outputs are stacked, and a cross entropy gives its mean.
        """
        function = FunctionOp(cntk_model, [self._input(x) for x in cntk_model.arguments])
        results = []
        for index, (variable, shape) in enumerate(zip(cntk_model.outputs, function.shapes)):
            lead = len(variable.dynamic_axes)
            dynamic = ng.make_axes(dict(zip(("N", "REC"), shape[:lead])))
            static = ng.make_axes(map(ng.make_axis, shape[lead:]))
            y = function.result(index, dynamic + static, variable.dtype)
            y = ng.axes_with_order(y, static + dynamic[::-1])
            kind = variable.owner.op_name if variable.is_output else ""
            # The original's reductions, convolutions and poolings lose their axes of length one.
            squeezed = y.axes if kind in _SQUEEZING else dynamic
            y = ReshapeOp(y, [axis for axis in y.axes if axis.length > 1 or axis not in squeezed])
            results.append(ng.mean(y, out_axes=()) if kind == "CrossEntropyWithSoftmax" else y)
            if self.debug:
                print(f"Imported {variable.uid} ({kind}) with the axes ({results[-1].axes})")
        if len(results) > 1:
            alike = [ng.cast_axes(y, results[0].axes) for y in results]
            results = [ng.stack(alike, ng.make_axis(len(alike)))]
        return results[0].named(cntk_model.root_function.uid), self.placeholders


_SQUEEZING = "ReduceElements MultiAxisReduce Convolution Pooling MaxPooling AveragePooling".split()


def _like(model: Any, labels: Any) -> Any:
    """The model's scores on the axes of the labels, whichever of them comes first."""
    batches = [x.axes.index(x.axes.batch_axis()) for x in (model, labels) if x.axes.batch_axis()]
    turned = (
        batches[0] != batches[1] if len(batches) == 2 else model.axes.lengths != labels.axes.lengths
    )
    return ng.cast_axes(ng.Transpose(model) if turned else model, labels.axes)


def _losses(model: Any, labels: Any) -> Any:
    return ng.cross_entropy_multi(ng.softmax(_like(model, labels)), labels)


def cross_entropy_with_softmax(model: Any, labels: Any) -> Any:
    """The mean loss of scores against one-hot labels."""
    return ng.mean(_losses(model, labels), out_axes=())


def classification_error(model: Any, labels: Any) -> Any:
    """The share of examples whose highest score is not at the label."""
    wrong = ng.not_equal(ng.argmax(_like(model, labels)), ng.argmax(labels))
    return ng.mean(wrong, out_axes=())


def create_loss_and_learner(
    model: Any,
    labels: Any,
    learning_rate: Any,
    momentum_coef: float = 0.0,
    wdecay: float = 0.0,
    nesterov: bool = False,
    gradient_clip_norm: float | None = None,
    gradient_clip_value: float | None = None,
) -> Any:
    """An op that takes one step of gradient descent, and gives the mean loss before it."""
    clips = gradient_clip_norm, gradient_clip_value
    learner = GradientDescentMomentum(
        learning_rate, momentum_coef, wdecay, *clips, nesterov=nesterov
    )
    losses = _losses(model, labels)
    return ng.sequential([learner(losses), ng.mean(losses, out_axes=())])
