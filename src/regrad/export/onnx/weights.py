"""Weights in the layouts that ONNX's operators take.

Most tools but onnxruntime want a layer's weights stored, and not computed from stored ones.
"""

from collections.abc import Collection, Mapping, Sequence
from typing import Any

import numpy as np

from regrad import ops
from regrad.export.onnx.rules.recurrent import PACKED, laid_out
from regrad.export.recurrences import standard_recurrences
from regrad.graph import Cell, Graph, Node, ancestors, rewrite
from regrad.runtime import Program

_LAYERS = (ops.convolve, ops.convolve_transposed, ops.normalize)
_REARRANGING = ("read", ops.transpose, ops.reshape, ops.expand_dims, ops.flip, ops.cast)


class Packer:
    """Uses of one layer share its new cells, and so do the builds of a model at several sizes."""

    def __init__(self, names: Mapping[Cell, str], frozen: Collection[Cell]) -> None:
        self._names, self.frozen = names, set(frozen)
        self._known: dict[Any, list[Cell]] = {}

    def packed(self, outputs: Sequence[Node]) -> list[Node]:
        stored: set[Node] = set()  # the rearrangements of a weight

        def rule(node: Node, inputs: list[Node]) -> Node:
            if node.op is ops.recurrent and inputs[0].dtype == np.float32:  # as onnxruntime needs
                return self._recurrent(node, inputs)
            if node.op in _LAYERS:
                inputs[1:] = [
                    self._cells([x])[0] if x in stored and x.inputs else x for x in inputs[1:]
                ]
            new = node.with_inputs(inputs)
            if node.op in _REARRANGING and stored.issuperset(inputs):
                stored.add(new)
            return new

        return rewrite(standard_recurrences(outputs, folding=True), rule)

    def _recurrent(self, node: Node, inputs: list[Node]) -> Node:
        given = dict(zip(node.attributes["given"], inputs[5:]))
        weights = inputs[1:5] + ([given.pop("peepholes")] if "peepholes" in given else [])
        given = dict(zip("WRBP", self._cells(weights, node.attributes["kind"]))) | given
        settings = {**node.attributes, "given": tuple(given)}
        operands = inputs[0], *given.values()
        return Node(PACKED, operands, settings, node.type, "", node.source, node.scope)

    def _cells(self, weights: list[Node], kind: str = "") -> list[Node]:
        """Reads of the values of these nodes, which are a recurrence's if it has a `kind`."""
        reads = [x for x in ancestors(weights) if x.op == "read"]
        sources = tuple(x.attributes["cell"] for x in reads)
        key = Graph(reads, weights), sources
        if key not in self._known:
            arrays = Program([], weights)()
            names = [self._names.get(x) or x.name for x in sources[:1]] or [""]
            if kind:
                cut = max(map(names[0].rfind, "./")) + 1
                layer = names[0][:cut] or f"{kind.split('_')[0].upper()}."
                arrays, names = laid_out(arrays), [layer + letter for letter in "WRBP"]
            self._known[key] = cells = list(map(Cell, arrays, names))
            self.frozen.update(cells if self.frozen.issuperset(sources) else ())
        return [cell.read() for cell in self._known[key]]
