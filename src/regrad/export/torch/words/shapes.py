"""Ops that move elements."""

from collections.abc import Sequence
from typing import Any

from regrad.export.sizes import Size
from regrad.export.torch.phrases import Phrase
from regrad.export.torch.terms import Shape, Term, refusal
from regrad.export.torch.text import (
    ANY,
    PRODUCT,
    SUM,
    one_or_all,
    sequence,
)
from regrad.export.torch.words.table import dim, indexed, words_for

_MOST_NAMED = 5  # parts; more are left in their tuple


def _changed(old: Shape, new: Shape) -> tuple[int, Shape, Shape]:
    """Where two shapes begin to differ, and the parts that do."""
    start = next((i for i, (a, b) in enumerate(zip(old, new)) if a != b), min(len(old), len(new)))
    old, new = old[start:], new[start:]
    while old and new and old[-1] == new[-1]:
        old, new = old[:-1], new[:-1]
    return start, old, new


def _with_ones(short: Shape, long: Shape) -> list[int] | None:
    """The axes of size 1 that the longer shape has besides."""
    rest, extra = list(short), []
    for axis, n in enumerate(long):
        if rest and rest[0] == n:
            del rest[0]
        elif n == 1:
            extra.append(axis)
        else:
            return None
    return None if rest else extra


@words_for("reshape")
def _reshape(p: Phrase, x: Term, a: Term) -> str:
    if added := _with_ones(a.shape, x.shape):
        index = ["None" if axis in added else ":" for axis in range(added[-1] + 1)]
        if added[0] > 1 and added == list(range(added[0], x.ndim)):
            index = ["...", *index[added[0] :]]
        return f"{p(a)}[{', '.join(index)}]"
    start, old, new = _changed(a.shape, x.shape)
    if (gone := _with_ones(x.shape, a.shape)) and not (gone[1:] and start + 1 >= x.ndim > 1):
        return f"{p(a)}.squeeze({one_or_all(gone)})"
    if 0 < x.ndim < a.ndim and x.shape[:-1] == a.shape[: x.ndim - 1]:
        return f"{p(a)}.flatten({x.ndim - 1 or ''})"
    if len(new) == 1 < len(old):
        return f"{p(a)}.flatten({start}, {start + len(old) - 1})"
    unflattens = len(old) == 1 < len(new) and a.ndim > 1
    shape = list(new if unflattens else x.shape)
    free = [i for i, n in enumerate(shape) if isinstance(n, Size)]
    if free and 0 not in shape:
        shape[next((i for i in free if shape[i] not in a.shape), free[0])] = -1
    if unflattens:
        return f"{p(a)}.unflatten({start}, ({p.sizes(shape)}))"
    return f"{p(a)}.reshape({p.sizes(shape) or '()'})"


@words_for("transpose")
def _transpose(p: Phrase, x: Term, a: Term) -> str:
    moved = [axis for place, axis in enumerate(x["order"]) if place != axis]
    if x.ndim == 2:
        return f"{p(a)}.T"
    if len(moved) == 2:
        return f"{p(a)}.transpose({moved[1]}, {moved[0]})"
    return f"{p(a)}.permute{x['order']}"


@words_for("broadcast")
def _broadcast(p: Phrase, x: Term, a: Term) -> str:
    old = (None,) * (x.ndim - a.ndim) + a.shape
    return f"{p(a)}.expand({p.sizes(-1 if n == m else n for n, m in zip(x.shape, old))})"


@words_for("slice")
def _slice(p: Phrase, x: Term, a: Term) -> str:
    ends = [p.size(n) if n else "" for n in (x["start"], x["stop"])]
    ends[1] = "0" if x["stop"] == 0 else ends[1]
    ends += [str(x["step"])] * (x["step"] != 1)
    spaced = any(isinstance(x[name], Size) for name in ("start", "stop"))
    return indexed(p, a, x["axis"], (" : " if spaced else ":").join(ends).strip())


@words_for("prefix")
def _prefix(p: Phrase, x: Term, a: Term, stop: Term) -> Term:
    return p.done(indexed(p, a, x["axis"], f":{p(stop)}"), named_operands=True)


@words_for("index")
def _index(p: Phrase, x: Term, a: Term) -> str:
    return indexed(p, a, x["axis"], str(x["place"]))


