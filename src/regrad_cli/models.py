"""Model files of every front end, behind one interface."""

from __future__ import annotations

import functools
from abc import ABC, abstractmethod
from collections.abc import Collection, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

import cntk
from cntk.logging import summary
from cntk.logging.summary import Layer
from deepnet import export as deepnet
from deepnet.datahandler import DataSet
from regrad import ops
from regrad.export import Blueprint, Names, blueprint_of, build_at, probe
from regrad.extras import require_extra
from regrad.graph import ancestors
from regrad.runtime import Program, Programs
from regrad_cli.terminal import note

Batch = Mapping[str, Any]  # an array for each slot, or a list of arrays if it holds sequences


class Slot(NamedTuple):
    """An input or output. Its shape begins with "batch" and "time" where it has those axes."""

    name: str
    shape: tuple[int | str, ...]
    dtype: np.dtype[Any]
    sparse: bool = False

    @property
    def is_sequence(self) -> bool:
        return self.shape[1:2] == ("time",)

    @property
    def sample(self) -> tuple[int | str, ...]:
        return tuple(n for n in self.shape if n not in ("batch", "time"))


class Model(ABC):
    inputs: list[Slot]
    outputs: list[Slot]

    @property
    @abstractmethod
    def blueprint(self) -> Blueprint: ...

    @abstractmethod
    def layers(self) -> list[Layer]: ...

    @abstractmethod
    def weights(self) -> dict[str, NDArray[Any]]: ...

    @abstractmethod
    def ending_at(self, names: Sequence[str], keep_loss: bool) -> Model: ...

    @abstractmethod
    def run(self, batch: Batch) -> Batch: ...

    def stepwise_outputs(self) -> Collection[str]:
        """The outputs that have a step for each step of an input."""
        return ()

    def whole_inputs(self) -> Collection[str]:
        """The inputs that refuse fractions, as those do that were integers in an ONNX file."""
        return ()

    def as_function(self) -> cntk.Function:
        """The model as a CNTK graph. Other kinds get there by way of ONNX."""
        from regrad.export import onnx

        data = onnx.translate(self.blueprint).SerializeToString()
        return _with_batch_axis(cntk.load_model(data, format=cntk.ModelFormat.ONNX))

    def peak_memory(self, batch: int, size: int) -> int:
        ports = self.blueprint.inputs
        labels = (n for port in ports for n in port.shape if isinstance(n, str))
        built = build_at(self.blueprint, ports, dict.fromkeys(labels, size) | {"batch": batch})
        return Program(list(built.arguments.values()), list(built.outputs.values())).peak_memory()


def load(path: Path, for_data: bool = True) -> Model:
    """Unless it is `for_data`, a deepnet checkpoint does without the statistics of its inputs."""
    if not path.is_file():
        raise ValueError(f"There is no file {str(path)!r}.")
    if deepnet.is_checkpoint(path):
        return _EngineModel(blueprint_of(deepnet.load(path, standardize=for_data)))
    if path.suffix.lower() == ".onnx":
        return _CntkModel(cntk.load_model(path, format=cntk.ModelFormat.ONNX), from_onnx=True)
    return _CntkModel(_with_inputs(cntk.load_model(path)))


def _with_inputs(function: cntk.Function) -> cntk.Function:
    """A network may be saved before it is applied to an input. Its placeholders become inputs."""
    holes = [x for x in function.placeholders if x.shape != cntk.placeholder().shape]
    if not holes:
        return function
    dtype = next((x.dtype for x in function.parameters), np.float32)

    def applied(assumed: Sequence[cntk.Axis]) -> cntk.Function:
        unknown = cntk.Axis.unknown_dynamic_axes()
        axes = {x: assumed if x.dynamic_axes == unknown else x.dynamic_axes for x in holes}
        inputs = {
            x: cntk.input_variable(x.shape, dtype, dynamic_axes=axes[x], name=x.name) for x in holes
        }
        return function.clone("share", inputs)

    batch = cntk.Axis.default_batch_axis()
    try:
        return applied([batch])
    except ValueError:  # it works along time
        return applied([batch, cntk.Axis.default_dynamic_axis()])


def files(path: Path) -> Iterator[Path]:
    """A model's file, and those that belong to it: a trainer's state, statistics or weights."""
    yield from (path, Path(f"{path}.ckp"))
    if deepnet.is_checkpoint(path):
        if operation := deepnet.load(path).e_op:
            data = DataSet.of(operation).proto
            yield from (Path(data.prefix, x.stats_file.replace("\\", "/")) for x in data.data)
    elif path.suffix.lower() == ".onnx":
        onnx = require_extra("onnx", "onnx")
        pending = [onnx.load(path, "protobuf", load_external_data=False)]
        for part in pending:
            if isinstance(part, onnx.TensorProto):
                yield from (
                    path.parent / x.value for x in part.external_data if x.key == "location"
                )
                continue
            for field, value in part.ListFields():
                if field.message_type:
                    pending += [value] if hasattr(value, "ListFields") else value


def _with_batch_axis(function: cntk.Function) -> cntk.Function:
    """An imported graph has no dynamic axes. Where its first axes can vary, they are the batch."""
    arguments = function.arguments
    if not arguments or any(
        x.shape[:1] not in ((1,), (cntk.FreeDimension,)) for x in (*arguments, *function.outputs)
    ):
        return function
    batched = {
        x: cntk.unpack_batch(cntk.input_variable(x.shape[1:], x.dtype, name=x.name))
        for x in arguments
    }
    results = function.clone("share", batched).outputs
    return cntk.combine([cntk.to_batch(y, name=x.name) for x, y in zip(function.outputs, results)])


