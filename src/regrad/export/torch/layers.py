"""The terms that become modules, and the weights that stay plain tensors."""

import math
import re
from collections.abc import Callable, Collection, Mapping, Sequence
from typing import Any

import numpy as np

from regrad.export.torch.code import Member, Setting
from regrad.export.torch.terms import LONG, Term, ordered
from regrad.export.torch.text import identifier, number, one_or_all, sequence
from regrad.export.torch.weights import Weight, is_trained, is_weight, overused
from regrad.graph import Cell

# For each op, the module's names for its operands after the first.
_SLOTS = {
    "linear": ("weight", "bias"),
    "conv": ("weight", "bias"),
    "embed": ("weight",),
    "lookup": ("weight",),
    "norm": ("weight", "bias", "running_mean", "running_var"),
    "layer_norm": ("weight", "bias"),
    "stabilize": ("alpha",),
    "random_zeros": (),
    "recurrent": ("weight_ih_l0", "weight_hh_l0", "bias_ih_l0", "bias_hh_l0"),
}
RECURRENCES = {
    "lstm": "nn.LSTM",
    "gru": "nn.GRU",
    "gru_reset_first": "ResetFirstGRU",
    "rnn_tanh": "nn.RNN",
    "rnn_relu": "nn.RNN",
}
# Names that a library gave, and that say less than the kind of module does.
_AUTOMATIC = re.compile(r"[a-z-]+-\d+|[A-Z][A-Za-z]+_?\d+|\w+Op|.*[./:\[].*|_.*|")
_CELLS = ("LSTM", "GRU", "RNNStep")
_CELL_WEIGHTS = {"W": "from_input", "H": "from_state", "H1": "to_candidate", "P": "projection"}
_USUAL_WEIGHTS = {*"W b E H H1 P alpha scale bias kernel weight weights parameter constant".split()}


def weights_of(x: Term) -> tuple[Term, ...]:
    return x.args[1 : 1 + len(_SLOTS[x.op])]


def own_name(name: str) -> str:
    """The name as an identifier, if a user chose it."""
    return "" if _AUTOMATIC.fullmatch(name) else identifier(name, "layer")


class Layers:
    """Decides for a whole graph. A weight belongs to one module, or to none."""

    def __init__(self, roots: Sequence[Term], names: Mapping[Cell, str]) -> None:
        self._names, order = names, ordered(roots)
        chosen = [x for x in order if x.op in _SLOTS and all(map(is_weight, weights_of(x)))]
        written = {y["cell"] for x in order if x.op == "update" for y in x.args[::2]}
        while shared := written | self._conflicts(roots, chosen):
            kept = [x for x in chosen if not shared & set(_cells(weights_of(x)))]
            if len(kept) == len(chosen):
                break
            chosen = kept
        made: dict[Any, Member] = {}
        self.modules = {
            x: made.get(_key(x)) or made.setdefault(_key(x), self._module(x)) for x in chosen
        }
        self._tensors: dict[Any, Member] = {}

    def needed(self, x: Term) -> tuple[Term, ...]:
        """The operands that are not part of its module."""
        return _operands(x, self.modules)

    def _conflicts(self, roots: Sequence[Term], chosen: Collection[Term]) -> set[Cell]:
        modules, seen, pending = set(chosen), set(), list(roots)
        while pending:
            if (x := pending.pop()) not in seen:
                seen.add(x)
                pending += _operands(x, modules)
        held = [y for x in {_key(x): x for x in chosen}.values() for y in weights_of(x)]
        return overused([*held, *(x for x in seen if x.op == "read")])

    def tensor(self, x: Term) -> Member:
        """For a weight or a constant outside all modules."""
        if x not in self._tensors:
            cell = x.attrs.get("cell")
            whole = (cell.name or self._names.get(cell, "")) if cell else ""
            name = own_name(re.split("[./]", whole)[-1])
            kind, role = ("parameter", "weight") if is_trained(x) else ("buffer", "constant")
            name = "" if name in ("parameter", "constant") else name
            settings = [Setting("shape", sequence(x.shape)), Setting("dtype", x.dtype.name)]
            self._tensors[x] = Member(kind, role, name, settings, {"": Weight(x)})
        return self._tensors[x]

    def _module(self, x: Term) -> Member:
        weights = dict(zip(_SLOTS[x.op], map(Weight, weights_of(x))))
        found = _MAKERS[x.op](x, weights)
        statistics = ("running_", "num_batches", "samples")
        found.frozen = tuple(
            key for key, y in weights.items() if not y.trainable and not key.startswith(statistics)
        )
        found.name, found.weights = self._name(x), weights
        if x.op == "linear" and x.scope and x.scope[-1].kind in _CELLS:
            whose = "" if x.loops else f"{found.name or x.scope[-1].kind.lower()}_"
            role = _CELL_WEIGHTS.get(
                next((y.name for y in _cells(weights_of(x))), ""), "from_state"
            )
            found.name, found.role = "", whose + "input" if whose else role
        elif x.op == "linear" and any(layer.kind == "AttentionModel" for layer in x.scope):
            found.role = (
                "to_keys" if not x.loops else "to_score" if x.shape[-1] == 1 else "to_query"
            )
        return found

    def _name(self, x: Term) -> str:
        """That of its layer, of its result, or of its weights."""
        layers = [layer for layer in x.scope if layer.kind not in ("Sequential", "For")]
        names = [layer.name for layer in layers[-1:]]
        if x.op == "recurrent":
            inner = (y.scope for y in ordered(weights_of(x)) if y.op == "read")
            names = [layer.name for scope in (*inner, x.scope) for layer in scope[::-1][:2]]
        if x.op in ("linear", "conv", "embed", "lookup", "recurrent"):
            names.append(x.label)
        if x.op not in ("norm", "layer_norm", "recurrent"):
            names += [y.name for y in _cells(weights_of(x))[:1] if y.name not in _USUAL_WEIGHTS]
        return next(filter(None, map(own_name, names)), "")


