"""Ops on single elements, and new tensors."""

import numpy as np

from regrad.export.sizes import Size
from regrad.export.torch.phrases import Phrase
from regrad.export.torch.terms import BOOL, Term, value_of
from regrad.export.torch.text import (
    AND,
    ANY,
    ATOM,
    COMPARISON,
    OR,
    PRODUCT,
    SIGN,
    SUM,
    conversion,
    number,
)
from regrad.export.torch.words.table import made, words_for

_FUNCTIONS = (
    {k: f"torch.{k}" for k in "exp expm1 log log1p sqrt rsqrt sin cos tan asin acos atan".split()}
    | {
        k: f"torch.{k}"
        for k in "sinh cosh tanh asinh atanh erf sigmoid sign floor where lerp".split()
    }
    | {k: k for k in "floored_log floored_sqrt straight_through_sign power_or_zero".split()}
    | {k: k for k in "reverse take_steps take".split()}
    | {"relu": "F.relu", "log_add_exp": "torch.logaddexp", "solve": "torch.linalg.solve"}
    | {"divide_or_zero": "divide", "take_step": "take_steps", "padded": "padded"}
)
_METHODS = {"absolute": "abs", "reciprocal": "reciprocal", "stop_gradient": "detach"}
_OPERATORS = {
    "add": ("+", SUM),
    "subtract": ("-", SUM),
    "multiply": ("*", PRODUCT),
    "divide": ("/", PRODUCT),
    "floor_divide": ("//", PRODUCT),
    "remainder": ("%", PRODUCT),
    "logical_and": ("&", AND),
    "logical_or": ("|", OR),
    "equal": ("==", COMPARISON),
    "not_equal": ("!=", COMPARISON),
    "less": ("<", COMPARISON),
    "less_equal": ("<=", COMPARISON),
    "greater": (">", COMPARISON),
    "greater_equal": (">=", COMPARISON),
}
_MIRRORED = {"<": ">", "<=": ">=", ">": "<", ">=": "<="}


def _keywords(x: Term, **names: str) -> str:
    return "".join(f", {name}={number(x[key])}" for key, name in names.items() if key in x.attrs)


@words_for(*_FUNCTIONS)
def _function(p: Phrase, x: Term, *args: Term) -> str:
    return f"{_FUNCTIONS[x.op]}({p.listed(args)})"


@words_for(*_METHODS)
def _method(p: Phrase, x: Term, a: Term) -> str:
    return f"{p(a)}.{_METHODS[x.op]}()"


@words_for(*_OPERATORS)
def _operator(p: Phrase, x: Term, a: Term, b: Term) -> Term | str:
    symbol, level = _OPERATORS[x.op]
    if x.op == "multiply" and a is b:
        return f"{p(a)}.square()"
    if x.op in ("equal", "not_equal") and a is b:
        return p.done(f"{'~' * (x.op == 'equal')}{p(a)}.isnan()", SIGN)
    if a.dtype == b.dtype == BOOL and symbol in "+*":
        symbol, level = _OPERATORS["logical_or" if symbol == "+" else "logical_and"]
    if a.op == "number" and level == COMPARISON:
        a, b, symbol = b, a, _MIRRORED.get(symbol, symbol)
    if symbol == "+" and b.op == "number" and not isinstance(b["value"], Size) and b["value"] < 0:
        return p.done(f"{p(a, SUM)} - {number(-b['value'])}", SUM)
    left = SUM if level in (COMPARISON, AND, OR) else level
    return p.done(f"{p(a, left)} {symbol} {p(b, max(level + 1, SUM))}", level)


@words_for("number")
def _number(p: Phrase, x: Term) -> Term:
    if isinstance(x["value"], Size):
        return p.done(p.size(x["value"], ATOM), small=True)
    text = p.value(x["value"])
    return p.done(text, SIGN if text[0] == "-" else ATOM, small=True)


@words_for("negative", "logical_not")
def _sign(p: Phrase, x: Term, a: Term) -> Term:
    return p.done(f"{'-' if x.op == 'negative' else '~'}{p(a)}", SIGN)


@words_for("power")
def _power(p: Phrase, x: Term, a: Term, b: Term) -> Term | str:
    if a.op == "number":
        return f"torch.pow({p.listed([a, b])})"
    return f"{p(a)}.pow({p(b, ANY)})"


@words_for("maximum", "minimum")
def _extreme(p: Phrase, x: Term, *args: Term) -> str:
    a, b = sorted(args, key=lambda y: y.op == "number")
    if b.op == "number":
        return f"{p(a)}.clamp({'min' if x.op == 'maximum' else 'max'}={p(b, ANY)})"
    return f"torch.{x.op}({p.listed(args)})"


@words_for("clip")
def _clip(p: Phrase, x: Term, a: Term, low: Term, high: Term) -> str:
    if low.op == high.op == "number" and low["value"] <= high["value"]:
        return f"{p(a)}.clamp({p.listed([low, high])})"
    low_text, high_text = (
        p(y, ANY) if y.op == "number" else f"{p(y)}.detach()" for y in (low, high)
    )
    return f"{p(a)}.clamp(max={high_text}).clamp(min={low_text})"