class _CntkModel(Model):
    def __init__(self, function: cntk.Function, from_onnx: bool = False) -> None:
        self._function, self._from_onnx = function, from_onnx
        self._inputs, self._outputs = summary.titles(function)
        self.inputs, self.outputs = (
            [
                Slot(name, summary.full_shape(x), np.dtype(x.dtype), x.is_sparse)
                for x, name in side.items()
            ]
            for side in (self._inputs, self._outputs)
        )

    @functools.cached_property
    def blueprint(self) -> Blueprint:
        return blueprint_of(self._function)

    def as_function(self) -> cntk.Function:
        return self._function

    def stepwise_outputs(self) -> Collection[str]:
        given = [x.dynamic_axes for x in self._inputs if x.has_sequence_axis()]
        return {name for x, name in self._outputs.items() if x.dynamic_axes in given}

    def whole_inputs(self) -> Collection[str]:
        marked = cntk.logging.graph.depth_first_search(
            self._function,
            lambda f: isinstance(f, cntk.Function) and "wholeNumbers" in f.custom_attributes,
        )
        return {self._inputs[x] for f in marked for x in cntk.combine(f.outputs).arguments}

    def layers(self) -> list[Layer]:
        return summary.layers(self._function)

    def weights(self) -> dict[str, NDArray[Any]]:
        names, stored = Names(), summary.stored_names(self._function)
        # A single number without a name is part of a formula.
        kept = (x for x in stored if x.is_parameter or x.name or np.prod(x.shape) > 1)
        return {names.new(stored[x]): x.value for x in kept}

    def ending_at(self, names: Sequence[str], keep_loss: bool) -> Model:
        outputs = [x for name in names for x in self._find(name)] or list(self._function.outputs)
        if not names and not keep_loss:
            outputs = summary.predictions(self._function)
            if outputs != list(self._function.outputs):
                kept = ", ".join(x.name or x.uid for x in outputs)
                note(f"Leaving out the losses and metrics, and keeping {kept}. See --keep-loss.")
        whole = outputs == list(self._function.outputs)
        function = self._function if whole else cntk.combine(list(dict.fromkeys(outputs)))
        return _CntkModel(_with_batch_axis(function) if self._from_onnx else function)

    def _find(self, name: str) -> Sequence[cntk.Variable]:
        if found := [x for x, title in self._outputs.items() if title == name]:
            return found
        nodes = cntk.logging.graph.depth_first_search(
            self._function, lambda x: isinstance(x, cntk.Function) and x.op_name != "Combine"
        )
        matches = [f for f in nodes if name in (f.name, f.uid, *(x.uid for x in f.outputs))]
        if len(matches) > 1:
            uids = ", ".join(f.uid for f in matches)
            raise ValueError(f"Several nodes are called {name!r}. Pass one of their uids: {uids}.")
        if not matches:
            raise ValueError(f"No node is called {name!r}. `regrad inspect` lists the names.")
        if not matches[0].name:
            return matches[0].outputs
        return [x if x.name else cntk.alias(x, matches[0].name).output for x in matches[0].outputs]

    def run(self, batch: Batch) -> Batch:
        values = self._function.forward({x: batch[name] for x, name in self._inputs.items()})[1]
        return {name: _dense(values[x]) for x, name in self._outputs.items()}


def _dense(value: Any) -> Any:
    if isinstance(value, list):
        return list(map(_dense, value))
    return value.toarray() if hasattr(value, "toarray") else value


class _EngineModel(Model):
    def __init__(self, blueprint: Blueprint) -> None:
        self._blueprint, self._programs = blueprint, Programs[Program]()
        self._nodes = probe(blueprint, blueprint.inputs, 1)[0][0].outputs
        self.inputs = [Slot(x.name, x.shape, x.dtype) for x in blueprint.inputs]
        self.outputs = [Slot(k, ("batch", *x.shape[1:]), x.dtype) for k, x in self._nodes.items()]

    @property
    def blueprint(self) -> Blueprint:
        return self._blueprint

    def layers(self) -> list[Layer]:
        rows, seen = [], set[Any]()
        for node in ancestors(self._nodes.values()):
            if node.op is ops.label:
                reads = {x.attributes["cell"] for x in ancestors([node]) if x.op == "read"} - seen
                seen |= reads
                total = sum(c.value.size for c in reads if c not in self._blueprint.frozen)
                rows.append(
                    Layer(node.attributes["name"], "Layer", [("batch", *node.shape[1:])], total)
                )
        return rows

    def weights(self) -> dict[str, NDArray[Any]]:
        return {name: cell.value for cell, name in self._blueprint.weights(self._nodes).items()}

    def ending_at(self, names: Sequence[str], keep_loss: bool) -> Model:
        def ending(whole: Any, arguments: Any) -> Any:
            outputs = whole(arguments)
            labels = (x for x in ancestors(outputs.values()) if x.op is ops.label)
            known = {x.attributes["name"]: x for x in labels} | dict(outputs)
            if unknown := [name for name in names if name not in known]:
                raise ValueError(
                    f"No layer is called {unknown[0]!r}. There are: {', '.join(known)}."
                )
            return {name: known[name] for name in names}

        if not names:
            return self
        old = self._blueprint
        build, marked = (functools.partial(ending, x or old.build) for x in (old.build, old.marked))
        return _EngineModel(Blueprint(old.inputs, build, old.names, old.frozen, marked))

    def run(self, batch: Batch) -> Batch:
        arrays = [np.asarray(batch[x.name], x.dtype) for x in self.inputs]
        count = len(arrays[0])

        def build() -> Program:
            built = build_at(self._blueprint, self._blueprint.inputs, {"batch": count})
            return Program([*built.arguments.values()], [*built.outputs.values()])

        return dict(zip(self._nodes, self._programs.get(count, build)(*arrays)))
