"""A model as a pure JAX function."""

import functools
from collections.abc import Iterable
from dataclasses import replace
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np

from regrad import ops
from regrad.export.interface import Blueprint, Exportable, Port, blueprint_of
from regrad.export.jax.training import for_training
from regrad.export.probe import probe
from regrad.graph import Cell, Graph, Node, ancestors, argument, explain
from regrad.ops.checking import Failures
from regrad.passes.layout import keep_channels_last
from regrad.xla.trace import trace

Signature = tuple[tuple[str, tuple[int, ...], np.dtype[Any]], ...]


class _Translated(NamedTuple):
    """A graph from a stream, the cells and the inputs to outputs, statistics and checks."""

    graph: Graph
    cells: list[Cell]
    outputs: list[str]
    statistics: list[str]
    failures: Failures


def to_jax(model: Exportable | Blueprint, training: bool = False) -> tuple[Any, ...]:
    """See `regrad.to_jax`."""
    blueprint = blueprint_of(model)
    build = (training and blueprint.marked) or blueprint.build
    ports = {port.name: port for port in blueprint.inputs}
    required = [name for name, port in ports.items() if not port.lengths_of]
    example = probe(blueprint, blueprint.inputs, 1)[0][0].outputs
    marked = (
        probe(replace(blueprint, build=build), blueprint.inputs, 1)[0][0].outputs
        if training
        else {}
    )
    names = blueprint.weights(example, *marked.values())
    moving = {c: None for x in ancestors(marked.values()) for c in x.attributes.get("cells", ())}
    types = [x.dtype for x in blueprint.inputs] + [cell.type.dtype for cell in names]
    types += [x.dtype for x in ancestors(example.values()) if x.op is ops.cast]
    if np.dtype(np.float64) in types and not jax.config.read("jax_enable_x64"):
        raise ValueError(
            "The model computes in float64, as an imported ONNX model does for its integers. "
            'Call jax.config.update("jax_enable_x64", True) first.'
        )
    fixed = {name: cell.value for cell, name in names.items() if cell in blueprint.frozen}

    @functools.lru_cache(maxsize=32)
    def translated(signature: Signature) -> _Translated:
        arguments = {name: argument(shape, dtype, name) for name, shape, dtype in signature}
        outputs, stream = build(arguments), argument((2,), np.uint64)
        results, updates = list(outputs.values()), dict[Cell, Node]()
        if training:
            results, updates = for_training(results, stream)
        results = keep_channels_last([*results, *updates.values()])
        reads = [x for x in ancestors(results) if x.op == "read"]
        last = next((x for x in ancestors(results) if x.op is ops.checked), None)
        holds, failures = (last.inputs[1:], last.attributes["failures"]) if last else ((), ())
        graph = Graph([stream, *reads, *arguments.values()], [*results, *holds])
        for node in graph.walk():
            _require_pure(node)
        cells = [x.attributes["cell"] for x in reads]
        return _Translated(graph, cells, list(outputs), [names[c] for c in updates], failures)

    def run(values: dict[str, Any], stream: Any, inputs: Any, named: Any) -> tuple[Any, Any]:
        given = dict(zip(required, inputs)) | named
        if len(given) != len(inputs) + len(named) or not {*required} <= {*given} <= {*ports}:
            optional = [name for name in ports if name not in required]
            raise TypeError(
                f"The model takes {required}, and by name {optional}. "
                f"It got {len(inputs)} arrays, and by name {list(named)}."
            )
        arrays = {name: _checked(ports[name], value) for name, value in given.items()}
        signature = tuple((name, x.shape, x.dtype) for name, x in arrays.items())
        graph, cells, titles, moved, failures = translated(signature)
        values = {**fixed, **values}
        weights = [jnp.asarray(values[names[c]]) for c in cells]
        # 64-bit types stay as the caller set them: a transformation outlives any context here.
        with jax.numpy_rank_promotion("allow"), jax.numpy_dtype_promotion("standard"):
            results = trace(graph, stream, *weights, *arrays.values())
        for holds, (error, message) in zip(results[len(titles) + len(moved) :], failures):
            if not isinstance(holds, jax.core.Tracer) and not holds.all():
                raise error(message)
        outputs = results[0] if len(titles) == 1 else dict(zip(titles, results))
        return outputs, dict(zip(moved, results[len(titles) :]))

    def apply(parameters: dict[str, Any], /, *inputs: Any, **named: Any) -> Any:
        return run(parameters, None, inputs, named)[0]

    def train(
        parameters: dict[str, Any],
        statistics: dict[str, Any],
        key: Any,
        /,
        *inputs: Any,
        **named: Any,
    ) -> tuple[Any, dict[str, Any]]:
        stream = jax.random.bits(key, (2,), jnp.uint32).astype(jax.dtypes.canonicalize_dtype("u8"))
        return run({**parameters, **statistics}, stream, inputs, named)

    def copies(cells: Iterable[Cell]) -> dict[str, jax.Array]:
        return {names[c]: jnp.asarray(c.value) for c in cells}

    parameters = copies(c for c in names if c not in blueprint.frozen and c not in moving)
    return (train, parameters, copies(moving)) if training else (apply, parameters)


def _checked(port: Port, value: Any) -> jax.Array:
    array = jnp.asarray(value, jax.dtypes.canonicalize_dtype(port.dtype))
    fits = (isinstance(want, str) or want == have for want, have in zip(port.shape, array.shape))
    if array.ndim != len(port.shape) or not all(fits):
        raise ValueError(f"{port.name} takes the shape {port.shape}, and got {array.shape}.")
    return array


def _require_pure(node: Node) -> None:
    if node.op in (ops.callback, *ops.RANDOM):
        problem = "A pure function cannot call Python or draw random numbers."
        fix = "Replace this step with built-in operators, or with an input."
        raise NotImplementedError(explain(problem, node.source, fix=fix))
