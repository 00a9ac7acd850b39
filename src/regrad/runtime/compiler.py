"""Compiling graphs with XLA, and remembering the results."""

import functools
from collections.abc import Callable, Iterator
from typing import Any

import jax

from regrad import ops
from regrad.graph import Graph, Node, numerics
from regrad.runtime.layout import keep_channels_last
from regrad.runtime.trace import trace

_LIBRARY_FUSIONS = "xla_cpu_experimental_ynn_fusion_type"
_compiled = 0


def compilations() -> int:
    """How many programs this process has compiled."""
    return _compiled


def walk(graph: Graph) -> Iterator[Node]:
    """The nodes of a graph and of its loop bodies."""
    for node in graph.nodes:
        yield node
        if "body" in node.attributes:
            yield from walk(node.attributes["body"])


def _options(graph: Graph, device: jax.Device) -> dict[str, Any]:
    """Choose which work XLA hands to its CPU kernel library, YNNPACK.

    The library is good at matrix products, and several times slower than XLA's own code at the
    weight gradient of a convolution and at sums of broadcast products.
    """
    if device.platform != "cpu":
        return {}
    multiplies = any(node.op is ops.contract for node in walk(graph))
    return {_LIBRARY_FUSIONS: "LIBRARY_FUSION_TYPE_INDIVIDUAL_DOT" if multiplies else ""}


@functools.lru_cache(maxsize=128)
def compile_graph(graph: Graph, donated: int, device: jax.Device) -> Callable[..., list[Any]]:
    """An executable that may reuse the buffers of its first `donated` arguments.

    Equal graphs share one, so a rebuilt or cloned model does not compile again.
    """
    global _compiled
    tuned = Graph(graph.parameters, keep_channels_last(graph.outputs))

    def program(*arrays: Any) -> list[Any]:
        with numerics():
            return trace(tuned, *arrays)

    place = jax.sharding.SingleDeviceSharding(device)
    types = [jax.ShapeDtypeStruct(x.shape, x.dtype, sharding=place) for x in graph.parameters]
    with jax.enable_x64(True), jax.default_device(device):
        lowered = jax.jit(program, donate_argnums=tuple(range(donated))).lower(*types)
        try:
            executable = lowered.compile(_options(tuned, device))
        except jax.errors.JaxRuntimeError:
            # The options are experimental, and another release of XLA may not know them.
            executable = lowered.compile()
    _compiled += 1
    return executable
