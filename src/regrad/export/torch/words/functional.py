"""Pooling, and the layers whose weights are computed or also serve elsewhere."""

from regrad.export.torch.phrases import Phrase
from regrad.export.torch.terms import Term, refusal
from regrad.export.torch.text import (
    ANY,
    PRODUCT,
    SIGN,
    SUM,
    number,
    one_or_all,
)
from regrad.export.torch.words.table import words_for


@words_for("linear")
def _linear(p: Phrase, x: Term, a: Term, weight: Term, *bias: Term) -> Term | str:
    if weight.op != "transpose":
        return f"F.linear({p.listed([a, weight, *bias])})"
    text = f"{p(a, PRODUCT)} @ {p(weight.args[0], SIGN)}"
    return p.done(f"{text} + {p(bias[0], PRODUCT)}", SUM) if bias else p.done(text, PRODUCT)


@words_for("einsum")
def _einsum(p: Phrase, x: Term, a: Term, b: Term) -> Term | str:
    left, right, result = x["words"]
    front = right[:-2]
    chained = right[1:] and left[-1:] == right[-2] and result == left[:-1] + right[-1]
    if chained and front in ("", left[:-2]):
        return p.done(f"{p(a, PRODUCT)} @ {p(b, SIGN)}", PRODUCT)
    if front and left[:-2] == front and left[-1] == right[-1] and result == left[:-1] + right[-2]:
        return p.done(f"{p(a, PRODUCT)} @ {p(b)}.mT", PRODUCT)
    return f'torch.einsum("{left},{right}->{result}", {p.listed([a, b])})'


@words_for("embed", "lookup")
def _embed(p: Phrase, x: Term, a: Term, table: Term) -> Term | str:
    if x.op == "lookup":
        return f"F.embedding({p.listed([a, table])})"
    return f"embed_in({p.listed([table, a])})"


def _settings(x: Term, **defaults: int) -> str:
    given = {name: one_or_all(x[name]) for name in defaults if name in x.attrs}
    return "".join(f", {k}={value}" for k, value in given.items() if value != str(defaults[k]))


@words_for("conv")
def _conv(p: Phrase, x: Term, *args: Term) -> str:
    settings = _settings(x, stride=1, padding=0, output_padding=0, dilation=1)
    settings += f", groups={x['groups']}" * (x["groups"] != 1)
    return f"F.conv{'_transpose' * x['transposed']}{x.ndim - 2}d({p.listed(args)}{settings})"


@words_for("norm")
def _norm(p: Phrase, x: Term, a: Term, scale: Term, bias: Term, *statistics: Term) -> str:
    if x["tracking"]:
        problem = "its scale or bias also serves outside this batch normalization"
        raise refusal(x, problem, "Give the layer parameters of its own.")
    return f"F.batch_norm({p.listed([a, *statistics, scale, bias])}, eps={number(x['epsilon'])})"


@words_for("layer_norm")
def _layer_norm(p: Phrase, x: Term, a: Term, *weights: Term) -> str:
    given = "".join(f", {p(y, ANY)}" for y in weights)
    return f"F.layer_norm({p(a, ANY)}, {x['over']}{given}, eps={number(x['epsilon'])})"


@words_for("pool")
def _pool(p: Phrase, x: Term, a: Term) -> str:
    settings = "" if x["stride"] == x["window"] else f", stride={one_or_all(x['stride'])}"
    settings += _settings(x, padding=0) + ", ceil_mode=True" * x["ceil"]
    settings += ", count_include_pad=False" * (x["kind"] == "avg" and not x["counts"])
    return f"F.{x['kind']}_pool{x.ndim - 2}d({p(a, ANY)}, {one_or_all(x['window'])}{settings})"


@words_for("unpool")
def _unpool(p: Phrase, x: Term, *args: Term) -> str:
    geometry = ", ".join(one_or_all(x[name]) for name in ("window", "stride", "padding"))
    return f"max_unpool({p.listed(args)}, {geometry})"


@words_for("pad_same")
def _pad_same(p: Phrase, x: Term, a: Term) -> str:
    value = f", value={p.value(x['value'])}" if x["value"] else ""
    return f"pad_same({p(a, ANY)}, {x['spans']}, {x['strides']}, centred={x['centred']}{value})"


@words_for("region_max_pool")
def _roi_pool(p: Phrase, x: Term, *args: Term) -> str:
    return f"roi_pool({p.listed(args)}, {p.sizes(x['grid'])}, scale={number(x['scale'])})"
