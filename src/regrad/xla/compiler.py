"""From a graph to a program of XLA."""

import math
from collections.abc import Sequence
from typing import Any

import jax
import numpy as np
from jax.extend.core import jaxpr_as_fun

from regrad import ops
from regrad.graph import Graph, Node, Type
from regrad.xla import sharding, tuning
from regrad.xla.convolutions import on_fast_paths
from regrad.xla.settings import numerics
from regrad.xla.trace import trace
from regrad.xla.workspace import with_workspace

_LIBRARY_FUSIONS = "xla_cpu_experimental_ynn_fusion_type"
_MOST_ANALYSED = 1000  # nodes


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
        # Vectors of 512 bits would be a little faster, but XLA gets `atan` wrong in them.
        "xla_cpu_prefer_vector_width": 256,
        # This pass would remove the barriers by which ops keep a value from being fused away.
        "xla_disable_hlo_passes": "cse_barrier_expander",
        # This finds more updates that can be done in place, in a time that grows quadratically.
        "xla_cpu_copy_insertion_use_region_analysis": len(nodes) <= _MOST_ANALYSED,
    }


def lower(
    graph: Graph, donated: int, device: jax.Device, spread: Any
) -> tuple[Any, list[Type], dict[str, Any]]:
    """The lowered program, the workspace that follows its arguments, and its options."""
    tuned = tuning.tuned(graph, device.platform == "cpu" and spread is None)
    place = spread or jax.sharding.make_single_device_sharding(device)
    count, workspace = len(graph.parameters), list[Any]()

    def traced(function: Any, inputs: Sequence[Any]) -> Any:
        jitted = jax.jit(
            lambda *arrays: function(*arrays[:count]),
            out_shardings=spread,
            donate_argnums=[*range(donated), *range(count, len(inputs))],
            keep_unused=bool(workspace),
        )
        return jitted.trace(
            *(jax.ShapeDtypeStruct(x.shape, x.dtype, sharding=place) for x in inputs)
        )

    with numerics(), jax.default_device(device), sharding.dividing(spread):
        program = traced(lambda *arrays: trace(tuned, *arrays), graph.parameters)
        if device.platform == "cpu":
            plain = program.jaxpr
            jaxpr = on_fast_paths(plain)
            function = jaxpr_as_fun(jaxpr)
            if donated and spread is None:
                function, workspace = with_workspace(jaxpr)
            if workspace or jaxpr is not plain:
                program = traced(function, [*graph.parameters, *workspace])
        types = [Type(x.shape, np.dtype(x.dtype)) for x in workspace]
        return program.lower(), types, _options(tuned, device)


def compiled(lowered: Any, options: dict[str, Any], device: jax.Device) -> Any:
    with numerics(), jax.default_device(device):
        try:
            return lowered.compile(options)
        except jax.errors.JaxRuntimeError:
            # The options are experimental, and another release of XLA may not know them.
            return lowered.compile()