@words_for("reciprocal_or_zero")
def _reciprocal(p: Phrase, x: Term, a: Term) -> str:
    return f"divide(1, {p(a, ANY)})"


@words_for("softplus", "elu", "leaky_relu")
def _activation(p: Phrase, x: Term, a: Term) -> str:
    return (
        f"F.{x.op}({p(a, ANY)}{_keywords(x, beta='beta', alpha='alpha', slope='negative_slope')})"
    )


@words_for("stabilize")
def _stabilize(p: Phrase, x: Term, a: Term, alpha: Term) -> Term:
    return p.done(f"F.softplus({p(alpha, ANY)}, {number(x['beta'])}) * {p(a, SIGN)}", PRODUCT)


@words_for("clip_gradient")
def _clip_gradient(p: Phrase, x: Term, a: Term) -> str:
    return f"clip_gradient({p(a, ANY)}, {number(x['limit'])})"


@words_for("cast")
def _cast(p: Phrase, x: Term, a: Term) -> str:
    return f"{p(a)}.{conversion(x.dtype)}()"


@words_for("channels_last")
def _channels_last(p: Phrase, x: Term, a: Term) -> str:
    return f"{p(a)}.to(memory_format=torch.channels_last)"


@words_for("dense")
def _dense(p: Phrase, x: Term, a: Term) -> str:
    kind = "" if x.dtype == np.float32 else f", torch.{x.dtype.name}"
    return f"dense({p(a, ANY)}, {x.shape[-1]}{kind})"


@words_for("full")
def _full(p: Phrase, x: Term) -> Term:
    function = {0: "zeros", 1: "ones"}.get(x["value"], "full")
    arguments = p.sizes(x.shape) or "()"
    if function == "full":
        shape = f"({arguments}{',' * (x.ndim == 1)})" if x.shape else arguments
        arguments = f"{shape}, {p.value(x['value'])}"
    if like := p.alike():
        return p.done(
            f"{p(like)}.new_{function}({arguments})",
            hint="initial" if function == "full" else function,
            fresh=True,
        )
    text = made(p, x, function, arguments, object if function == "full" else np.float32)
    return p.done(text, hint="initial" if function == "full" else function, fresh=True)


@words_for("sizes")
def _sizes(p: Phrase, x: Term) -> str:
    return made(p, x, "tensor", f"[{p.sizes(x['values'])}]", np.int64)


@words_for("iota", "count_up")
def _range(p: Phrase, x: Term, *stop: Term) -> str:
    return made(p, x, "arange", p.listed(stop) or p.size(x.shape[0]), np.int64)


@words_for("length_mask")
def _length_mask(p: Phrase, x: Term, lengths: Term) -> Term | str:
    if lengths.op == "input" and (padded := p.starting_with(x.shape)):
        return f"length_mask({p.listed([padded, lengths])})"
    steps = made(p, x.new("iota", dtype=np.int64), "arange", p.size(x.shape[1]), np.int64)
    return p.done(f"{steps} < {p(lengths)}[:, None]", COMPARISON)


@words_for("one_hot")
def _one_hot(p: Phrase, x: Term, a: Term) -> str:
    flags = f"({p(a)}[..., None] == torch.arange({p.size(x['size'])}{p.device()}))"
    moved = "" if x["axis"] == x.ndim - 1 else f".movedim(-1, {x['axis']})"
    return f"{flags}{moved}.{conversion(x.dtype)}()"


@words_for("draw")
def _draw(p: Phrase, x: Term, *anchors: Term) -> Term:
    for y in anchors:
        p(y)
    function, like = "randn" if x["kind"] == "normal" else "rand", p.latest_like()
    if like:
        text = f"torch.{function}_like({p(like, ANY)})"
    else:
        text = made(p, x, function, p.sizes(x.shape) or "()")
    if x["kind"] == "gumbel":
        return p.done(f"-{text.replace('.rand', '.empty')}.exponential_().log()", SIGN)
    return p.done(text)


@words_for("choose")
def _choose(p: Phrase, x: Term, weights: Term) -> str:
    return f"torch.multinomial({p(weights, ANY)}, {x['count']}, replacement={x['replace']})"


@words_for("dropout")
def _dropout(p: Phrase, x: Term, a: Term, rate: Term) -> Term:
    shape = [1 if axis in x.attrs.get("shared", ()) else n for axis, n in enumerate(x.shape)]
    value = value_of(rate)

    def chance() -> str:
        return p(rate, SIGN) if value is None else number(value)

    kept = f"torch.rand({p.sizes(shape) or '()'}{p.device()}) >= {chance()}"
    scale = f" / (1 - {chance()})" if x.attrs.get("rescale", True) else ""
    return p.done(f"{p(a, PRODUCT)} * ({kept}){scale}", PRODUCT)
