"""Adding the gradient of a few picked elements in place, not as an array of nearly all zeros."""

from collections import Counter
from collections.abc import Sequence

from jax import Array

from regrad import ops
from regrad.graph import Node, ancestors, rewrite
from regrad.ops.indexing import add_along
from regrad.xla.kernels import KERNELS
from regrad.xla.kernels.plain import added_along

ADDED_ALONG = "added along"


def _onto(x: Array, values: Array, indices: Array, *, axis: int, size: int) -> Array:
    shape = list(values.shape)
    shape[axis] = size
    return added_along(x.reshape(shape), values, indices, axis).reshape(x.shape)


KERNELS[ADDED_ALONG] = _onto


def with_scatters_in_place(outputs: Sequence[Node]) -> list[Node]:
    uses = Counter([*outputs, *(x for node in ancestors(outputs) for x in node.inputs)])

    def rule(node: Node, inputs: list[Node]) -> Node:
        if node.op is ops.add and all(x.type == node.type and uses[x] == 1 for x in node.inputs):
            for few, dense in (inputs, inputs[::-1]):
                few = few.inputs[0] if few.op is ops.reshape else few
                if few.op is add_along:
                    return Node(ADDED_ALONG, (dense, *few.inputs), few.attributes, node.type)
        return node.with_inputs(inputs)

    return rewrite(outputs, rule)
