"""The training side of a marked graph, with JAX's own random numbers.

The engine's generator needs 64-bit integers, which JAX has only on request.
"""

from collections.abc import Sequence
from typing import Any

import jax
import jax.numpy as jnp

from regrad import ops
from regrad.graph import Cell, Graph, Node, constant, rewrite


def for_training(outputs: Sequence[Node], stream: Node) -> tuple[list[Node], dict[Cell, Node]]:
    """The outputs in training, and the new statistics. `stream` holds the data of a key."""
    updates: dict[Cell, Node] = {}
    streams: list[Node] = []

    def rule(node: Node, inputs: list[Node]) -> Node:
        if node.op is ops.either:
            updates.update(zip(node.attributes.get("cells", ()), inputs[2:]))
            return inputs[1]
        if node.op is ops.fresh_stream:
            streams.append(_through(_substream, node, stream, constant(len(streams), "i4")))
            return streams[-1]
        if node.op in _DRAWN:
            return _through(_DRAWN[node.op], node, *inputs)
        if node.op == "scan":
            body = node.attributes["body"]
            settings = {"body": Graph(body.parameters, rewrite(body.outputs, rule))}
            return Node("scan", tuple(inputs), {**node.attributes, **settings}, node.type)
        return node.with_inputs(inputs)

    return rewrite(outputs, rule), updates


def _through(function: Any, node: Node, *operands: Node) -> Node:
    return ops.transform(function, [], [], operands, [node.single], **node.attributes)[0]


def _key(stream: jax.Array) -> jax.Array:
    return jax.random.wrap_key_data(stream.astype(jnp.uint32), impl="threefry2x32")


def _substream(_: Any, stream: jax.Array, index: jax.Array) -> list[jax.Array]:
    """Several indices, each with a last axis of size 1, give a stream each."""
    keys = jax.vmap(jax.random.fold_in, (None, 0))(_key(stream), index.ravel())
    return [jax.random.key_data(keys).astype(stream.dtype).reshape(*index.shape[:-1], 2)]


def _draw(_: Any, stream: jax.Array, *, kind: str, shape: Any, dtype: Any) -> list[jax.Array]:
    return [getattr(jax.random, kind)(_key(stream), shape, jax.dtypes.canonicalize_dtype(dtype))]


def _dropout(
    _: Any,
    x: jax.Array,
    stream: jax.Array,
    rate: jax.Array,
    *,
    shared: tuple[int, ...] = (),
    order: Any = None,
    rescale: bool = True,
) -> list[jax.Array]:
    shape = [1 if axis in shared else n for axis, n in enumerate(x.shape)]
    scale = jnp.where(rate < 1, 1 / (1 - rate), 0).astype(x.dtype) if rescale else 1
    return [jnp.where(jax.random.uniform(_key(stream), shape) >= rate, x * scale, 0)]


_DRAWN = {ops.substream: _substream, ops.draw: _draw, ops.dropout: _dropout}
