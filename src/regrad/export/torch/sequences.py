"""Rules for what is done along time."""

from collections.abc import Sequence

from regrad.export.torch.terms import (
    Term,
    bare,
    is_number,
    ordered,
    rewrite,
    swapped,
    users_of,
    value_of,
)


def ends_and_delays(x: Term) -> Term | None:
    if x.op == "take_step":
        data, place = x.args
        if place.op == "minimum" and value_of(place.args[1]) == 0 and _is_length(place.args[0]):
            return x.new("first_step", data)
        if place.op == "maximum" and value_of(place.args[1]) == 0 and place.args[0].op == "add":
            lengths, back = place.args[0].args
            if value_of(back) == -1:
                return x.new("last_step", data, lengths)
    if x.op == "slice" and x["axis"] == 1 and x.args[0].op == "concatenate":
        edge, *rest = x.args[0].args
        delays = (x["start"], x["stop"], x["step"]) == (0, 0 - edge.shape[1], 1)
        if delays and len(rest) == 1 and x.args[0]["axis"] == 1 and is_number(edge):
            return x.new("past_value", *rest, steps=edge.shape[1], initial=edge["value"])
    return None


def _is_length(x: Term) -> bool:
    return x.op == "input" and bool(x["port"].lengths_of)


def future_values(x: Term) -> Term | None:
    """While time still comes first."""
    if x.op != "where" or x.args[1].op != "shift" or x.args[1].shape != x.shape:
        return None
    inside, shifted, ending = bare(x.args[0]), x.args[1], x.args[2]
    if ending.op == "transpose" and ending.args[0].op == "take_steps":
        ending = ending.args[0].args[0]
    if inside.op != "less" or value_of(inside.args[1]) != 0 or inside.args[0].op != "subtract":
        return None
    (ahead, lengths), steps = inside.args[0].args, -shifted["offset"]
    if ahead.op != "add" or bare(ahead.args[0]).op != "iota" or value_of(ahead.args[1]) != steps:
        return None
    if shifted["axis"] or lengths.shape != x.shape[1:2] or not is_number(ending):
        return None
    data, settings = swapped(shifted.args[0]), {"steps": steps, "initial": ending["value"]}
    return swapped(x.new("future_value", data, lengths, shape=data.shape, **settings))


def prefixes(x: Term) -> Term | None:
    """The steps up to the longest sequence's end."""
    if x.op == "take" and x.args[1].op == "count_up":
        return x.new("prefix", x.args[0], *x.args[1].args, axis=0)
    return None


def unmasked_loops(roots: Sequence[Term]) -> list[Term]:
    """Let a loop run on through the padding, if nothing can see that and its state is bounded."""
    users, better = users_of(ordered(roots)), {}
    for x in users:
        if x.op != "loop" or x["reverse"] or any(y["index"] < x["states"] for y in users[x]):
            continue
        states, news = x.args[: x["states"]], x.args[x["states"] : 2 * x["states"]]
        inside = {y.op for y in ordered(news) if x["loop"] in y.loops}
        frozen = [
            new.op == "where" and new.args[2] is old and new.args[1].shape == old.shape
            and (live := bare(new.args[0])).op == "step" and live.args[0].op == "length_mask"
            for old, new in zip(states, news)
        ]  # fmt: skip
        if all(frozen) and inside & {"tanh", "sigmoid"} and not inside & {"relu", "exp", "einsum"}:
            better[x["loop"]] = len(states)

    def rule(x: Term) -> Term | None:
        n = better.pop(x["loop"], 0) if x.op == "loop" else 0
        return (
            x.on(*x.args[:n], *(y.args[1] for y in x.args[n : 2 * n]), *x.args[2 * n :])
            if n
            else None
        )

    return rewrite(roots, rule)


EARLY = (future_values, prefixes)
LATE = (ends_and_delays,)
