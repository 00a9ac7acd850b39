"""A version 1 file as plain data: nodes that refer to each other by name."""

from dataclasses import dataclass, field
from typing import IO, Any

import numpy as np

from cntk._format.v1.layouts import LATEST, LAYOUTS, OLD_NAMES
from cntk._format.v1.wire import ELEMENTS, Kind, Repeated, Source, Target, encoded

MAGIC = encoded("BCN")
_PRECISIONS = {"half": ELEMENTS[2], "float": ELEMENTS[4], "double": ELEMENTS[8]}
_GROUPS = ("FeatureNodes", "LabelNodes", "CriterionNodes", "EvalNodes", "OutputNodes")
_OLD_GROUPS = ("CriteriaNodes", "NodesReqMultiSeqHandling", "PairNodes")
_NAMES = Repeated("Q", "text")


@dataclass(eq=False)
class NetworkNode:
    kind: str
    name: str
    inputs: list[str] = field(default_factory=list)
    fields: dict[str, Any] = field(default_factory=dict)
    dtype: np.dtype = ELEMENTS[4]


@dataclass
class Network:
    nodes: dict[str, NetworkNode]
    groups: dict[str, list[str]] = field(default_factory=dict)
    version: int = LATEST


@dataclass
class _Reading:
    source: Source
    version: int
    values: dict[str, Any]

    def __call__(self, name: str, kind: Kind, since: int = 1, default: Any = 0) -> Any:
        self.values[name] = self.source.read(kind) if self.version >= since else default
        return self.values[name]

    def peek(self, kind: Kind) -> Any:
        start, value = self.source.position, self.source.read(kind)
        self.source.position = start
        return value


@dataclass
class _Writing:
    target: Target
    version: int
    values: dict[str, Any]

    def __call__(self, name: str, kind: Kind, since: int = 1, default: Any = 0) -> Any:
        value = self.values.get(name, default)
        if self.version >= since:
            self.target.write(kind, value)
        return value

    def peek(self, kind: Kind) -> Any:
        return 0


def parse(data: bytes) -> Network:
    """Raises ValueError for damage, and NotImplementedError for what it does not know."""
    source, version = Source(data), 1
    source.expect("BCN")
    if source.accept("BVersion"):
        version = source.read("Q")
        source.expect("EVersion")
    if not 1 <= version <= LATEST:
        raise ValueError(f"it claims model version {version}, and the last one is {LATEST}")
    if version < 7:  # nodes do not say their precision, so the first matrix speaks for all
        start = data.find(encoded("BMAT")) + len(encoded("BMAT"))
        source.element = ELEMENTS[8 if data[start : start + 1] == b"\x08" else 4]
    count = source.read("Q")
    source.expect("BNodeList")
    nodes = {node.name: node for node in (_node(source, version) for _ in range(count))}
    if len(nodes) < count:
        raise ValueError("two nodes have the same name")
    source.expect("ENodeList")

    def known(names: list[str]) -> list[str]:
        if missing := [name for name in names if name not in nodes]:
            raise ValueError(f"it refers to the node {missing[0]!r}, which it does not hold")
        return names

    source.expect("BRelation")
    for _ in range(count):
        name, *inputs = known([source.read("text"), *source.read(_NAMES)])
        nodes[name].inputs = inputs
    source.expect("ERelation")
    source.expect("BRootNodes")
    groups: dict[str, list[str]] = {}
    while group := next((x for x in _GROUPS + _OLD_GROUPS if source.accept(f"B{x}")), None):
        groups[group.replace("Criteria", "Criterion")] = known(source.read(_NAMES))
        source.expect(f"E{group}")
    source.expect("ERootNodes")
    source.expect("ECN")
    return Network(nodes, groups, version)


def _node(source: Source, version: int) -> NetworkNode:
    if version >= 7:
        start, precision = source.position, source.read("text")
        if precision not in _PRECISIONS:
            raise ValueError(f"there is no node at offset {start}")
        source.element = _PRECISIONS[precision]
    kind, name = source.read("text"), source.read("text")
    node = NetworkNode(OLD_NAMES.get(kind, kind), name, dtype=source.element)
    if node.kind not in LAYOUTS:
        raise NotImplementedError(
            f"has a node of the kind {kind[:60]!r}, named {name[:200]!r}, which CNTK 2.7 cannot "
            "read either. Save the model with save(), in the program that made it."
        )
    LAYOUTS[node.kind](_Reading(source, version, node.fields))
    return node


def dump(network: Network, stream: IO[bytes]) -> None:
    target, version = Target(stream), network.version
    precisions = {dtype: name for name, dtype in _PRECISIONS.items()}

    def text(*words: str) -> None:
        target.write(Repeated("", "text"), words)

    text("BCN", "BVersion")
    target.write("Q", version)
    text("EVersion")
    target.write("Q", len(network.nodes))
    text("BNodeList")
    for node in network.nodes.values():
        target.element = node.dtype
        text(*[precisions[node.dtype]] * (version >= 7), node.kind, node.name)
        LAYOUTS[OLD_NAMES.get(node.kind, node.kind)](_Writing(target, version, node.fields))
    text("ENodeList", "BRelation")
    for node in network.nodes.values():
        text(node.name)
        target.write(_NAMES, node.inputs)
    text("ERelation", "BRootNodes")
    for group in _GROUPS:
        text(f"B{group}")
        target.write(_NAMES, network.groups.get(group, []))
        text(f"E{group}")
    text("ERootNodes", "ECN")
