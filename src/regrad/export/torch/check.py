"""Running written files in a new process, and comparing them with the engine."""

import json
import math
import subprocess
import sys
import tempfile
from collections.abc import Collection, Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from regrad import ops
from regrad.export.interface import Blueprint, Port
from regrad.export.probe import build_at, build_with_room, probe
from regrad.export.torch.folder import write
from regrad.export.torch.model import Module
from regrad.graph import Cell, Graph, Node, Type, ancestors, constant
from regrad.runtime import Program

Array = NDArray[Any]
_WIDE = 256  # numbers in a step. Sequences of more, such as images, are shorter in proportion.


class Verdict(NamedTuple):
    """The largest differences, each as a share of its array's largest value if that is over 1."""

    outputs: float
    gradients: float
    rounding: float  # what the model's own type cannot tell apart

    def within(self, tolerance: float) -> bool:
        return max(self.outputs, self.gradients) <= max(tolerance, self.rounding)


class _Trial(NamedTuple):
    inputs: dict[str, Array]
    seeds: list[Array]
    outputs: list[Array]
    gradients: dict[Cell, Array]


def is_random(blueprint: Blueprint) -> bool:
    """Whether it draws numbers in inference too."""
    arguments, outputs = probe(blueprint, blueprint.inputs, 1)[0][0]
    reads = [x for x in ancestors(outputs.values()) if x.op == "read"]
    graph = Graph([*arguments.values(), *reads], list(outputs.values()))
    return any(x.op in ops.RANDOM for x in graph.walk())


