"""The parts of a recurrent cell: cutting them apart, and naming them by what they do."""

from collections.abc import Mapping, Sequence
from typing import Any

from regrad.export.torch.terms import Term, ordered, rewrite, users_of

GATES = ("input_gate", "forget_gate", "output_gate", "update", "reset", "candidate")
Users = Mapping[Term, Sequence[Term]]


def _gate_name(x: Term, users: Users) -> str:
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
    return any(_gate_name(y, users) == "forget_gate" for y in factors)


def _is_new_state(x: Term, users: Users) -> bool:
    return any(y.op in ("loop", "where") for y in users[x])


def _destination(x: Term, users: Users) -> str:
    """The name of the gate that a value is added to."""
    while len(users[x]) == 1:
        (x,) = users[x]
        if x.op != "add":
            return _gate_name(x, users)
    return ""


def chunks(roots: Sequence[Term]) -> list[Term]:
    """Slices that cut a value into equal parts become one call."""
    users, names = users_of(ordered(roots)), dict[Term, tuple[str, ...]]()
    for x in users:
        parts = [y for y in users[x] if y.op == "slice" and y["step"] == 1]
        if x.fixed or len(parts) < 2 or len({(y["axis"], y.shape) for y in parts}) > 1:
            continue
        size, whole = (y.shape[parts[0]["axis"]] for y in (parts[0], x))
        if isinstance(whole, int) and whole == size * len(parts):
            parts.sort(key=lambda y: y["start"])
            if all(y["start"] == size * i for i, y in enumerate(parts)):
                names |= dict.fromkeys(parts, _part_names(x, parts, users))
    new: dict[Term, Term] = {}
    for x in users:
        new[x] = x.on(*(new[y] for y in x.args)) if x.args else x
        if name := _gate_name(x, users):
            new[x].attrs["hint"] = name
        if x in names:
            settings: dict[str, Any] = {
                "axis": x["axis"],
                "results": len(names[x]),
                "hints": names[x],
            }
            cut = x.new("chunk", new[x.args[0]], **settings)
            new[x] = x.new("item", cut, index=x["start"] // x.shape[x["axis"]])
    return rewrite([new[x] for x in roots])


def _part_names(whole: Term, parts: Sequence[Term], users: Users) -> tuple[str, ...]:
    recalled = whole.op == "linear" and whole.args[0].op in ("state", "stabilize")
    found = [_destination(x, users) for x in parts]
    if not all(found):
        return tuple(f"part{i + 1}" for i in range(len(parts)))
    return tuple(f"h_{name}" if recalled else name for name in found)
