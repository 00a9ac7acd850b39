"""Printing graphs, and making runs repeatable."""

from cntk._base.state import set_fixed_random_seed
from cntk._graph.signatures import type_of
from cntk.logging.graph import depth_first_search
from cntk.ops.functions import Function
from cntk.variables import Variable
from regrad.runtime import always_compile


def dump_signature(root: Function, tag: str | None = None) -> None:
    """Print a function's name, or else `tag`, with the types of its arguments and results."""
    print(f"{tag}: {root}" if tag and not root.name else root)


def dump_function(root: Function, tag: str | None = None) -> None:
    """Print the signature, and then a line for every node and leaf."""

    def typed(variable: Variable) -> str:
        return f"{variable.name or variable.uid}: {type_of(variable)}"

    dump_signature(root, tag)
    for item in depth_first_search(root, lambda _: True):
        if isinstance(item, Variable):
            print(f"  {item._kind.name:20} {typed(item)}")
        else:
            inputs, outputs = (", ".join(map(typed, side)) for side in (item.inputs, item.outputs))
            print(f"  {item.op_name:20} ({inputs}) -> ({outputs})")


def force_deterministic(seed: int) -> None:
    """Give `seed` to everything that is created without one, and compile every call."""
    always_compile(True)
    set_fixed_random_seed(seed)