def _noise(port: Port, sizes: Mapping[str, int], random: np.random.Generator, steps: int) -> Array:
    """Values under 1 also serve as indices, and sparse inputs get one-hot vectors."""
    shape = [sizes[n] if isinstance(n, str) else n for n in port.shape]
    if port.lengths_of:
        return (steps - np.arange(shape[0]) * max(steps // 4, 1)).astype(port.dtype)
    if port.sparse:
        words = random.integers(shape[-1], size=[*shape[:-1], 1])
        return (words == np.arange(shape[-1])).astype(port.dtype)
    return np.asarray(random.uniform(0, 0.99, shape), port.dtype)


def _doubled(graph: Graph) -> Graph:
    """The same in float64."""

    def wide(value: Any) -> Any:
        if isinstance(value, Graph):
            return _doubled(value)
        if isinstance(value, Type):
            return Type(value.shape, wide(value.dtype))
        if isinstance(value, list):
            return list(map(wide, value))
        if isinstance(value, np.ndarray) and value.dtype.kind == "f":
            # The source has the shortest digits that give a number in its own type.
            return (
                np.array(float(str(value.ravel()[0]))).reshape(value.shape)
                if value.size == 1
                else value.astype(float)
            )
        return np.dtype(float) if isinstance(value, np.dtype) and value.kind == "f" else value

    new: dict[Node, Node] = {}
    for x in (*graph.parameters, *graph.nodes):
        settings = {name: wide(value) for name, value in x.attributes.items()}
        new[x] = Node(x.op, tuple(new[y] for y in x.inputs), settings, wide(x.type))
    return Graph([new[x] for x in graph.parameters], [new[x] for x in graph.outputs])


def _widest_step(ports: Sequence[Port], sizes: Mapping[str, int]) -> int:
    steps = (
        x.shape[2:]
        for x in ports
        if x.shape[1:] and str(x.shape[1]).endswith("time") and not x.sparse
    )
    return max(
        (math.prod(sizes[n] if isinstance(n, str) else n for n in x) for x in steps), default=1
    )


def _tried(blueprint: Blueprint, batch: int, size: int, whole: Collection[str]) -> _Trial:
    random, ports = np.random.default_rng(batch), blueprint.inputs
    sizes = {n: size for x in ports for n in x.shape if isinstance(n, str)} | {"batch": batch}
    steps = max(batch, min(size, size * _WIDE // _widest_step(ports, sizes)))
    sizes |= {label: steps for label in sizes if label.endswith("time")}
    inputs = {x.name: _noise(x, sizes, random, steps) for x in ports}
    inputs |= {name: np.ones_like(inputs[name]) for name in whole}
    try:
        arguments, named = build_at(blueprint, ports, sizes)
    except NotImplementedError:  # a length that only the data tells
        arguments, named = build_with_room(blueprint, ports, sizes)
    outputs = list(named.values())
    found = Program(list(arguments.values()), outputs)(*inputs.values())
    seeds = [random.normal(size=y.shape) / math.sqrt(y.size or 1) for y in found]

    # In float32, rounding puts a few values on the other side of a ReLU's corner.
    reads = [x for x in ancestors(outputs) if x.op == "read"]
    graph = _doubled(Graph([*reads, *arguments.values()], outputs))
    cells = [x.attributes["cell"] for x in reads]
    trained = [
        (cell, x)
        for cell, x in zip(cells, graph.parameters)
        if x.dtype.kind == "f" and cell not in blueprint.frozen
    ]
    targets = [(y, constant(seed)) for y, seed in zip(graph.outputs, seeds) if y.dtype.kind == "f"]
    gradients: dict[Cell, Array] = {}
    if trained and targets:
        slopes = ops.grad([y for y, _ in targets], [x for _, x in trained], [x for _, x in targets])
        values = zip([*(cell.value for cell in cells), *inputs.values()], graph.parameters)
        results = Program(graph.parameters, slopes)(*(np.asarray(a, x.dtype) for a, x in values))
        for (cell, _), slope in zip(trained, results):
            gradients[cell] = gradients.get(cell, 0) + slope
    return _Trial(inputs, seeds, found, gradients)


def _difference(got: Array, wanted: Array) -> float:
    # Where the data decides a length, the engine pads to a bound.
    if got.ndim == wanted.ndim > 1 and not wanted[:, got.shape[1] :].any():
        wanted = wanted[:, : got.shape[1]]
    if got.shape != wanted.shape:
        raise ValueError(f"a result has the shape {got.shape}, not {wanted.shape}")
    same = (got == wanted) | (np.isnan(got) & np.isnan(wanted))
    gaps = np.abs(got[~same].astype(float) - wanted[~same])
    scale = np.abs(wanted[np.isfinite(wanted)].astype(float)).max(initial=1)
    return float(np.where(np.isnan(gaps), np.inf, gaps).max(initial=0) / scale)


def _in_torch(
    module: Module, contents: Mapping[str, bytes], trials: Sequence[_Trial]
) -> dict[str, Array]:
    arrays, plan = dict[str, Any](), []
    for number, trial in enumerate(trials):
        keys = {name: f"{number} input {i}" for i, name in enumerate(trial.inputs)}
        arrays |= {keys[name]: x for name, x in trial.inputs.items()}
        arrays |= {f"{number} seed {i}": x for i, x in enumerate(trial.seeds)}
        plan.append({module.keywords[name]: key for name, key in keys.items()})
    with tempfile.TemporaryDirectory() as folder:
        script = Path(__file__).with_name("_run_check.py").read_bytes()
        write({**contents, "trials.json": json.dumps(plan).encode(), "run.py": script}, folder)
        np.savez(Path(folder, "given.npz"), **arrays)
        command = [sys.executable, "run.py"]
        done = subprocess.run(command, cwd=folder, capture_output=True, text=True, errors="replace")
        if done.returncode:
            raise ValueError(
                "PyTorch failed with " + (done.stderr.strip() or "no message").splitlines()[-1]
            )
        with np.load(Path(folder, "found.npz")) as found:
            return dict(found)


def compare(
    blueprint: Blueprint,
    module: Module,
    contents: Mapping[str, bytes],
    size: int = 64,
    whole: Collection[str] = (),
) -> Verdict:
    """In eval mode, on random data, with `size` and twice that for the free sizes.

    The inputs named in `whole` refuse fractions, and are given ones.
    """
    trials = [_tried(blueprint, batch, n, whole) for batch, n in ((2, size), (3, 2 * size))]
    found = _in_torch(module, contents, trials)
    outputs, gradients = [0.0], [0.0]
    for number, trial in enumerate(trials):
        outputs += (
            _difference(found[f"{number} output {i}"], y) for i, y in enumerate(trial.outputs)
        )

        def of_cell(cell: Cell, trial: _Trial = trial) -> Array:
            return trial.gradients.get(cell, np.zeros(cell.type.shape))

        for name, x in module.weights.items():
            if x.trainable:
                gradients.append(
                    _difference(found[f"{number} gradient {name}"], x.arranged(of_cell))
                )
    halves = any(y.dtype == np.float16 for y in trials[0].outputs)
    return Verdict(max(outputs), max(gradients), 8 * float(np.finfo(np.float16).eps) * halves)