def _operands(x: Term, modules: Collection[Term]) -> tuple[Term, ...]:
    if x not in modules:
        return x.args
    return x.args[:1] + x.args[1 + len(weights_of(x)) :]


def _cells(weights: Sequence[Term]) -> list[Cell]:
    return [x["cell"] for x in ordered(weights) if x.op == "read"]


def _key(x: Term) -> Any:
    """Equal for the uses of one layer."""
    ignored = ("reverse", "first", "whole", "results", "masked")
    settings = tuple(sorted((k, v) for k, v in x.attrs.items() if k not in ignored))
    rank = x.ndim if x.op == "norm" and x.ndim > 3 else 0
    return x.op.replace("lookup", "embed"), weights_of(x), settings, rank


Weights = dict[str, Weight]


def _bias(weights: Weights) -> Setting:
    return Setting("bias", str("bias" in weights), "True")


def _linear(x: Term, weights: Weights) -> Member:
    outputs, inputs = map(str, x.args[1].shape)
    sizes = Setting("in_features", inputs), Setting("out_features", outputs)
    return Member("nn.Linear", "linear", settings=[*sizes, _bias(weights)])


def _conv(x: Term, weights: Weights) -> Member:
    first, second, *window = x.args[1].shape
    channels = [second * x["groups"], first][:: -1 if x["transposed"] else 1]
    defaults = {"stride": "1", "padding": "0", "output_padding": "0", "dilation": "1"}
    settings = [
        *map(Setting, ("in_channels", "out_channels"), map(str, channels)),
        Setting("kernel_size", one_or_all(window)),
        *(Setting(k, one_or_all(x[k]), usual) for k, usual in defaults.items() if k in x.attrs),
        Setting("groups", str(x["groups"]), "1"),
        _bias(weights),
    ]
    kind = f"nn.Conv{'Transpose' * x['transposed']}{len(window)}d"
    return Member(kind, "deconv" if x["transposed"] else "conv", settings=settings)


def _embedding(x: Term, weights: Weights) -> Member:
    settings = map(Setting, ("words", "features"), map(str, x.args[1].shape))
    return Member("nn.Embedding", "embedding", settings=list(settings))


def _norm(x: Term, weights: Weights) -> Member:
    kind, settings = f"BatchNorm{max(x.ndim - 2, 1)}d", [Setting("channels", str(x.shape[1]))]
    rule, value, seen = x["tracking"] or ("", 0, 1)

    def counter(value: float) -> Weight:
        return Weight(x.new("full", shape=(), dtype=LONG, value=int(value)))

    weights["num_batches_tracked"] = counter(seen > 0)
    if rule == "inverse":
        kind = "InverseStdBatchNorm"
        weights["running_inv_std"] = weights.pop("running_var")
        del weights["num_batches_tracked"]
    if rule in ("biased", "inverse"):
        kind = f"Biased{kind}" if rule == "biased" else kind
        settings.append(Setting("momentum", number(value, np.float32), "0.1"))
    elif value < 0:
        kind, weights["samples"] = f"Averaging{kind}", counter(seen)
    elif not value or (math.isinf(value) and seen):
        kind = f"{'nn.' if rule else 'Fixed'}{kind}"
        settings += [Setting("momentum", str(int(not value)), "0.1")] * bool(rule)
    else:
        settings.append(Setting("time_constant", number(value), "5000"))
    return Member(kind, "norm", settings=[*settings, Setting("eps", number(x["epsilon"]), "1e-5")])


def _layer_norm(x: Term, weights: Weights) -> Member:
    sizes = str(x["over"][0]) if len(x["over"]) == 1 else sequence(x["over"])
    settings = [Setting("features", sizes), Setting("eps", number(x["epsilon"]), "1e-5")]
    settings.append(_bias(weights) if weights else Setting("elementwise_affine", "False", ""))
    return Member("nn.LayerNorm", "norm", settings=settings)


def _recurrent(x: Term, weights: Weights) -> Member:
    sizes = (str(y.shape[1]) for y in x.args[1:3])
    settings = [*map(Setting, ("inputs", "hidden"), sizes), Setting("batch_first", "True", "")]
    if x["kind"] == "rnn_relu":
        settings.append(Setting("nonlinearity", '"relu"', ""))
    role = x["kind"].partition("_")[0] + "_backward" * x["reverse"]
    return Member(RECURRENCES[x["kind"]], role, settings=settings)


_MAKERS: dict[str, Callable[[Term, Weights], Member]] = {
    "linear": _linear,
    "conv": _conv,
    "embed": _embedding,
    "lookup": _embedding,
    "norm": _norm,
    "layer_norm": _layer_norm,
    "recurrent": _recurrent,
    "stabilize": lambda x, _: Member(
        "Stabilizer", "stabilizer", settings=[Setting("steepness", number(x["beta"]), "4")]
    ),
    "random_zeros": lambda x, _: Member(
        "nn.Dropout", "dropout", settings=[Setting("rate", number(x["rate"]))]
    ),
}