@words_for("expand_like")
def _expand_like(p: Phrase, x: Term, a: Term, like: Term) -> str:
    return f"{p(a)}.expand(len({p(like, ANY)}), -1, *{p(like)}.shape[2:])"


@words_for("first_step", "last_step")
def _end(p: Phrase, x: Term, a: Term, *lengths: Term) -> str:
    if lengths:
        return f"last_step({p.listed([a, *lengths])})"
    return f"{p(a)}[:, {0 if x.op == 'first_step' else -1}]"


@words_for("chunk")
def _chunk(p: Phrase, x: Term, a: Term) -> Term:
    piece = p.done(f"{p(a)}.chunk({x['results']}, dim={dim(a, x['axis'])})", hints=x["hints"])
    if x["results"] > _MOST_NAMED:
        piece.attrs = {"text": piece["text"], "level": piece["level"], "hint": "parts"}
    return piece


@words_for("unstack")
def _unstack(p: Phrase, x: Term, a: Term) -> str:
    return f"{p(a)}.unbind()"


@words_for("split")
def _split(p: Phrase, x: Term, a: Term) -> str:
    return f"{p(a)}.tensor_split([{p.sizes(x['edges'][1:-1])}], dim={x['axis']})"


@words_for("concatenate")
def _concatenate(p: Phrase, x: Term, *parts: Term) -> str:
    return f"torch.cat([{p.listed(parts)}], dim={dim(x, x['axis'])})"


@words_for("stack")
def _stack(p: Phrase, x: Term, steps: Term) -> str:
    return f"torch.stack({p(steps)}{'[::-1]' * x['reverse']}, dim={x['axis']})"


@words_for("repeat")
def _repeat(p: Phrase, x: Term, a: Term) -> str:
    return f"{p(a)}.repeat_interleave({x['times']}, dim={dim(x, x['axis'])})"


@words_for("flip")
def _flip(p: Phrase, x: Term, a: Term) -> str:
    return f"{p(a)}.flip({dim(x, x['axis'])})"


def _pad_call(p: Phrase, a: Term, widths: Sequence[Any], value: Any = 0) -> str:
    first = next(axis for axis, pair in enumerate(widths) if any(n != 0 for n in pair))
    flat = p.sizes(n for pair in widths[first:][::-1] for n in pair)
    return f"F.pad({p(a, ANY)}, ({flat}){f', value={p.value(value)}' if value else ''})"


@words_for("pad")
def _pad(p: Phrase, x: Term, a: Term) -> str:
    mode = x.attrs.get("mode", "constant")
    if mode == "constant":
        return _pad_call(p, a, x["widths"], x.attrs.get("value", 0))
    if mode not in ("reflect", "symmetric"):
        raise refusal(x, f"it pads in the mode {mode!r}")
    axes = [(axis, pair) for axis, pair in enumerate(x["widths"]) if any(pair)]
    small = all(isinstance(n := a.shape[axis], Size) or max(pair) < n for axis, pair in axes)
    if mode == "reflect" and small and axes[0][0] >= 2 and x.ndim < 6:
        flat = sequence(n for pair in x["widths"][:1:-1] for n in pair)
        return f'F.pad({p(a, ANY)}, {flat}, mode="reflect")'
    text = p(a, ANY)
    for axis, (low, high) in axes:
        text = f"mirror_pad({text}, {axis}, {low}, {high}, repeat_edge={mode == 'symmetric'})"
    return text


@words_for("fit_length")
def _fit_length(p: Phrase, x: Term, a: Term) -> str:
    after = "0, 0, " * (x.ndim - 1 - x["axis"])
    gap = f"{p.size(x.shape[x['axis']], SUM)} - {p.size(a.shape[x['axis']], PRODUCT)}"
    return f"F.pad({p(a, ANY)}, ({after}0, {gap}))"


@words_for("fold")
def _fold(p: Phrase, x: Term, a: Term, *mask: Term) -> str:
    return f"{p(a)}[{p.listed(mask)}]" if mask else f"{p(a)}.flatten(0, 1)"


@words_for("unfold")
def _unfold(p: Phrase, x: Term, a: Term, *mask: Term) -> str:
    if mask:
        return f"padded({p.listed([a, *mask])})"
    return f"{p(a)}.unflatten(0, ({p.size(x.shape[0])}, -1))"
