"""Spelling out cuDNN's recurrent stacks."""

import math

from cntk._graph.rnn_stack import expand
from cntk.misc.converter import convert
from cntk.ops.functions import Function
from cntk.variables import Parameter, Variable


def convert_optimized_rnnstack(cudnn_model: Function) -> Function:
    """A copy in which each `optimized_rnnstack` is ordinary operators with separate parameters."""
    made: dict[tuple[Variable, int], Parameter] = {}

    def converter(node: Function) -> Function:
        weights = node.inputs[1]._origin()
        flat = (weights.owner.eval() if weights.owner else weights._stored().value).ravel()

        def piece(start: int, shape: tuple[int, ...], name: str) -> Parameter:
            if (weights, start) not in made:  # stacks that shared their weights still do
                values = flat[start : start + math.prod(shape)].reshape(shape)
                made[weights, start] = Parameter(init=values, dtype=weights.dtype, name=name)
            return made[weights, start]

        return Function._wrap(expand(node._primitive, piece))

    return convert(cudnn_model, lambda node: node.op_name == "OptimizedRNNStack", converter)
