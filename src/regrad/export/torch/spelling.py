"""Each op in PyTorch's words."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from regrad.export.sizes import Size
from regrad.export.torch.code import Member, literal, member
from regrad.export.torch.layers import Layers
from regrad.export.torch.phrases import Phrase
from regrad.export.torch.terms import BOOL, Shape, Term, ordered, refusal, value_of
from regrad.export.torch.text import (
    AND,
    ANY,
    ATOM,
    CHOICE,
    COMPARISON,
    OR,
    PRODUCT,
    SIGN,
    SUM,
    conversion,
    identifier,
    number,
    one_or_all,
    sequence,
    string,
)

Rule = Callable[..., Term | str]
_RULES: dict[str, Rule] = {}
_RESIZING = (
    "count_up",
    "prefix",
    "conv",
    "pool",
    "pad",
    "pad_same",
    "slice",
    "concatenate",
    "fold",
)
_MOVES = "reshape transpose broadcast flip full cast slice index reverse channels_last".split()
_STRUCTURE = ("input", "state", "step", "loop", "item")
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
_REDUCTIONS = {"reduce_max": "amax", "reduce_min": "amin", "log_sum_exp": "logsumexp"} | {
    f"reduce_{k}": k for k in ("sum", "mean", "all")
}
# Names for results that must outlive the next line.
_HINTS = {"sigmoid": "gate", "softmax": "weights", "reduce_mean": "mean", "reduce_sum": "total"} | {
    "length_mask": "mask",
    "iota": "positions",
    "draw": "noise",
    "reduce_max": "peak",
    "stack": "x",
}


class Speller:
    def __init__(self, roots: Sequence[Term], inputs: Sequence[Term], layers: Layers) -> None:
        self._layers, self._inputs = layers, inputs
        needed, pending = set[Term](), list(roots)
        while pending:
            if (x := pending.pop()) not in needed:
                needed.add(x)
                pending += layers.needed(x)
        self._needed = dict.fromkeys(x for x in ordered(roots) if x in needed)
        self._stepped = {x["loop"] for x in needed if x.op == "step"}
        self._spelled, self._visible = {x: x for x in inputs}, list[Term]()
        self._members: dict[Member, Term] = {}
        self._open: set[Term] = set()

    def spell(self, roots: Sequence[Term]) -> list[Term]:
        """The same terms as pieces of code."""
        for x in ordered(roots, self._spelled):
            if x in self._needed and x not in self._spelled:
                self._open.add(x)
                self._spelled[x] = self._one(x)
                self._open.remove(x)
                if not x.loops and not x.fixed and x.op not in ("check", "update"):
                    self._visible.append(x)
        return [self._spelled[x] for x in roots]

    def _bring(self, size: Size) -> bool:
        """Spell, ahead of its turn, a value whose operands give it this size."""
        for x in self._needed:
            if size in x.shape and x.args and not x.loops and x not in self._spelled:
                gives = x.op in _RESIZING or (
                    x.op != "spare" and any(size in y.shape for y in x.args)
                )
                if gives and self._open.isdisjoint(ordered([x], self._spelled)):
                    return bool(self.spell([x]))
        return False

    def _one(self, x: Term) -> Term:
        p, layers = Phrase(x, self._spelled, self._inputs, self._visible, self._bring), self._layers
        if x in layers.modules or x.op in ("read", "constant"):
            which = layers.modules.get(x) or layers.tensor(x)
            held = self._members.setdefault(which, member(x, which))
            return _call(p, x, held, *layers.needed(x)) if x.args else held
        if x.op in _STRUCTURE:
            args = [self._spelled[y] for y in x.args]
            if x.op == "loop" and x["loop"] not in self._stepped:
                return x.on(*args, p.done(p.size(x["length"]), ANY, small=True), counted=True)
            return x.on(*args)
        if x.op not in _RULES:
            raise refusal(x, "PyTorch has no such operator")
        found = _RULES[x.op](p, x, *x.args)
        piece = p.done(found) if isinstance(found, str) else found
        piece.attrs["trivial"] = x.op in _MOVES or x.dtype.kind != "f" or x.op == "check"
        if hint := self._hint(x):
            piece.attrs.setdefault("hint", hint)
        return piece

    def _hint(self, x: Term) -> str:
        core = x.args[0] if x.op == "reshape" else x
        several = sum(bool(y["port"].lengths_of) for y in self._inputs) > 1
        if several and core.op == "length_mask" and core.args[0].op == "input":
            return identifier(core.args[0]["port"].lengths_of, "input") + "_mask"
        return x.attrs.get("hint") or _HINTS.get(x.op, "mask" * (x.dtype == BOOL))


def _call(p: Phrase, x: Term, held: Term, data: Term, *others: Term) -> Term:
    module = p.place(held)
    if x.op == "embed":
        return p.done(f"embed({module}, {p(data, ANY)})")
    if x.op == "norm" and others:
        mask = p(others[0], ANY)
        return p.done(f"padded({module}({p(data)}[{mask}]), {p(others[0], ANY)})")
    if x.op != "recurrent":
        hint = "keys" * (held["member"].role == "to_keys")
        return p.done(f"{module}({p(data, ANY)})", hint=hint)
    first = [p(y, ANY) if y.op == "full" else f"{p(y)}.contiguous()" for y in others[: x["first"]]]
    state = sequence(first) if first[1:] else "".join(first)
    if x["whole"]:
        rest = [*(p(y, ANY) for y in others[x["first"] :]), *[f"state={state}"] * bool(first)]
        text = f"run_to_lengths({', '.join([module, p(data, ANY), *rest])})"
        return p.done(text, hints=("x", "h", "c"))
    return p.done(f"{module}({', '.join(filter(None, [p(data, ANY), state]))})", hints=("x", "h"))


def speller(*ops: str) -> Callable[[Rule], Rule]:
    """Register `function(phrase, term, *operands)`. Plain text counts as binding tightly."""

    def register(function: Rule) -> Rule:
        _RULES.update(dict.fromkeys(ops, function))
        return function

    return register


def _keywords(x: Term, **names: str) -> str:
    return "".join(f", {name}={number(x[key])}" for key, name in names.items() if key in x.attrs)


def _dim(x: Term, axis: int) -> int:
    return -1 if axis == x.ndim - 1 and axis > 1 else axis


# Elements


@speller(*_FUNCTIONS)
def _function(p: Phrase, x: Term, *args: Term) -> str:
    return f"{_FUNCTIONS[x.op]}({p.listed(args)})"


@speller(*_METHODS)
def _method(p: Phrase, x: Term, a: Term) -> str:
    return f"{p(a)}.{_METHODS[x.op]}()"


@speller(*_OPERATORS)
def _operator(p: Phrase, x: Term, a: Term, b: Term) -> Term | str:
    symbol, level = _OPERATORS[x.op]
    if x.op == "multiply" and a is b:
        return f"{p(a)}.square()"
    if a.dtype == b.dtype == BOOL and symbol in "+*":
        symbol, level = _OPERATORS["logical_or" if symbol == "+" else "logical_and"]
    if a.op == "number" and level == COMPARISON:
        a, b, symbol = b, a, _MIRRORED.get(symbol, symbol)
    if symbol == "+" and b.op == "number" and not isinstance(b["value"], Size) and b["value"] < 0:
        return p.done(f"{p(a, SUM)} - {number(-b['value'])}", SUM)
    left = SUM if level in (COMPARISON, AND, OR) else level
    return p.done(f"{p(a, left)} {symbol} {p(b, max(level + 1, SUM))}", level)


@speller("number")
def _number(p: Phrase, x: Term) -> Term:
    if isinstance(x["value"], Size):
        return p.done(p.size(x["value"], ATOM), small=True)
    text = p.value(x["value"])
    return p.done(text, SIGN if text[0] == "-" else ATOM, small=True)


@speller("negative", "logical_not")
def _sign(p: Phrase, x: Term, a: Term) -> Term:
    return p.done(f"{'-' if x.op == 'negative' else '~'}{p(a)}", SIGN)


@speller("power")
def _power(p: Phrase, x: Term, a: Term, b: Term) -> Term | str:
    if a.op == "number":
        return f"torch.pow({p.listed([a, b])})"
    return f"{p(a)}.pow({p(b, ANY)})"


@speller("maximum", "minimum")
def _extreme(p: Phrase, x: Term, *args: Term) -> str:
    a, b = sorted(args, key=lambda y: y.op == "number")
    if b.op == "number":
        return f"{p(a)}.clamp({'min' if x.op == 'maximum' else 'max'}={p(b, ANY)})"
    return f"torch.{x.op}({p.listed(args)})"


@speller("clip")
def _clip(p: Phrase, x: Term, a: Term, low: Term, high: Term) -> str:
    if low.op == high.op == "number" and low["value"] <= high["value"]:
        return f"{p(a)}.clamp({p.listed([low, high])})"
    low_text, high_text = (
        p(y, ANY) if y.op == "number" else f"{p(y)}.detach()" for y in (low, high)
    )
    return f"{p(a)}.clamp(max={high_text}).clamp(min={low_text})"


@speller("reciprocal_or_zero")
def _reciprocal(p: Phrase, x: Term, a: Term) -> str:
    return f"divide(1, {p(a, ANY)})"


@speller("softplus", "elu", "leaky_relu")
def _activation(p: Phrase, x: Term, a: Term) -> str:
    return (
        f"F.{x.op}({p(a, ANY)}{_keywords(x, beta='beta', alpha='alpha', slope='negative_slope')})"
    )


@speller("stabilize")
def _stabilize(p: Phrase, x: Term, a: Term, alpha: Term) -> Term:
    return p.done(f"F.softplus({p(alpha, ANY)}, {number(x['beta'])}) * {p(a, SIGN)}", PRODUCT)


@speller("clip_gradient")
def _clip_gradient(p: Phrase, x: Term, a: Term) -> str:
    return f"clip_gradient({p(a, ANY)}, {number(x['limit'])})"


@speller("cast")
def _cast(p: Phrase, x: Term, a: Term) -> str:
    return f"{p(a)}.{conversion(x.dtype)}()"


@speller("channels_last")
def _channels_last(p: Phrase, x: Term, a: Term) -> str:
    return f"{p(a)}.to(memory_format=torch.channels_last)"


@speller("dense")
def _dense(p: Phrase, x: Term, a: Term) -> str:
    kind = "" if x.dtype == np.float32 else f", torch.{x.dtype.name}"
    return f"dense({p(a, ANY)}, {x.shape[-1]}{kind})"


# New tensors


def _made(p: Phrase, x: Term, function: str, arguments: str, usual: Any = np.float32) -> str:
    kind = "" if x.dtype == usual else f", dtype=torch.{x.dtype.name}"
    return f"torch.{function}({arguments}{kind}{p.device()})"


@speller("full")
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
    text = _made(p, x, function, arguments, object if function == "full" else np.float32)
    return p.done(text, hint="initial" if function == "full" else function, fresh=True)


@speller("sizes")
def _sizes(p: Phrase, x: Term) -> str:
    return _made(p, x, "tensor", f"[{p.sizes(x['values'])}]", np.int64)


@speller("iota", "count_up")
def _range(p: Phrase, x: Term, *stop: Term) -> str:
    return _made(p, x, "arange", p.listed(stop) or p.size(x.shape[0]), np.int64)


@speller("length_mask")
def _length_mask(p: Phrase, x: Term, lengths: Term) -> Term | str:
    if lengths.op == "input" and (padded := p.starting_with(x.shape)):
        return f"length_mask({p.listed([padded, lengths])})"
    steps = _made(p, x.new("iota", dtype=np.int64), "arange", p.size(x.shape[1]), np.int64)
    return p.done(f"{steps} < {p(lengths)}[:, None]", COMPARISON)


@speller("one_hot")
def _one_hot(p: Phrase, x: Term, a: Term) -> str:
    flags = f"({p(a)}[..., None] == torch.arange({p.size(x['size'])}{p.device()}))"
    moved = "" if x["axis"] == x.ndim - 1 else f".movedim(-1, {x['axis']})"
    return f"{flags}{moved}.{conversion(x.dtype)}()"


@speller("draw")
def _draw(p: Phrase, x: Term, *anchors: Term) -> Term:
    for y in anchors:
        p(y)
    function, like = "randn" if x["kind"] == "normal" else "rand", p.latest_like()
    if like:
        text = f"torch.{function}_like({p(like, ANY)})"
    else:
        text = _made(p, x, function, p.sizes(x.shape) or "()")
    if x["kind"] == "gumbel":
        return p.done(f"-{text.replace('.rand', '.empty')}.exponential_().log()", SIGN)
    return p.done(text)


@speller("choose")
def _choose(p: Phrase, x: Term, weights: Term) -> str:
    return f"torch.multinomial({p(weights, ANY)}, {x['count']}, replacement={x['replace']})"


@speller("dropout")
def _dropout(p: Phrase, x: Term, a: Term, rate: Term) -> Term:
    shape = [1 if axis in x.attrs.get("shared", ()) else n for axis, n in enumerate(x.shape)]
    value = value_of(rate)

    def chance() -> str:
        return p(rate, SIGN) if value is None else number(value)

    kept = f"torch.rand({p.sizes(shape) or '()'}{p.device()}) >= {chance()}"
    scale = f" / (1 - {chance()})" if x.attrs.get("rescale", True) else ""
    return p.done(f"{p(a, PRODUCT)} * ({kept}){scale}", PRODUCT)


# Shapes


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


@speller("reshape")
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


@speller("transpose")
def _transpose(p: Phrase, x: Term, a: Term) -> str:
    moved = [axis for place, axis in enumerate(x["order"]) if place != axis]
    if x.ndim == 2:
        return f"{p(a)}.T"
    if len(moved) == 2:
        return f"{p(a)}.transpose({moved[1]}, {moved[0]})"
    return f"{p(a)}.permute{x['order']}"


@speller("broadcast")
def _broadcast(p: Phrase, x: Term, a: Term) -> str:
    old = (None,) * (x.ndim - a.ndim) + a.shape
    return f"{p(a)}.expand({p.sizes(-1 if n == m else n for n, m in zip(x.shape, old))})"


def _indexed(p: Phrase, a: Term, axis: int, index: str) -> str:
    before = "..., " if _dim(a, axis) < 0 else ":, " * axis
    return f"{p(a)}[{before}{index}]"


@speller("slice")
def _slice(p: Phrase, x: Term, a: Term) -> str:
    ends = [p.size(n) if n else "" for n in (x["start"], x["stop"])]
    ends[1] = "0" if x["stop"] == 0 else ends[1]
    ends += [str(x["step"])] * (x["step"] != 1)
    spaced = any(isinstance(x[name], Size) for name in ("start", "stop"))
    return _indexed(p, a, x["axis"], (" : " if spaced else ":").join(ends).strip())


@speller("prefix")
def _prefix(p: Phrase, x: Term, a: Term, stop: Term) -> Term:
    return p.done(_indexed(p, a, x["axis"], f":{p(stop)}"), named_operands=True)


@speller("index")
def _index(p: Phrase, x: Term, a: Term) -> str:
    return _indexed(p, a, x["axis"], str(x["place"]))


@speller("expand_like")
def _expand_like(p: Phrase, x: Term, a: Term, like: Term) -> str:
    return f"{p(a)}.expand(len({p(like, ANY)}), -1, *{p(like)}.shape[2:])"


@speller("first_step", "last_step")
def _end(p: Phrase, x: Term, a: Term, *lengths: Term) -> str:
    if lengths:
        return f"last_step({p.listed([a, *lengths])})"
    return f"{p(a)}[:, {0 if x.op == 'first_step' else -1}]"


@speller("chunk")
def _chunk(p: Phrase, x: Term, a: Term) -> Term:
    return p.done(f"{p(a)}.chunk({x['results']}, dim={_dim(a, x['axis'])})", hints=x["hints"])


@speller("unstack")
def _unstack(p: Phrase, x: Term, a: Term) -> str:
    return f"{p(a)}.unbind()"


@speller("split")
def _split(p: Phrase, x: Term, a: Term) -> str:
    return f"{p(a)}.tensor_split([{p.sizes(x['edges'][1:-1])}], dim={x['axis']})"


@speller("concatenate")
def _concatenate(p: Phrase, x: Term, *parts: Term) -> str:
    return f"torch.cat([{p.listed(parts)}], dim={_dim(x, x['axis'])})"


@speller("stack")
def _stack(p: Phrase, x: Term, steps: Term) -> str:
    return f"torch.stack({p(steps)}{'[::-1]' * x['reverse']}, dim={x['axis']})"


@speller("repeat")
def _repeat(p: Phrase, x: Term, a: Term) -> str:
    return f"{p(a)}.repeat_interleave({x['times']}, dim={_dim(x, x['axis'])})"


@speller("flip")
def _flip(p: Phrase, x: Term, a: Term) -> str:
    return f"{p(a)}.flip({_dim(x, x['axis'])})"


def _pad_call(p: Phrase, a: Term, widths: Sequence[Any], value: Any = 0) -> str:
    first = next(axis for axis, pair in enumerate(widths) if any(n != 0 for n in pair))
    flat = p.sizes(n for pair in widths[first:][::-1] for n in pair)
    return f"F.pad({p(a, ANY)}, ({flat}){f', value={p.value(value)}' if value else ''})"


@speller("pad")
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


@speller("fit_length")
def _fit_length(p: Phrase, x: Term, a: Term) -> str:
    after = "0, 0, " * (x.ndim - 1 - x["axis"])
    gap = f"{p.size(x.shape[x['axis']], SUM)} - {p.size(a.shape[x['axis']], PRODUCT)}"
    return f"F.pad({p(a, ANY)}, ({after}0, {gap}))"


@speller("fold")
def _fold(p: Phrase, x: Term, a: Term, *mask: Term) -> str:
    return f"{p(a)}[{p.listed(mask)}]" if mask else f"{p(a)}.flatten(0, 1)"


@speller("unfold")
def _unfold(p: Phrase, x: Term, a: Term, *mask: Term) -> str:
    if mask:
        return f"padded({p.listed([a, *mask])})"
    return f"{p(a)}.unflatten(0, ({p.size(x.shape[0])}, -1))"


# Reductions and indices


def _dims(x: Term, a: Term, keep: bool = True) -> str:
    kept = ", keepdim=True" * (keep and x.ndim == a.ndim)
    if len(x["axes"]) == a.ndim and not kept and x.op != "log_sum_exp":
        return ""
    axes = x["axes"] if x["axes"][1:] else [_dim(a, x["axes"][0])]
    return f"dim={one_or_all(axes)}{kept}"


@speller(*_REDUCTIONS)
def _reduce(p: Phrase, x: Term, a: Term) -> str:
    return f"{p(a)}.{_REDUCTIONS[x.op]}({_dims(x, a)})"


@speller("reduce_prod")
def _product(p: Phrase, x: Term, a: Term) -> str:
    kept = ", keepdim=True" * (x.ndim == a.ndim)
    return p(a) + "".join(f".prod(dim={axis}{kept})" for axis in x["axes"][::-1])


@speller("argmax", "argmin")
def _argument(p: Phrase, x: Term, a: Term) -> str:
    return f"{p(a)}{'.long()' * (a.dtype == BOOL)}.{x.op}({_dims(x, a)})"


@speller("softmax", "log_softmax")
def _softmax(p: Phrase, x: Term, a: Term) -> str:
    return f"F.{x.op}({p(a, ANY)}, dim={_dim(x, x['axes'][0])})"


@speller("cumulative_sum")
def _cumulative_sum(p: Phrase, x: Term, a: Term) -> str:
    return f"{p(a)}.cumsum(dim={_dim(x, x['axis'])})"


@speller("top_k")
def _top_k(p: Phrase, x: Term, a: Term) -> Term:
    return p.done(f"top_k({p(a, ANY)}, {x['k']})", hints=("values", "indices"))


@speller("take_along")
def _take_along(p: Phrase, x: Term, *args: Term) -> str:
    return f"take_along({p.listed(args)}, dim={x['axis']})"


@speller("add_along")
def _add_along(p: Phrase, x: Term, *args: Term) -> str:
    return f"add_along({p.listed(args)}, {p.size(x['size'])}, dim={x['axis']})"


@speller("add_rows", "set_rows")
def _put_rows(p: Phrase, x: Term, *args: Term) -> str:
    return f"put_rows({p.listed(args)}, add={x.op == 'add_rows'})"


@speller("move")
def _move(p: Phrase, x: Term, a: Term, sources: Term, places: Term) -> str:
    return f"take({p(a)}.flatten(0, {places.ndim - 1}), {p(sources, ANY)})"


# Sequences


@speller("shift")
def _shift(p: Phrase, x: Term, a: Term) -> str:
    dim = "" if x["axis"] == 1 else f", dim={x['axis']}"
    return f"shift({p(a, ANY)}, {x['offset']}{dim})"


@speller("past_value", "future_value")
def _delay(p: Phrase, x: Term, *args: Term) -> str:
    steps = f", steps={x['steps']}" * (x["steps"] != 1)
    initial = f", initial={p.value(x['initial'])}" * (x["initial"] != 0)
    return f"{x.op}({p.listed(args)}{steps}{initial})"


@speller("put_steps")
def _put_steps(p: Phrase, x: Term, *args: Term) -> str:
    return f"put_steps({p.listed(args)}, {p.size(x.shape[1])})"


@speller("true_positions")
def _true_positions(p: Phrase, x: Term, a: Term) -> str:
    return f"{p(a)}.long().argsort(dim=1, descending=True, stable=True)"


# Layers whose weights are computed, or also serve elsewhere


@speller("linear")
def _linear(p: Phrase, x: Term, a: Term, weight: Term, *bias: Term) -> Term | str:
    if weight.op != "transpose":
        return f"F.linear({p.listed([a, weight, *bias])})"
    text = f"{p(a, PRODUCT)} @ {p(weight.args[0], SIGN)}"
    return p.done(f"{text} + {p(bias[0], PRODUCT)}", SUM) if bias else p.done(text, PRODUCT)


@speller("einsum")
def _einsum(p: Phrase, x: Term, a: Term, b: Term) -> Term | str:
    left, right, result = x["words"]
    front = right[:-2]
    chained = right[1:] and left[-1:] == right[-2] and result == left[:-1] + right[-1]
    if chained and front in ("", left[:-2]):
        return p.done(f"{p(a, PRODUCT)} @ {p(b, SIGN)}", PRODUCT)
    return f'torch.einsum("{left},{right}->{result}", {p.listed([a, b])})'


@speller("embed", "lookup")
def _embed(p: Phrase, x: Term, a: Term, table: Term) -> Term | str:
    if x.op == "lookup":
        return f"F.embedding({p.listed([a, table])})"
    return f"embed_in({p.listed([table, a])})"


def _settings(x: Term, **defaults: int) -> str:
    given = {name: one_or_all(x[name]) for name in defaults if name in x.attrs}
    return "".join(f", {k}={value}" for k, value in given.items() if value != str(defaults[k]))


@speller("conv")
def _conv(p: Phrase, x: Term, *args: Term) -> str:
    settings = _settings(x, stride=1, padding=0, output_padding=0, dilation=1)
    settings += f", groups={x['groups']}" * (x["groups"] != 1)
    return f"F.conv{'_transpose' * x['transposed']}{x.ndim - 2}d({p.listed(args)}{settings})"


@speller("norm")
def _norm(p: Phrase, x: Term, a: Term, scale: Term, bias: Term, *statistics: Term) -> str:
    if x["tracking"]:
        problem = "its scale or bias also serves outside this batch normalization"
        raise refusal(x, problem, "Give the layer parameters of its own.")
    return f"F.batch_norm({p.listed([a, *statistics, scale, bias])}, eps={number(x['epsilon'])})"


@speller("pool")
def _pool(p: Phrase, x: Term, a: Term) -> str:
    settings = "" if x["stride"] == x["window"] else f", stride={one_or_all(x['stride'])}"
    settings += _settings(x, padding=0) + ", ceil_mode=True" * x["ceil"]
    settings += ", count_include_pad=False" * (x["kind"] == "avg" and not x["counts"])
    return f"F.{x['kind']}_pool{x.ndim - 2}d({p(a, ANY)}, {one_or_all(x['window'])}{settings})"


@speller("unpool")
def _unpool(p: Phrase, x: Term, *args: Term) -> str:
    geometry = ", ".join(one_or_all(x[name]) for name in ("window", "stride", "padding"))
    return f"max_unpool({p.listed(args)}, {geometry})"


@speller("pad_same")
def _pad_same(p: Phrase, x: Term, a: Term) -> str:
    value = f", value={p.value(x['value'])}" if x["value"] else ""
    return f"pad_same({p(a, ANY)}, {x['spans']}, {x['strides']}, centred={x['centred']}{value})"


@speller("region_max_pool")
def _roi_pool(p: Phrase, x: Term, *args: Term) -> str:
    return f"roi_pool({p.listed(args)}, {p.sizes(x['grid'])}, scale={number(x['scale'])})"


# Statements


@speller("by_mode")
def _by_mode(p: Phrase, x: Term, usual: Term, training: Term) -> Term:
    return p.done(f"{p(training, COMPARISON)} if self.training else {p(usual, COMPARISON)}", CHOICE)


@speller("check")
def _check(p: Phrase, x: Term, holds: Term) -> Term:
    error = next(kind for kind in x["error"].__mro__ if kind.__module__ == "builtins")
    text = f"if not {p(holds)}.all():\n    raise {error.__name__}({literal(string(x['message']))})"
    return p.done(text, statement=True)


@speller("update")
def _update(p: Phrase, x: Term, *args: Term) -> Term:
    lines = [f"\n    {p(old)} = {p(new)}.detach()" for old, new in zip(args[::2], args[1::2])]
    return p.done("if self.training:" + "".join(lines), statement=True, named_operands=True)
