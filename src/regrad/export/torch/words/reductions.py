"""Reductions, and ops driven by indices or along sequences."""

from regrad.export.torch.phrases import Phrase
from regrad.export.torch.terms import BOOL, Term, refusal
from regrad.export.torch.text import (
    ANY,
    one_or_all,
)
from regrad.export.torch.words.table import dim, words_for

_REDUCTIONS = {"reduce_max": "amax", "reduce_min": "amin", "log_sum_exp": "logsumexp"} | {
    f"reduce_{k}": k for k in ("sum", "mean", "all")
}


def _dims(x: Term, a: Term, keep: bool = True) -> str:
    kept = ", keepdim=True" * (keep and x.ndim == a.ndim)
    if len(x["axes"]) == a.ndim and not kept and x.op != "log_sum_exp":
        return ""
    axes = x["axes"] if x["axes"][1:] else [dim(a, x["axes"][0])]
    return f"dim={one_or_all(axes)}{kept}"


@words_for(*_REDUCTIONS)
def _reduce(p: Phrase, x: Term, a: Term) -> str:
    return f"{p(a)}.{_REDUCTIONS[x.op]}({_dims(x, a)})"


@words_for("reduce_prod")
def _product(p: Phrase, x: Term, a: Term) -> str:
    kept = ", keepdim=True" * (x.ndim == a.ndim)
    return p(a) + "".join(f".prod(dim={axis}{kept})" for axis in x["axes"][::-1])


@words_for("argmax", "argmin")
def _argument(p: Phrase, x: Term, a: Term) -> str:
    return f"{p(a)}{'.long()' * (a.dtype == BOOL)}.{x.op}({_dims(x, a)})"


@words_for("softmax", "log_softmax")
def _softmax(p: Phrase, x: Term, a: Term) -> str:
    return f"F.{x.op}({p(a, ANY)}, dim={dim(x, x['axes'][0])})"


@words_for("cumulative_sum")
def _cumulative_sum(p: Phrase, x: Term, a: Term) -> str:
    return f"{p(a)}.cumsum(dim={dim(x, x['axis'])})"


@words_for("top_k")
def _top_k(p: Phrase, x: Term, a: Term) -> Term:
    return p.done(f"top_k({p(a, ANY)}, {x['k']})", hints=("values", "indices"))


@words_for("take_along")
def _take_along(p: Phrase, x: Term, *args: Term) -> str:
    return f"take_along({p.listed(args)}, dim={x['axis']})"


@words_for("add_along")
def _add_along(p: Phrase, x: Term, *args: Term) -> str:
    return f"add_along({p.listed(args)}, {p.size(x['size'])}, dim={x['axis']})"


@words_for("add_rows", "set_rows")
def _put_rows(p: Phrase, x: Term, *args: Term) -> str:
    return f"put_rows({p.listed(args)}, add={x.op == 'add_rows'})"


@words_for("move")
def _move(p: Phrase, x: Term, a: Term, sources: Term, places: Term) -> str:
    return f"take({p(a)}.flatten(0, {places.ndim - 1}), {p(sources, ANY)})"


@words_for("shift")
def _shift(p: Phrase, x: Term, a: Term) -> str:
    dim = "" if x["axis"] == 1 else f", dim={x['axis']}"
    return f"shift({p(a, ANY)}, {x['offset']}{dim})"


@words_for("past_value", "future_value")
def _delay(p: Phrase, x: Term, *args: Term) -> str:
    steps = f", steps={x['steps']}" * (x["steps"] != 1)
    initial = f", initial={p.value(x['initial'])}" * (x["initial"] != 0)
    return f"{x.op}({p.listed(args)}{steps}{initial})"


@words_for("put_steps")
def _put_steps(p: Phrase, x: Term, *args: Term) -> str:
    return f"put_steps({p.listed(args)}, {p.size(x.shape[1])})"


@words_for("ctc_loss")
def _ctc_loss(p: Phrase, x: Term, *args: Term) -> str:
    if x["delay"] >= 0:
        raise refusal(x, "PyTorch's has no delay constraint", "Pass delayConstraint=-1.")
    return f"ctc_loss({p.listed(args)}, blank={x['blank']})"


@words_for("true_positions")
def _true_positions(p: Phrase, x: Term, a: Term) -> str:
    return f"{p(a)}.long().argsort(dim=1, descending=True, stable=True)"
