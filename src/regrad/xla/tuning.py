"""The form of a graph that XLA runs fastest."""

from regrad import ops
from regrad.graph import OPS, Graph, blame
from regrad.passes.flatten import flattened
from regrad.passes.gradients import can_differentiate, without_gradients
from regrad.passes.layout import keep_channels_last
from regrad.passes.slices import join_slices
from regrad.xla.native import choice, library
from regrad.xla.scatters import with_scatters_in_place
from regrad.xla.stored import with_stored_values


def has_native_kernels(graph: Graph) -> bool:
    """Whether the graph gets any on one CPU. If so, they have been built and loaded."""
    return choice.is_heavy(graph) and can_differentiate(graph) and library.is_loaded()


def _convolves(graph: Graph) -> bool:
    return any(x.op is ops.convolve for x in graph.walk())


def tuned(graph: Graph, on_one_cpu: bool) -> Graph:
    """There the engine takes the gradients, so that the passes after it see the whole step."""
    outputs = join_slices(keep_channels_last(graph.outputs))
    # XLA's own convolutions are quicker in the forms that JAX gives their gradients.
    suits = has_native_kernels(graph) if _convolves(graph) and on_one_cpu else on_one_cpu
    if not (suits and can_differentiate(graph)):
        return Graph(graph.parameters, outputs)
    # No error is expected from here on, so new nodes need not look for the user's line.
    with blame(next((x.source for x in outputs if x.source), None)):
        whole = {op for op in OPS.values() if op.elementwise}
        outputs = with_scatters_in_place(flattened(without_gradients(outputs), whole))
        if has_native_kernels(graph):
            outputs = choice.with_native_kernels(outputs)
        return Graph(graph.parameters, with_stored_values(outputs))
