"""Compiling graphs with XLA, and remembering the results."""

import functools
import math
from collections.abc import Sequence
from typing import Any

import jax
from jax.extend.core import jaxpr_as_fun

from regrad import ops
from regrad.graph import Graph, Node, numerics
from regrad.passes import workspace
from regrad.passes.convolutions import on_fast_paths
from regrad.passes.layout import keep_channels_last
from regrad.passes.slices import join_slices
from regrad.runtime import cache, sharding
from regrad.runtime.interpreter import Interpreter, NoRule
from regrad.runtime.limits import reserve
from regrad.runtime.trace import trace

_LIBRARY_FUSIONS = "xla_cpu_experimental_ynn_fusion_type"
_MOST_ANALYSED = 1000  # nodes
_SURELY_FREE = 2**25  # bytes
_compiled = 0


def compilations() -> int:
    """How many programs this process has compiled, or taken from the disk cache."""
    return _compiled


def _is_outer_product(node: Node) -> bool:
    if node.op is not ops.multiply:
        return False
    return all(math.prod(x.shape) < math.prod(node.shape) for x in node.inputs)


def _options(graph: Graph, device: jax.Device) -> dict[str, Any]:
    """Choose which work XLA hands to its CPU kernel library, YNNPACK.

    The library is good at matrix products and at sums over leading axes. It is slower than XLA's
    own code at convolutions, and at sums of products whose operands are both broadcast.
    """
    if device.platform != "cpu":
        # Workers compile at their own times, so they cannot share the tuning of kernels.
        return {"xla_gpu_shard_autotuning": False} if jax.process_count() > 1 else {}
    nodes = list(graph.walk())
    used = {node.op for node in nodes}
    kinds = {
        "INDIVIDUAL_DOT": ops.contract in used,
        "REDUCE": not any(map(_is_outer_product, nodes)),
    }
    return {
        _LIBRARY_FUSIONS: ",".join(f"LIBRARY_FUSION_TYPE_{k}" for k, on in kinds.items() if on),
        # This pass would remove the barriers by which ops keep a value from being fused away.
        "xla_disable_hlo_passes": "cse_barrier_expander",
        # This finds more updates that can be done in place, in a time that grows quadratically.
        "xla_cpu_copy_insertion_use_region_analysis": len(nodes) <= _MOST_ANALYSED,
    }


class Staged:
    """A traced graph, which may reuse the buffers of its first `donated` arguments."""

    def __init__(self, graph: Graph, donated: int, device: jax.Device) -> None:
        self.device = device
        tuned = Graph(graph.parameters, join_slices(keep_channels_last(graph.outputs)))
        self._options = _options(tuned, device)
        # A callback is an address in this process, which another one could not use.
        self._portable = not any(node.op is ops.callback for node in graph.walk())
        self._spread = spread = sharding.spread(graph.walk(), device)
        self._portable &= spread is None
        self.place: Any = spread or device  # of the state

        def program(*arrays: Any) -> list[Any]:
            with numerics(), sharding.dividing(spread):
                return trace(tuned, *arrays)

        self._workspace: list[Any] = []
        self._traced = self._trace(program, graph.parameters, range(donated))
        if device.platform == "cpu":
            self._tune(graph.parameters, donated)

    def _tune(self, inputs: Sequence[Node], donated: int) -> None:
        """Trace again, if convolutions are to change or activations are to be kept."""
        plain = self._traced.jaxpr
        with numerics(), jax.default_device(self.device):
            jaxpr = on_fast_paths(plain)
        function, count = jaxpr_as_fun(jaxpr), len(inputs)
        if donated and self._spread is None:
            function, self._workspace = workspace.with_workspace(jaxpr)
        if self._workspace or jaxpr is not plain:
            self._traced = self._trace(
                lambda *arrays: function(*arrays[:count]),
                [*inputs, *self._workspace],
                [*range(donated), *range(count, count + len(self._workspace))],
            )

    def _trace(self, function: Any, inputs: Sequence[Any], donated: Sequence[int]) -> Any:
        place = self._spread or jax.sharding.make_single_device_sharding(self.device)
        types = [jax.ShapeDtypeStruct(x.shape, x.dtype, sharding=place) for x in inputs]
        with numerics(), jax.default_device(self.device):
            jitted = jax.jit(
                function,
                out_shardings=self._spread,
                donate_argnums=donated,
                keep_unused=bool(self._workspace),
            )
            return jitted.trace(*types)

    def __call__(self, *arrays: Any) -> list[Any]:
        """Start the executable. The caller has enabled 64-bit types."""
        if self.new_bytes > _SURELY_FREE:
            reserve(self.new_bytes)
        if not self._workspace:
            return self.executable(*arrays)
        buffers = workspace.take(self, self._workspace, self.device)
        results = self.executable(*arrays, *buffers)
        workspace.give_back(self, results[-len(buffers) :])
        return results[: -len(buffers)]

    @functools.cached_property
    def new_bytes(self) -> int:
        """How much of the host's memory a call takes, besides its arguments."""
        if self.device.platform != "cpu":
            return 0
        found = self.executable.memory_analysis()
        return int(
            found.output_size_in_bytes - found.alias_size_in_bytes + found.temp_size_in_bytes
        )

    @functools.cached_property
    def interpreter(self) -> Interpreter | None:
        try:
            return Interpreter(self._traced.jaxpr)
        except NoRule:
            return None

    @functools.cached_property
    def executable(self) -> Any:
        global _compiled
        with numerics(), jax.default_device(self.device):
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
