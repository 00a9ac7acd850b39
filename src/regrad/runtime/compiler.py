"""Compiling graphs with XLA, and remembering the results."""

import functools
from collections.abc import Iterator
from typing import Any

import jax

from regrad import ops
from regrad.graph import Graph, Node, numerics
from regrad.runtime import cache
from regrad.runtime.interpreter import Interpreter, NoRule
from regrad.runtime.layout import keep_channels_last
from regrad.runtime.trace import trace

_LIBRARY_FUSIONS = "xla_cpu_experimental_ynn_fusion_type"
_compiled = 0


def compilations() -> int:
    """How many programs this process has compiled, or taken from the disk cache."""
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


class Staged:
    """A traced graph, which may reuse the buffers of its first `donated` arguments."""

    def __init__(self, graph: Graph, donated: int, device: jax.Device) -> None:
        self.device = device
        tuned = Graph(graph.parameters, keep_channels_last(graph.outputs))
        self._options = _options(tuned, device)
        # A callback is an address in this process, which another one could not use.
        self._portable = not any(node.op is ops.callback for node in walk(graph))

        def program(*arrays: Any) -> list[Any]:
            with numerics():
                return trace(tuned, *arrays)

        place = jax.sharding.SingleDeviceSharding(device)
        types = [jax.ShapeDtypeStruct(x.shape, x.dtype, sharding=place) for x in graph.parameters]
        with jax.enable_x64(True), jax.default_device(device):
            self._traced = jax.jit(program, donate_argnums=tuple(range(donated))).trace(*types)

    @functools.cached_property
    def interpreter(self) -> Interpreter | None:
        try:
            return Interpreter(self._traced.jaxpr)
        except NoRule:
            return None

    @functools.cached_property
    def executable(self) -> Any:
        global _compiled
        with jax.enable_x64(True), jax.default_device(self.device):
            # Lowering also registers the kernels that a stored executable calls.
            lowered = self._traced.lower()
            path = cache.entry(lowered, self._options, self.device) if self._portable else None
            found = path and cache.load(path, lowered, self.device)
            if not found:
                try:
                    found = lowered.compile(self._options)
                except jax.errors.JaxRuntimeError:
                    # The options are experimental, and another release of XLA may not know them.
                    found = lowered.compile()
                if path:
                    cache.store(path, found)
        _compiled += 1
        return found


# Equal graphs share their work, so a rebuilt or cloned model does not compile again.
stage = functools.lru_cache(maxsize=128)(Staged)
