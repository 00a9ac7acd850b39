"""Names for the parts of a recurrent cell, by what they do."""

from collections.abc import Mapping, Sequence

from regrad.export.torch.terms import Term

GATES = ("input_gate", "forget_gate", "output_gate", "update", "reset", "candidate")
Users = Mapping[Term, Sequence[Term]]


def gate_name(x: Term, users: Users) -> str:
    """For a sigmoid, a tanh or an LSTM's state in a loop, and "" for anything else."""
    if x.op == "state":
        loop = next(y for y in users[x] if y.op == "loop")
        kept = [_is_forgotten(y, users) for y in loop.args[: loop["states"]]]
        return "hc"[kept[x["index"]]] if sorted(kept) == [False, True] else ""
    if not x.loops or x.op not in ("sigmoid", "tanh"):
        return ""
    if any(y.op == "lerp" for y in users[x]):
        return "update" if x.op == "sigmoid" else "candidate"
    for product in (y for y in users[x] if y.op == "multiply"):
        other = product.args[product.args[0] is x]
        if x.op == "tanh":
            return "" if _is_new_state(x.args[0], users) else "candidate"
        if other.op == "tanh":
            return "output_gate" if _is_new_state(other.args[0], users) else "input_gate"
        if other.op == "state" and any(y.op == "add" for y in users[product]):
            return "forget_gate"
        if other.op in ("state", "stabilize") and any(y.op == "linear" for y in users[product]):
            return "reset"
    return ""


def _is_forgotten(state: Term, users: Users) -> bool:
    factors = (z for y in users[state] if y.op == "multiply" for z in y.args if z.op == "sigmoid")
    return any(gate_name(y, users) == "forget_gate" for y in factors)


def _is_new_state(x: Term, users: Users) -> bool:
    return any(y.op in ("loop", "where") for y in users[x])


def destination(x: Term, users: Users) -> str:
    """The name of the gate that a value is added to."""
    while len(users[x]) == 1:
        (x,) = users[x]
        if x.op != "add":
            return gate_name(x, users)
    return ""
