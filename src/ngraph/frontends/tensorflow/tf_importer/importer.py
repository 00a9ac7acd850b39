"""TensorFlow 1 graphs as ops. TensorFlow itself is not needed."""

import os
from collections.abc import Iterable
from typing import Any

import ngraph as ng
from ngraph.frontends.common._protobuf import read
from ngraph.frontends.tensorflow.tf_importer import tensorflow_pb2
from ngraph.frontends.tensorflow.tf_importer._checkpoint import read_checkpoint
from ngraph.frontends.tensorflow.tf_importer._ops import HARMLESS, RULES, VARIABLES, Attributes


def _split(name: str) -> tuple[str, int]:
    node, _, index = (name := name.removeprefix("^")).partition(":")
    return (node, int(index)) if index.isdecimal() else (name, 0)


class TFImporter:
    """A node is converted when it is first asked for, so savers and summaries do no harm.

    `batch_size` is the first length of the placeholders that leave it open.
    """

    def __init__(self, batch_size: int | None = None) -> None:
        self.batch_size = batch_size
        self.reset()

    def reset(self) -> None:
        self._nodes: dict[str, Any] = {}
        self._outputs: dict[str, tuple[Any, ...]] = {}
        self._collections: dict[str, list[str]] = {}
        self._graph: Any = None
        self._checkpoint: Any = None

    def import_protobuf(self, pb_file: Any, verbose: bool = False) -> None:
        """Read a GraphDef file, binary or text."""
        self.import_graph_def(pb_file, verbose)

    def import_graph(self, graph: Any, verbose: bool = False) -> None:
        """Take a live `tf.Graph`."""
        self._graph = graph
        self.import_graph_def(graph.as_graph_def(), verbose)

    def import_graph_def(self, graph_def: Any, verbose: bool = False) -> None:
        for node in read(tensorflow_pb2.GraphDef, graph_def, "node").node:
            self._nodes[node.name] = node
            self._outputs.pop(node.name, None)
            if verbose:
                print(f"{node.name} = {node.op}({', '.join(node.input)})")

    def import_meta_graph(self, mata_graph_path: Any, checkpoint_path: Any = None) -> None:
        """Read a .meta file. `get_restore_op` then loads the checkpoint."""
        meta = read(tensorflow_pb2.MetaGraphDef, mata_graph_path, "graph_def")
        self.import_graph_def(meta.graph_def)
        self._checkpoint = checkpoint_path
        for key, entry in meta.collection_def.items():
            names = [name.decode() for name in entry.node_list.value]
            if key.endswith("variables"):
                variables = map(tensorflow_pb2.VariableDef.FromString, entry.bytes_list.value)
                names += [x.variable_name for x in variables]
            self._collections[key] = names

    def get_op_handle(self, tf_op: Any) -> Any:
        """The op for anything with the name of a node, or a list for a list."""
        if isinstance(tf_op, list | tuple):
            return [self.get_op_handle(each) for each in tf_op]
        return self.get_op_handle_by_name(getattr(tf_op, "name", tf_op))

    def get_op_handle_by_name(self, name: str) -> Any:
        """The op for "node", or for one of its outputs as in "node:1"."""
        pending, opened = [_split(name)[0]], set()
        while pending:
            if (current := pending[-1]) in self._outputs:
                pending.pop()
                continue
            if current not in self._nodes:
                raise KeyError(f"The graph has no node {current!r}. verbose=True lists its nodes.")
            node = self._nodes[current]
            if node.op not in RULES:
                raise _unsupported(node, f"there is no rule for the op {node.op}")
            waiting = [x for x, _ in map(_split, node.input) if x not in self._outputs]
            if not waiting:
                self._outputs[current] = self._convert(node)
            elif current in opened:
                raise _unsupported(node, "it depends on itself")
            opened.add(current)
            pending += waiting[::-1]
        return self._output(name)

    def _output(self, name: str) -> Any:
        node, index = _split(name)
        if index >= len(self._outputs[node]):
            raise _unsupported(self._nodes[node], f"there is no rule for its output {index}")
        return self._outputs[node][index]

    def _convert(self, node: Any) -> tuple[Any, ...]:
        attributes = Attributes(node.attr, self.batch_size)
        inputs = [self._output(name) for name in node.input if name[0] != "^"]
        before = [self._output(name) for name in node.input if name[0] == "^"]
        try:
            made = RULES[node.op](attributes, *inputs)
            attributes.refuse_unread(HARMLESS)
        except NotImplementedError as error:
            raise _unsupported(node, str(error)) from None
        except (ValueError, TypeError, LookupError, ArithmeticError) as error:
            raise ValueError(
                f"The {node.op} node {node.name!r} cannot be imported: {error}"
            ) from None
        outputs = made if isinstance(made, tuple) else (made,)
        if before:
            outputs = tuple(ng.sequential([*before, x]) for x in outputs)
        if not any(outputs[0] is x for x in inputs):
            outputs[0].named(node.name.replace("/", "_"))
        return outputs

    def get_collection_handle(self, names: Iterable[str]) -> list[Any]:
        """The op for the first entry of each of these collections."""
        found = []
        for name in names:
            entries = (
                self._graph.get_collection(name) if self._graph else self._collections.get(name)
            )
            if not entries:
                raise ValueError(
                    f"There is no collection {name!r}. Import a meta graph that has it; "
                    f"this one has {sorted(self._collections)}."
                )
            found.append(self.get_op_handle(entries[0]))
        return found

    def get_restore_op(self) -> Any:
        """An op that gives each variable its value from the checkpoint."""
        if self._checkpoint is None:
            raise ValueError("There is no checkpoint. Pass checkpoint_path to import_meta_graph.")
        every = [name for name, node in self._nodes.items() if node.op in VARIABLES.split()]
        names = [_split(name)[0] for name in self._collections.get("variables", every)]
        arrays = read_checkpoint(os.fspath(self._checkpoint), names)
        return ng.doall([ng.assign(self.get_op_handle_by_name(k), x) for k, x in arrays.items()])


def _unsupported(node: Any, reason: str) -> NotImplementedError:
    return NotImplementedError(
        f"The {node.op} node {node.name!r} cannot be imported, because {reason}. Ask for the "
        "nodes before it, and build the rest with the ng functions."
    )
