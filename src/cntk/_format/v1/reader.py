"""From the nodes of a version 1 file to a graph."""

from collections import Counter

from cntk._base.types import UNKNOWN_SHAPE, VariableType
from cntk._format.v1 import basic_nodes, composed_nodes, image_nodes  # noqa: F401
from cntk._format.v1.network import Network, NetworkNode
from cntk._format.v1.site import RULES, Site
from cntk._graph import edit, op_table
from cntk._graph.infer import infer_new
from cntk._graph.primitive import Primitive, postorder
from cntk.variables import Kind, Variable


def build(network: Network) -> Primitive:
    nodes = network.nodes
    uses = Counter(name for node in nodes.values() for name in node.inputs)
    roots = _roots(network, uses)
    order = postorder(roots, lambda name: nodes[name].inputs)[0]
    delays = op_table.names(lambda row: row.delay)
    order, cyclic = postorder(order, lambda name: nodes[name].inputs[nodes[name].kind in delays :])
    if cyclic:
        raise ValueError("a node depends on itself at the same step")
    built: dict[str, Variable] = {}
    later: dict[Variable, str] = {}
    for node in map(nodes.__getitem__, order):
        inputs = [built.get(name) or _stand_in(node) for name in node.inputs]
        later |= {x: name for x, name in zip(inputs, node.inputs) if name not in built}
        private = [x for x, name in zip(inputs, node.inputs) if uses[name] == 1]
        try:
            built[node.name] = RULES[node.kind](Site(node, network.version, inputs, private))
        except (ValueError, RuntimeError, LookupError, TypeError, ArithmeticError) as error:
            problem = f"the {node.kind} node {node.name!r} is impossible: {error}"
            raise ValueError(problem) from error
    root = infer_new(Primitive("Combine", [built[name] for name in roots]))
    while later:  # closing one cycle may bring the stand-ins of another into the graph
        edit.substitute(root, {x: built[name] for x, name in later.items()})
        later = {x: later[x] for x in edit.open_arguments(root) if x in later}
    return root


def _roots(network: Network, uses: Counter[str]) -> list[str]:
    """The outputs, in the order that CNTK gives them."""
    groups = (network.groups.get(f"{x}Nodes", ()) for x in ("Criterion", "Eval", "Output"))
    tagged = {name for group in groups for name in group}
    roots = [
        name
        for name, node in network.nodes.items()
        if node.inputs and (name in tagged or not uses[name] or node.kind in ("Mean", "InvStdDev"))
    ]
    if not roots:
        raise ValueError("it computes nothing")
    return sorted(roots)


def _stand_in(delay: NetworkNode) -> Variable:
    """The input of a delay that closes a cycle. The delay knows its shape."""
    shape = delay.fields["shape"] if "shape" in delay.fields else (delay.fields["rows"],)
    kind = VariableType(UNKNOWN_SHAPE if 0 in shape else shape, delay.dtype.type)
    return Variable._make(Kind.Placeholder, kind)
